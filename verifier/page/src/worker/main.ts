// The worker's entry point. It serves one job, and the page ends it.

import type { Job, Message } from "../protocol.ts";
import { messageOf } from "../words.ts";
import { check } from "./check.ts";

addEventListener("message", (event: MessageEvent<Job>) => void serve(event.data), { once: true });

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
