// The page's verdict on a signature is the command's.

import assert from "node:assert/strict";
import { readFileSync, truncateSync, writeFileSync } from "node:fs";
import { test } from "node:test";

import { button, evosign, input, load, makeSmallKeys, miss, page, post, press, runCommand, save, see, shown, signNumbered, submit, visit } from "./driver.js";

const LONG = "long ".repeat(80);
/** How each verdict starts, by the command's exit status. */
const VERDICTS = [/^The signature is valid$/, /^Rejected: /, /^Could not check: /];

evosign("rsa keygen -o key --bits 2048");
for (const [name, contents] of Object.entries({ short: "pay 10", long: LONG, other: "pay 99", garbage: "garbage", empty: "" })) writeFileSync(name, contents);

async function openWithKey() {
  await visit("One at a time");
  await load("Import a key", "key.pem", "imported");
}

/** @param {string} importLabel @param {string} what @param {string | undefined} file */
async function setFile(importLabel, what, file) {
  if (await button(`Clear ${what}`).isVisible()) await press(`Clear ${what}`);
  if (file) await load(importLabel, file, new RegExp(`^with ${file}$`));
}

/**
 * Gives the same files and options to the command and to the page, and expects `status` of both.
 * @param {number} status
 * @param {{ padding: string, signature: string, message?: string, rest?: string, hash?: string, bits?: string, trailer?: string }} given
 */
async function agreeOn(status, given) {
  const { padding, signature, message, rest, hash, bits, trailer } = given;
  const flags = Object.entries({ hash, "hash-bits": bits, trailer, rest }).flatMap(([flag, value]) => (value ? [`--${flag} ${value}`] : []));
  const line = `rsa verify -p key.pem --padding ${padding} -s ${signature} ${flags.join(" ")} ${message ?? ""}`;
  const ran = runCommand(line);
  assert.equal(ran.status, status, line);

  await input("Standard to verify").selectOption(padding);
  await input("Hash to verify").selectOption(hash ?? "");
  await input("Bits of the hash").fill(bits ?? "");
  await setFile("Import a signature", "the signature", signature);
  await setFile("Message to verify, from a file", "the message to verify", message);
  if (padding === "iso9796") {
    await input("Trailer to verify").selectOption(trailer ?? "");
    await setFile("Import a non-recoverable part", "the non-recoverable part", rest);
  }
  await submit("Verify");
  const verdict = await shown(page.locator(".verdict")).innerText();
  assert.match(verdict, VERDICTS[status], line);
  const reason = ran.stderr.match(/the signature is not valid.*/)?.[0];
  if (reason) assert.equal(verdict, `Rejected: ${reason}`, line);
  // Only a message that came out of the signature is called recovered.
  assert.equal(await input("Recovered message").isVisible(), status === 0 && !message, line);
}

test("the command's signatures verify in the page, with every padding and both trailers", async () => {
  await openWithKey();
  for (const [padding, trailer] of [["pkcs1"], ["x931"], ["iso9796", "implicit"], ["iso9796", "explicit"]]) {
    for (const hash of ["sha256", "shake256"]) {
      evosign(`rsa sign -k key.pem --padding ${padding} --hash ${hash} ${trailer ? `--trailer ${trailer} --rest rest` : ""} -o signature --force long`);
      const given = { padding, signature: "signature", hash };
      await agreeOn(0, { ...given, message: "long" });
      await agreeOn(1, { ...given, message: "other" });
      // An implicit trailer names no hash, and only the usual ones are guessed.
      await agreeOn(trailer === "implicit" && hash === "shake256" ? 1 : 0, { ...given, hash: undefined, message: "long" });
      if (!trailer) continue;
      await agreeOn(0, { ...given, rest: "rest" });
      assert.equal(await input("Recovered message").inputValue(), LONG);
      await agreeOn(1, { ...given, rest: "rest", trailer: trailer === "implicit" ? "explicit" : "implicit" });
    }
  }
});

test("every part that is given is checked, and a missing one is no forgery", async () => {
  await openWithKey();
  evosign("rsa sign -k key.pem --padding iso9796 --hash sha256 --rest rest -o partial --force long");
  evosign("rsa sign -k key.pem --padding iso9796 --hash shake256 --hash-bits 128 --allow-weak -o whole --force short");
  writeFileSync("utf16", `\ufeff${readFileSync("partial").toString("hex")}\r\n`, "utf16le");
  const [partial, whole] = [{ padding: "iso9796", signature: "partial" }, { padding: "iso9796", signature: "whole", hash: "shake256", bits: "128" }];
  await agreeOn(0, { ...partial, message: "long", rest: "rest" });
  await agreeOn(1, { ...partial, message: "long", rest: "garbage" });
  await agreeOn(1, { ...partial, rest: "garbage" });
  await agreeOn(1, { ...partial, rest: "empty" });
  await agreeOn(2, partial);
  await agreeOn(0, { ...partial, signature: "utf16", rest: "rest" });
  await agreeOn(1, { ...partial, signature: "garbage", message: "long" });
  await agreeOn(0, whole);
  await see("Warning:");
  await agreeOn(1, { ...whole, message: "empty" });
  await agreeOn(1, { ...whole, message: "short", rest: "garbage" });
});

test("a signature that is refused for its encoding gets the command's reason", async () => {
  await openWithKey();
  evosign("rsa sign -k key.pem --padding pkcs1 --hash sha384 -o signature --force short");
  const given = { signature: "signature", message: "short" };
  await agreeOn(1, { ...given, padding: "pkcs1", hash: "sha256" });
  await see("it was made with sha384, not with sha256");
  await agreeOn(1, { ...given, padding: "x931" });
  await see("it is padded as pkcs1, not as x931");
});

test("a file of several keys gives the command's key, and a failed import takes the verdict away", async () => {
  evosign("rsa keygen -o second --bits 2048");
  evosign("rsa sign -k key.pem --padding pkcs1 --hash sha256 -o signature --force short");
  await visit("One at a time");
  await setFile("Import a signature", "the signature", "signature");
  await setFile("Message to verify, from a file", "the message to verify", "short");
  for (const [status, ...files] of [[1, "second.pub.pem", "key.pub.pem"], [0, "key.pub.pem", "second.pub.pem"], [1, "key.pem", "second.pub.pem"], [0, "key.pem", "key.pub.pem"]]) {
    writeFileSync("both.pem", files.map((name) => readFileSync(name, "utf8")).join(""));
    const ran = runCommand("rsa verify -p both.pem --padding pkcs1 -s signature short --json");
    assert.equal(ran.status, status, files.join());
    const { fingerprint } = JSON.parse(ran.stdout);
    await load("Import a key", "both.pem", new RegExp(`^${fingerprint.slice(0, 16)}$`));
    await submit("Verify");
    await see(VERDICTS[status]);
    await see(`The key's fingerprint is ${fingerprint}.`);
  }
  assert.ok(await button("Export private key").isEnabled());
  writeFileSync("huge", "");
  truncateSync("huge", 129 << 20);
  for (const [name, file, refusal] of [["Import a key", "garbage", "garbage: "], ["Message to verify, from a file", "huge", "larger than the limit"]]) {
    await submit("Verify");
    await see(VERDICTS[0]);
    await load(name, file, refusal);
    await miss(VERDICTS[0]);
  }
});

test("a batch does not call a signature failed that it could not check", async () => {
  evosign("rsa sign -k key.pem --padding iso9796 --hash sha256 --rest rest -o signature --force long");
  writeFileSync("batch.csv", `key,padding,hash,hash_bits,message,signature\n1,iso9796,sha256,,1,${readFileSync("signature").toString("hex")}\n`);
  await visit("Verifying");
  await load("Import keys", "key.pem", "1 key pair");
  await load("Import signatures", "batch.csv", /^1$/);
  await submit("Verify the batch");
  assert.equal(await page.locator(".verdict.open").innerText(), "1 could not be checked: 0 of 1 signatures are valid");
  assert.match(await page.locator("tr.open").innerText(), /could not check: .* needs the non-recoverable part/);
  assert.match(await save("Export verdicts and recovered messages"), /,unchecked\r$/m);
  await load("Import signatures", "garbage", "no row names");
  await miss("could not be checked");
});

test("a client of the first release, which knows no ids, gets its fields and the right verdicts", async () => {
  evosign("rsa sign -k key.pem --padding iso9796 --hash sha256 --rest rest -o signature --force long");
  const upload = (/** @type {string} */ name) => ({ name, base64: readFileSync(name, "base64") });
  const verifyOne = async (/** @type {object} */ parts) => {
    const way = { padding: "iso9796", hash: "sha256", hash_bits: "half" };
    await post("start", { job: "verify-one", keys: readFileSync("key.pem", "utf8"), signature: upload("signature"), ...way, ...parts });
    let answer;
    do answer = await post("poll", {});
    while (answer.stage);
    const { valid, count, first, csv, shown } = answer.result;
    assert.ok(csv && shown.report);
    return { valid, count, first };
  };
  assert.deepEqual(await verifyOne({ rest: upload("rest") }), { valid: 1, count: 1, first: { recovered: LONG, warning: null } });
  const error = "the non-recoverable part is not the rest of the signed message";
  assert.deepEqual(await verifyOne({ message: upload("long"), rest: upload("garbage") }), { valid: 0, count: 1, first: { error } });
  assert.match((await verifyOne({ rest: upload("rest"), hash: "sha512" })).first.error, /^the signature is not valid: /);
});

test("the page's signatures are the command's, byte for byte", async () => {
  await openWithKey();
  await input("Standard").selectOption("iso9796");
  await input("Hash").selectOption("shake256");
  await input("Message to sign").fill("pay 10");
  for (const trailer of ["implicit", "explicit"]) {
    await input("Trailer").selectOption(trailer);
    await submit("Sign");
    await save("Export signature");
    evosign(`rsa sign -k key.pem --padding iso9796 --hash shake256 --trailer ${trailer} -o signature --force short`);
    assert.deepEqual(readFileSync("signature.bin"), readFileSync("signature"));
    await submit("Verify");
    await see(`and the ${trailer} trailer`);
  }
});

test("the part that came with one signature does not fail the next", async () => {
  await openWithKey();
  await input("Standard").selectOption("iso9796");
  await input("Message to sign").fill(LONG);
  await submit("Sign");
  await see("with the non-recoverable part");
  evosign("rsa sign -k key.pem --padding iso9796 --hash sha256 -o signature --force short");
  await load("Import a signature", "signature", "with signature");
  await miss("with the non-recoverable part");
  await input("Message to verify").fill("");
  await submit("Verify");
  assert.equal(await input("Recovered message").inputValue(), "pay 10");
});

test("a batch takes the command's trailer, and leaves out the parts of earlier signatures", async () => {
  await makeSmallKeys();
  await visit("Signing");
  await input("Standard").selectOption("iso9796");
  await signNumbered(1);
  await visit("Verifying");
  evosign("rsa sign -k key.pem --padding iso9796 --hash shake256 -o signature --force short");
  writeFileSync("batch.csv", `key,padding,hash,hash_bits,message,signature\n1,iso9796,shake256,,1,${readFileSync("signature").toString("hex")}\n`);
  await load("Import keys", "key.pem", /^1 key pair$/);
  await load("Import messages", "short", "starting with “pay 10”");
  await load("Import signatures", "batch.csv", "they belong to earlier signatures");
  await submit("Verify the batch");
  await see("1 of 1 signatures are valid");
});

test("a failed signature is the first thing that Verifying shows, with its row marked", async () => {
  await makeSmallKeys();
  await signNumbered(2);
  const lines = (await save("Export signatures")).split("\r\n");
  lines[9] = lines[9].replace(/,2,([0-9a-f]+)$/, ",1,$1");
  writeFileSync("changed.csv", lines.join("\r\n"));
  await visit("Verifying");
  await press("Clear signatures");
  await load("Import signatures", "changed.csv", /^12$/);
  await submit("Verify the batch");
  await see("1 failed: 11 of 12");
  const rows = page.getByRole("table", { name: "Verdicts" }).locator("tbody tr");
  assert.match(await rows.first().innerText(), /^9\t(?!valid)/);
  const colours = await rows.evaluateAll((all) => all.map((row) => globalThis.getComputedStyle(row).backgroundColor));
  assert.equal(colours.filter((colour) => colour === colours[0]).length, 1);
});
