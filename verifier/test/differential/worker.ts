// A thread that makes mutants and judges them, one job at a time.

import { parentPort, workerData } from "node:worker_threads";
import { streams } from "../../src/cli/output.ts";
import { type Exits, judgeBatch } from "./batch.ts";
import { mutate, type Sample, targetOf } from "./kinds.ts";

export interface Setup {
  corpus: Sample[];
  signingKey: string;
}

export interface Job {
  sample: Sample;
  seeds: string[];
}

export interface Answer {
  /** For the sample as it is, which shows that the batch was laid out properly. */
  original: Exits | undefined;
  mutants: Exits[];
}

const { corpus, signingKey }: Setup = workerData;

// Our command runs in this thread, and only its exit status counts.
streams.data = streams.messages = () => {};

parentPort?.on("message", async ({ sample, seeds }: Job) => {
  const targets = [targetOf(sample), ...seeds.map((seed) => mutate(sample, corpus, seed))];
  const [original, ...mutants] = await judgeBatch(sample, targets, signingKey);
  parentPort?.postMessage({ original, mutants } satisfies Answer);
});
