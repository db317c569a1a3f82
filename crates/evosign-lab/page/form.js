// A form that runs a job, and shows the result below itself.
//
// Invariant: a result stays until a new one has arrived. It is shown as current only while every
// input is what it was when the job was started; otherwise it is marked or taken away.

import { box, el, fill } from "./dom.js";
import { onInputsChange, showFailure } from "./fields.js";
import { resumeJob, run, unfinishedJob, watchJob } from "./jobs.js";

/**
 * @typedef {object} FormPlan
 * @property {string} title It also names the form's jobs, so no two forms share one.
 * @property {string} about
 * @property {Child[]} rows
 * @property {string} verb
 * @property {() => [string, object]} request The job and its fields. It throws if an input is wrong.
 * @property {(result: any, used: any[]) => Child[]} show `used` is what `uses` gave at the start.
 * @property {() => unknown[]} [uses] The inputs that are not the form's own controls, such as files.
 * @property {() => unknown[]} [makes] What `show` puts aside, and the result describes.
 * @property {string} [insteadOfStale] For a result that must not be seen out of date, such as a verdict: what to say in its place.
 */

/** For each form's title, how it takes over a job from before the page was loaded. @type {Map<string, (job: JobIdentity) => Promise<void>>} */
const adopters = new Map();

/** @param {FormPlan} plan */
export function form({ title, about, rows, verb, request, show, uses = () => [], makes = () => [], insteadOfStale }) {
  const [button, failure] = [el("button", { className: "primary" }, verb), el("p", { role: "alert", hidden: true })];
  const card = el("form", { className: "card" }, el("h2", {}, title), el("p", { className: "note" }, about), ...rows, box("actions", button), failure);
  const results = resultArea(() => [...controlValues(card), ...uses(), ...makes()], insteadOfStale);

  /** @param {() => Promise<void>} work */
  const whileBusy = async (work) => {
    [button.disabled, failure.hidden] = [true, true];
    try {
      await work();
    } catch (error) {
      showFailure(failure, error);
    }
    button.disabled = false;
  };
  /** @param {unknown} result @param {unknown[]} values @param {unknown[]} used */
  const deliver = (result, values, used) => {
    const content = show(result, used);
    results.set(content, [...values, ...used, ...makes()]);
  };

  card.onsubmit = (event) => {
    event.preventDefault();
    if (button.disabled) return;
    whileBusy(async () => {
      const [job, fields] = request();
      const [values, used] = [controlValues(card), uses()];
      deliver(await run(job, fields, { title, values, used: used.map(Boolean) }), values, used);
    });
  };
  adopters.set(title, (job) =>
    whileBusy(async () => {
      const { values = [], used = [] } = job.origin ?? {};
      restoreControls(card, values);
      // Files and batches went with the earlier page. Their stand-ins equal nothing that is here now.
      deliver(await resumeJob(job), values, used.map((wasThere) => (wasThere ? {} : undefined)));
    }),
  );
  return box("", card, results.element);
}

/** Finds a job that was left running, and gives it back to the form that started it. */
export async function adoptUnfinishedJob() {
  const job = await unfinishedJob();
  if (job) await (adopters.get(job.origin?.title ?? "") ?? watchJob)(job);
}

/** @param {() => unknown[]} currentInputs @param {string} [insteadOfStale] */
function resultArea(currentInputs, insteadOfStale) {
  const notice = el("p", { className: "notice", role: "status" }, insteadOfStale ?? "Out of date: the inputs have changed since these results were made.");
  const [element, content] = [box("results"), box("")];
  /** @type {unknown[]} */
  let inputs = [];
  const refresh = () => {
    const now = currentInputs();
    const isStale = content.hasChildNodes() && (now.length !== inputs.length || now.some((input, at) => input !== inputs[at]));
    if (isStale === element.classList.contains("stale")) return;
    element.classList.toggle("stale", isStale);
    if (isStale) element.prepend(notice);
    else notice.remove();
    if (isStale && insteadOfStale) content.remove();
    else if (!content.parentNode) element.append(content);
  };
  element.append(content);
  onInputsChange(refresh);
  /** @param {Child[]} children @param {unknown[]} madeFrom */
  const set = (children, madeFrom) => {
    fill(content, ...children);
    inputs = madeFrom;
    refresh();
  };
  return { element, set };
}

/** @param {HTMLFormElement} card */
function controlsOf(card) {
  return [.../** @type {NodeListOf<HTMLInputElement>} */ (card.querySelectorAll("input:not([type=file]), select, textarea"))];
}

/** @param {HTMLFormElement} card */
function controlValues(card) {
  return controlsOf(card).map((control) => (control.type === "checkbox" ? control.checked : control.value));
}

/** Does nothing if the form had other rows then. @param {HTMLFormElement} card @param {(string | boolean)[]} values */
function restoreControls(card, values) {
  const controls = controlsOf(card);
  if (controls.length !== values.length) return;
  controls.forEach((control, at) => Object.assign(control, { [control.type === "checkbox" ? "checked" : "value"]: values[at] }));
  card.dispatchEvent(new Event("input", { bubbles: true }));
}
