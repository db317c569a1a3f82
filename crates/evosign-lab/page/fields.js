// The parts of forms.

import { uploadOfFile } from "./api.js";
import { byId, el } from "./dom.js";
import { Busy, Cancelled } from "./jobs.js";

export const PADDINGS = { pkcs1: "PKCS#1 v1.5", x931: "ANSI X9.31", iso9796: "ISO/IEC 9796-2" };
export const FIXED_HASHES = ["sha256", "sha384", "sha512"];
export const LONG_HASHES = ["mgf1-sha256", "mgf1-sha512", "shake128", "shake256"];

/** @param {string} label @param {HTMLElement} control */
export function field(label, control) {
  const isBox = control instanceof HTMLInputElement && control.type === "checkbox";
  control.ariaLabel = label;
  return el("label", { className: isBox ? "check" : "field" }, el("span", {}, label), control);
}

/** @param {string} value */
export function textInput(value) {
  return el("input", { value, required: true, spellcheck: false });
}

/** @param {number} value */
export function numberInput(value, min = "1", step = "1") {
  return el("input", { type: "number", value: String(value), min, step, required: true });
}

export function checkbox(checked = false) {
  return el("input", { type: "checkbox", checked });
}

/** @param {Record<string, string> | string[]} choices Their labels, by value. */
export function select(choices) {
  const pairs = Array.isArray(choices) ? choices.map((name) => [name, name]) : Object.entries(choices);
  return el("select", {}, ...pairs.map(([value, label]) => el("option", { value }, label)));
}

/** @param {string} label @param {(file: Upload) => unknown} take */
export function importButton(label, take) {
  const input = el("input", { type: "file", hidden: true, ariaLabel: label });
  input.onchange = () =>
    attempt(async () => {
      const file = input.files?.[0];
      if (!file) return;
      try {
        await take(await uploadOfFile(file).finally(() => (input.value = "")));
      } catch (error) {
        input.dispatchEvent(new Event("importfailed", { bubbles: true }));
        throw error instanceof Busy ? new Error(`${file.name} was not imported, since “${error.title}” was running. Import it again after that.`) : error;
      }
    });
  return el("span", {}, el("button", { type: "button", onclick: () => input.click() }, label), input);
}

/**
 * Counts the failed imports within `area`. A verdict uses the count as an input, so that it is
 * never taken for that of a file which did not arrive.
 * @param {HTMLElement} area
 */
export function countFailedImports(area) {
  let count = 0;
  area.addEventListener("importfailed", () => (count += 1));
  return () => count;
}

/** Marks a control that only fills in others, so that no result depends on it. @param {HTMLSelectElement} control */
export function shortcut(control) {
  return Object.assign(control, { className: "shortcut" });
}

/** @param {"good" | "bad" | "open"} kind @param {string} text */
export function verdict(kind, text) {
  return el("p", { className: `verdict ${kind}` }, text);
}

/** Calls `react` whenever any form's inputs may have changed. @param {() => void} react */
export function onInputsChange(react) {
  // These bubble up after the control's own handler has run, which may have changed others.
  for (const event of ["input", "change", "click", "inputschanged"]) document.addEventListener(event, react);
}

/** For code that changes an input other than in answer to typing or a click. */
export function inputsChanged() {
  document.dispatchEvent(new Event("inputschanged"));
}

/** @template T @param {T | null | undefined} value @param {string} advice @returns {T} */
export function needed(value, advice) {
  if (value == null) throw new Error(advice);
  return value;
}

/** Says why `work` failed, if it does. It is for work that belongs to no form. @param {() => Promise<unknown>} work */
export async function attempt(work) {
  byId("alert").hidden = true;
  try {
    await work();
  } catch (error) {
    showFailure(byId("alert"), error);
  }
  inputsChanged();
}

/** @param {HTMLElement} place @param {unknown} error */
export function showFailure(place, error) {
  place.className = `failure ${error instanceof Cancelled ? "open" : "bad"}`;
  place.textContent = error instanceof Error ? error.message : String(error);
  place.hidden = false;
  if (error instanceof Busy) error.ended.then(() => (place.hidden ||= place.textContent === error.message));
}
