// The page beside the command, on the same files. The page decides by itself which files belong together,
// so agreement of the two verifiers is not enough: it must say "valid" only where the command exits with 0.

import assert from "node:assert/strict";
import { appendFileSync, cpSync, rmSync } from "node:fs";
import { after, before, test } from "node:test";
import { Visitor } from "./support/browser.js";
import { Workshop } from "./support/command.js";

/** @typedef {{ page: string, files: string[], command: string, exit: number, isFolder: boolean }} Case */

/** @type {Case[]} */
const cases = [];
const shop = new Workshop();
after(() => shop.remove());

/**
 * @param {string} page
 * @param {string} files With blanks between them. A lone name that ends in a slash is a folder.
 * @param {string} command
 */
function compare(page, files, command) {
  cases.push({ page, files: files.split(" "), command, exit: shop.exitStatus(command), isFolder: files.endsWith("/") });
}

before(async () => {
  shop.run("keygen -o release");
  shop.run("keygen -o log");
  shop.write("team.pub", shop.read("release.pub") + shop.read("log.pub"));
  shop.write("app.tar", "version one");
  await shop.withWitness(() => {
    shop.run("witness enroll -k release.key --policy witness.policy --token-file witness.token --name build");
    shop.run("sign -k release.key app.tar");
    for (const name of ["a", "b", "docs/a", "docs/c"]) shop.write(`dist/${name}`, name);
    shop.run("sign -k release.key --manifest dist");
    signOddManifests();
  });
  shop.makePage("pinned.html", "-p team.pub");
  shop.makePage("witnessed.html", "-p team.pub --policy witness.policy");
  signatureCases();
  manifestCases();
  evidenceCases();
});

function signOddManifests() {
  const list = shop.read("dist/SHA256SUMS");
  const wrongLine = (/** @type {string} */ name) => `${"0".repeat(64)}  ${name}\n`;
  const lists = {
    "wrong-first": wrongLine("a") + list,
    "wrong-last": list + wrongLine("a"),
    twice: list + wrongLine("docs/c"),
    outside: list + wrongLine("../a"),
    "bad-line": `${list}no hash\n`,
    empty: "",
  };
  for (const [name, text] of Object.entries(lists)) {
    for (const file of ["a", "b", "docs/a", "docs/c"]) shop.write(`odd/${name}/${file}`, file);
    shop.write(`odd/${name}/SHA256SUMS`, text);
    shop.run(`sign -k release.key odd/${name}/SHA256SUMS`);
  }
}

function signatureCases() {
  const receipt = "app.tar.evosig.tlog-proof";
  compare("pinned.html", "app.tar app.tar.evosig", "verify -p team.pub app.tar");
  compare("witnessed.html", `app.tar app.tar.evosig ${receipt}`, "verify -p team.pub --policy witness.policy app.tar");
  for (const word of ["stolen-at=0", "stolen-at=1", "retired-at=0"]) {
    shop.amendKey("release.pub", `${word}.pub`, word);
    compare("pinned.html", `app.tar app.tar.evosig ${word}.pub`, `verify -p ${word}.pub app.tar`);
  }
  for (const folder of ["no-receipt", "cut-receipt"]) {
    for (const file of ["app.tar", "app.tar.evosig"]) cpSync(shop.path(file), shop.path(`${folder}/${file}`));
    if (folder === "cut-receipt") shop.write(`${folder}/${receipt}`, shop.read(receipt).slice(0, -20));
    compare("witnessed.html", `${folder}/`, `verify -p team.pub --policy witness.policy ${folder}/app.tar`);
  }
  for (const name of mutations("app.tar.evosig")) compare("pinned.html", `app.tar ${name}`, `verify -p team.pub -s ${name} app.tar`);
}

function manifestCases() {
  for (const name of ["lacking", "extra", "swapped"]) cpSync(shop.path("dist"), shop.path(name), { recursive: true });
  rmSync(shop.path("lacking/b"));
  shop.write("extra/c", "b");
  shop.write("swapped/a", "docs/a");
  const odd = ["wrong-first", "wrong-last", "bad-line", "empty", "outside"].map((name) => `odd/${name}`);
  for (const folder of ["dist", "lacking", "extra", "swapped", ...odd]) {
    const command = `verify -p team.pub --check ${folder}/SHA256SUMS`;
    compare("pinned.html", `${folder}/`, `${command} --strict`);
    compare("pinned.html", `${folder}/SHA256SUMS ${folder}/SHA256SUMS.evosig ${folder}/a`, `${command} --ignore-missing`);
  }
  shop.write("renamed", "docs/c");
  for (const file of ["odd/twice/docs/c", "renamed"]) {
    compare("pinned.html", `odd/twice/SHA256SUMS odd/twice/SHA256SUMS.evosig ${file}`, "verify -p team.pub --check odd/twice/SHA256SUMS --ignore-missing");
  }
}

function evidenceCases() {
  const seal = (/** @type {string} */ key) => shop.run(`log seal --create -k ${key}.key --seals ${key}-seals logs`);
  const checkpoint = (/** @type {string} */ key) => shop.run(`log checkpoint --seals ${key}-seals`);
  shop.write("logs/auth.log", "boot\nlogin\n");
  seal("log");
  seal("other");
  shop.write("own.txt", checkpoint("log"));
  shop.write("foreign.txt", checkpoint("other"));
  shop.write("mixed.txt", checkpoint("log") + checkpoint("other"));
  shop.run("log export --seals log-seals logs -o span.evidence");
  shop.run("log prove --seals log-seals --line 1 logs/auth.log -o line.proof");
  appendFileSync(shop.path("logs/auth.log"), "pay 10");
  seal("log");
  shop.write("later.txt", checkpoint("log"));
  shop.run("log export --seals log-seals logs -o cut.evidence");
  shop.run("log prove --seals log-seals --line 3 logs/auth.log -o cut.proof");

  for (const file of ["span.evidence", "line.proof", "cut.evidence", "cut.proof"]) {
    compare("pinned.html", file, `log check -p team.pub ${file}`);
    compare("witnessed.html", file, `log check -p team.pub --policy witness.policy ${file}`);
  }
  for (const file of ["span.evidence", "line.proof"]) {
    for (const kept of ["own.txt", "foreign.txt", "mixed.txt", "later.txt"]) compare("pinned.html", `${file} ${kept}`, `log check -p team.pub --checkpoint ${kept} ${file}`);
    for (const name of mutations(file)) compare("pinned.html", name, `log check -p team.pub ${name}`);
  }
}

/**
 * Writes copies of an armoured file, each with a bit flipped at another place, and gives their names.
 * @param {string} file
 */
function mutations(file) {
  return [0, 0.05, 0.3, 0.6, 0.99].map((share) => {
    shop.tamper(file, `${share}/${file}`, (bytes) => (bytes[Math.floor(bytes.length * share)] ^= 1));
    return `${share}/${file}`;
  });
}

// These decisions are the same code in every browser, so one is enough for so many cases.
test("the page says valid exactly where the command exits with 0", async (context) => {
  assert.deepEqual(new Set(cases.map(({ exit }) => exit)), new Set([0, 1, 2, 3]), "the cases reach every exit status");
  const visitor = new Visitor("chromium", shop);
  context.after(() => visitor.leave());
  await visitor.arrive();
  const differences = [];
  for (const { page, files, command, exit, isFolder } of cases) {
    await visitor.open(page);
    const { status, headline } = await (isFolder ? visitor.drop(files[0].slice(0, -1)) : visitor.add(...files));
    if ((status === "valid") !== (exit === 0)) differences.push(`${command} exits with ${exit}, but of ${files} the page says: ${headline}`);
  }
  context.diagnostic(`${cases.length} cases`);
  assert.deepEqual(differences, []);
});
