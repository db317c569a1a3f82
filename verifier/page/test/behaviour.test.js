// The page as a program: large files, changes in the middle of a check, the keyboard, small screens,
// dark mode, and its content security policy.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, before, test } from "node:test";
import { inEachBrowser } from "./support/browser.js";
import { Workshop } from "./support/command.js";

const APP = ["app.tar", "app.tar.evosig"];
const LARGE = ["large.iso", "large.iso.evosig"];
const LONG_NAME = `${"a-long-name-".repeat(12)}.evidence`;
/** One is read at once, and one in many pieces. */
const EDITED = { "edited.txt": "as signed", "edited.bin": "as signed".repeat(1_000_000) };
const PHONE = { width: 360, height: 740 };
const shop = new Workshop();
after(() => shop.remove());

before(() => {
  shop.writeSparse("large.iso", 512 * 2 ** 20);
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
  const untilPartlyRead = () => visitor.page.waitForFunction(() => document.getElementById("progress").position > 0.02 && document.getElementById("detail").textContent.includes("large.iso"));
  const focused = () => visitor.page.evaluate(() => document.activeElement.getAttribute("aria-label") ?? document.activeElement.textContent);

  test("a large file shows progress, can be cancelled, and leaves the page responsive", async () => {
    await visitor.open("pinned.html");
    await visitor.choose(...LARGE);
    await untilPartlyRead();
    await visitor.page.$eval("#cancel", (button) => button.click());
    const cancelled = await visitor.verdict();
    assert.deepEqual([cancelled.status, cancelled.results], ["stopped", ""]);
    await visitor.shoot("cancelled");

    await visitor.page.evaluate(() => {
      window.seen = [];
      setInterval(() => window.seen.push(document.getElementById("progress").position), 20);
    });
    await visitor.page.click("#again");
    await untilPartlyRead();
    await visitor.shoot("progress");
    assert.equal((await visitor.verdict()).status, "valid");
    const positions = new Set(await visitor.page.evaluate(() => window.seen));
    assert.ok(positions.size >= 4, "the page's own timer ran all through the check");
  });

  test("a theft that is added in the middle of a check leaves no trace of that check", async () => {
    await visitor.open("pinned.html");
    await visitor.page.evaluate(() => {
      const banner = document.getElementById("verdict");
      window.states = [];
      new MutationObserver(() => window.states.push(banner.dataset.status)).observe(banner, { attributes: true });
    });
    await visitor.choose(...LARGE);
    await untilPartlyRead();
    assert.equal((await visitor.add("stolen.pub")).status, "stolen");
    assert.deepEqual(new Set(await visitor.page.evaluate(() => window.states)), new Set(["working", "stolen"]));
  });

  test("a result is gone the moment that a file is removed", async () => {
    await visitor.open("pinned.html", APP);
    const afterwards = await visitor.page.evaluate(() => {
      document.querySelector(".remove").click();
      return document.body.querySelectorAll('[data-status="valid"]').length + Number(/valid/i.test(document.title + document.getElementById("announcer").textContent));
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

  test("files that are dropped anywhere on the page are taken", async () => {
    await visitor.open("pinned.html");
    await visitor.page.evaluate((files) => {
      const dataTransfer = new window.DataTransfer();
      for (const [name, text] of files) dataTransfer.items.add(new File([text], name));
      document.querySelector("footer").dispatchEvent(new window.DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    }, APP.map((name) => [name, shop.read(name)]));
    assert.equal((await visitor.verdict()).status, "valid");
  });

  test("it works by keyboard, and tells a screen reader the verdict", async () => {
    await visitor.open("pinned.html", APP);
    assert.match(await visitor.text("#announcer[role=status]"), /^Valid: app.tar is signed by release/);
    const stops = [];
    while (stops.at(-1) !== "Remove app.tar" && stops.length < 10) {
      await visitor.page.keyboard.press("Tab");
      stops.push(await focused());
    }
    assert.deepEqual(stops, ["Choose files", "Choose a folder", "app.tarValid", "Remove all", "Remove app.tar"]);
    await visitor.page.keyboard.press("Enter");
    await visitor.verdict();
    assert.match(await visitor.text("#announcer"), /^Add the file app.tar/);
    assert.equal(await focused(), "Remove app.tar.evosig");
    await visitor.page.keyboard.press("Enter");
    assert.equal(await focused(), "Choose files");
  });

  test("nothing is wider than a phone", async () => {
    for (const [state, files] of [["phone-empty", []], ["phone", APP], ["phone-bundle", [LONG_NAME]]]) {
      await visitor.open("pinned.html", files, PHONE);
      assert.ok((await visitor.page.evaluate(() => document.documentElement.scrollWidth)) <= PHONE.width, state);
      await visitor.shoot(state);
    }
  });

  test("the policy keeps the page and its workers off the network", async (context) => {
    const requests = [];
    const server = createServer((request, response) => {
      requests.push(request.url);
      response.end();
    }).listen(0, "127.0.0.1");
    context.after(() => server.close().closeAllConnections());
    await once(server, "listening");

    const reachOut = async (address) => {
      await fetch(`${address}/fetch`, { mode: "no-cors" }).catch(() => {});
      await new Promise((resolve) => Object.assign(new Image(), { onerror: resolve, src: `${address}/image` }));
      const code = `fetch("${address}/worker", { mode: "no-cors" }).catch(() => {}).then(() => postMessage(0))`;
      await new Promise((resolve) => (new Worker(URL.createObjectURL(new Blob([code]))).onmessage = resolve));
    };
    const address = `http://127.0.0.1:${server.address().port}`;
    await visitor.open("unguarded.html");
    await visitor.page.evaluate(reachOut, address);
    assert.deepEqual(requests.splice(0), ["/fetch", "/image", "/worker"], "without the policy, each attempt gets through");

    await visitor.open("pinned.html", APP);
    await visitor.page.evaluate(reachOut, address);
    assert.deepEqual(requests, []);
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
        return [backgroundColor, color].map((colour) => Number(colour.match(/\d+/)[0]));
      });
      assert.ok(ground < 50 && text > 200);
      await visitor.shoot("dark");
    });
  },
  { isDark: true },
);
