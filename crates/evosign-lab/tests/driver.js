// Uses the lab as a user would, in Chromium. EVOSIGN names the command; files go to the current folder.
// A test file that imports this gets a lab of its own, and a fresh page for each test.

import assert from "node:assert/strict";
import { execSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { after, afterEach, before, beforeEach } from "node:test";

import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {import("playwright-core").Locator} Locator */

/** @type {Page} */
export let page;
/** The lab's address, with its token. @type {string} */
export let url;
let lab, browser, context, faults;

before(async () => {
  lab = spawn(process.env.EVOSIGN, ["lab"], { stdio: ["ignore", "pipe", "ignore"] });
  url = String(await once(lab.stdout, "data")).trim();
  browser = await chromium.launch({ executablePath: String(execSync("command -v chromium")).trim() });
});

beforeEach(async () => {
  faults = [];
  context = await browser.newContext({ viewport: { width: 1280, height: 900 } });
  context.setDefaultTimeout(120_000);
  context.on("weberror", (fault) => faults.push(fault.error()));
  // The browser reports the requests that a test cuts off on purpose.
  context.on("console", (message) => message.type() === "error" && !message.text().includes("net::ERR_FAILED") && faults.push(message.text()));
  context.on("request", (request) => /^(file|blob|data):/.test(request.url()) || request.url().startsWith(new URL(url).origin) || faults.push(request.url()));
  page = await newTab();
});

afterEach(async () => {
  await context.close();
  // Leave no job for the next test's page to find.
  for (const route of ["cancel", "poll"]) await post(route, {});
  assert.deepEqual(faults, []);
});

after(async () => {
  lab.kill();
  await browser?.close();
});

/** @returns {Promise<Page>} */
export async function newTab() {
  const tab = await context.newPage();
  await tab.goto(url);
  return tab;
}

/** Holds back the page's polls until the returned function is called. @returns {Promise<() => void>} */
export async function holdPolls() {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await page.route(/\/poll/, (route) => released.then(() => route.continue()));
  return release;
}

/** Presses a button, and loads the page again before its job's result has arrived. @param {string} name */
export async function reloadDuring(name) {
  await page.route(/\/poll/, (route) => route.abort());
  await press(name);
  await see("trying again");
  await page.goto("about:blank");
  await page.unroute(/\/poll/);
  await page.goBack();
}

/** Asks the server directly. @param {string} route @param {object} body */
export async function post(route, body) {
  return (await fetch(url.replace("/?", `/${route}?`), { method: "POST", body: JSON.stringify(body) })).json();
}

/** @param {Locator} locator */
export const shown = (locator) => locator.filter({ visible: true }).first();
/** @param {string} label */
export const input = (label, tab = page) => shown(tab.getByLabel(label, { exact: true }));
/** @param {string} name */
export const button = (name, tab = page) => shown(tab.getByRole("button", { name, exact: true }));
/** @param {string} name */
export const press = (name, tab = page) => button(name, tab).click();
/** @param {string | RegExp} text */
export const see = (text, tab = page) => shown(tab.getByText(text)).waitFor();
/** Waits until no such text is visible. @param {string | RegExp} text */
export const miss = (text, tab = page) => shown(tab.getByText(text)).waitFor({ state: "hidden" });
/** @param {string} name */
export const visit = (name, tab = page) => tab.getByRole("link", { name }).click();

/** Presses a form's button, and waits until its job has ended. @param {string} name */
export async function submit(name, tab = page) {
  await press(name, tab);
  await shown(tab.getByRole("button", { name, exact: true, disabled: false })).waitFor();
}

/** Exports a file under the name that the page gives it, and returns its text. @param {string} name The button's. */
export async function save(name) {
  const [download] = await Promise.all([page.waitForEvent("download"), press(name)]);
  await download.saveAs(download.suggestedFilename());
  return readFileSync(download.suggestedFilename(), "utf8");
}

/** @param {string} name The button's. @param {string} file @param {string | RegExp} sign What shows that it was read. */
export async function load(name, file, sign) {
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), press(name)]);
  await chooser.setFiles(file);
  await see(sign);
}

/** @param {number} count */
export async function seeCharts(count) {
  await page.locator("canvas:visible").nth(count - 1).waitFor();
  assert.equal(await page.locator("canvas:visible").count(), count);
}

/** Makes the four keys of the preset comparison, as small ones. */
export async function makeSmallKeys() {
  await visit("Keys");
  await input("Key sizes in bits").fill("1024");
  await input("Trials").fill("2");
  await input("Allow weak keys").check();
  await submit("Generate keys");
  await see("4 key pairs");
}

/** Signs `count` numbered messages with those keys, which makes six signatures of each. @param {number} count */
export async function signNumbered(count) {
  await visit("Signing");
  await input("Or this many numbered messages").fill(String(count));
  await input("Allow weak keys").check();
  await submit("Sign the batch");
}

/** Runs the command. @param {string} line Its arguments, between blanks. */
export function runCommand(line) {
  return spawnSync(process.env.EVOSIGN, line.split(" ").filter(Boolean), { encoding: "utf8" });
}

/** Runs the command, which must succeed. @param {string} line */
export function evosign(line) {
  assert.equal(runCommand(line).status, 0, line);
}
