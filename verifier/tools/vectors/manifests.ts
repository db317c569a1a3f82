// Vectors for manifests. Unless a case says otherwise, the manifest is soundly signed.

import { Key, signFile } from "../signer/key.ts";
import { ED25519 } from "../signer/schemes.ts";
import { type Bytes, sha256 } from "../signer/wire.ts";
import { type Files, Suite, utf16 } from "./suite.ts";

const key = new Key("manifest", ED25519, [0]);
const hex = (data: string) => sha256(data).toString("hex");
const [A, B] = [hex("a\n"), hex("b\n")];
const PLAIN = `${A}  a\n${B}  sub/b\n`;

const listing = (manifest: Bytes, more: Files = {}): Files => ({
  "dist/SHA256SUMS": manifest,
  "dist/SHA256SUMS.evosig": signFile(key, 0, manifest, { name: "SHA256SUMS" }).text,
  ...more,
});

export function manifests(): Suite {
  const suite = new Suite("Manifests.", "verify -p key.pub --check dist/SHA256SUMS", {
    "key.pub": `${key.text}\n`,
    outside: "a\n",
    ...listing(PLAIN, { "dist/a": "a\n", "dist/sub/b": "b\n" }),
  });

  suite.valid("as evosign writes it");
  suite.valid("all files are listed", {}, "--strict");
  suite.valid("a file that is not listed", { "dist/c": "c\n" });
  suite.valid("a missing file that may be", listing(`${PLAIN}${A}  gone\n`), "--ignore-missing");
  suite.valid("tags, stars, capitals and one blank", listing(`SHA256 (a) = ${A}\n${B.toUpperCase()} *sub/b\n${A} a`));
  suite.valid("CRLF, a BOM, comments and indents", listing(`\ufeff# list\r\n\r\n \t${A}  a\r\n`));
  suite.valid("UTF-16", listing(utf16(`${A}  a\r\n`)));
  suite.valid("lines that end in zero bytes", listing(`${A}  a\0${B}  sub/b\0`));
  suite.valid("dots and repeated slashes", listing(`${A}  ./a\n${B}  sub//./b\n`), "--strict");
  suite.valid("a file that is listed twice", listing(`${A}  a\n${A}  a\n`));
  suite.valid("odd names", listing(`${A}  ./-\n${A}   x\n${A}  *y\nSHA256 (z) = (z) = ${A}\n`, {
    "dist/-": "a\n",
    "dist/ x": "a\n",
    "dist/*y": "a\n",
    "dist/z) = (z": "a\n",
  }));
  suite.valid("escapes", listing(`\\${A}  x\\\\y\\n\\r\n`, { "dist/x\\y\n\r": "a\n" }));
  suite.valid("a backslash that is no escape", listing(`${A}  x\\n\n`, { "dist/x\\n": "a\n" }));

  const [CHANGED, OUTSIDE] = ["a file does not have its hash", "a name leaves the folder"];
  suite.rejected("a changed file", CHANGED, { "dist/sub/b": "B\n" });
  suite.rejected("a changed file beside a missing one", CHANGED, listing(`${A}  gone\n${B}  a\n`));
  suite.rejected("a file with two hashes", CHANGED, listing(`${A}  a\n${B}  a\n`));
  suite.rejected("a changed manifest", "its digest differs", { "dist/SHA256SUMS": `${A}  a\n` });
  suite.rejected("a stolen period", "the manifest is the thief's", {}, "--stolen-at 0");
  suite.rejected("an unlisted file under --strict", "it is not listed", { "dist/sub/.c": "c\n" }, "--strict");
  suite.rejected("another file's signature under --strict", "it is not listed", { "dist/a.evosig": "c\n" }, "--strict");
  const bareReturn = listing(utf16(`${A}  a\r${B}  sub/b\r`));
  suite.rejected("UTF-16 with bare carriage returns", "they end no line, so no file is listed", bareReturn, "--strict");
  const invisible = listing(utf16(`${A}  a\u200b\n`), { "dist/a\u200b": "changed\n" });
  suite.rejected("UTF-16 with an invisible character in a name", CHANGED, invisible);
  suite.rejected("a parent", OUTSIDE, listing(`${A}  ../outside\n`));
  suite.rejected("a parent that leads back", OUTSIDE, listing(`${A}  sub/../a\n`));
  suite.rejected("an absolute name", OUTSIDE, listing(`${A}  /a\n`));
  suite.rejected("a missing name outside", OUTSIDE, listing(`${A}  a\n${A}  ../gone\n`), "--ignore-missing");
  suite.rejected("a name without a part", "it names no file", listing(`${A}  ./\n`));
  suite.rejected("a folder", "it is no regular file", listing(`${A}  sub\n`));
  suite.rejected("a file in place of a folder", "it is no regular file", listing(`${A}  a\n${A}  a/x\n`), "--ignore-missing");

  const UNUSABLE = "a line is of neither form";
  suite.notChecked("a missing file", "it cannot be read", listing(`${PLAIN}${A}  gone\n`));
  suite.notChecked("only missing files", "nothing was checked", listing(`${A}  gone\n`), "--ignore-missing");
  suite.notChecked("an empty manifest", "nothing was checked", listing(""));
  suite.notChecked("only comments", "nothing was checked", listing("# list\n"));
  suite.notChecked("a line of text", UNUSABLE, listing(`${PLAIN}the end\n`));
  suite.notChecked("a short hash", UNUSABLE, listing(`${PLAIN}${A.slice(1)}  a\n`));
  suite.notChecked("a SHA-512", UNUSABLE, listing(`${PLAIN}${A}${A}  a\n`));
  suite.notChecked("a tab before the name", UNUSABLE, listing(`${A}\ta\n`));
  suite.notChecked("an empty name", UNUSABLE, listing(`${PLAIN}${A}  \n`), "--ignore-missing");
  suite.notChecked("an unknown escape", UNUSABLE, listing(`${PLAIN}\\${A}  a\\t\n`), "--ignore-missing");
  suite.notChecked("a zero byte in a name", UNUSABLE, listing(`${A}  a\0b\n`));
  return suite;
}
