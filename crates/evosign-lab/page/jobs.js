// Starts jobs on the server and follows each by its id, with a bar of progress and Cancel.

import { Unreachable, post } from "./api.js";
import { byId } from "./dom.js";

export class Cancelled extends Error {}

/** Another job is in the way. It may be this tab's or another's. */
export class Busy extends Error {
  /** @param {JobIdentity} job */
  constructor(job) {
    const title = job.origin?.title ?? "Another job";
    super(`“${title}” is still running: wait for it, or cancel it below.`);
    this.title = title;
    this.ended = watchJob(job);
  }
}

/**
 * A job that this tab waits for.
 * @typedef {object} Awaited
 * @property {string} title
 * @property {Stage} [stage]
 * @property {boolean} isUnanswered Whether the last request got no answer.
 * @property {boolean} isCancelWanted
 * @property {(value?: unknown) => void} [wake] Ends the pause before the next poll.
 */

const SLOWEST_POLL_MS = 250;
/** A lab that does not answer is asked for ever, unless Cancel is pressed: then this often. */
const MOST_FAILED_CANCELS = 8;
/** The bar shows the first. @type {Set<Awaited>} */
const awaited = new Set();

/**
 * Runs a job, and gives its result.
 * @param {string} job
 * @param {object} fields
 * @param {JobOrigin} origin
 * @param {(id: number) => void} [onStart]
 * @returns {Promise<any>}
 */
export function run(job, fields, origin, onStart) {
  return withBar(origin, async (own) => {
    const ticket = crypto.randomUUID();
    const answer = await post("start", { job, ...fields, origin: { ...origin, ticket } }).catch(async (error) => {
      if (!(error instanceof Unreachable)) throw error;
      // The job may have started although the answer was lost.
      const found = await insist(own, () => post("find", { ticket }));
      return found.job ? { id: found.job.id } : { error: "the request did not reach the lab: try again" };
    });
    if (answer.job) throw new Busy(answer.job);
    if (answer.error) throw new Error(answer.error);
    onStart?.(answer.id);
    return resultOf({ id: answer.id }, own);
  });
}

/** The job whose result no page has had yet, as after a reload. @returns {Promise<JobIdentity | null>} */
export async function unfinishedJob() {
  return (await post("unfinished", {})).job;
}

/** Gives the result of a job that was started earlier. @param {JobIdentity} job @returns {Promise<any>} */
export function resumeJob({ id, origin }) {
  return withBar(origin, (own) => resultOf({ id }, own));
}

/** Shows a job's progress until it ends, and leaves its outcome to whoever started it. @param {JobIdentity} job */
export async function watchJob({ id, origin }) {
  await Promise.allSettled([withBar(origin, (own) => resultOf({ id, peek: true }, own))]);
}

export function cancelJobs() {
  for (const job of awaited) {
    job.isCancelWanted = true;
    job.wake?.();
  }
  drawBar();
}

/** @param {JobOrigin | null} origin @param {(own: Awaited) => Promise<any>} work */
async function withBar(origin, work) {
  const own = { title: origin?.title ?? "A job", isUnanswered: false, isCancelWanted: false };
  awaited.add(own);
  drawBar();
  try {
    return await work(own);
  } finally {
    awaited.delete(own);
    drawBar();
  }
}

/** @param {{ id: number, peek?: boolean }} which @param {Awaited} own */
async function resultOf(which, own) {
  for (let pause = 10; ; pause = Math.min(2 * pause, SLOWEST_POLL_MS)) {
    await doze(own, pause);
    const answer = await insist(own, async () => {
      if (own.isCancelWanted) await post("cancel", which);
      return post("poll", which);
    });
    if (answer.cancelled) throw new Cancelled("Cancelled.");
    if (answer.error) throw new Error(answer.error);
    if (!answer.stage) return answer.result;
    own.stage = answer.stage;
    drawBar();
  }
}

/** Asks until the server answers, since the job may well be going on. @param {Awaited} own @param {() => Promise<any>} ask */
async function insist(own, ask) {
  for (let failedCancels = 0; failedCancels < MOST_FAILED_CANCELS; failedCancels += Number(own.isCancelWanted)) {
    try {
      const answer = await ask();
      own.isUnanswered = false;
      return answer;
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
    }
    own.isUnanswered = true;
    drawBar();
    await doze(own, SLOWEST_POLL_MS);
  }
  throw new Unreachable();
}

/** @param {Awaited} own @param {number} milliseconds */
function doze(own, milliseconds) {
  return new Promise((wake) => setTimeout((own.wake = wake), milliseconds));
}

function drawBar() {
  const [job] = awaited;
  byId("progress").hidden = !job;
  if (!job) return;
  byId("stage").textContent = `${job.title} – ${describeState(job)}`;
  /** @type {HTMLProgressElement} */ (byId("bar")).value = job.stage ? job.stage.done / Math.max(1, job.stage.total) : 0;
  /** @type {HTMLButtonElement} */ (byId("cancel")).disabled = job.isCancelWanted;
}

/** @param {Awaited} job */
function describeState({ stage, isUnanswered, isCancelWanted }) {
  if (isUnanswered) return "`evosign lab` does not answer; trying again";
  if (isCancelWanted) return "cancelling";
  if (!stage?.name) return "starting";
  const seconds = stage.expected_seconds ?? 0;
  return `${stage.name}: ${stage.done} of ${stage.total}${seconds > 10 ? `, about ${Math.round(seconds)} s in all` : ""}`;
}
