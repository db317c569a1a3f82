// The parts of forms.

import { Cancelled, upload } from "./api.js";
import { box, byId, el, fill } from "./dom.js";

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
      if (file) await upload(file, file.name).finally(() => (input.value = "")).then(take);
    });
  return el("span", {}, el("button", { type: "button", onclick: () => input.click() }, label), input);
}

/**
 * A card that shows what `submit` returns below itself.
 * @param {string} title
 * @param {string} about
 * @param {Child[]} rows
 * @param {string} verb
 * @param {() => Promise<Child[]>} submit
 */
export function form(title, about, rows, verb, submit) {
  const results = box("results");
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    results.replaceChildren();
    attempt(async () => fill(results, ...(await submit())));
  };
  const button = el("button", { className: "primary" }, verb);
  const card = el("form", { className: "card", onsubmit }, el("h2", {}, title), el("p", { className: "note" }, about), ...rows, box("actions", button));
  return box("", card, results);
}

/** A verdict must not outlive what it judged. @param {HTMLElement} made What `form` returned. */
export function clearResults(made) {
  made.querySelector(".results")?.replaceChildren();
}

/** @param {boolean} isGood @param {string} text */
export function verdict(isGood, text) {
  return el("p", { className: `verdict ${isGood ? "good" : "bad"}` }, text);
}

/** @template T @param {T | null | undefined} value @param {string} advice @returns {T} */
export function needed(value, advice) {
  if (value == null) throw new Error(advice);
  return value;
}

/** Says why `work` failed, if it does. @param {() => Promise<unknown>} work */
export async function attempt(work) {
  const alert = byId("alert");
  alert.hidden = true;
  try {
    await work();
  } catch (error) {
    alert.className = error instanceof Cancelled ? "open" : "bad";
    alert.textContent = error instanceof Error ? error.message : String(error);
    alert.hidden = false;
  }
}
