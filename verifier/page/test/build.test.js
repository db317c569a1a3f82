// The built page, and its contract with `evosign verify-page`.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { ROOT, Workshop } from "./support/command.js";

const EMBEDDED = /(<script type="application\/json" id="embedded">)(.*?)(<\/script>)/s;
const built = readFileSync(join(ROOT, "crates/evosign-cli/page/verify.html"), "utf8");
const shop = new Workshop();
after(() => shop.remove());

test("the committed page is what the sources give", () => {
  const { status, stderr } = spawnSync(process.execPath, [join(ROOT, "verifier/page/build.js"), "--check"], { encoding: "utf8" });
  assert.equal(status, 0, stderr);
});

test("the command writes the committed page, and changes only what it embeds", () => {
  shop.run("keygen -o release");
  shop.amendKey("release.pub", "named.pub", "</script> <alice@example.org>");
  shop.run("verify-page -o verify.html -p named.pub");
  const page = shop.read("verify.html");
  assert.match(JSON.parse(page.match(EMBEDDED)[2]).keys, /<\/script> <alice@example.org>/);
  assert.ok(page.replace(EMBEDDED, "$1null$3") === built, "the command was built with another page");
});

test("the page has the licence of each library that the verifier depends on", () => {
  const { dependencies } = JSON.parse(readFileSync(join(ROOT, "verifier/package.json"), "utf8"));
  for (const [name, version] of Object.entries(dependencies)) assert.ok(built.includes(`\n${name} ${version}\n\n`), name);
});
