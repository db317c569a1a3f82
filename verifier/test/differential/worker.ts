// A thread that makes mutants and judges them, one job at a time.

import { createHash } from "node:crypto";
import { parentPort, workerData } from "node:worker_threads";
import { streams } from "../../src/cli/output.ts";
import { baseOf } from "../../src/schemes/bases.ts";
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

rememberVerifications();

parentPort?.on("message", async ({ sample, seeds }: Job) => {
  const targets = [targetOf(sample), ...seeds.map((seed) => mutate(sample, corpus, seed))];
  const [original, ...mutants] = await judgeBatch(sample, targets, signingKey);
  parentPort?.postMessage({ original, mutants } satisfies Answer);
});

/** Most of a mutant's base signatures are those of its sample, and verifying them again would take most of the run. */
function rememberVerifications(): void {
  for (const name of ["ed25519", "ecdsa-p256", "ecdsa-p256(rfc6979)", "ecdsa-p384", "ml-dsa-44", "ml-dsa-65"]) {
    const base = baseOf(name, name, []);
    if (base === null || base === "absent") throw new Error(`there is no base ${name}`);
    const { verify } = base;
    const answers = new Map<string, boolean>();
    base.verify = (...inputs) => {
      const hash = createHash("sha256");
      for (const input of inputs) hash.update(`${input.length}:`).update(input);
      const id = hash.digest("base64");
      const answer = answers.get(id) ?? verify(...inputs);
      answers.set(id, answer);
      return answer;
    };
  }
}
