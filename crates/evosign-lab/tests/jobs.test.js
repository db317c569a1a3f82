// Each result reaches its own view, and a running job can be found again and cancelled.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";

import { button, input, load, miss, newTab, page, press, see, shown, submit, visit } from "./driver.js";

/** It takes hours. */
const ENDLESS = "isum(32, ed25519)";

/** @param {string} schemes */
async function startSchemes(schemes) {
  await visit("Schemes");
  await input("Schemes, one a line").fill(schemes);
  await press("Measure");
}

/** @param {string} title @param {import("playwright-core").Page} tab */
const seeReport = (title, tab = page) => shown(tab.getByRole("heading", { name: title, exact: true })).waitFor();

/** The server runs a job only once the thread of the one before has ended. */
async function proveServerIsFree() {
  await startSchemes("ed25519");
  await seeReport("Schemes");
}

for (const isOtherTab of [false, true]) {
  test(`a result that is fetched late still reaches its own view, with ${isOtherTab ? "two tabs" : "one tab"}`, async () => {
    const other = isOtherTab ? await newTab() : page;
    const starting = page.waitForResponse(/\/start/);
    let release;
    const released = new Promise((resolve) => (release = resolve));
    await page.route(/\/poll/, async (route) => {
      const { id, peek } = route.request().postDataJSON();
      if (!peek && id === (await (await starting).json()).id) await released;
      await route.continue();
    });
    await startSchemes("isum(2, ed25519)");
    await starting;
    await visit("Flows", other);
    await input("Size", other).selectOption("quick");
    do {
      await submit("Measure", other);
    } while (!(await other.getByRole("heading", { name: "Flows (Wong and Lam)" }).isVisible()));
    release();
    await visit("Schemes");
    await seeReport("Schemes");
    await miss("Flows (Wong and Lam)");
    assert.equal(await page.getByText("Cancelled.").count(), 0);
  });
}

test("a second tab is told which job is in the way, and can cancel it", async () => {
  const other = await newTab();
  await startSchemes(ENDLESS);
  await see("walking keys");
  await press("Advise", other);
  await see("“Measure schemes” is still running", other);
  await press("Cancel", other);
  await see("Cancelled.");
  await miss("is still running", other);
});

test("a job outlives failed polls and a reload, and can be cancelled after them", async () => {
  await startSchemes(ENDLESS);
  await page.route(/\/poll/, (route) => route.abort());
  await see("trying again");
  await page.unroute(/\/poll/);
  await see(/walking keys: \d+ of/);
  await page.reload();
  await see(/Measure schemes – walking keys/);
  assert.equal(await input("Schemes, one a line").inputValue(), ENDLESS);
  await press("Cancel");
  await see("Cancelled.");
});

test("a result that the page missed arrives after a reload, under its own inputs", async () => {
  await page.route(/\/poll/, (route) => route.abort());
  await startSchemes("mmm(3, ed25519)");
  await see("trying again");
  await page.goto("about:blank");
  await page.unroute(/\/poll/);
  await page.goBack();
  await seeReport("Schemes");
  assert.equal(await input("Schemes, one a line").inputValue(), "mmm(3, ed25519)");
  await miss("Out of date");
});

test("a job whose start was not answered is found again, and its result reaches its view", async () => {
  await page.route(/\/start/, (route) => route.fetch().then(() => route.abort()));
  await startSchemes(ENDLESS);
  await see("walking keys");
  await press("Cancel");
  await see("Cancelled.");
  await proveServerIsFree();
  await page.route(/\/start/, (route) => route.abort());
  await submit("Measure");
  await see("did not reach the lab");
});

test("a result arrives however many polls have failed, unless Cancel is pressed meanwhile", async () => {
  await page.evaluate(() => {
    const wait = globalThis.setTimeout;
    globalThis.setTimeout = (work) => wait(work);
  });
  let failures = 0;
  await page.route(/\/poll/, (route) => (++failures < 200 ? route.abort() : route.continue()));
  await proveServerIsFree();
  await page.route(/\/poll|\/cancel/, (route) => route.abort());
  await press("Measure");
  await see("trying again");
  await press("Cancel");
  await see("is `evosign lab` still running?");
});

test("an import during a job says that it was dropped, even after the job", async () => {
  writeFileSync("late.txt", "late");
  await startSchemes(ENDLESS);
  await see("walking keys");
  await visit("Signing");
  await load("Import messages", "late.txt", "late.txt was not imported");
  await press("Cancel");
  await miss("Measure schemes –");
  await see("late.txt was not imported");
});

test("a double click starts one job, and leaves no error", async () => {
  let starts = 0;
  page.on("request", (request) => (starts += Number(request.url().includes("/start"))));
  await visit("Schemes");
  await input("Trials").fill("2");
  await button("Measure").dblclick();
  await seeReport("Schemes");
  assert.equal(starts, 1);
  assert.equal(await page.getByRole("alert").count(), 0);
});

test("Cancel is there before the server has answered, and is not forgotten", async () => {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await page.route(/\/start/, (route) => released.then(() => route.continue()));
  await startSchemes(ENDLESS);
  await press("Cancel");
  await see("cancelling");
  release();
  await see("Cancelled.");
  await proveServerIsFree();
});

for (const scheme of [ENDLESS, "isum(20, rsa-2048)", "rsa-8192", "rsa-16384"]) {
  test(`Cancel stops the work on ${scheme}`, async () => {
    await visit("Schemes");
    await input("Trials").fill("1000");
    await startSchemes(scheme);
    await see("walking keys");
    await press("Cancel");
    await see("Cancelled.");
    await input("Trials").fill("2");
    await proveServerIsFree();
  });
}

test("Cancel stops the making of RSA keys", async () => {
  await visit("Keys");
  await input("Key sizes in bits").fill("16384");
  await press("Generate keys");
  await see("generating keys");
  await press("Cancel");
  await see("Cancelled.");
  await proveServerIsFree();
});

test("an error in a list of schemes names its line, whether it is found in reading or in running", async () => {
  await visit("Schemes");
  for (const [wrong, cause] of [["isum(4, ed2559)", "line 3: unknown scheme"], ["isum(40, ed25519)", "line 3: too many base keys"]]) {
    await input("Schemes, one a line").fill(`ed25519\n\n${wrong}`);
    await submit("Measure");
    await see(cause);
  }
});
