// Manifests, with their files added one by one or as a folder.

import assert from "node:assert/strict";
import { cpSync, rmSync } from "node:fs";
import { after, before, test } from "node:test";
import { inEachBrowser } from "./support/browser.js";
import { Workshop } from "./support/command.js";

const MANIFEST = ["dist/SHA256SUMS", "dist/SHA256SUMS.evosig"];
/** More than a browser lists of a folder in one batch, and than the page shows at first. */
const MANY = 250;
const shop = new Workshop();
after(() => shop.remove());

before(() => {
  shop.run("keygen -o release");
  for (const name of ["app-linux.tar.gz", "app-windows.zip", "docs/manual.pdf"]) shop.write(`dist/${name}`, `the content of ${name}`);
  shop.write("dist/release.pub", shop.read("release.pub"));
  shop.write("dist/empty", "");
  shop.run("sign -k release.key --manifest dist");
  for (let number = 0; number < MANY; number++) shop.write(`many/${number}.txt`, String(number));
  shop.run("sign -k release.key --manifest many");
  shop.write("many/200.txt", "changed");

  for (const name of ["changed", "lacking", "extra", "edited"]) cpSync(shop.path("dist"), shop.path(name), { recursive: true });
  shop.write("changed/docs/manual.pdf", "another manual");
  shop.write("changed/app-linux.tar.gz", shop.read("dist/app-windows.zip"));
  rmSync(shop.path("lacking/app-windows.zip"));
  shop.write("extra/docs/setup.lnk", shop.read("dist/app-windows.zip"));
  shop.write("edited/SHA256SUMS", shop.read("dist/SHA256SUMS").split("\n").slice(1).join("\n"));
  shop.write("app-windows (1).zip", shop.read("dist/app-windows.zip"));
  shop.amendKey("release.pub", "later/release.pub", "stolen-at=1");

  shop.write("outside/SHA256SUMS", shop.read("dist/SHA256SUMS").replace("  empty", "  ../empty"));
  shop.run("sign -k release.key outside/SHA256SUMS");
  shop.run("keygen -o mallory");
  shop.write("forged/release.pub", shop.read("release.pub") + shop.read("mallory.pub"));
  shop.makePage("open.html");
  shop.makePage("pinned.html", "-p release.pub");
});

inEachBrowser(shop, (visitor) => {
  test("one file of a release gets a verdict, which names those that were not added", async () => {
    assert.equal((await visitor.open("pinned.html", [MANIFEST[0]])).headline, "Add the signature SHA256SUMS.evosig");
    assert.equal((await visitor.add(MANIFEST[1])).headline, "Add the files that SHA256SUMS lists");
    const verdict = await visitor.add("dist/app-linux.tar.gz");
    assert.deepEqual([verdict.status, verdict.headline], ["valid", "Valid: app-linux.tar.gz is signed by release"]);
    assert.match(verdict.banner, /lists 4 more files, which you have not added/);
    await visitor.review("manifest-one");
  });

  test("a loose file is found by its base name or by its content", async () => {
    const verdict = await visitor.open("pinned.html", [...MANIFEST, "dist/docs/manual.pdf", "app-windows (1).zip"]);
    assert.equal(verdict.headline, "Valid: 2 files are signed by release");
    assert.match(verdict.banner, /app-windows \(1\).zip was signed under the name app-windows.zip/);
  });

  test("a file with a listed name must have that entry's content", async () => {
    for (const file of ["changed/docs/manual.pdf", "changed/app-linux.tar.gz"]) {
      assert.equal((await visitor.open("pinned.html", [...MANIFEST, file])).status, "rejected", file);
    }
  });

  test("a newer key file is not taken for a forgery of the release's copy", async () => {
    assert.equal((await visitor.open("pinned.html", [...MANIFEST, "dist/empty", "later/release.pub"])).status, "uncovered");
    assert.equal((await visitor.open("open.html", [...MANIFEST, "dist/empty", "later/release.pub"])).status, "valid");
  });

  test("a listed key file that has gained a key is rejected", async () => {
    assert.equal((await visitor.open("pinned.html", [...MANIFEST, "dist/empty", "forged/release.pub"])).status, "rejected");
  });

  test("a manifest that was edited, or that leads out of its folder, vouches for nothing", async () => {
    const edited = await visitor.open("pinned.html", ["edited/SHA256SUMS", MANIFEST[1], "dist/app-windows.zip"]);
    assert.equal(edited.status, "rejected");
    assert.equal(edited.files["app-windows.zip"], "Not checked");
    assert.equal((await visitor.open("pinned.html", ["outside/SHA256SUMS", "outside/SHA256SUMS.evosig", "dist/app-windows.zip"])).status, "rejected");
  });

  test("a folder is valid only with every listed file unchanged, and no other", async () => {
    const cases = [
      ["dist", "valid", "Valid: 5 files are signed by release"],
      ["changed", "rejected", "2 files are not what was signed"],
      ["lacking", "incomplete", "Incomplete: app-windows.zip is missing"],
      ["extra", "uncovered", "Nothing here vouches for extra/docs/setup.lnk"],
    ];
    for (const [folder, status, headline] of cases) {
      await visitor.open("pinned.html");
      const verdict = await visitor.drop(folder);
      assert.deepEqual([verdict.status, verdict.headline], [status, headline]);
      assert.equal(verdict.banner.includes("symbolic links"), status === "valid");
      await visitor.review(`manifest-${status}`);
    }
  });

  if (visitor.browserName === "chromium") {
    test("a drop of loose files is taken, and a folder that the browser will not list is not passed over", async () => {
      await visitor.open("pinned.html");
      assert.equal((await visitor.drop(...MANIFEST, "dist/empty")).status, "valid");
      const verdict = await visitor.drop("changed", "extra");
      assert.equal(verdict.status, "unchecked");
      assert.match(verdict.results, /Cannot read changed.*Choose a folder/);
    });
  }

  test("in a large folder, the one changed file comes first", async () => {
    await visitor.open("pinned.html");
    const verdict = await visitor.drop("many");
    assert.equal(verdict.headline, "many/200.txt is not what was signed");
    assert.deepEqual(Object.entries(verdict.files)[0], ["many/200.txt", "Rejected"]);
    await visitor.page.click("#files .more");
    assert.equal((await visitor.texts("#file-list li")).length, MANY + 2);
  });
});
