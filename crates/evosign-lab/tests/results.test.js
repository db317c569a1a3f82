// A result that no longer fits its inputs is marked or taken away, and none is lost before a new one exists.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";

import { button, evosign, holdPolls, input, load, makeSmallKeys, miss, page, press, save, see, signNumbered, submit, visit } from "./driver.js";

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
  await load("Import keys", "brought.pem", /^1 key pair$/);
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
  await input("Signatures an update (R2)").fill("7");
  await see("Out of date");
  await input("Signatures an update (R2)").fill("100");
  await miss("Out of date");
  await load("Import costs", "second.csv", "Costs come from second.csv");
  await see("Out of date");
  await submit("Advise");
  await see("Use second.");
  await miss("Out of date");
});

test("a result whose inputs changed while it was made arrives marked", async () => {
  const release = await holdPolls();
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
  await see("both imported messages and a number");
  await see("starting with “only one”");
  await press("Make messages");
  await miss("both imported messages and a number");
  await submit("Sign the batch");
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

test("Verify is filled with what was signed, although the form was edited meanwhile", async () => {
  evosign("rsa keygen -o edited --bits 2048");
  await visit("One at a time");
  await load("Import a key", "edited.pem", "imported");
  await input("Message to sign").fill("pay 10");
  const release = await holdPolls();
  await press("Sign");
  await input("Message to sign").fill("pay 99");
  await input("Hash").selectOption("sha512");
  release();
  await see("Sign again");
  assert.equal(await input("Message to verify").inputValue(), "pay 10");
  await submit("Verify");
  await see("The signature is valid");
});

test("a useless file is refused at once and replaces nothing, and an error goes with its cause", async () => {
  writeFileSync("empty", "");
  assert.ok(await button("Measure here").isDisabled());
  await load("Import costs", "empty", "no row names the columns");
  await see("Costs are measured on this machine.");
  await input("Periods, or unknown").fill("few");
  await miss("no row names the columns");
  await submit("Advise");
  await see("the periods are a number");
  await input("Periods, or unknown").fill("9");
  await miss("the periods are a number");

  await visit("Signing");
  writeFileSync("parts", "0\n0\n");
  await load("Import non-recoverable parts", "parts", /^2$/);
  await load("Import non-recoverable parts", "empty", "it holds no non-recoverable parts");
  await see(/^2$/);
  await input("Or this many numbered messages").fill("");
  await press("Make messages");
  await see("give the number of messages");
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
