// Vectors for public key files. The signature is sound throughout, so each verdict shows how the file was read.

import { EPOCH, Key, keyText, signFile } from "../signer/key.ts";
import { ED25519, isum } from "../signer/schemes.ts";
import { type Bytes, cat, optional, seeded, sized, u64, u8 } from "../signer/wire.ts";
import { Suite, utf16 } from "./suite.ts";

const counter = new Key("counter", isum(3, ED25519), [5]);
const daily = new Key("daily", isum(3, ED25519), [5], [EPOCH, 86400]);
const KEY = counter.text;
const OTHER = new Key("other", ED25519, [0]).text;

export function publicKeys(): Suite {
  const suite = new Suite(
    "Public key files. Each file is signed in period 5 of a key of 8 periods.",
    "verify -p key.pub file",
    { file: "data\n", "file.evosig": signFile(counter, 5, "data\n").text },
  );
  const valid = (name: string, text: Bytes, flags = "") => suite.valid(name, { "key.pub": text }, flags);
  const rejected = (name: string, cause: string, text: Bytes, flags = "") =>
    suite.rejected(name, cause, { "key.pub": text }, flags);
  const refused = (name: string, cause: string, text: Bytes) => suite.notChecked(name, cause, { "key.pub": text });

  valid("a bare key", `${KEY}\n`);
  valid("the strict form in full", `# team\n\n${OTHER} bob\n${KEY} alice <a@example.org> stolen-at=6 retired-at=7\n`);
  valid("a theft after the last period", `${KEY} stolen-at=8\n`);
  valid("another key's theft", `${OTHER} stolen-at=0\n${KEY}\n`);
  valid("a key that is commented out, with its theft", `# ${OTHER} stolen-at=0\n${KEY}\n`);
  valid("a stated theft after the period", KEY, "--stolen-at 6");
  for (const name of ["Stoltenberg", "Jens Stoll", "retired builder", "bob <stolen-at@example.org>"]) {
    valid(`the name ${name}`, `${KEY} ${name}\n`);
  }
  valid("lenient: CRLF, a BOM and blanks", `\ufeff  ${KEY}\u00a0\talice \r\n`);
  valid("lenient: UTF-16", utf16(`${KEY} alice\r\n`));
  valid("lenient: Latin-1", Buffer.from(`${KEY} Ren\xe9\n`, "latin1"));
  valid("lenient: a rewrapped key", KEY.replace(/.{30}/g, "$&\n"));

  const STOLEN = "the period is not below that of the theft";
  rejected("another key only", "the signer is not trusted", OTHER);
  rejected("a theft in the period", STOLEN, `${KEY} stolen-at=5\n`);
  rejected("a theft in period 0", STOLEN, `${KEY} alice stolen-at=0\n`);
  rejected("a retirement in the period", "the period is not below that of the retirement", `${KEY} retired-at=5\n`);
  rejected("a retirement before a theft", "the retirement counts too", `${KEY} stolen-at=7 retired-at=2\n`);
  rejected("a theft in a second entry", "entries of one key are merged", `${KEY}\n${OTHER}\n${KEY} stolen-at=5\n`);
  rejected("a later theft in a second entry", "the earliest counts", `${KEY} stolen-at=5\n${KEY} stolen-at=8\n`);
  rejected("two thefts in one entry", "the earliest counts", `${KEY} stolen-at=5 stolen-at=8\n`);
  const asText = rejected("a theft in a key that is given as text", "it counts beside the file", KEY);
  asText.arguments.push("-P", `${KEY} stolen-at=5`);
  rejected("a later stated theft", "the earliest counts", `${KEY} stolen-at=5\n`, "--stolen-at 8");
  rejected("an earlier stated theft", "the earliest counts", `${KEY} stolen-at=8\n`, "--stolen-at 5");
  rejected("lenient: a theft on the next line", STOLEN, `${KEY} alice\n\n  stolen-at=5\n`);
  rejected("lenient: a theft with blanks, capitals and quotes", STOLEN, `${KEY} Stolen - At = "5"\n`);
  rejected("lenient: a theft that is broken over lines", STOLEN, `${KEY} sto\nlen-\nat=5\n`);
  rejected("lenient: a theft with an invisible character", STOLEN, `${KEY} sto\u200blen-at=5\n`);
  rejected("lenient: a theft after a bare carriage return", STOLEN, `# team\r${KEY} stolen-at=5\r`);

  refused("an empty file", "it has no key", "# nobody\n");
  refused("a mistyped key", "its checksum fails", KEY.replace(/(.{60})./, (all, head) => head + (all.endsWith("A") ? "B" : "A")));
  refused("a key that is cut short", "its checksum fails", KEY.slice(0, -4));
  refused("text before the first key", "a line continues nothing", `alice\n${KEY}\n`);
  refused("text after a comment", "a line continues a comment", `${KEY}\n# note\nalice\n`);
  refused("a theft in a comment", "it would not count", `${KEY}\n# stolen-at=5\n`);
  refused("a retirement in a comment", "it would not count", `${KEY}\n# retired-at=5\n`);
  refused("a theft past the key's periods", "the key has no such period", `${KEY} stolen-at=9\n`);
  refused("a theft of 2^64 + 6", "the key has no such period", `${KEY} stolen-at=18446744073709551622\n`);
  refused("a negative theft", "it is no period", `${KEY} stolen-at=-1\n`);
  refused("an empty theft", "it is no period", `${KEY} stolen-at=\n`);
  refused("a name after the theft", "the value is no period", `${KEY} stolen-at=6 alice\n`);
  refused("a time for a counter key", "only a scheduled key takes one", `${KEY} stolen-at=2025-01-01T00:00:00Z\n`);
  refused("two keys on one line", "a name holds a key", `${KEY} ${OTHER}\n`);
  refused("a key without its prefix", "a name holds a key", `${KEY}\n${OTHER.slice(12)}\n`);
  refused("UTF-16 after UTF-8", "it mixes encodings", cat(`${KEY}\n`, utf16(`${KEY} stolen-at=5\r\n`)));
  refused("UTF-8 after UTF-16", "it mixes encodings", cat(utf16(`${KEY}\r\n`), `${KEY} stolen-at=5\n`));
  refused("a bare theft in UTF-8 after UTF-16", "it mixes encodings", cat(utf16(`${KEY} alice\r\n`), "stolen-at=5\n"));
  for (const name of ["stolen_at=5", "stolen 5", "laptopstolen", "laptopstolenat 5", "stolen-at 5", "STOLENAT:5", "stoeln at 5", "stoln 5", "retired_at 5", "a=b"]) {
    refused(`the name ${name}`, "it looks like a mistyped theft or retirement", `${KEY} ${name}\n`);
  }
  suite.notChecked("a stated theft past the key's periods", "it has no such period", { "key.pub": KEY }, "--stolen-at 9");
  suite.notChecked("a stated time for a counter key", "it needs a policy", { "key.pub": KEY }, "--stolen-at 2025-01-09");

  addSchedules(suite);
  addEncodings(suite);
  return suite;
}

/** Period 5 of the daily key is 6 January 2025. */
function addSchedules(suite: Suite): void {
  const signature = signFile(daily, 5, "data\n").text;
  const files = (rest: string) => ({ "key.pub": `${daily.text} ${rest}\n`, "file.evosig": signature });
  const STOLEN = "the theft stands for the period that contains its time";
  suite.valid("a time at the start of the next period", files("stolen-at=2025-01-07T00:00:00Z"));
  suite.valid("a time after the schedule", files("stolen-at=2999-01-01T00:00:00Z"));
  suite.rejected("a time at the end of the period", STOLEN, files("stolen-at=2025-01-06T23:59:59.999Z"));
  suite.rejected("a time with an offset", STOLEN, files("stolen-at=2025-01-07T00:30:00+01:00"));
  suite.rejected("a time before the schedule", "it stands for period 0", files("stolen-at=1999-01-01T00:00:00Z"));
  suite.rejected("lenient: a time as in mail", STOLEN, files("stolen-at=Mon, 6 Jan 2025 14:00:05 +0100"));
  suite.rejected("a stated time in the period", STOLEN, files(""), "--stolen-at 2025-01-06T12:00Z");
  suite.valid("a stated time after the period", files(""), "--stolen-at 2025-01-07");
  suite.notChecked("the time now", "it would be later at every reading", files("stolen-at=now"));
  suite.notChecked("30 February", "it is no time", files("stolen-at=2025-02-30T00:00:00Z"));
  suite.notChecked("a retirement as a time", "it must be a period", files("retired-at=2025-01-07T00:00:00Z"));
}

/** Keys with a sound checksum, beside the signer's. A file with one that is malformed is refused whole. */
function addEncodings(suite: Suite): void {
  const encode = (expression: string, schedule = optional(), version = 1) =>
    cat(u8(version), sized(expression), schedule, seeded("root"));
  const beside = (encoded: Uint8Array) => ({ "key.pub": `${KEY}\n${keyText(encoded)}\n` });
  const schedule = (start: number, seconds: number) => encode("ed25519", optional(cat(u64(start), u64(seconds))));
  const nested = (depth: number) => `${"isum(0, ".repeat(depth)}ed25519${")".repeat(depth)}`;

  for (const expression of ["dsa-2048", "isum(4, effs(128, 1))", "rsa-2048(x931)", "cardano", "mmm(64, ed25519)"]) {
    suite.valid(`beside a key of ${expression}`, beside(encode(expression)));
  }
  const NOT_CANONICAL = ["ED25519", "isum(3,ed25519)", "isum(03, ed25519)", " ed25519", "cardano(6)", "rsa-02048"];
  for (const expression of NOT_CANONICAL) {
    suite.notChecked(`the expression "${expression}"`, "it is not canonical", beside(encode(expression)));
  }
  const NO_SCHEME = ["", "ed448", "sum(ed25519)", "mmm(0, ed25519)", "rsa-511", "rsa-2048(sha1)", "rsa-512(sha512)"];
  for (const expression of NO_SCHEME) {
    suite.notChecked(`the expression "${expression}"`, "it names no scheme", beside(encode(expression)));
  }
  suite.notChecked("2^64 periods", "the limit is one less", beside(encode("isum(64, ed25519)")));
  suite.valid("an expression that is nested 32 deep", beside(encode(nested(31))));
  suite.notChecked("an expression that is nested 33 deep", "the limit is 32", beside(encode(nested(32))));
  suite.notChecked("a key of version 2", "it is a newer format", beside(encode("ed25519", optional(), 2)));
  suite.notChecked("a key with a byte left over", "it is malformed", beside(cat(encode("ed25519"), u8(0))));
  suite.notChecked("a key with the flag 2", "it is malformed", beside(encode("ed25519", cat(u8(2), u64(0), u64(1)))));
  suite.notChecked("periods of 0 seconds", "it is malformed", beside(schedule(EPOCH, 0)));
  suite.notChecked("a schedule that starts out of range", "it is malformed", beside(schedule(253402207201, 1)));
}
