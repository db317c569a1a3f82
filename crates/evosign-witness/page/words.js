// States, numbers and times in words.

import { make } from "./dom.js";

/** @import { State } from "./types.d.ts" */

/** @type {Record<State, { label: string, advice: string }>} */
export const STATES = {
  conflict: {
    label: "Conflict",
    advice: "Two copies of this key have been used. Treat it as stolen unless you know the other copy, and go on with a new key.",
  },
  "rolled-back": {
    label: "Rolled back",
    advice: "The host has gone back, as after a restore from a backup or a snapshot. Keep its files as evidence, and go on with a new key.",
  },
  alarm: {
    label: "Alarm",
    advice: "The sealer has signed that it saw tampering or damage. Audit a copy of the host's logs with evosign log verify.",
  },
  silent: {
    label: "Silent",
    advice: "The host, its sealer or its reporter is off, or its clock is wrong. This ends by itself when the host catches up.",
  },
  ok: { label: "OK", advice: "" },
  retired: { label: "Retired", advice: "" },
};

/** @type {[string, number][]} */
const UNITS = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];

/** @param {number} number */
export const count = (number) => number.toLocaleString("en");

/** @param {string | number} time */
export const utc = (time) => `${new Date(time).toISOString().slice(0, 19).replace("T", " ")} UTC`;

/** @param {State} state */
export const badge = (state) => make("span", { class: `badge ${state}` }, STATES[state].label);

/**
 * How far `time` is from `now`. Both are by the witness's clock, so the browser's does not matter.
 * @param {string} time
 * @param {string} now
 */
export function relative(time, now) {
  const seconds = (Date.parse(now) - Date.parse(time)) / 1000;
  const unit = UNITS.find(([, length]) => Math.abs(seconds) >= length);
  if (!unit) return "just now";
  const amount = `${count(Math.floor(Math.abs(seconds) / unit[1]))} ${unit[0]}`;
  return seconds > 0 ? `${amount} ago` : `in ${amount}`;
}
