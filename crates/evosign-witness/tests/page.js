// Uses the fleet page as an operator would, in Chromium, with 10,000 hosts. EVOSIGN names the command
// and PORT a free port; files, and pictures of the page, go to the current folder.

import assert from "node:assert/strict";
import { execSync, spawn } from "node:child_process";
import { createHash, createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";

import { chromium } from "playwright-core";

const URL = `http://127.0.0.1:${process.env.PORT}`;
const HOSTILE = "<img src=x onerror=alert(1)>";
const ENROLL = "evosign witness enroll --policy w.policy --token-file w.token";
const faults = [];
let witness, browser, page;

const shell = (script) => execSync(`set -e; evosign() { "$EVOSIGN" "$@"; }; ${script}`, { stdio: "pipe" });
const sha256 = (...parts) => parts.reduce((hash, part) => hash.update(part), createHash("sha256")).digest();
const see = (text) => page.getByText(text).filter({ visible: true }).first().waitFor();
const names = () => page.locator("#hosts button").allTextContents();

/** Enrols a host that has no key, by the route in docs/witness-formats.md. */
async function enrol(name) {
  const [, , token, ...label] = readFileSync("w.token", "utf8").trim().split(":");
  const origin = `evosign/key/${sha256(name).toString("hex")}`;
  const key = Buffer.concat([Buffer.of(1), sha256(origin)]);
  const note_key = `${origin}+${sha256(`${origin}\n`, key).toString("hex", 0, 4)}+${key.toString("base64")}`;
  const json = JSON.stringify({ witness: label.join(":"), time: Date.now(), origin, body: { note_key, name, renames: false } });
  const tag = createHmac("sha256", Buffer.from(token, "base64")).update(`/evosign/v1/enroll\0${json}`).digest("base64");
  const response = await fetch(`${URL}/evosign/v1/enroll`, { method: "POST", body: `${tag}\n${json}` });
  assert.equal(response.status, 200, await response.text());
}

before(async () => {
  shell(`evosign witness init -o w --url ${URL}`);
  witness = spawn(process.env.EVOSIGN, ["witness", "serve", "w", "--admin", "127.0.0.1:0"]);
  const address = await new Promise((resolve) => {
    createInterface(witness.stderr).on("line", (line) => line.includes("fleet page") && resolve(line.split(" ").at(-1)));
  });
  browser = await chromium.launch({ executablePath: String(execSync("command -v chromium")).trim() });
  page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  page.on("pageerror", (error) => faults.push(error));
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on("request", (request) => request.url().startsWith(address) || faults.push(request.url()));
  await page.goto(address);
});

after(async () => {
  witness.kill("SIGKILL");
  await browser?.close();
});

test("an empty fleet says how to add a host, and fills without a reload", async () => {
  await see("evosign witness enroll");
  const waiting = Array.from({ length: 9996 }, (_, number) => `app-${String(number).padStart(4, "0")}.example.org`);
  const worker = async () => {
    while (waiting.length) await enrol(waiting.pop());
  };
  await Promise.all(Array.from({ length: 32 }, worker));
  await see("All 9,996 hosts are in order");
  await see("1–100 of 9,996");
});

test("hosts in trouble come first, and their names stay text", async () => {
  const seal = (name, flags = "") => `evosign log seal --create -k ${name}.key --seals ${name} ${flags} ${name}.log`;
  const sealed = (name) => `echo one > ${name}.log; ${seal(name)}; ${ENROLL} --seals ${name} --name ${name}.example.org`;
  const report = (name) => `evosign witness report --seals ${name}`;
  shell(`${sealed("web")}; sleep 1; ${seal("web")}; ${report("web")}; sleep 1; echo two > web.log; ${seal("web")}; ${report("web")}`);
  shell(`${sealed("mail")}; ${seal("mail", "--next-within 1s")}; ${report("mail")}`);
  shell(`${sealed("db")}; cp -r db old; ${seal("db")}; ${report("db")}; rm -r db; mv old db; ! ${report("db")}`);
  shell(`evosign keygen -o my; ${ENROLL} -k my.key --name '${HOSTILE}'; mkdir clone; cp -r my.* clone`);
  shell("evosign sign -k my.key web.log; ! evosign sign -k clone/my.key db.log");

  await see("4 of 10,000 hosts need attention");
  assert.deepEqual((await names()).slice(0, 5), [HOSTILE, "db.example.org", "web.example.org", "mail.example.org", "app-0000.example.org"]);
  assert.equal(await page.locator("img").count(), 0);
  await page.screenshot({ path: "fleet.png" });
});

test("hosts are paged, searched and filtered", async () => {
  await page.getByRole("button", { name: "Next" }).click();
  await see("101–200 of 10,000");
  await page.getByLabel("Search").fill("APP-777");
  await see("1–10 of 10");
  await page.reload();
  await see("app-7779.example.org");
  await page.getByLabel("Search").fill("nobody");
  await see("No host matches");
  await page.getByLabel("Search").fill("");
  await page.getByRole("button", { name: "1 Alarm" }).click();
  await see("1–1 of 1");
  assert.deepEqual(await names(), ["web.example.org"]);
});

test("a host shows its history, and a command that clears it", async () => {
  await page.getByRole("button", { name: "web.example.org" }).click();
  await page.getByRole("img", { name: /From period 1 .* to period 3/ }).waitFor();
  await page.screenshot({ path: "host.png" });
  shell(await page.locator("dialog code").textContent());
  await page.locator("dialog").getByText("OK", { exact: true }).waitFor();
  await page.keyboard.press("Escape");
  await see("3 of 10,000 hosts need attention");
});

test("the page fits a phone, and says when the witness has gone", async () => {
  await page.getByRole("button", { name: "0 Alarm" }).click();
  await see("1–100 of 10,000");
  await page.setViewportSize({ width: 390, height: 800 });
  await page.emulateMedia({ colorScheme: "dark" });
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 390);
  await page.screenshot({ path: "phone.png" });
  witness.kill();
  await see("No answer from the witness since");
  assert.deepEqual(faults, []);
});
