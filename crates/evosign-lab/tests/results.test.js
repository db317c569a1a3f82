// A result that no longer fits its inputs is marked or taken away, and none is lost before a new one exists.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";

import { button, evosign, input, load, makeSmallKeys, miss, page, press, save, see, signNumbered, submit, visit } from "./driver.js";

test("a new key takes away the old signature and its verdict", async () => {
  await visit("One at a time");
  await input("Bits").fill("2048");
  await submit("Generate a key");
  evosign("rsa keygen -o other --bits 2048");
  for (const replaceKey of [() => submit("Generate a key"), () => load("Import a key", "other.pem", "imported")]) {
    await submit("Sign");
    await submit("Verify");
    await see("The signature is valid");
    assert.ok(await button("Export signature").isVisible());
    await replaceKey();
    await see("Sign again");
    await miss("The signature is valid");
    assert.ok(!(await button("Export signature").isVisible()));
  }
});

test("imported keys get their own table, and the old times are marked", async () => {
  await makeSmallKeys();
  await miss("Out of date");
  evosign("rsa keygen -o brought --bits 2048");
  await load("Import keys", "brought.pem", "1 key pairs");
  const rows = await page.getByRole("table", { name: "Keys, and the proof" }).locator("tbody tr").allInnerTexts();
  assert.equal(rows.length, 1);
  assert.match(rows[0], /^imported/);
  await see("Out of date");
});

test("advice is marked while its costs or its numbers differ from those shown", async () => {
  writeFileSync("first.csv", "scheme,keygen,sign,verify\nfirst,1,1,1\n");
  writeFileSync("second.csv", "scheme,keygen,sign,verify\nsecond,1,1,1\n");
  await load("Import costs", "first.csv", "Costs come from first.csv");
  await submit("Advise");
  await miss("Out of date");
  await input("Example use").selectOption("ca");
  await see("Out of date");
  await submit("Advise");
  await miss("Out of date");
  await load("Import costs", "second.csv", "Costs come from second.csv");
  await see("Out of date");
  await submit("Advise");
  await see("Use second.");
  await miss("Out of date");
});

test("a result whose inputs changed while it was made arrives marked", async () => {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await page.route(/\/poll/, (route) => released.then(() => route.continue()));
  await visit("Schemes");
  await input("Schemes, one a line").fill("ed25519");
  await press("Measure");
  await input("Trials").fill("3");
  release();
  await see("Out of date");
  await input("Trials").fill("10");
  await miss("Out of date");
});

test("the number of messages that is shown is the number that is signed", async () => {
  await makeSmallKeys();
  await signNumbered(2);
  await see(/^12$/);
  await signNumbered(3);
  await see(/^18$/);
  writeFileSync("one.txt", "only one");
  await load("Import messages", "one.txt", "1, starting with “only one”");
  await see("made from earlier messages");
  assert.equal(await input("Or this many numbered messages").inputValue(), "");
  await signNumbered(4);
  await see(/^24$/);
  await miss("Out of date");
});

test("a refused run and a cancelled one leave the last result", async () => {
  await visit("Schemes");
  await input("Schemes, one a line").fill("ed25519");
  await submit("Measure");
  const results = await save("Export results");
  await input("Schemes, one a line").fill("nonsense");
  await submit("Measure");
  await see("unknown scheme");
  await input("Schemes, one a line").fill("isum(32, ed25519)");
  await press("Measure");
  await press("Cancel");
  await see("Cancelled.");
  await see("Out of date");
  assert.equal(await save("Export results"), results);
});

test("signatures that arrive after a reload are not blamed on the keys that made them", async () => {
  await makeSmallKeys();
  await save("Export public keys");
  await visit("Signing");
  await input("Or this many numbered messages").fill("1");
  await input("Allow weak keys").check();
  await page.route(/\/poll/, (route) => route.abort());
  await press("Sign the batch");
  await see("trying again");
  await page.goto("about:blank");
  await page.unroute(/\/poll/);
  await page.goBack();
  await see(/^6$/);
  await load("Import keys", "public-keys.pem", "4 public keys");
  await miss("made with earlier keys");
});

test("new keys keep the signatures, say so, and still offer the keys that verify them", async () => {
  await makeSmallKeys();
  const keys = await save("Export public keys");
  await signNumbered(1);
  const signatures = await save("Export signatures");
  await makeSmallKeys();
  await visit("Verifying");
  await see("made with earlier keys");
  assert.equal(await save("Export signatures"), signatures);
  assert.equal(await save("Export their public keys"), keys);
  await load("Import keys", "public-keys.pem", "4 public keys");
  await miss("made with earlier keys");
  await submit("Verify the batch");
  await see("6 of 6 signatures are valid");
  await press("Clear messages");
  await miss("6 of 6 signatures are valid");
});
