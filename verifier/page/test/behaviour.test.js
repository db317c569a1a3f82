// The page as a program: large files, changes in the middle of a check, the keyboard, small screens,
// dark mode, and its content security policy.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, before, test } from "node:test";
import { inEachBrowser } from "./support/browser.js";
import { portOf, Workshop } from "./support/command.js";

const APP = ["app.tar", "app.tar.evosig"];
const LARGE = ["large.iso", "large.iso.evosig"];
const LONG_NAME = `${"a-long-name-".repeat(12)}.evidence`;
/** One is read at once, and one in many pieces. */
const EDITED = { "edited.txt": "as signed", "edited.bin": "as signed".repeat(1_000_000) };
const shop = new Workshop();
after(() => shop.remove());

before(() => {
  shop.writeSparse("large.iso", 2 ** 31 + 1);
  shop.write("app.tar", "version one");
  for (const [name, content] of Object.entries(EDITED)) shop.write(name, content);
  shop.run("sign --create -k release.key app.tar edited.txt edited.bin large.iso");
  shop.amendKey("release.pub", "stolen.pub", "stolen-at=0");
  shop.write("logs/auth.log", `boot\nsshd[811]: Accepted publickey for alice from 192.0.2.7 ${"0123456789".repeat(8)}\n`);
  shop.run("log seal --create -k log.key --seals seals logs");
  shop.run("log export --seals seals logs -o", LONG_NAME);
  shop.write("team.pub", shop.read("release.pub") + shop.read("log.pub"));
  shop.makePage("pinned.html", "-p team.pub");
  shop.write("unguarded.html", shop.read("pinned.html").replace(/<meta http-equiv="Content-Security-Policy"[^>]*>/, ""));
  shop.write("altered.html", shop.read("pinned.html").replace("<script>", "<script>;"));
});

inEachBrowser(shop, (visitor) => {
  const focused = () => visitor.page.evaluate(() => document.activeElement?.getAttribute("aria-label") ?? document.activeElement?.textContent);

  /** @param {string} label */
  async function tabTo(label) {
    const stops = [];
    while (stops.at(-1) !== label && stops.length < 20) {
      await visitor.page.keyboard.press("Tab");
      stops.push(await focused());
    }
    assert.equal(stops.at(-1), label);
    return stops;
  }

  /**
   * Has the page act by itself on the first progress of the large file, since a test that acts from outside may come too late.
   * @param {"cancel" | "drop a theft"} action
   */
  const oncePartlyRead = (action) =>
    visitor.page.$eval(
      "progress",
      (bar, action, theft) => {
        const observer = new MutationObserver(() => {
          if (bar.position <= 0 || !document.getElementById("detail")?.textContent.includes("large.iso")) return;
          observer.disconnect();
          if (action === "cancel") {
            document.getElementById("cancel")?.click();
          } else {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([theft], "stolen.pub"));
            document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
          }
        });
        observer.observe(bar, { attributes: true });
      },
      action,
      shop.read("stolen.pub"),
    );

  test("a file of over 2 GiB shows progress, can be cancelled, and leaves the page responsive", async () => {
    await visitor.open("pinned.html");
    await oncePartlyRead("cancel");
    const cancelled = await visitor.add(...LARGE);
    assert.deepEqual([cancelled.status, cancelled.results], ["stopped", ""]);
    await visitor.review("cancelled");

    const positions = await visitor.page.evaluateHandle(() => {
      /** @type {number[]} */
      const seen = [];
      setInterval(() => {
        if (document.getElementById("detail")?.textContent.includes("large.iso")) seen.push(document.querySelector("progress")?.position ?? -1);
      }, 20);
      return seen;
    });
    await visitor.page.click("#again");
    await visitor.page.waitForFunction((seen) => seen.some((position) => position > 0.1), {}, positions);
    await visitor.review("progress");
    assert.equal((await visitor.verdict()).status, "valid");
    const quarters = new Set((await positions.jsonValue()).filter((position) => position > 0).map((position) => Math.ceil(position * 4)));
    assert.equal(quarters.size, 4, "the page's own timer ran in each quarter of the file");
  });

  test("a theft that is added in the middle of a check leaves no trace of that check", async () => {
    await visitor.open("pinned.html");
    const states = await visitor.page.evaluateHandle(() => {
      /** @type {(string | null)[]} */
      const before = [];
      const note = (/** @type {MutationRecord[]} */ changes) => before.push(...changes.map(({ oldValue }) => oldValue));
      for (const banner of document.querySelectorAll("#verdict")) new MutationObserver(note).observe(banner, { attributeFilter: ["data-status"], attributeOldValue: true });
      return before;
    });
    await oncePartlyRead("drop a theft");
    assert.equal((await visitor.add(...LARGE)).status, "stolen");
    assert.deepEqual(new Set(await states.jsonValue()), new Set(["empty", "working"]));
  });

  test("a result is gone the moment that a file is added", async () => {
    assert.equal((await visitor.open("pinned.html", APP)).status, "valid");
    const afterwards = await visitor.page.evaluate(() => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File(["another"], "app.tar"));
      document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
      return document.querySelectorAll('[data-status="valid"]').length;
    });
    assert.equal(afterwards, 0);
    assert.equal((await visitor.verdict()).status, "rejected");
  });

  test("a result is gone the moment that a file is removed", async () => {
    await visitor.open("pinned.html", APP);
    const afterwards = await visitor.page.evaluate(() => {
      document.getElementById("file-list")?.querySelector("button")?.click();
      return document.body.querySelectorAll('[data-status="valid"]').length + Number(/valid/i.test(document.title + document.getElementById("announcer")?.textContent));
    });
    assert.equal(afterwards, 0);
    await visitor.verdict();
    await visitor.page.click("#clear");
    assert.deepEqual([(await visitor.verdict()).status, await visitor.texts("#file-list li")], ["empty", []]);
  });

  test("a file that has changed on disk does not keep its verdict in the next check", async () => {
    for (const [name, content] of Object.entries(EDITED)) {
      for (const edited of [`${content}, and more`, content.slice(0, -1), `${content.slice(0, -1)}!`]) {
        shop.write(name, content);
        assert.equal((await visitor.open("pinned.html", [name, `${name}.evosig`])).status, "valid");
        shop.write(name, edited);
        assert.match((await visitor.add(...APP)).files[name], /Not checked|Rejected/, `${name} at ${edited.length} bytes`);
      }
    }
  });

  test("files that are dropped on the page are taken", async () => {
    await visitor.open("pinned.html");
    assert.equal((await visitor.drop(...APP)).headline, "Valid: app.tar is signed by release");
    await visitor.page.waitForSelector("body:not(.dragging)");
  });

  test("it works by keyboard, and tells a screen reader the verdict", async () => {
    await visitor.open("pinned.html", APP);
    assert.match(await visitor.text("#announcer[role=status]"), /^Valid: app.tar is signed by release/);
    assert.deepEqual(await tabTo("Remove app.tar"), ["Choose files", "Choose a folder", "app.tarValid", "Remove all", "Remove app.tar"]);
    await visitor.page.keyboard.press("Enter");
    await visitor.verdict();
    assert.match(await visitor.text("#announcer"), /^Add the file app.tar/);
    assert.equal(await focused(), "Remove app.tar.evosig");
    await visitor.page.keyboard.press("Enter");
    assert.equal(await focused(), "Choose files");
  });

  test("a bundle's lines can be searched by keyboard", async () => {
    await visitor.open("pinned.html", [LONG_NAME]);
    await tabTo("Search the lines");
    await visitor.page.keyboard.type("alice");
    assert.equal(await visitor.text(".range"), "1 matching line");
    assert.deepEqual(await tabTo("Print"), ["Print"]);
    await visitor.review("long-name");
  });

  test("the policy keeps the page and its workers off the network", async (context) => {
    /** @type {(string | undefined)[]} */
    const requests = [];
    const server = createServer((request, response) => {
      requests.push(request.url);
      response.end();
    }).listen(0, "127.0.0.1");
    context.after(() => server.close().closeAllConnections());
    await once(server, "listening");

    const reachOut = async (/** @type {string} */ address) => {
      await fetch(`${address}/fetch`, { mode: "no-cors" }).catch(() => {});
      await new Promise((resolve) => Object.assign(new Image(), { onerror: resolve, src: `${address}/image` }));
      await new Promise((resolve) => document.head.append(Object.assign(document.createElement("script"), { onload: resolve, onerror: resolve, src: `${address}/script` })));
      const code = `fetch("${address}/worker", { mode: "no-cors" }).catch(() => {}).then(() => postMessage(0))`;
      await new Promise((resolve) => (new Worker(URL.createObjectURL(new Blob([code]))).onmessage = resolve));
    };
    const address = `http://127.0.0.1:${portOf(server)}`;
    await visitor.open("unguarded.html");
    await visitor.page.evaluate(reachOut, address);
    assert.deepEqual(requests.splice(0), ["/fetch", "/image", "/script", "/worker"], "without the policy, each attempt gets through");

    await visitor.open("pinned.html", APP);
    await visitor.page.evaluate(reachOut, address);
    assert.deepEqual(requests, []);
  });

  test("the policy names no address, and a check asks for none", async (context) => {
    /** @type {string[]} */
    const asked = [];
    visitor.page.on("request", (request) => asked.push(request.url()));
    context.after(() => visitor.page.off("request"));
    assert.equal((await visitor.open("pinned.html", [...APP, LONG_NAME])).status, "valid");
    assert.deepEqual(asked.filter((url) => !url.startsWith("blob:") && url !== visitor.page.url()), []);

    const policy = await visitor.page.$eval("meta[http-equiv]", ({ content }) => content.replace(/'sha256-[^']+'/g, "HASH"));
    assert.equal(policy, "default-src 'none'; script-src HASH 'wasm-unsafe-eval'; style-src HASH; worker-src blob:; base-uri 'none'; form-action 'none'");
  });

  test("a page whose script was altered does not start", async () => {
    await visitor.page.goto(`file://${shop.path("altered.html")}`);
    assert.equal(await visitor.text("#headline"), "This page is not running");
  });
});

inEachBrowser(
  shop,
  (visitor) => {
    test("dark mode has light text on a dark ground", async () => {
      await visitor.open("pinned.html", [...APP, LONG_NAME, "edited.txt"]);
      const [ground, text] = await visitor.page.evaluate(() => {
        const { backgroundColor, color } = getComputedStyle(document.body);
        return [backgroundColor, color].map((colour) => Number(colour.match(/\d+/)?.[0]));
      });
      assert.ok(ground < 50 && text > 200);
      await visitor.review("dark");
    });
  },
  { isDark: true },
);
