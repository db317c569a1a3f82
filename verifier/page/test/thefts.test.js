// Thefts that are times, from the vectors: the page must merge them as a command merges the entries of one key file.

import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Visitor } from "./support/browser.js";
import { ROOT, Workshop } from "./support/command.js";

/** @typedef {Record<string, { text: string }>} Files */
/** @type {{ files: Files, cases: { name: string, files: Files, arguments: string[], exit: number }[] }} */
const vectors = JSON.parse(readFileSync(join(ROOT, "vectors/receipts.json"), "utf8"));

test("a receipt must precede the earliest time, whether that is embedded or added", async (context) => {
  const shop = new Workshop();
  const visitor = new Visitor("chromium", shop);
  context.after(() => visitor.leave().finally(() => shop.remove()));
  await visitor.arrive();

  const cases = vectors.cases.filter((each) => each.files["key.pub"]?.text.includes("stolen-at=") && each.arguments.at(-1) === "file");
  assert.ok(cases.length > 10);
  for (const { name, files, exit } of cases) {
    for (const [path, { text }] of Object.entries({ ...vectors.files, ...files })) shop.write(path, text);
    const [first, second = first.split(" ")[0]] = files["key.pub"].text.trim().split("\n");
    shop.write("first.pub", first);
    shop.write("second.pub", second);
    shop.write("renamed.txt", shop.read("file.evosig.tlog-proof"));
    // The command replaces no page with one that puts a theft later.
    rmSync(shop.path("page.html"), { force: true });
    shop.makePage("page.html", "-p first.pub --policy policy");

    const verdict = await visitor.open("page.html", ["file", "file.evosig", "renamed.txt", "second.pub"]);
    assert.equal(verdict.status, exit === 0 ? "valid" : "stolen", name);
    if (name === "a time beside an earlier period") assert.match(verdict.banner, /stolen at 2025-01-06 09:00:00 UTC, .* only at 2025-01-07 00:00:00 UTC/);
  }
});
