// Inputs that hold a file's exact bytes, which reach the server as the command would read them.

import { uploadOf } from "./api.js";
import { box, el } from "./dom.js";
import { field, importButton } from "./fields.js";

/**
 * A file that can be imported and cleared again.
 * @param {string} importLabel
 * @param {string} what What it is, for the button that clears it.
 * @param {() => void} [onImport]
 */
export function fileSlot(importLabel, what, onImport) {
  const note = el("span", { className: "note" });
  const clear = el("button", { type: "button", hidden: true, ariaLabel: `Clear ${what}`, onclick: () => set(undefined) }, "Clear");
  /** @param {Upload | undefined} file */
  const set = (file) => {
    slot.file = file;
    note.textContent = file ? `with ${file.name}` : "";
    clear.hidden = !file;
  };
  const take = (/** @type {Upload} */ file) => {
    set(file);
    onImport?.();
  };
  const slot = { file: /** @type {Upload | undefined} */ (undefined), set, row: box("actions", importButton(importLabel, take), note, clear) };
  return slot;
}

/**
 * Typed text or a file, whichever came last.
 * @param {string} label
 * @param {string} importLabel
 * @param {string} what
 * @param {() => void} [onChange] Called when the user types or imports.
 */
export function textOrFile(label, importLabel, what, onChange) {
  const text = el("textarea", { rows: 2, spellcheck: false });
  const slot = fileSlot(importLabel, what, () => {
    text.value = "";
    onChange?.();
  });
  text.oninput = () => {
    slot.set(undefined);
    onChange?.();
  };
  return {
    rows: box("", field(label, text), slot.row),
    file: () => slot.file,
    text: () => text.value,
    /** An empty file counts as given. */
    isGiven: () => Boolean(slot.file || text.value),
    upload: () => slot.file ?? uploadOf(text.value, what),
    /** @param {string} value @param {Upload} [file] */
    set: (value, file) => {
      text.value = value;
      slot.set(file);
    },
  };
}
