// Runs both commands on every file in the top-level folder `vectors`.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { generateVectors, VECTORS_FOLDER } from "../tools/vectors/all.ts";
import type { Case, VectorFile } from "../tools/vectors/suite.ts";
import { type Command, inFolder, NEEDS_PEER, oursInProcess, peer } from "./support/commands.ts";

const read = (name: string) => readFileSync(new URL(name, VECTORS_FOLDER), "utf8");

test("the committed vectors are the generated ones", () => {
  for (const [name, text] of generateVectors()) assert.ok(read(name) === text, `run \`npm run vectors\` for ${name}`);
});

for (const name of readdirSync(VECTORS_FOLDER).filter((file) => file.endsWith(".json"))) {
  const vectors: VectorFile = JSON.parse(read(name));

  test(`${name}: every case but a valid one names its cause`, () => {
    assert.ok(vectors.cases.length > 0);
    assert.deepEqual(vectors.cases.filter(({ exit, cause }) => exit !== 0 && !cause), []);
  });

  test(`${name}: evosign-verify`, async () => {
    // What it cannot check, it must say so of.
    const expected = ({ arguments: words, optional, exit }: Case) =>
      /^(verify|log check) /.test(words.join(" ")) && !optional ? exit : 2;
    assert.deepEqual(await failuresOf(oursInProcess, vectors, expected), []);
  });

  test(`${name}: evosign`, NEEDS_PEER, async () => {
    assert.deepEqual(await failuresOf(peer, vectors, ({ exit }) => exit), []);
  });
}

async function failuresOf(command: Command, vectors: VectorFile, expected: (vector: Case) => number) {
  const failures: string[] = [];
  for (const vector of vectors.cases) {
    const files = Object.entries({ ...vectors.files, ...vector.files }).map(([name, content]) => [
      name,
      "text" in content ? content.text : Buffer.from(content.base64, "base64"),
    ]);
    const { exit, stderr } = await inFolder(Object.fromEntries(files), (folder) => command(folder, vector.arguments));
    if (exit !== expected(vector)) failures.push(`${vector.name}: exit ${exit}, not ${expected(vector)}: ${stderr}`);
  }
  return failures;
}
