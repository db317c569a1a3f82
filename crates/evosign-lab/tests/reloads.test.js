// A reload loses no result, whether its job is running or has ended.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";

import { evosign, input, load, makeSmallKeys, miss, page, press, reloadDuring, save, see, signNumbered, submit, visit } from "./driver.js";

test("a finished result comes back, however many other jobs have run since", async () => {
  await visit("Schemes");
  await input("Schemes, one a line").fill("ed25519");
  await submit("Measure");
  const results = await save("Export results");
  await visit("Signing");
  for (const message of ["a", "b", "c", "d", "e"]) {
    writeFileSync("list.txt", message);
    await load("Import messages", "list.txt", `starting with “${message}”`);
  }
  await page.reload();
  await visit("Schemes");
  assert.equal(await save("Export results"), results);
  assert.equal(await input("Schemes, one a line").inputValue(), "ed25519");
  await miss("Out of date");
});

test("the Keys form gets back its own rows, and its result is current", async () => {
  await visit("Keys");
  await input("Comparison").selectOption("Groups of my own");
  await press("Add a configuration");
  await input("Group").fill("first");
  await input("Key sizes in bits").fill("1024");
  await input("Allow weak keys").check();
  const values = () => page.locator("form:visible").locator("input, select").evaluateAll((all) => all.map(({ value, checked }) => [value, checked]));
  const before = await values();
  await reloadDuring("Generate keys");
  await see("2 key pairs");
  assert.deepEqual(await values(), before);
  await miss("Out of date");
});

test("signatures that arrive after a reload know their keys and their messages", async () => {
  evosign("rsa keygen -o signer --bits 2048");
  evosign("rsa keygen -o other --bits 2048");
  await visit("Signing");
  await load("Import keys", "signer.pem", "1 key pair");
  const keys = await save("Export public keys");
  await input("Or this many numbered messages").fill("3");
  await reloadDuring("Sign the batch");
  await see(/^3$/);
  await miss("Out of date");
  await load("Import keys", "other.pem", "made with earlier keys");
  assert.equal(await save("Export their public keys"), keys);
  await load("Import keys", "public-keys.pem", "1 public key");
  await miss("made with earlier keys");
  await input("Or this many numbered messages").fill("2");
  await see("made from earlier messages");
});

test("a batch's verdicts arrive after a reload, say so, and go once a batch changes", async () => {
  await makeSmallKeys();
  await signNumbered(1);
  await visit("Verifying");
  await reloadDuring("Verify the batch");
  await see("6 of 6 signatures are valid");
  await see("From before the page was reloaded");
  await press("Clear messages");
  await miss("6 of 6 signatures are valid");
});
