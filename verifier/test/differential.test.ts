// Gives both verifiers the same seeded mutations of real files, and compares their exit statuses.
//
// EVOSIGN_MUTATIONS sets how many, and EVOSIGN_SEED which. evosign makes new keys on each run, so any
// disagreement is saved whole, as a file of vectors.

import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { Worker } from "node:worker_threads";
import type { Exits } from "./differential/batch.ts";
import { makeCorpus } from "./differential/corpus.ts";
import { KINDS, mutate, type Sample } from "./differential/kinds.ts";
import type { Answer, Job, Setup } from "./differential/worker.ts";
import { inFolder, NEEDS_PEER } from "./support/commands.ts";

const MUTATIONS = Number(process.env.EVOSIGN_MUTATIONS ?? 4000);
const SEED = process.env.EVOSIGN_SEED ?? "0";
const BATCH = 200;
const DISAGREEMENTS = fileURLToPath(new URL("../disagreements.json", import.meta.url));

type Result = Exits & { sample: Sample; seed: string };

test(`the two verifiers agree on ${MUTATIONS} mutations`, NEEDS_PEER, (t) =>
  inFolder({}, async (folder) => {
    const corpus = await makeCorpus(folder);
    const results = await runJobs(planJobs(corpus), { corpus, signingKey: join(folder, "anew.key") });
    const tallies = Object.keys(KINDS).map((kind) => ({ kind, pairs: tally(results, kind) }));

    t.diagnostic("exit statuses as ours/evosign's, and how many mutants had them:");
    for (const { kind, pairs } of tallies) {
      t.diagnostic(`${kind.padEnd(22)} ${[...pairs].map(([pair, count]) => `${pair}: ${count}`).sort().join("  ")}`);
    }
    const wrong = results.filter(disagree);
    if (wrong.length > 0) save(wrong, corpus);
    assert.equal(wrong.length, 0, `${wrong.length} disagreements are saved in ${DISAGREEMENTS}`);

    assert.ok(results.length >= MUTATIONS);
    for (const { kind, pairs } of tallies) {
      assert.ok(pairs.has("0/0"), `both must accept some mutant of the kind "${kind}"`);
      assert.ok(pairs.has("1/1"), `both must reject some mutant of the kind "${kind}"`);
    }
  }),
);

/** Exit 2 is no verdict, so it may stand against any other, except that ours must not accept then. */
function disagree({ ours, peer }: Exits): boolean {
  return ours !== peer && (ours === 0 || (ours !== 2 && peer !== 2));
}

/** Spreads each kind's share evenly over its samples. */
function planJobs(corpus: Sample[]): Job[] {
  return corpus.flatMap((sample, index) => {
    const siblings = corpus.filter(({ kind }) => kind === sample.kind).length;
    const count = Math.ceil((MUTATIONS * KINDS[sample.kind].share) / 100 / siblings);
    const seeds = Array.from({ length: count }, (_, number) => `${SEED}.${index}.${number}`);
    return Array.from({ length: Math.ceil(count / BATCH) }, () => ({ sample, seeds: seeds.splice(0, BATCH) }));
  });
}

async function runJobs(jobs: Job[], workerData: Setup): Promise<Result[]> {
  const script = new URL("differential/worker.js", import.meta.url);
  const workers = Array.from({ length: availableParallelism() }, () => new Worker(script, { workerData }));
  const queue = jobs.values();
  const results: Result[] = [];

  async function keepBusy(worker: Worker): Promise<void> {
    for (const { sample, seeds } of queue) {
      worker.postMessage({ sample, seeds });
      const [{ original, mutants }] = (await once(worker, "message")) as [Answer];
      assert.deepEqual(original, { ours: 0, peer: 0 }, `before any mutation: ${sample.words.join(" ")}`);
      results.push(...mutants.map((exits, index) => ({ ...exits, sample, seed: seeds[index] ?? "" })));
    }
  }
  try {
    await Promise.all(workers.map(keepBusy));
  } finally {
    await Promise.all(workers.map((worker) => worker.terminate()));
  }
  return results;
}

function tally(results: Result[], kind: string): Map<string, number> {
  const pairs = new Map<string, number>();
  for (const { ours, peer } of results.filter(({ sample }) => sample.kind === kind)) {
    pairs.set(`${ours}/${peer}`, (pairs.get(`${ours}/${peer}`) ?? 0) + 1);
  }
  return pairs;
}

/** Each case has evosign's exit status. A manifest that was signed anew has its old signature here. */
function save(wrong: Result[], corpus: Sample[]): void {
  const cases = wrong.map(({ sample, seed, ours, peer }) => {
    const files = { ...sample.files, [sample.target]: mutate(sample, corpus, seed).toString("base64") };
    return {
      name: `${sample.kind}, seed ${seed}`,
      cause: `evosign-verify gave ${ours} once ${sample.target} was mutated`,
      files: Object.fromEntries(Object.entries(files).map(([name, base64]) => [name, { base64 }])),
      arguments: sample.words.map((word) => word.replace(/^@/, "")),
      exit: peer,
    };
  });
  writeFileSync(DISAGREEMENTS, JSON.stringify({ about: "Mutants on which the verifiers differ.", files: {}, cases }));
}
