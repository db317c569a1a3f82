// What goes wrong for honest users: downloads that broke off, files that do not belong, and "Remove all".

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { Visitor } from "./support/browser.js";
import { Workshop } from "./support/command.js";

const APP = ["app.zip", "app.zip.evosig"];
const shop = new Workshop();
// These decisions are the same code in every browser.
const visitor = new Visitor("chromium", shop);
after(() => visitor.leave().finally(() => shop.remove()));

before(async () => {
  for (const name of ["app.zip", "app (1).zip", "dist/app.zip"]) shop.write(name, "the whole download");
  for (const name of ["cut/app.zip", "cut/app (1).zip"]) shop.write(name, "the whole");
  shop.run("sign --create -k release.key app.zip");
  shop.run("sign -k release.key --manifest dist");
  shop.amendKey("release.pub", "stolen.pub", "stolen-at=0");
  shop.amendKey("release.pub", "mirror/release.pub", "stolen-at=5");
  shop.write("mirror/readme", "text");
  shop.run("keygen -o old");
  shop.write("team.pub", shop.read("release.pub") + shop.read("old.pub"));
  for (const period of [3, 4]) shop.write(`retired-${period}.pub`, `${shop.read("team.pub").trim()} retired-at=${period}\n`);
  shop.write("signers/SIGNERS", shop.read("retired-3.pub"));
  shop.run("sign -k release.key --manifest signers");
  for (const name of ["team", "retired-3", "retired-4"]) shop.makePage(`${name}.html`, `-p ${name}.pub`);
  shop.makePage("open.html");
  shop.makePage("pinned.html", "-p release.pub");
  await visitor.arrive();
});

async function removeAll() {
  await visitor.page.click("#clear");
  await visitor.page.waitForSelector('#verdict[data-status="waiting"], #verdict[data-status="empty"]');
  return visitor.verdict();
}

test("a download that is both cut and renamed matches nothing", async () => {
  for (const signed of [["app.zip.evosig"], ["dist/SHA256SUMS", "dist/SHA256SUMS.evosig"]]) {
    const verdict = await visitor.open("pinned.html", [...signed, "cut/app (1).zip"]);
    assert.deepEqual([verdict.status, verdict.headline], ["uncovered", "app (1).zip matches nothing that was signed"]);
  }
});

test("an unrelated download is not called damaged", async () => {
  for (const name of ["b.zip", "b (1).zip"]) shop.write(name, "another download");
  shop.write("app.zip (1).evosig", shop.read("app.zip.evosig"));
  for (const signed of [["app.zip.evosig"], ["app.zip (1).evosig"], ["dist/SHA256SUMS", "dist/SHA256SUMS.evosig"]]) {
    const verdict = await visitor.open("pinned.html", [...signed, "b.zip", "b (1).zip"]);
    assert.equal(verdict.status, "waiting");
    assert.doesNotMatch(verdict.banner, /damaged/);
    assert.equal((await visitor.add("cut/app (1).zip")).headline, "app (1).zip matches nothing that was signed");
  }
});

test("a whole download is valid beside a cut one", async () => {
  const { status, files } = await visitor.open("pinned.html", ["cut/app.zip", "app (1).zip", "app.zip.evosig"]);
  assert.deepEqual([status, files["app.zip"], files["app (1).zip"]], ["rejected", "Rejected", "Valid"]);
});

test("a verify page and a secret key are named for what they are", async () => {
  for (const [file, words] of Object.entries({ "open.html": /looks like a verify page/, "release.key": /A secret key/ })) {
    const { status, banner } = await visitor.open("pinned.html", [...APP, file]);
    assert.equal(status, "uncovered");
    assert.match(banner, words);
    assert.doesNotMatch(banner, /Add a signature/);
  }
});

test("Remove all keeps a theft, until its file is removed by itself", async () => {
  await visitor.open("pinned.html", [...APP, "release.pub", "stolen.pub"]);
  const cleared = await removeAll();
  assert.deepEqual(Object.keys(cleared.files), ["stolen.pub"]);
  assert.match(cleared.banner, /stolen.pub was kept/);
  assert.equal((await visitor.add(...APP)).status, "stolen");
  assert.equal((await visitor.remove("stolen.pub")).status, "valid");
});

test("a download's key does not become trusted by being kept", async () => {
  await visitor.open("open.html");
  await visitor.drop("mirror");
  await removeAll();
  assert.equal((await visitor.add(...APP)).status, "waiting");
  assert.equal((await visitor.add("release.pub")).status, "valid");
});

test("a kept file raises no alarm, whatever its name", async () => {
  for (const page of ["team.html", "retired-4.html"]) {
    await visitor.open(page);
    assert.equal((await visitor.drop("signers")).status, "valid");
    assert.deepEqual((await removeAll()).files, { "signers/SIGNERS": "Used" });
    const { status, files } = await visitor.add(...APP);
    assert.deepEqual([status, files["signers/SIGNERS"]], ["valid", "Used"]);
  }
});

test("Remove all keeps no file that states only what the page embeds", async () => {
  await visitor.open("retired-3.html", ["retired-4.pub"]);
  assert.equal((await visitor.drop("signers")).status, "valid");
  assert.equal((await removeAll()).status, "empty");
});

for (const [listed, numbered] of Object.entries({ "release.pub": "release (1).pub", "team.keys": "team(2).keys", "release.pub.txt": "release.pub (1).txt" })) {
  test(`a loose ${listed} that differs from the listed one is judged by its keys, with or without a browser's number`, async () => {
    const key = shop.read("release.pub").trim();
    const folder = `lists-${listed}`;
    shop.write(`${folder}/${listed}`, key);
    shop.write(`${folder}/app.tar`, "version one");
    shop.run(`sign -k release.key --manifest ${folder}`);
    const release = ["SHA256SUMS", "SHA256SUMS.evosig", "app.tar"].map((name) => `${folder}/${name}`);
    const next = shop.read("old.pub").replace(/ old\b/, " successor");

    const cases = [
      [key, "valid"],
      [`${key} stolen-at=50\n`, "uncovered"],
      [`${key} stolen-at=50\n${next}`, "uncovered"],
      [`${key} retired-at=50\n${next}`, "uncovered"],
      [`${key}\n${next}`, "rejected"],
      [`${key}\n${next.trim()} stolen-at=50\n`, "rejected"],
      [next, "rejected"],
    ];
    for (const [place, [text, status]] of cases.entries()) {
      for (const name of [listed, numbered]) {
        const path = `${folder}-${place}/${name}`;
        shop.write(path, text);
        const verdict = await visitor.open("pinned.html", [...release, path]);
        assert.equal(verdict.status, status, path);
        if (status !== "uncovered") continue;
        assert.match(verdict.results, /It differs from the listed key file/, path);
        assert.equal(verdict.banner.includes("does not trust its key successor"), text.includes(next), path);
      }
    }
    assert.equal((await visitor.open("pinned.html", [...release, `${folder}/${listed}`, `${folder}-4/${numbered}`])).status, "rejected");
    for (const name of [listed, numbered]) assert.equal((await visitor.open("open.html", [...release, `${folder}-2/${name}`])).status, "valid", name);
  });
}
