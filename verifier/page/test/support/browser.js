// Starts Chromium and Firefox without their background traffic, and drives the page as a user would.
//
// The browsers are found on PATH, or through the variables CHROMIUM and FIREFOX. If PAGE_SHOTS names a
// folder, the tests leave screenshots of each state in it. A browser that is missing fails its tests.

import assert from "node:assert/strict";
import { existsSync, mkdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, before, describe } from "node:test";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";
import { PATIENCE } from "./command.js";
import { dragInChromium, dragInFirefox, FIREFOX_HAS_WINDOW } from "./drag.js";

/** @import { Browser, Page } from "puppeteer-core" */
/** @import { Workshop } from "./command.js" */
/** @typedef {{ isDark?: boolean }} Looks */

export const BROWSERS = ["chromium", "firefox"];

const DESKTOP = { width: 1280, height: 800 };
const PHONE = { width: 375, height: 740 };

/** Firefox reports, at a time of its own, each request with which a test has tried the page's policy. */
const PROVOKED = /Content-Security-Policy: .* at http:\/\/127\.0\.0\.1:/;

const CHROMIUM_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

const FIREFOX_PREFERENCES = {
  "app.normandy.enabled": false,
  "app.update.enabled": false,
  "browser.region.network.url": "",
  "browser.safebrowsing.downloads.remote.enabled": false,
  "browser.topsites.contile.enabled": false,
  "datareporting.healthreport.uploadEnabled": false,
  "dom.push.connection.enabled": false,
  "extensions.getAddons.cache.enabled": false,
  "extensions.systemAddon.update.enabled": false,
  "media.gmp-manager.updateEnabled": false,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "network.dns.disabled": true,
  "network.trr.mode": 5,
  "toolkit.telemetry.enabled": false,
};

/**
 * @param {string} name
 * @param {Looks} [looks]
 */
export function launch(name, { isDark = false } = {}) {
  if (name === "firefox") {
    const extraPrefsFirefox = { ...FIREFOX_PREFERENCES, "layout.css.prefers-color-scheme.content-override": isDark ? 0 : 1 };
    // The flag lets `dragInFirefox` reach the browser's own window.
    const args = FIREFOX_HAS_WINDOW ? ["--remote-allow-system-access"] : [];
    const executablePath = findProgram("FIREFOX", ["firefox-esr", "firefox"]);
    return puppeteer.launch({ browser: "firefox", executablePath, headless: !FIREFOX_HAS_WINDOW, args, extraPrefsFirefox, timeout: PATIENCE });
  }
  // As root, Chromium starts only without its sandbox.
  const args = [...CHROMIUM_FLAGS, `--blink-settings=preferredColorScheme=${isDark ? 0 : 1}`, ...(process.getuid?.() === 0 ? ["--no-sandbox"] : [])];
  return puppeteer.launch({ executablePath: findProgram("CHROMIUM", ["chromium", "chromium-browser", "google-chrome"]), args, timeout: PATIENCE });
}

/**
 * Declares the same tests for each browser. `define` gets a `Visitor`, which is ready once they run.
 * @param {Workshop} workshop
 * @param {(visitor: Visitor) => void} define
 * @param {Looks} [looks]
 */
export function inEachBrowser(workshop, define, looks) {
  for (const name of BROWSERS) {
    describe(name, () => {
      const visitor = new Visitor(name, workshop);
      before(() => visitor.arrive(looks));
      after(() => visitor.leave());
      define(visitor);
    });
  }
}

/** A user with a browser and the files of a workshop. */
export class Visitor {
  #workshop;
  /** @type {Page | undefined} */
  #page;
  /** @type {Browser | undefined} */
  #browser;
  /** @type {unknown[]} */
  #errors = [];

  /**
   * @param {string} browserName
   * @param {Workshop} workshop
   */
  constructor(browserName, workshop) {
    this.browserName = browserName;
    this.#workshop = workshop;
  }

  get page() {
    if (!this.#page) throw new Error(`${this.browserName} is not running`);
    return this.#page;
  }

  /** @param {Looks} [looks] */
  async arrive(looks) {
    this.#browser = await launch(this.browserName, looks);
    this.#page = await this.#browser.newPage();
    this.#page.setDefaultTimeout(PATIENCE);
    this.#page.on("pageerror", (error) => {
      if (!PROVOKED.test(String(error))) this.#errors.push(error);
    });
    await this.#page.setViewport(DESKTOP);
  }

  async leave() {
    await this.#browser?.close();
  }

  /**
   * Opens a page from disk, adds these files, and gives the verdict.
   * @param {string} name
   * @param {string[]} files
   */
  async open(name, files = []) {
    await this.page.goto(pathToFileURL(this.#workshop.path(name)).href);
    return files.length > 0 ? this.add(...files) : this.verdict();
  }

  /**
   * Chooses files, and does not wait for their check.
   * @param {string[]} names
   */
  async choose(...names) {
    const chooser = await this.page.$("input#file-input");
    if (!chooser) throw new Error("the page has no file input");
    await this.#untilTaken(() => chooser.uploadFile(...names.map((name) => this.#workshop.path(name))));
  }

  /** @param {string[]} names */
  async add(...names) {
    await this.choose(...names);
    return this.verdict();
  }

  /**
   * Drags files or folders from disk onto the page.
   * @param {string[]} names
   */
  async drop(...names) {
    const drag = this.browserName === "firefox" ? dragInFirefox : dragInChromium;
    await this.#untilTaken(() => drag(this.page, names.map((name) => this.#workshop.path(name))));
    return this.verdict();
  }

  /** @param {string} path */
  async remove(path) {
    await this.#untilTaken(() => this.page.click(`[aria-label="Remove ${path}"]`));
    return this.verdict();
  }

  /**
   * Acts, and waits until the page has reacted. Otherwise the verdict from before could pass for the new one.
   * @param {() => Promise<unknown>} act
   */
  async #untilTaken(act) {
    await this.page.$eval("#verdict", (banner) => {
      banner.setAttribute("data-untouched", "");
      const observer = new MutationObserver(() => {
        observer.disconnect();
        banner.removeAttribute("data-untouched");
      });
      observer.observe(banner, { attributeFilter: ["data-status"] });
    });
    await act();
    await this.page.waitForFunction(() => !document.querySelector("[data-untouched]"), { polling: "mutation" });
  }

  /** Waits for the check to end. `files` has the badge of each listed file, by its name. */
  async verdict() {
    await this.page.waitForFunction(() => !document.querySelector('#verdict[data-status="working"], #stale:not([hidden])'), { polling: "mutation" });
    if (this.#errors.length > 0) throw this.#errors.pop();
    return this.page.evaluate(() => {
      const text = (/** @type {string} */ id) => document.getElementById(id)?.innerText ?? "";
      const rows = [...document.querySelectorAll("#file-list li")];
      return {
        status: document.getElementById("verdict")?.dataset.status,
        headline: text("headline"),
        banner: text("verdict"),
        results: text("results"),
        trust: text("trust"),
        files: Object.fromEntries(rows.map((row) => [row.querySelector("bdi")?.textContent ?? "", row.querySelector(".badge")?.textContent ?? ""])),
      };
    });
  }

  /** @param {string} selector */
  text(selector) {
    return this.page.$eval(selector, (element) => element.textContent);
  }

  /** @param {string} selector */
  texts(selector) {
    return this.page.$$eval(selector, (elements) => elements.map((element) => element.textContent));
  }

  /**
   * Asserts that the state on show fits a phone and a desktop, and takes its screenshots if they are wanted.
   * @param {string} state
   */
  async review(state) {
    for (const viewport of [PHONE, DESKTOP]) {
      await this.page.setViewport(viewport);
      await this.page.waitForFunction((width) => innerWidth === width, {}, viewport.width);
      const width = await this.page.evaluate(() => document.documentElement.scrollWidth);
      assert.ok(width <= viewport.width, `${state} takes ${width} pixels of ${viewport.width}`);
      if (process.env.PAGE_SHOTS) await this.#shoot(`${state}-${viewport.width}`);
    }
  }

  /**
   * Only Chromium can be told to change its colours while it runs.
   * @param {string} name
   */
  async #shoot(name) {
    await this.page.screenshot({ path: this.shotPath(`${name}.png`), fullPage: true });
    if (this.browserName !== "chromium") return;
    await this.page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
    await this.page.screenshot({ path: this.shotPath(`${name}-dark.png`), fullPage: true });
    await this.page.emulateMediaFeatures([]);
  }

  /** @param {string} name */
  shotPath(name) {
    if (!process.env.PAGE_SHOTS) return undefined;
    mkdirSync(process.env.PAGE_SHOTS, { recursive: true });
    return join(process.env.PAGE_SHOTS, `${this.browserName}-${name}`);
  }
}

/**
 * @param {string} variable
 * @param {string[]} names
 */
function findProgram(variable, names) {
  const onPath = names.flatMap((name) => (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name)));
  const found = process.env[variable] ?? onPath.find((path) => existsSync(path));
  if (!found) throw new Error(`install ${names[0]}, or set ${variable} to its path`);
  return found;
}
