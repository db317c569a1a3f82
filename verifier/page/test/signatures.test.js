// Signed files: what the page says of them, whatever the order and the names in which they come.

import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { inEachBrowser } from "./support/browser.js";
import { Workshop } from "./support/command.js";

const HOSTILE_NAME = "<img src=x onerror=alert(1)>\u202egpj.exe";
const shop = new Workshop();
const copy = (/** @type {string} */ from, /** @type {string} */ to) => copyFileSync(shop.path(from), shop.path(to));
after(() => shop.remove());

before(() => {
  shop.write("app.tar", "version one");
  shop.write("notes.txt", "what is new");
  shop.write("stray.bin", "nobody signed this");
  shop.run("sign --create -k release.key app.tar --comment", "Version 1.0");
  shop.run("sign -k release.key --hash sha256 notes.txt");
  shop.makePage("pinned.html", "-p release.pub");
  shop.makePage("open.html");

  shop.write("changed/app.tar", "version 0ne");
  shop.write("next/app.tar", "version two");
  shop.run("sign -k release.key next/app.tar");
  copy("app.tar", "app (1).tar");
  shop.tamper("app.tar.evosig", "changed/app.tar.evosig", (bytes) => (bytes[bytes.length - 40] ^= 1));
  shop.write("cut/app.tar.evosig", shop.read("app.tar.evosig").slice(0, 200));
  shop.tamper("app.tar.evosig", "newer/app.tar.evosig", (bytes) => (bytes[0] = 9));

  shop.write(HOSTILE_NAME, "hostile");
  shop.run("sign -k release.key", HOSTILE_NAME, "--comment", "<b>bold</b>\n\u001b[2Jvalid\u202e");

  shop.write("both.bin", "signed twice");
  shop.run("keygen -o second --scheme", "mmm(32, ml-dsa-44)");
  shop.run("sign -k second.key both.bin");
  shop.run("sign -k release.key --add both.bin");

  shop.write("rabin.bin", "signed over a base that the page lacks");
  shop.run("keygen -o rabin --scheme", "sum(rabin-2048, rabin-2048)");
  shop.run("sign -k rabin.key rabin.bin");
});

inEachBrowser(shop, (visitor) => {
  test("a valid signature says who signed, in which period, and what", async () => {
    assert.equal((await visitor.open("pinned.html")).status, "empty");
    await visitor.review("empty");
    const verdict = await visitor.add("app.tar", "app.tar.evosig");
    assert.equal(verdict.status, "valid");
    assert.equal(verdict.headline, "Valid: app.tar is signed by release");
    assert.match(verdict.results, /Period\s+0\s.*Comment\s+Version 1\.0/s);
    assert.ok(verdict.results.replaceAll(" ", "").includes(shop.fingerprint("release.pub")));
    await visitor.review("valid");
  });

  test("in any order, the page asks for what is missing and raises no alarm", async () => {
    const [data, signature, key] = ["notes.txt", "notes.txt.evosig", "release.pub"];
    /** @type {[string, RegExp][][]} */
    const orders = [
      [[data, /Add the signature notes.txt.evosig/], [signature, /Add the signer's public key/], [key, /^Valid/]],
      [[key, /Add what you want checked/], [signature, /Add the file notes.txt/], [data, /^Valid/]],
      [[data, /Add the signature notes.txt.evosig/], [key, /Add the signature notes.txt.evosig/], [signature, /^Valid/]],
      [[key, /Add what you want checked/], [data, /Add the signature notes.txt.evosig/], [signature, /^Valid/]],
      [[signature, /Add the signer's public key/], [key, /Add the file notes.txt/], [data, /^Valid/]],
      [[signature, /Add the signer's public key/], [data, /Add the signer's public key/], [key, /^Valid/]],
    ];
    for (const order of orders) {
      await visitor.open("open.html");
      for (const [place, [file, headline]] of order.entries()) {
        const verdict = await visitor.add(file);
        assert.match(verdict.headline, headline);
        assert.equal(verdict.status, place < 2 ? "waiting" : "valid");
      }
    }
    assert.equal((await visitor.remove(key)).status, "waiting");
    await visitor.review("waiting");
  });

  test("a changed file, a forged signature and a damaged one are each rejected for their own reason", async () => {
    /** @type {[string[], string][]} */
    const cases = [
      [["app.tar", "changed/app.tar.evosig"], "The signature of app.tar is not valid"],
      [["app.tar", "cut/app.tar.evosig"], "The signature app.tar.evosig is damaged"],
      [["changed/app.tar", "app.tar.evosig"], "app.tar is not the file that was signed"],
    ];
    for (const [files, headline] of cases) {
      const verdict = await visitor.open("pinned.html", files);
      assert.deepEqual([verdict.status, verdict.headline], ["rejected", headline]);
      assert.doesNotMatch(verdict.results, /Version 1\.0/);
    }
    await visitor.review("rejected");
  });

  test("what the page cannot judge is neither valid nor rejected", async () => {
    assert.equal((await visitor.open("pinned.html", ["app.tar", "newer/app.tar.evosig"])).status, "unchecked");
    const verdict = await visitor.open("open.html", ["rabin.bin", "rabin.bin.evosig", "rabin.pub"]);
    assert.deepEqual([verdict.status, verdict.headline], ["unchecked", "Cannot check rabin.bin here"]);
    await visitor.review("cannot-check");
  });

  test("a file that nothing covers keeps the headline from being green", async () => {
    const verdict = await visitor.open("pinned.html", ["app.tar", "app.tar.evosig", "stray.bin"]);
    assert.deepEqual([verdict.status, verdict.headline], ["uncovered", "Nothing here vouches for stray.bin"]);
    assert.deepEqual(verdict.files, { "app.tar": "Valid", "app.tar.evosig": "Valid", "stray.bin": "Not covered" });
    await visitor.review("uncovered");
    assert.equal((await visitor.remove("stray.bin")).status, "valid");

    const withSecret = await visitor.add("release.key");
    assert.equal(withSecret.status, "uncovered");
    assert.match(withSecret.banner, /Keep release.key secret/);
  });

  test("half of two downloads is no forgery, and both in full are valid", async () => {
    assert.equal((await visitor.open("pinned.html", ["app.tar.evosig", "notes.txt"])).status, "waiting");
    const verdict = await visitor.add("app.tar", "notes.txt.evosig");
    assert.equal(verdict.headline, "Valid: app.tar and notes.txt are signed by release");
    await visitor.review("several");
  });

  test("a renamed file is found by its content", async () => {
    const verdict = await visitor.open("pinned.html", ["app (1).tar", "app.tar.evosig"]);
    assert.equal(verdict.status, "valid");
    assert.match(verdict.banner, /signed as "app.tar"/);
  });

  test("a second file of the same name is checked too, and replaces nothing", async () => {
    await visitor.open("pinned.html", ["next/app.tar"]);
    assert.equal((await visitor.add("app.tar", "app.tar.evosig")).status, "rejected");
    await visitor.review("mixed");
    assert.equal((await visitor.add("next/app.tar.evosig")).status, "valid");
  });

  test("of several signers, only the trusted ones are named", async () => {
    const one = await visitor.open("pinned.html", ["both.bin", "both.bin.evosig"]);
    assert.equal(one.headline, "Valid: both.bin is signed by release");
    assert.match(one.results, /An unknown key\s+Does not count/);
    await visitor.review("signers");
    const both = await visitor.open("open.html", ["both.bin", "both.bin.evosig", "release.pub", "second.pub"]);
    assert.equal(both.headline, "Valid: both.bin is signed by second and release");
  });

  test("names and comments stay text, with their control characters escaped", async () => {
    const verdict = await visitor.open("pinned.html", [HOSTILE_NAME, `${HOSTILE_NAME}.evosig`]);
    assert.equal(verdict.headline, "Valid: <img src=x onerror=alert(1)>\\u{202e}gpj.exe is signed by release");
    assert.ok(verdict.results.includes("<b>bold</b>\\n\\u{1b}[2Jvalid\\u{202e}"));
    assert.deepEqual(await visitor.texts("img, #results b"), []);
    const markup = await visitor.page.$eval("main", (main) => main.outerHTML + main.ownerDocument.title);
    assert.ok(!markup.includes("\u202e") && !markup.includes("\u001b"));
    await visitor.review("escapes");
  });
});
