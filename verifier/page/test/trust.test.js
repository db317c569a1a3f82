// Whom the page trusts: embedded and added keys, thefts, retirements, policies and receipts.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { inEachBrowser } from "./support/browser.js";
import { Workshop } from "./support/command.js";

const OLD = ["old.txt", "old.txt.evosig"];
const NEW = ["new.txt", "new.txt.evosig"];
const shop = new Workshop();
after(() => shop.remove());

before(async () => {
  for (const name of ["old.txt", "twin.txt", "new.txt", "both.txt", "daily.txt", "fake.txt"]) shop.write(name, name);
  shop.run("sign --create -k mallory.key fake.txt");
  shop.run("keygen -o release");
  await shop.withWitness(() => {
    shop.run("witness enroll -k release.key --policy witness.policy --token-file witness.token --name build");
    shop.run("sign -k release.key old.txt twin.txt");
    shop.run("sign -k release.key new.txt");
    shop.run("sign -k mallory.key both.txt");
    shop.run("sign -k release.key --add both.txt");
  });
  shop.run("witness init -o other --url http://127.0.0.1:1");
  shop.run("keygen -o daily --every 1d --start 2020-01-01");
  shop.run("sign -k daily.key --confirm-jump daily.txt");
  shop.amendKey("daily.pub", "daily-stolen.pub", "stolen-at=2020-01-31T14:00Z");

  shop.amendKey("release.pub", "stolen.pub", "stolen-at=1");
  shop.amendKey("release.pub", "retired.pub", "retired-at=1");
  shop.amendKey("release.pub", "mistyped.pub", "stolen at 1");
  shop.write("utf-16.pub", Buffer.from(`\ufeff${shop.read("stolen.pub")}`, "utf16le"));
  shop.write("mail.txt", `Dear users, our key is gone:\n\n${shop.read("stolen.pub")}`);
  shop.amendKey("release.pub", "install.sh", "; echo surprise stolen-at=1");
  shop.write("cut.pub", shop.read("stolen.pub").slice(3));
  shop.write("announcement.pub", shop.read("stolen.pub") + shop.read("mallory.pub"));
  shop.write("ssh.pub", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPlain user@host\n");
  shop.run("sign -k mallory.key ssh.pub");
  shop.write("renamed-receipt.txt", shop.read("old.txt.evosig.tlog-proof"));
  shop.write("wrong/old.txt.evosig.tlog-proof", shop.read("new.txt.evosig.tlog-proof"));

  shop.amendKey("release.pub", "named.pub", "</script><!-- $& <alice@example.org>");
  shop.makePage("named.html", "-p named.pub");
  shop.makePage("open.html");
  shop.makePage("pinned.html", "-p release.pub");
  shop.makePage("stolen.html", "-p stolen.pub");
  shop.makePage("witnessed.html", "-p release.pub --policy witness.policy");
  shop.write("damaged.html", shop.read("pinned.html").replace(/("keys": ?"evosign-pub:.{30})./, "$1!"));
});

inEachBrowser(shop, (visitor) => {
  test("the page shows its keys, their thefts, when they were embedded, and its own limits", async () => {
    const { trust } = await visitor.open("stolen.html");
    assert.ok(trust.replace(/\s/g, "").includes(shop.fingerprint("release.pub")));
    assert.match(trust, /Embedded in this page on \d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC/);
    assert.match(trust, /release\s+Stolen.*Period 1 and all later ones are rejected/s);
    assert.match(trust, /only as good as the place it came from/);
  });

  test("the key and its date stay on show beside every verdict", async () => {
    const { trust } = await visitor.open("pinned.html");
    for (const files of [OLD, ["old.txt"], ["fake.txt", "fake.txt.evosig"], ["mistyped.pub"]]) {
      assert.equal((await visitor.open("pinned.html", files)).trust, trust, files[0]);
    }
  });

  test("an embedded key's name stays text", async () => {
    assert.equal((await visitor.open("named.html", OLD)).headline, "Valid: old.txt is signed by release </script><!-- $& <alice@example.org>");
  });

  test("a page with keys takes no other, from a signature or from a key file", async () => {
    assert.equal((await visitor.open("pinned.html", ["fake.txt", "fake.txt.evosig"])).status, "rejected");
    const verdict = await visitor.add("mallory.pub");
    assert.deepEqual([verdict.status, verdict.headline], ["rejected", "fake.txt is not signed with a trusted key"]);
    assert.match(verdict.banner, /takes only thefts and retirements.*1 key that this page does not trust/);
    assert.doesNotMatch(verdict.trust, /mallory/);
    await visitor.review("unknown-key");
  });

  test("a theft from an added file rejects what came after it, and spares what came before", async () => {
    assert.equal((await visitor.open("pinned.html", NEW)).status, "valid");
    const verdict = await visitor.add("announcement.pub");
    assert.equal(verdict.status, "stolen");
    assert.match(verdict.banner, /stolen in period 1, and this signature is from period 1/);
    await visitor.review("stolen");
    assert.equal((await visitor.open("pinned.html", [...OLD, "announcement.pub"])).status, "valid");
    assert.equal((await visitor.open("pinned.html", [...NEW, "utf-16.pub"])).status, "stolen");
    assert.equal((await visitor.open("pinned.html", [...NEW, "retired.pub"])).status, "retired");
  });

  test("a scheduled key's periods have dates, and its theft may be a time", async () => {
    const valid = await visitor.open("open.html", ["daily.txt", "daily.txt.evosig", "daily.pub"]);
    assert.match(valid.results, /Period\s+\d+, scheduled from \S+ 00:00:00 UTC to \S+ 00:00:00 UTC/);
    const stolen = await visitor.add("daily-stolen.pub");
    assert.equal(stolen.status, "stolen");
    assert.match(stolen.trust, /Period 30 \(from 2020-01-31 00:00:00 UTC\)/);
  });

  test("no key file takes a theft back", async () => {
    assert.equal((await visitor.open("stolen.html", [...NEW, "release.pub"])).status, "stolen");
    assert.equal((await visitor.open("open.html", [...NEW, "release.pub", "stolen.pub"])).status, "stolen");
    await visitor.open("open.html", [...NEW, "stolen.pub"]);
    assert.equal((await visitor.add("release.pub")).status, "stolen");
  });

  test("a key file that cannot be read stops every verdict", async () => {
    for (const file of ["mail.txt", "cut.pub", "ssh.pub", "mistyped.pub"]) {
      const verdict = await visitor.open("pinned.html", [...NEW, file]);
      assert.equal(verdict.status, "unchecked", file);
      assert.deepEqual(new Set(Object.values(verdict.files)), new Set(["Not checked"]));
      assert.doesNotMatch(verdict.results, /Valid/);
    }
    await visitor.review("unreadable-key");
  });

  test("a script that reads as a key file is not covered by that, though its theft counts", async () => {
    assert.equal((await visitor.open("pinned.html", [...OLD, "install.sh"])).status, "uncovered");
    assert.equal((await visitor.open("pinned.html", [...NEW, "install.sh"])).status, "stolen");
  });

  test("another program's key is data, once it is signed", async () => {
    assert.equal((await visitor.open("open.html", ["ssh.pub", "ssh.pub.evosig", "mallory.pub"])).status, "valid");
  });

  test("a page whose own keys are damaged does not fall back on added ones", async () => {
    await visitor.open("damaged.html");
    await visitor.page.waitForSelector('#verdict[data-status="unchecked"]');
    assert.equal((await visitor.add(...OLD, "release.pub")).status, "unchecked");
  });

  test("under a policy, the page waits for the receipt, and then says when the witnesses saw the signature", async () => {
    const waiting = await visitor.open("witnessed.html", OLD);
    assert.deepEqual([waiting.status, waiting.headline], ["waiting", "Add the receipt old.txt.evosig.tlog-proof"]);
    assert.equal((await visitor.add("twin.txt.evosig.tlog-proof")).status, "waiting");
    await visitor.remove("twin.txt.evosig.tlog-proof");

    const verdict = await visitor.add("old.txt.evosig.tlog-proof");
    const { witnessed_at: time } = JSON.parse(shop.run("verify -p release.pub --policy witness.policy --json old.txt"));
    assert.equal(verdict.status, "valid");
    assert.ok(verdict.banner.includes(`had seen the signature by ${time.replace("T", " ").replace("Z", " UTC")}`));
    await visitor.review("witnessed");
  });

  test("a second signer needs her own receipt", async () => {
    const receipt = `both.txt.evosig.${shop.fingerprint("release.pub").slice(0, 16)}.tlog-proof`;
    assert.equal((await visitor.open("witnessed.html", ["both.txt", "both.txt.evosig"])).headline, `Add the receipt ${receipt}`);
    assert.equal((await visitor.add(receipt)).headline, "Valid: both.txt is signed by release");
  });

  test("a renamed receipt counts, and a wrong one is rejected", async () => {
    assert.equal((await visitor.open("witnessed.html", [...OLD, "renamed-receipt.txt"])).status, "valid");
    const verdict = await visitor.open("witnessed.html", [...OLD, "wrong/old.txt.evosig.tlog-proof"]);
    assert.deepEqual([verdict.status, verdict.headline], ["rejected", "The witnesses' receipt for old.txt is not valid"]);
  });

  test("a page with keys takes no policy, and claims nothing of witnesses without one", async () => {
    const files = [...OLD, "old.txt.evosig.tlog-proof"];
    const unwitnessed = await visitor.open("pinned.html", files);
    assert.equal(unwitnessed.status, "valid");
    assert.match(unwitnessed.banner, /receipt was not checked/);

    const verdict = await visitor.add("witness.policy");
    assert.equal(verdict.status, "uncovered");
    assert.match(verdict.banner, /cannot apply. Get a page that was made with --policy/);
    assert.match(verdict.banner, /takes no policy, so witness.policy was not used/);
    assert.match(verdict.results, /Witnessed\s+Not checked/);
    assert.equal((await visitor.open("witnessed.html", [...files, "witness.policy"])).status, "valid");
  });

  test("a policy that came with the download is named as such", async () => {
    for (const name of [...OLD, "old.txt.evosig.tlog-proof", "witness.policy"]) shop.write(`served/${name}`, shop.read(name));
    await visitor.open("open.html", ["release.pub"]);
    const verdict = await visitor.drop("served");
    assert.equal(verdict.status, "valid");
    assert.match(verdict.banner, /served\/witness.policy came in a folder with files to check, so whoever made the folder chose the witnesses/);
  });

  test("a page without keys takes one policy", async () => {
    assert.match((await visitor.open("open.html", [...OLD, "release.pub", "witness.policy"])).headline, /Add the receipt/);
    const verdict = await visitor.add("old.txt.evosig.tlog-proof");
    assert.equal(verdict.status, "valid");
    assert.match(verdict.banner, /rests on a key that you added/);
    assert.equal((await visitor.add("other.policy")).status, "unchecked");
    assert.equal((await visitor.remove("witness.policy")).status, "rejected");
  });
});
