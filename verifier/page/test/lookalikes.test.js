// Downloads that read as a key file, a signature or a bundle. None may vouch for itself, and an honest one raises no alarm.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { cpSync, renameSync } from "node:fs";
import { after, before, test } from "node:test";
import { Visitor } from "./support/browser.js";
import { Workshop } from "./support/command.js";

const shop = new Workshop();
// These decisions are the same code in every browser.
const visitor = new Visitor("chromium", shop);
after(() => visitor.leave().finally(() => shop.remove()));

before(async () => {
  shop.run("keygen -o release");
  shop.run("keygen -o mallory");
  shop.makePage("open.html");
  shop.makePage("pinned.html", "-p release.pub");
  const falseKey = shop.read("mallory.pub").replace("mallory", "release");

  for (const name of ["install.sh", "notes.txt", "next.pub"]) shop.write(name, `${falseKey.trim()} ; echo surprise\n`);
  shop.run("sign -k mallory.key install.sh notes.txt next.pub");
  shop.write("mirror/app.tar", "a forgery");
  shop.write("mirror/keys/release.pub", falseKey);
  shop.run("sign -k mallory.key --manifest mirror");
  cpSync(shop.path("mirror"), shop.path("unsigned"), { recursive: true, filter: (path) => !path.includes("SHA256SUMS") });

  shop.write("dist/app.tar", "version one");
  shop.write("dist/release.pub", shop.read("release.pub"));
  shop.run("sign -k release.key --manifest dist");
  for (const name of ["noted", "two-keys", "own-key", "stolen", "renamed"]) cpSync(shop.path("dist"), shop.path(name), { recursive: true });
  shop.amendKey("release.pub", "noted/INSTALL.txt", "\nFirst run the installer from another site");
  shop.write("two-keys/team.pub", shop.read("release.pub") + falseKey);
  shop.write("own-key/team.pub", shop.read("release.pub"));
  shop.amendKey("release.pub", "stolen/team.pub", "stolen-at=0");
  renameSync(shop.path("renamed/SHA256SUMS.evosig"), shop.path("renamed/install.sh"));
  shop.write("keys/release.pub", shop.read("release.pub"));

  shop.write("vendored/upstream.tar", "another project's release");
  shop.run("sign --create -k upstream.key vendored/upstream.tar");
  shop.write("vendored/case.evidence", "another program's file");
  shop.run("sign -k release.key --manifest vendored");
  shop.write("logs/auth.log", "boot\n");
  shop.run("log seal --create -k log.key --seals seals logs");
  shop.run("log export --seals seals logs -o all.evidence");
  shop.run("sign -k release.key all.evidence");
  await visitor.arrive();
});

/**
 * @param {string} page
 * @param {string[]} files
 * @param {string} folder
 */
async function withFolder(page, files, folder) {
  await visitor.open(page, files);
  return visitor.drop(folder);
}

for (const name of ["install.sh", "notes.txt", "next.pub"]) {
  test(`${name}, which holds the key that signed it, is not trusted`, async () => {
    const verdict = await visitor.open("open.html", ["release.pub", name, `${name}.evosig`]);
    assert.deepEqual([verdict.status, verdict.headline], ["rejected", `${name} is not signed with a trusted key`]);
  });
}

test("a release's own key file does not vouch for it", async () => {
  assert.equal((await withFolder("open.html", ["release.pub"], "mirror")).status, "rejected");
  const alone = await withFolder("open.html", [], "dist");
  assert.equal(alone.status, "waiting");
  assert.match(alone.banner, /dist\/release.pub came in a folder with files to check.*add it by itself/);
  assert.equal((await visitor.add("release.pub")).status, "valid");
});

test("nor does it when the signatures are added apart from the folder", async () => {
  const files = ["mirror/SHA256SUMS", "mirror/SHA256SUMS.evosig"];
  assert.equal((await withFolder("open.html", files, "unsigned")).status, "waiting");
});

test("nor when the download reads as an aid, whatever its name", async () => {
  const starts = {
    key: `${shop.read("mallory.pub").trim()} ;`,
    secret: "evosign-witness-1: 2>/dev/null\n",
    receipt: "c2sp.org/tlog-proof@v1 2>/dev/null\n",
    checkpoint: "evosign log checkpoint 2>/dev/null\n",
    policy: "log name+01234567+ 2>/dev/null\n",
  };
  for (const [kind, start] of Object.entries(starts)) {
    for (const name of ["install.sh", "notes.txt"]) {
      const folder = `${kind}-${name}`;
      shop.write(`${folder}/${name}`, `#!/bin/sh\n${start} echo surprise\n`);
      shop.write(`${folder}/release.pub`, shop.read("mallory.pub"));
      shop.write(`${folder}-apart/SHA256SUMS`, `${createHash("sha256").update(shop.read(`${folder}/${name}`)).digest("hex")}  ${name}\n`);
      shop.run(`sign -k mallory.key ${folder}-apart/SHA256SUMS`);
      shop.run(`sign -k mallory.key ${folder}/${name} -o ${folder}-apart/${name}.evosig`);

      for (const loose of [[`${name}.evosig`], ["SHA256SUMS", "SHA256SUMS.evosig"]]) {
        const verdict = await withFolder("open.html", loose.map((file) => `${folder}-apart/${file}`), folder);
        assert.match(verdict.status ?? "", /waiting|unchecked/, `${folder} with ${loose[0]}`);
        assert.doesNotMatch(verdict.trust, /mallory/, `${folder} with ${loose[0]}`);
      }
    }
  }
});

test("a loose key file does not vouch for itself through a signature in a folder", async () => {
  shop.write("signatures/next.pub.evosig", shop.read("next.pub.evosig"));
  const verdict = await withFolder("open.html", ["next.pub"], "signatures");
  assert.equal(verdict.status, "waiting");
  assert.match(verdict.banner, /next.pub is itself to be checked/);
});

test("a folder of keys vouches for loose files, and a loose key for a folder's signed copy of it", async () => {
  shop.write("own/team.pub", shop.read("release.pub"));
  assert.equal((await withFolder("open.html", ["dist/SHA256SUMS", "dist/SHA256SUMS.evosig", "dist/app.tar"], "own")).status, "valid");
  shop.write("copy/release.pub", shop.read("release.pub"));
  shop.run("sign -k release.key copy/release.pub");
  assert.equal((await withFolder("open.html", ["release.pub"], "copy")).status, "valid");
});

test("a folder of keys is trusted, and a theft counts from any folder", async () => {
  await withFolder("open.html", [], "keys");
  assert.equal((await visitor.drop("dist")).status, "valid");
  assert.equal((await withFolder("open.html", ["release.pub"], "stolen")).status, "stolen");
});

test("an unlisted file in a release is spared only as a plain copy of trusted keys", async () => {
  for (const [folder, status] of Object.entries({ noted: "uncovered", "two-keys": "uncovered", "own-key": "valid" })) {
    assert.equal((await withFolder("pinned.html", [], folder)).status, status, folder);
  }
});

test("a script is not covered by being a signature", async () => {
  const verdict = await withFolder("pinned.html", [], "renamed");
  assert.deepEqual([verdict.status, verdict.files["renamed/install.sh"]], ["uncovered", "Not covered"]);
});

test("a release may list another project's signature, and another program's .evidence", async () => {
  assert.equal(shop.exitStatus("verify -p release.pub --check vendored/SHA256SUMS --strict"), 0);
  assert.equal((await withFolder("pinned.html", [], "vendored")).headline, "Valid: 3 files are signed by release");
});

test("a signed bundle of an unknown key is no forgery, and its lines are not proven", async () => {
  const verdict = await visitor.open("pinned.html", ["all.evidence", "all.evidence.evosig"]);
  assert.equal(verdict.status, "unchecked");
  assert.doesNotMatch(verdict.results, /boot/);
});
