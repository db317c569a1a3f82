// Runs a job on the server, with its progress and a way to cancel it.

import { byId } from "./dom.js";

export class Cancelled extends Error {}

const SLOWEST_POLL_MS = 250;

/** @param {string} job @param {object} fields @returns {Promise<any>} */
export async function run(job, fields) {
  await post("start", { job, ...fields });
  const bar = /** @type {HTMLProgressElement} */ (byId("bar"));
  // Nobody would ever fetch the result.
  addEventListener("pagehide", cancelOnLeaving);
  try {
    for (let pause = 10; ; pause = Math.min(2 * pause, SLOWEST_POLL_MS)) {
      await new Promise((wake) => setTimeout(wake, pause));
      const { result, stage, cancelled } = await post("poll", {});
      if (cancelled) throw new Cancelled("Cancelled.");
      if (!stage) return result;
      const estimate = stage.expected_seconds > 10 ? `, about ${Math.round(stage.expected_seconds)} s in all` : "";
      byId("stage").textContent = `${stage.name}: ${stage.done} of ${stage.total}${estimate}`;
      bar.value = stage.done / Math.max(1, stage.total);
      byId("progress").hidden = pause < 80;
    }
  } finally {
    byId("progress").hidden = true;
    removeEventListener("pagehide", cancelOnLeaving);
  }
}

export function cancel() {
  return post("cancel", {});
}

/** @param {Blob} contents @param {string} name @returns {Promise<Upload>} */
export function upload(contents, name) {
  if (contents.size > 128 << 20) throw new Error(`${name} is larger than the limit of 128 MiB`);
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name, base64: String(reader.result).split(";base64,")[1] ?? "" });
    reader.onerror = () => reject(new Error(`cannot read ${name}`));
    reader.readAsDataURL(contents);
  });
}

function cancelOnLeaving() {
  navigator.sendBeacon(`/cancel${location.search}`);
}

/** @param {string} path @param {object} body */
async function post(path, body) {
  const response = await fetch(`/${path}${location.search}`, { method: "POST", body: JSON.stringify(body) }).catch(() => {
    throw new Error("the lab does not answer: is `evosign lab` still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  const answer = await response.json();
  if (answer.error) throw new Error(answer.error);
  return answer;
}
