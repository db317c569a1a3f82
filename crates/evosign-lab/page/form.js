// A form that runs a job, and shows the result below itself.
//
// Invariant: a result stays until a new one has arrived. It is shown as current only while every
// input is what it was when the job was started; otherwise it is marked or taken away. Files and
// batches cannot be compared across a reload, so a result that was made from some says so after one.

import { box, el, fill } from "./dom.js";
import { onInputsChange, showFailure } from "./fields.js";
import { resumeJob, run, unfinishedJob, watchJob } from "./jobs.js";
import { rememberJob, rememberedJobs } from "./memory.js";

/**
 * @typedef {object} FormPlan
 * @property {string} title It also names the form's jobs, so no two forms share one.
 * @property {string} about
 * @property {Child[]} rows
 * @property {string} verb
 * @property {() => [string, object]} request The job and its fields. It throws if an input is wrong.
 * @property {(result: any) => Child[]} show
 * @property {() => unknown[]} [uses] The inputs that are not the form's own controls, such as files.
 * @property {() => unknown[]} [makes] What `show` puts aside, and the result describes.
 * @property {string} [insteadOfStale] For a result that must not be seen out of date, such as a verdict: what to say in its place.
 * @property {boolean} [isFleeting] Whether a reload drops the result, which is quickly made again.
 * @property {(values: ControlValue[]) => void} [makeRows] For a form whose rows vary: gives it those that had these values.
 */

/** For each form's title, how it takes over a job from before the page was loaded. @type {Map<string, (job: JobIdentity) => Promise<void>>} */
const adopters = new Map();

/** @param {FormPlan} plan */
export function form({ title, about, rows, verb, request, show, uses = () => [], makes = () => [], insteadOfStale, isFleeting, makeRows }) {
  const [button, failure] = [el("button", { className: "primary" }, verb), el("p", { role: "alert", hidden: true })];
  const card = el("form", { className: "card" }, el("h2", {}, title), el("p", { className: "note" }, about), ...rows, box("actions", button), failure);
  const inputs = () => [...controlsOf(card).filter((control) => !control.matches(".shortcut")).map(valueOfControl), ...uses()];
  const results = resultArea(() => [...inputs(), ...makes()], insteadOfStale);

  /** @type {unknown[]} */
  let inputsAtFailure = [];
  onInputsChange(() => (failure.hidden ||= differ(inputs(), inputsAtFailure)));
  /** @param {() => Promise<void>} work */
  const whileBusy = async (work) => {
    [button.disabled, failure.hidden] = [true, true];
    try {
      await work();
    } catch (error) {
      inputsAtFailure = inputs();
      showFailure(failure, error);
    }
    button.disabled = false;
  };
  /** @param {JobIdentity} job @param {unknown} result @param {unknown[]} madeFrom @param {Child} [remark] */
  const deliver = (job, result, madeFrom, remark) => {
    const content = [remark, ...show(result)];
    results.set(content, [...madeFrom, ...makes()]);
    if (!isFleeting) rememberJob(job);
  };

  card.onsubmit = (event) => {
    event.preventDefault();
    if (button.disabled) return;
    whileBusy(async () => {
      const [name, fields] = request();
      const madeFrom = inputs();
      const job = { id: 0, origin: { title, values: labelledValues(card), has_files: uses().some(Boolean), is_kept: !isFleeting } };
      const result = await run(name, fields, job.origin, (id) => (job.id = id));
      deliver(job, result, madeFrom);
    });
  };
  adopters.set(title, (job) =>
    whileBusy(async () => {
      const { values = [], has_files } = job.origin ?? {};
      makeRows?.(values);
      restoreControls(card, values);
      const madeFrom = inputs();
      const result = await resumeJob(job);
      const remark = has_files && el("p", { className: "notice" }, "From before the page was reloaded: made with the files and batches that it held then.");
      if (!isFleeting) deliver(job, result, madeFrom, remark);
    }),
  );
  return box("", card, results.element);
}

/** Gives back to each form the result that it had before a reload, and then a job that was left running. */
export async function adoptEarlierJobs() {
  const unfinished = await unfinishedJob();
  for (const job of [...rememberedJobs(), ...(unfinished ? [unfinished] : [])]) await (adopters.get(job.origin?.title ?? "") ?? watchJob)(job);
}

/** @param {() => unknown[]} currentInputs @param {string} [insteadOfStale] */
function resultArea(currentInputs, insteadOfStale) {
  const notice = el("p", { className: "notice", role: "status" }, insteadOfStale ?? "Out of date: the inputs have changed since these results were made.");
  const [element, content] = [box("results"), box("")];
  /** @type {unknown[]} */
  let inputs = [];
  const refresh = () => {
    const isStale = content.hasChildNodes() && differ(currentInputs(), inputs);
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

/** @param {HTMLInputElement} control */
function valueOfControl(control) {
  return control.type === "checkbox" ? control.checked : control.value;
}

/** @param {HTMLFormElement} card @returns {ControlValue[]} */
function labelledValues(card) {
  return controlsOf(card).map((control) => [control.ariaLabel, valueOfControl(control)]);
}

/** Controls that share a label take its values in turn. @param {HTMLFormElement} card @param {ControlValue[]} values */
function restoreControls(card, values) {
  const left = new Set(controlsOf(card));
  for (const [label, value] of values) {
    const control = [...left].find(({ ariaLabel }) => ariaLabel === label);
    if (!control) continue;
    left.delete(control);
    Object.assign(control, { [control.type === "checkbox" ? "checked" : "value"]: value });
    control.dispatchEvent(new Event("input", { bubbles: true }));
  }
}

/** @param {unknown[]} some @param {unknown[]} others */
function differ(some, others) {
  return some.length !== others.length || some.some((value, at) => value !== others[at]);
}
