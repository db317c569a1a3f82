// Runs our command as a process, which the other tests do not, on a release that evosign signed.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { FIXTURES, ours } from "./support/commands.ts";

const RELEASE = join(FIXTURES, "release-1");
const verify = (flags: string, stdin?: string) => ours(RELEASE, `verify -p team.pub ${flags}`.split(" "), stdin);

test("it reports each file of a manifest as evosign's JSON does", async () => {
  const { exit, stdout } = await verify("--require 2 --policy w.policy --json --check dist/SHA256SUMS");
  assert.equal(exit, 0);
  assert.deepEqual(JSON.parse(stdout).files, [
    { file: "app.txt", status: "intact", error: null },
    { file: "docs/notes.txt", status: "intact", error: null },
  ]);
});

test("it verifies standard input", async () => {
  const signed = readFileSync(join(RELEASE, "dist/SHA256SUMS"), "utf8");
  assert.equal((await verify("-s dist/SHA256SUMS.evosig -", signed)).exit, 0);
  assert.equal((await verify("-s dist/SHA256SUMS.evosig -", `${signed}\n`)).exit, 1);
});

test("a file named --help is no success", async () => {
  assert.equal((await verify("--help dist/SHA256SUMS")).exit, 2);
});

test("a second theft does not replace the first", async () => {
  const { exit, stderr } = await verify("--stolen-at 0 --stolen-at 1 dist/SHA256SUMS");
  assert.equal(exit, 2);
  assert.match(stderr, /--stolen-at is given twice/);
});

test("it lists the files that it checked, and warns if it checked none", async () => {
  assert.match((await verify("--check dist/SHA256SUMS")).stdout, /intact +app.txt\n +intact +docs.notes.txt/);
  assert.match((await verify("-q dist/SHA256SUMS")).stderr, /warning: .* were not checked; for that, use --check/);
});

test("it names a missing file in plain words, and tells its version", async () => {
  assert.match((await verify("absent")).stderr, /absent.evosig: there is no such file/);
  assert.match((await ours(RELEASE, ["--version"])).stdout, /^evosign-verify \d+\.\d+\.\d+\n$/);
});
