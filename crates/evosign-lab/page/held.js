// The batches that carry over from one step to the next. They live in this tab alone.

import { run } from "./api.js";
import { box, el, fill, saveButton } from "./dom.js";
import { importButton } from "./fields.js";

/** @type {{ keys?: Keys, messages?: Messages, signatures?: Batch, rests?: Batch }} */
export const held = {};
const changes = new EventTarget();

/** @param {typeof held} batches */
export function hold(batches) {
  Object.assign(held, batches);
  changes.dispatchEvent(new Event("change"));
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
  const remarks = messages?.remarks.map((remark) => `; ${remark}`).join("") ?? "";
  const { label, status, saves } = {
    keys: {
      label: "keys",
      status: keys && `${keys.list.length} ${keys.private ? "key pairs" : "public keys"}`,
      saves: [saveButton("Export private keys", "private-keys.pem", keys?.private), saveButton("Export public keys", "public-keys.pem", keys?.public)],
    },
    messages: {
      label: "messages",
      status: messages && `${messages.list.length}, starting with “${messages.list[0].slice(0, 40)}”${remarks}`,
      saves: [saveButton("Export messages", "messages.csv", messages?.csv)],
    },
    signatures: { label: "signatures", status: signatures && `${signatures.count}`, saves: [saveButton("Export signatures", "signatures.csv", signatures?.text)] },
    rests: { label: "non-recoverable parts", status: rests && `${rests.count}`, saves: [saveButton("Export non-recoverable parts", "non-recoverable.txt", rests?.text)] },
  }[name];
  const take = async (/** @type {Upload} */ file) => hold({ [name]: await run(`read-${name}`, { file }) });
  const clear = el("button", { type: "button", disabled: !status, ariaLabel: `Clear ${label}`, onclick: () => hold({ [name]: undefined }) }, "Clear");
  return box("batch", el("strong", {}, label), el("span", { className: "note" }, status ?? "none"), box("actions", importButton(`Import ${label}`, take), ...saves, clear));
}
