// Starts Chromium and Firefox without their background traffic, and drives the page as a user would.
//
// The browsers are found on PATH, or through the variables CHROMIUM and FIREFOX. If PAGE_SHOTS names a
// folder, the tests leave a screenshot of each state in it.

import { existsSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, before, describe } from "node:test";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

export const BROWSERS = ["chromium", "firefox"];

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

export function launch(name, { isDark = false } = {}) {
  if (name === "firefox") {
    const extraPrefsFirefox = { ...FIREFOX_PREFERENCES, "layout.css.prefers-color-scheme.content-override": isDark ? 0 : 1 };
    return puppeteer.launch({ browser: "firefox", executablePath: findProgram("FIREFOX", ["firefox-esr", "firefox"]), extraPrefsFirefox });
  }
  // As root, Chromium starts only without its sandbox.
  const args = [...CHROMIUM_FLAGS, `--blink-settings=preferredColorScheme=${isDark ? 0 : 1}`, ...(process.getuid?.() === 0 ? ["--no-sandbox"] : [])];
  return puppeteer.launch({ executablePath: findProgram("CHROMIUM", ["chromium", "chromium-browser", "google-chrome"]), args });
}

/** Declares the same tests for each browser. `define` gets a `Visitor`, which is ready once they run. */
export function inEachBrowser(workshop, define, options) {
  for (const name of BROWSERS) {
    describe(name, () => {
      const visitor = new Visitor(name, workshop);
      before(() => visitor.arrive(options));
      after(() => visitor.leave());
      define(visitor);
    });
  }
}

/** A user with a browser and the files of a workshop. */
export class Visitor {
  #workshop;
  #browser;
  #errors = [];

  constructor(browserName, workshop) {
    this.browserName = browserName;
    this.#workshop = workshop;
  }

  async arrive(options) {
    this.#browser = await launch(this.browserName, options);
    this.page = await this.#browser.newPage();
    this.page.on("pageerror", (error) => this.#errors.push(error));
  }

  async leave() {
    await this.#browser?.close();
  }

  /** Opens a page from disk, adds these files, and gives the verdict. */
  async open(name, files = [], viewport = { width: 1200, height: 800 }) {
    await this.page.setViewport(viewport);
    await this.page.goto(pathToFileURL(this.#workshop.path(name)).href);
    return files.length > 0 ? this.add(...files) : this.verdict();
  }

  /** Chooses files, and does not wait for their check. */
  async choose(...names) {
    const chooser = await this.page.$("#file-input");
    await chooser.uploadFile(...names.map((name) => this.#workshop.path(name)));
  }

  async add(...names) {
    await this.choose(...names);
    return this.verdict();
  }

  /** Drops files or folders from disk on the page. Only Chromium can be told to do that. */
  async drop(...names) {
    const session = await this.page.createCDPSession();
    const data = { items: [], files: names.map((name) => this.#workshop.path(name)), dragOperationsMask: 1 };
    for (const type of ["dragEnter", "dragOver", "dragOver", "dragOver", "drop"]) await session.send("Input.dispatchDragEvent", { type, x: 300, y: 300, data });
    await session.detach();
    return this.verdict();
  }

  /** Firefox cannot be handed a folder from outside, so there its chooser gets copies of the files, with their paths. */
  async addFolder(name) {
    if (this.browserName === "chromium") return this.drop(name);
    const paths = readdirSync(this.#workshop.path(name), { recursive: true }).map((path) => `${name}/${path}`);
    const files = paths.filter((path) => statSync(this.#workshop.path(path)).isFile()).map((path) => [path, this.#workshop.read(path)]);
    const choose = (input, chosen) => {
      const transfer = new DataTransfer();
      for (const [path, text] of chosen) transfer.items.add(Object.defineProperty(new File([text], path), "webkitRelativePath", { value: path }));
      input.files = transfer.files;
      input.dispatchEvent(new Event("change"));
    };
    await this.page.$eval("#folder-input", choose, files);
    return this.verdict();
  }

  async remove(path) {
    await this.page.click(`[aria-label="Remove ${path}"]`);
    return this.verdict();
  }

  /** Waits for the check to end. `files` has the badge of each listed file, by its name. */
  async verdict(timeout = 60_000) {
    const isSettled = () => document.getElementById("verdict").dataset.status !== "working" && document.getElementById("stale").hidden;
    await this.page.waitForFunction(isSettled, { polling: "mutation", timeout });
    if (this.#errors.length > 0) throw this.#errors.pop();
    return this.page.evaluate(() => {
      const text = (id) => document.getElementById(id).innerText;
      const rows = [...document.querySelectorAll("#file-list li")];
      return {
        status: document.getElementById("verdict").dataset.status,
        headline: text("headline"),
        banner: text("verdict"),
        results: text("results"),
        trust: text("trust"),
        files: Object.fromEntries(rows.map((row) => [row.querySelector("bdi").textContent, row.querySelector(".badge")?.textContent])),
      };
    });
  }

  text(selector) {
    return this.page.$eval(selector, (element) => element.textContent);
  }

  texts(selector) {
    return this.page.$$eval(selector, (elements) => elements.map((element) => element.textContent));
  }

  async shoot(state, { fullPage = true } = {}) {
    const path = this.shotPath(`${state}.png`);
    if (path) await this.page.screenshot({ path, fullPage });
  }

  shotPath(name) {
    if (!process.env.PAGE_SHOTS) return undefined;
    mkdirSync(process.env.PAGE_SHOTS, { recursive: true });
    return join(process.env.PAGE_SHOTS, `${this.browserName}-${name}`);
  }
}

function findProgram(variable, names) {
  const onPath = names.flatMap((name) => (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name)));
  const found = process.env[variable] ?? onPath.find((path) => existsSync(path));
  if (!found) throw new Error(`install ${names[0]}, or set ${variable} to its path`);
  return found;
}
