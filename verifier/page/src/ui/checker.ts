// Runs the checks in a worker, so that the page stays responsive.
//
// Invariant: nothing is heard from a check once it is stopped or another has begun.

import type { Job, JobPart, Message } from "../protocol.ts";
import { messageOf } from "../words.ts";

/** The bundled code of `worker/main.ts`, which the build puts in. */
declare const WORKER_SOURCE: string;

/** Chromium can take a millisecond to post one file, and the page stands still meanwhile. */
const FILES_IN_A_PART = 100;

const workerAddress = URL.createObjectURL(new Blob([WORKER_SOURCE], { type: "text/javascript" }));
let current: Worker | null = null;

/** Begins a check in a new worker. The last message is a report or a failure. */
export function startCheck(job: Job, onMessage: (message: Message) => void): void {
  stopCheck();
  let worker: Worker;
  try {
    worker = new Worker(workerAddress);
  } catch (error) {
    onMessage({ type: "failure", reason: messageOf(error) });
    return;
  }
  current = worker;

  const deliver = (message: Message) => {
    if (worker !== current) return;
    if (message.type === "report" || message.type === "failure") stopCheck();
    onMessage(message);
  };
  let sent = 0;
  const sendPart = () => {
    if (worker !== current) return;
    const inputs = job.inputs.slice(sent, sent + FILES_IN_A_PART);
    sent += inputs.length;
    worker.postMessage({ embedded: job.embedded, inputs, isLast: sent === job.inputs.length } satisfies JobPart);
  };
  worker.addEventListener("message", ({ data }: MessageEvent<Message | "more">) => (data === "more" ? sendPart() : deliver(data)));
  worker.addEventListener("messageerror", () => deliver({ type: "failure", reason: "the result is too large for this browser" }));
  worker.addEventListener("error", (event) => deliver({ type: "failure", reason: event.message || "the browser did not run the check" }));
  sendPart();
}

export function stopCheck(): void {
  current?.terminate();
  current = null;
}
