// A host's history as a line of steps: the size of its tree over time.

import { make } from "./dom.js";
import { count, utc } from "./words.js";

/** @import { Point } from "./types.d.ts" */

const [WIDTH, HEIGHT, TOP, BOTTOM] = [560, 170, 20, 146];

/**
 * @param {Point[]} history At least one point, the oldest first.
 * @param {number} now In seconds since 1970.
 */
export function chart(history, now) {
  const [[start, least], [last, most]] = [history[0], history[history.length - 1]];
  const end = Math.max(now, last, start + 1);
  const x = (/** @type {number} */ second) => (((second - start) / (end - start)) * WIDTH).toFixed(1);
  const y = (/** @type {number} */ size) => (most > least ? BOTTOM - ((size - least) / (most - least)) * (BOTTOM - TOP) : TOP).toFixed(1);
  const steps = `M0 ${y(least)}${history.map(([second, size]) => `H${x(second)}V${y(size)}`).join("")}H${WIDTH}`;
  const summary = `From period ${count(least)} at ${utc(start * 1000)} to period ${count(most)}`;
  return make(
    "svg:svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": summary },
    make("svg:path", { class: "area", d: `${steps}V${BOTTOM}H0Z` }),
    make("svg:path", { class: "line", d: steps }),
    make("svg:text", { x: WIDTH, y: TOP - 7, "text-anchor": "end" }, count(most)),
    make("svg:text", { x: 0, y: HEIGHT - 6 }, `${count(least)} at ${utc(start * 1000)}`),
    make("svg:text", { x: WIDTH, y: HEIGHT - 6, "text-anchor": "end" }, "now"),
  );
}
