// The page's main paths, from one view to the next.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";

import { evosign, input, load, page, press, save, see, seeCharts, shown, visit } from "./driver.js";

const MESSAGES = ["=1+1", "<b>bold</b>", "Grüße, 日本語", "long ".repeat(80).trim()];

test("keys carry over to signing and verifying, and every batch can be exported and imported", async () => {
  await visit("Keys");
  await input("Key sizes in bits").fill("1024, 1280");
  await input("Trials").fill("3");
  await press("Generate keys");
  await see(/is weak.*tick “Allow weak keys”/);
  await input("Allow weak keys").check();
  await press("Generate keys");
  await see("8 key pairs");
  await seeCharts(3);
  assert.equal((await save("Export results")).trim().split("\n").length, 9);
  assert.equal((await save("Export private keys")).match(/BEGIN PRIVATE KEY/g).length, 8);
  assert.doesNotMatch(await save("Export public keys"), /PRIVATE/);

  await visit("Signing");
  writeFileSync("list.txt", `\ufeff${MESSAGES.join("\r\n")}`, "utf16le");
  await load("Import messages", "list.txt", "4, starting with “=1+1”");
  await input("Standard").selectOption("iso9796");
  await input("Allow weak keys").check();
  await press("Sign the batch");
  await see("Signing at 1280 bits");
  await seeCharts(3);
  assert.match(await save("Export messages"), /^'=1\+1\r$/m);
  const signatures = await save("Export signatures");
  assert.match(await save("Export non-recoverable parts"), /^0\n[^]*^1 [0-9a-f]+$/m);
  await visit("Verifying");
  await press("Verify the batch");
  await see("48 of 48 signatures are valid");

  // As in a new tab, which holds no batches.
  await page.evaluate(() => globalThis.sessionStorage.clear());
  await page.reload();
  await visit("Verifying");
  await load("Import keys", "public-keys.pem", "8 public keys");
  writeFileSync("changed.csv", signatures.replace(/,,2,([0-9a-f]{8})./, (_, start) => `,,2,${start.slice(1)}${start[0]}0`).replaceAll(",", ";"));
  await load("Import signatures", "changed.csv", /^48$/);
  await press("Verify the batch");
  await see("1 failed, 12 could not be checked: 35 of 48 signatures are valid");
  await load("Import non-recoverable parts", "non-recoverable.txt", "Verify the batch");
  await shown(page.getByRole("button", { name: "Export non-recoverable parts", disabled: false })).waitFor();
  await press("Verify the batch");
  await see("47 of 48 signatures are valid");
  await see("<b>bold</b>");
  assert.equal(await page.locator("b").count(), 0);
  const verdicts = await save("Export verdicts and recovered messages");
  assert.ok(verdicts.includes(",true,,'=1+1,") && verdicts.includes(MESSAGES[3]) && verdicts.includes(`"${MESSAGES[2]}"`));
});

test("one signature at a time, which the command accepts too", async () => {
  await visit("One at a time");
  await input("Bits").fill("2048");
  await press("Generate a key");
  await save("Export public key");
  await input("Message to sign").fill("pay 10");
  await press("Sign");
  await save("Export signature");
  writeFileSync("message", "pay 10");
  evosign("rsa verify -p key.pub.pem --padding pkcs1 -s signature.bin message");
  await press("Verify");
  await see("The signature is valid");
  await page.getByRole("textbox", { name: "Signature, in" }).press("End");
  await page.getByRole("textbox", { name: "Signature, in" }).press("Space");
  await page.getByText("The signature is valid").waitFor({ state: "detached" });
  await input("Message to verify").fill("pay 99");
  await press("Verify");
  await see("Rejected");

  await input("Standard").selectOption("iso9796");
  await input("Message to sign").fill(MESSAGES[3]);
  await press("Sign");
  await see("with the non-recoverable part");
  await input("Message to verify").fill("");
  await press("Verify");
  assert.equal(await input("Recovered message").inputValue(), MESSAGES[3]);
});

test("trade-offs and flows are drawn, on the page and in a saved file", async () => {
  writeFileSync("costs.csv", "scheme;keygen;sign;verify\n<b>RSA</b>;862;27,6;1,03\nECDSA;6,72;6,81;13,6\n");
  await load("Import costs", "costs.csv", "Costs come from costs.csv");
  await press("Advise");
  await see("Use ECDSA.");
  await seeCharts(3);
  await visit("Flows");
  await input("Size").selectOption("quick");
  await press("Measure");
  await see("Table 3: hashing a large input");
  await seeCharts(2);
  await page.getByRole("tab", { name: "Chaining" }).click();
  await seeCharts(4);

  evosign("advise --use ca --costs costs.csv --html saved.html");
  await page.goto(`file://${resolve("saved.html")}`);
  await see("Use <b>RSA</b>.");
  await seeCharts(3);
});
