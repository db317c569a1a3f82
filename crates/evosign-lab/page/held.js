// The batches that carry over from one step to the next. They live in this tab alone.

import { box, el, fill, saveButton } from "./dom.js";
import { importButton, inputsChanged } from "./fields.js";
import { run } from "./jobs.js";

/** @type {{ keys?: Keys, messages?: Messages, signatures?: Signatures, rests?: Rests }} */
export const held = {};
const changes = new EventTarget();

/** @param {typeof held} batches */
export function hold(batches) {
  Object.assign(held, batches);
  changes.dispatchEvent(new Event("change"));
  inputsChanged();
}

/** The non-recoverable parts, unless they were made here for other signatures than are held. */
export function restsInUse() {
  const { rests, signatures } = held;
  return rests?.signatures === undefined || rests.signatures === signatures?.text ? rests : undefined;
}

/** Calls `show` now, and after every change. @param {() => void} show */
export function follow(show) {
  changes.addEventListener("change", show);
  show();
}

/** A line for each of these batches, with its import and export. @param {...keyof typeof held} names */
export function shelf(...names) {
  const all = box("shelf");
  follow(() => fill(all, ...names.map(batchLine)));
  return all;
}

/** @param {keyof typeof held} name */
function batchLine(name) {
  const { keys, messages, signatures, rests } = held;
  const theirKeys = signatures?.madeFrom?.keys;
  const remarks = messages?.remarks.map((remark) => `; ${remark}`).join("") ?? "";
  const { label, status, saves } = {
    keys: {
      label: "keys",
      status: keys && `${keys.list.length} ${keys.private ? "key pair" : "public key"}${keys.list.length === 1 ? "" : "s"}`,
      saves: [saveButton("Export private keys", "private-keys.pem", keys?.private), saveButton("Export public keys", "public-keys.pem", keys?.public)],
    },
    messages: {
      label: "messages",
      status: messages && `${messages.list.length}, starting with “${messages.list[0].slice(0, 40)}”${remarks}`,
      saves: [saveButton("Export messages", "messages.csv", messages?.csv)],
    },
    signatures: {
      label: "signatures",
      status: signatures && `${signatures.count}`,
      saves: [saveButton("Export signatures", "signatures.csv", signatures?.text), Boolean(theirKeys && theirKeys !== keys?.public) && saveButton("Export their public keys", "public-keys.pem", theirKeys)],
    },
    rests: { label: "non-recoverable parts", status: rests && `${rests.count}`, saves: [saveButton("Export non-recoverable parts", "non-recoverable.txt", rests?.text)] },
  }[name];
  const take = async (/** @type {Upload} */ file) => hold({ [name]: await run(`read-${name}`, { file }, { title: `Import ${label}` }) });
  const clear = el("button", { type: "button", disabled: !status, ariaLabel: `Clear ${label}`, onclick: () => hold({ [name]: undefined }) }, "Clear");
  const reason = whyStale(name);
  const state = el("span", { className: "note" }, el("span", {}, status ?? "none"), reason && el("span", { className: "notice" }, `Out of date: ${reason}`));
  return box("batch", el("strong", {}, label), state, box("actions", importButton(`Import ${label}`, take), ...saves, clear));
}

/** A batch outlives what it was made from, so that it can still be exported, but says so. @param {keyof typeof held} name */
function whyStale(name) {
  if (name === "rests") return held.rests && !restsInUse() ? "they belong to earlier signatures, and are not used" : null;
  const from = name === "signatures" ? held.signatures?.madeFrom : undefined;
  if (from?.keys && held.keys && from.keys !== held.keys.public) return "made with earlier keys";
  if (from?.messages && held.messages && from.messages !== held.messages.csv) return "made from earlier messages";
  return null;
}
