// The worker's entry point. It serves one job, and the page ends it.

import type { Input, Job, JobPart, Message } from "../protocol.ts";
import { messageOf } from "../words.ts";
import { check } from "./check.ts";

const inputs: Input[] = [];

addEventListener("message", ({ data: part }: MessageEvent<JobPart>) => {
  inputs.push(...part.inputs);
  if (part.isLast) void serve({ embedded: part.embedded, inputs });
  else postMessage("more");
});

async function serve(job: Job): Promise<void> {
  try {
    send({ type: "report", report: await check(job, send) });
  } catch (error) {
    send({ type: "failure", reason: messageOf(error) });
  }
}

function send(message: Message): void {
  postMessage(message);
}
