// Uses the lab as a user would, in Chromium. EVOSIGN names the command; files go to the current folder.

import assert from "node:assert/strict";
import { execFileSync, execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { after, before, test } from "node:test";

import { chromium } from "playwright-core";

const MESSAGES = ["=1+1", "<b>bold</b>", "Grüße, 日本語", "long ".repeat(80).trim()];
const faults = [];
let lab, url, browser, page;

before(async () => {
  lab = spawn(process.env.EVOSIGN, ["lab"], { stdio: ["ignore", "pipe", "ignore"] });
  url = String(await once(lab.stdout, "data")).trim();
  browser = await chromium.launch({ executablePath: String(execSync("command -v chromium")).trim() });
  page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
  page.setDefaultTimeout(120_000);
  page.on("pageerror", (error) => faults.push(error));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => /^(file|blob|data):/.test(request.url()) || request.url().startsWith(new URL(url).origin) || faults.push(request.url()));
});

after(async () => {
  lab.kill();
  await browser?.close();
});

const shown = (locator) => locator.filter({ visible: true }).first();
const input = (label) => shown(page.getByLabel(label, { exact: true }));
const press = (name) => shown(page.getByRole("button", { name, exact: true })).click();
const see = (text) => shown(page.getByText(text)).waitFor();
const visit = (name) => page.getByRole("link", { name }).click();

async function restart() {
  assert.deepEqual(faults, []);
  await page.goto("about:blank");
  await page.goto(url);
}

async function save(button) {
  const [download] = await Promise.all([page.waitForEvent("download"), press(button)]);
  await download.saveAs(download.suggestedFilename());
  return readFileSync(download.suggestedFilename(), "utf8");
}

async function load(button, file, sign) {
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), press(button)]);
  await chooser.setFiles(file);
  await see(sign);
}

async function seeCharts(count) {
  await page.locator("canvas:visible").nth(count - 1).waitFor();
  assert.equal(await page.locator("canvas:visible").count(), count);
}

test("keys carry over to signing and verifying, and every batch can be exported and imported", async () => {
  await restart();
  await visit("Keys");
  await input("Key sizes in bits").fill("1024, 1280");
  await input("Trials").fill("3");
  await press("Generate keys");
  await see("is weak");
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

  await restart();
  await visit("Verifying");
  await load("Import keys", "public-keys.pem", "8 public keys");
  writeFileSync("changed.csv", signatures.replace(/,,2,([0-9a-f]{8})./, (_, start) => `,,2,${start.slice(1)}${start[0]}0`).replaceAll(",", ";"));
  await load("Import signatures", "changed.csv", /^48$/);
  await press("Verify the batch");
  await see("35 of 48 signatures are valid");
  await load("Import non-recoverable parts", "non-recoverable.txt", "Verify the batch");
  await shown(page.getByRole("button", { name: "Export non-recoverable parts", disabled: false })).waitFor();
  await press("Verify the batch");
  await see("47 of 48 signatures are valid");
  await page.getByRole("tab", { name: "Verdicts" }).click();
  await see("<b>bold</b>");
  assert.equal(await page.locator("b").count(), 0);
  const verdicts = await save("Export verdicts and recovered messages");
  assert.ok(verdicts.includes(",true,,'=1+1,") && verdicts.includes(MESSAGES[3]) && verdicts.includes(`"${MESSAGES[2]}"`));
});

test("one signature at a time, which the command accepts too", async () => {
  await restart();
  await visit("One at a time");
  await input("Bits").fill("2048");
  await press("Generate a key");
  await save("Export public key");
  await input("Message to sign").fill("pay 10");
  await press("Sign");
  await save("Export signature");
  execFileSync(process.env.EVOSIGN, "rsa verify -p key.pub.pem --padding pkcs1 -s signature.bin -".split(" "), { input: "pay 10" });
  await press("Verify");
  await see("The signature is valid");
  await page.getByRole("textbox", { name: "Signature, in" }).press("End");
  await page.getByRole("textbox", { name: "Signature, in" }).press("Space");
  await page.getByText("The signature is valid").waitFor({ state: "detached" });
  await input("Message to verify").fill("pay 99");
  await press("Verify");
  await see("not valid");

  await input("Standard").selectOption("iso9796");
  await input("Message to sign").fill(MESSAGES[3]);
  await press("Sign");
  await see("with the non-recoverable part");
  await input("Message to verify").fill("");
  await press("Verify");
  assert.equal(await input("Recovered message").inputValue(), MESSAGES[3]);
});

test("a long measurement shows its progress and can be cancelled", async () => {
  await restart();
  await visit("Schemes");
  await input("Schemes, one a line").fill("isum(20, rsa-2048)");
  await press("Measure");
  await see(/walking keys: \d+ of/);
  await press("Cancel");
  await see("Cancelled.");
  await input("Schemes, one a line").fill("ed25519\nmmm(4, ed25519)");
  await press("Measure");
  await seeCharts(3);
});

test("trade-offs and flows are drawn, on the page and in a saved file", async () => {
  await restart();
  writeFileSync("costs.csv", "scheme;keygen;sign;verify\n<b>RSA</b>;862;27,6;1,03\nECDSA;6,72;6,81;13,6\n");
  await load("Import costs", "costs.csv", "Costs come from costs.csv");
  await press("Advise");
  await see("Use ECDSA.");
  await seeCharts(3);
  await visit("Flows");
  await input("Size").selectOption("quick");
  await press("Measure");
  await seeCharts(4);

  execFileSync(process.env.EVOSIGN, "advise --use ca --costs costs.csv --html saved.html".split(" "));
  await page.goto(`file://${resolve("saved.html")}`);
  await see("Use <b>RSA</b>.");
  await seeCharts(3);
  assert.deepEqual(faults, []);
});
