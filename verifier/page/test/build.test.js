// The built page, as it is committed.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BUILT_PAGE, ROOT } from "./support/command.js";

test("the committed page is what the sources give", () => {
  const { status, stderr } = spawnSync(process.execPath, [join(ROOT, "verifier/page/build.js"), "--check"], { encoding: "utf8" });
  assert.equal(status, 0, stderr);
});

test("the page has the licence of each library that the verifier depends on", () => {
  const page = readFileSync(BUILT_PAGE, "utf8");
  const { dependencies } = JSON.parse(readFileSync(join(ROOT, "verifier/package.json"), "utf8"));
  for (const [name, version] of Object.entries(dependencies)) assert.ok(page.includes(`\n${name} ${version}\n\n`), name);
});
