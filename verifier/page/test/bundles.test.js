// Bundles of evidence and proofs of a line: their verdicts, and reading, searching and printing their lines.

import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { inEachBrowser } from "./support/browser.js";
import { FIXTURES, Workshop } from "./support/command.js";

const LARGE = 100_000;
const fixture = (/** @type {string} */ name) => join(FIXTURES, "evidence-1", name);
const shop = new Workshop();
after(() => shop.remove());

/**
 * @param {string} key
 * @param {string} logs
 */
function seal(key, logs) {
  shop.run(`log seal --create -k ${key}.key --seals ${key}-seals ${logs}`);
}

before(() => {
  shop.write("logs/auth.log", "");
  seal("web-1", "logs");
  appendFileSync(shop.path("logs/auth.log"), "sshd[811]: Accepted publickey for alice from 192.0.2.7\n<script>alert(1)</script> \u001b[31m\u202eevil\n");
  appendFileSync(shop.path("logs/auth.log"), Buffer.from("caf\xe9 caf\xc3\xa9\n", "latin1"));
  seal("web-1", "logs");
  appendFileSync(shop.path("logs/auth.log"), "sudo: mallory : COMMAND=/bin/sh\n");
  seal("web-1", "logs");
  shop.write("checkpoint.txt", shop.run("log checkpoint --seals web-1-seals"));
  shop.write("false-checkpoint.txt", shop.read("checkpoint.txt").replace(/^seal .*$/m, `seal ${"0".repeat(64)}`));
  shop.run("log export --seals web-1-seals logs -o all.evidence");
  shop.run("log export --seals web-1-seals --match mallory logs -o some.evidence");
  shop.run("log prove --seals web-1-seals --line 1 logs/auth.log -o line.proof");
  shop.tamper("all.evidence", "forged.evidence", (bytes) => bytes.write("malice", bytes.indexOf("mallory")));
  appendFileSync(shop.path("logs/auth.log"), "pay 10");
  seal("web-1", "logs");
  shop.run("log export --seals web-1-seals logs -o cut.evidence");
  shop.amendKey("web-1.pub", "stolen.pub", "stolen-at=2");

  const lines = Array.from({ length: LARGE }, (_, place) => `GET /items/${place + 1} 200 from 192.0.2.${place % 250} in ${place % 97} ms "Mozilla/5.0"\n`);
  lines[1] = `${"x".repeat(50_000)} the end\n`;
  shop.write("large/access.log", "");
  seal("proxy", "large");
  shop.write("large/access.log", lines.join(""));
  seal("proxy", "large");
  shop.run("log export --seals proxy-seals large -o large.evidence");

  shop.makePage("pinned.html", "-p web-1.pub");
  shop.makePage("open.html");
});

inEachBrowser(shop, (visitor) => {
  const shownLines = () => visitor.texts("td.text > bdi");

  /** What the page lays out when the browser is about to print. */
  const printedText = () =>
    visitor.page.evaluate(() => {
      window.dispatchEvent(new Event("beforeprint"));
      const text = [...document.querySelectorAll(".on-paper > *")].map((block) => block.textContent).join("\n");
      window.dispatchEvent(new Event("afterprint"));
      return text;
    });

  test("a span shows its lines as text, byte for byte", async () => {
    const verdict = await visitor.open("pinned.html", ["all.evidence"]);
    assert.deepEqual([verdict.status, verdict.headline], ["valid", "Valid: all.evidence proves 4 lines sealed by web-1"]);
    assert.match(verdict.banner, /all the lines that were sealed of .*auth.log/);
    assert.deepEqual((await shownLines()).slice(1, 3), ["<script>alert(1)</script> \\u{1b}[31m\\u{202e}evil", "caf\\xe9 café"]);
    await visitor.review("bundle");
    assert.deepEqual(await visitor.texts("main script"), []);

    assert.match(await printedText(), /^3 {2}1 {2}[\d :-]+ \| caf\\xe9 café$/m);
    const pdf = await visitor.page.pdf({ format: "a4", path: visitor.shotPath("print.pdf") });
    assert.equal(Buffer.from(pdf).toString("latin1", 0, 5), "%PDF-");
  });

  test("a selection and a line's proof claim no more than they prove", async () => {
    assert.match((await visitor.open("pinned.html", ["some.evidence"])).banner, /Valid.*any other line may have been left out/s);
    assert.match((await visitor.open("pinned.html", ["line.proof"])).banner, /Valid.*says nothing of the lines around it/s);
    assert.deepEqual(await shownLines(), ["sshd[811]: Accepted publickey for alice from 192.0.2.7"]);
  });

  test("a bundle that is changed, from after a theft or of another key shows no line", async () => {
    /** @type {[string, string[], string][]} */
    const cases = [
      ["pinned.html", ["forged.evidence"], "rejected"],
      ["pinned.html", ["all.evidence", "stolen.pub"], "stolen"],
      ["pinned.html", [fixture("whole.evidence"), fixture("log.pub")], "rejected"],
      ["open.html", ["all.evidence"], "waiting"],
    ];
    for (const [place, [page, files, status]] of cases.entries()) {
      assert.equal((await visitor.open(page, files)).status, status, files[0]);
      assert.deepEqual(await shownLines(), []);
      if (place < 2) await visitor.review(`bundle-${status}`);
    }
  });

  test("a line without its end makes a bundle incomplete, and is marked", async () => {
    const verdict = await visitor.open("pinned.html", ["cut.evidence"]);
    assert.equal(verdict.status, "incomplete");
    assert.match(verdict.results, /pay 10\s*may have gone on/);
    await visitor.review("incomplete");
  });

  test("checkpoints and witnesses are held against a bundle", async () => {
    const anchored = await visitor.open("pinned.html", ["all.evidence", "checkpoint.txt"]);
    assert.equal(anchored.status, "valid");
    assert.match(anchored.results, /vouches for the seals up to period 2/);
    assert.equal((await visitor.add("false-checkpoint.txt")).status, "rejected");

    const witnessed = await visitor.open("open.html", ["span.evidence", "log.pub", "w.policy"].map(fixture));
    assert.equal(witnessed.status, "valid");
    assert.match(witnessed.results, /Left out\s+\S+mail.log.*Witnessed\s+2026-12-29 21:51:54 UTC/s);
    const mixed = await visitor.add("checkpoint.txt");
    assert.deepEqual([mixed.status, mixed.files["span.evidence"]], ["uncovered", "Valid"]);
  });

  test("100,000 lines can be paged through, searched and printed", async () => {
    assert.match((await visitor.open("open.html", ["large.evidence", "proxy.pub"])).headline, /proves 100,000 lines/);
    assert.equal(await visitor.text(".range"), "1 to 100 of 100,000 lines");
    await visitor.page.click("td.text button");
    assert.ok((await shownLines())[1].endsWith("x the end"));
    await visitor.page.click(".lines .buttons :last-child");
    assert.match((await shownLines()).at(-1) ?? "", /items\/100000 /);
    assert.equal((await printedText()).match(/ \| /g)?.length, LARGE);

    await visitor.page.type(".lines input", "ITEMS/4711");
    assert.equal(await visitor.text(".range"), "11 matching lines");
    assert.deepEqual(new Set(await visitor.texts("mark")), new Set(["items/4711"]));
    assert.match(await printedText(), /Only the lines that contain ITEMS\/4711 are printed: 11 of 100,000/);
    await visitor.review("bundle-search");
    await visitor.page.type(".lines input", ".*");
    assert.equal(await visitor.text(".range"), "No line contains that");
  });
});
