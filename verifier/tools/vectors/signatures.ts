// Vectors for signature files: the constructions, the file's framing, and several signers.

import { ecdsaKey, mlDsaKey, PKCS1_SHA256, rsaKey } from "../signer/bases.ts";
import { type Claims, encodeSignature, fileBytes, Key, severalSigners } from "../signer/key.ts";
import { type Signed, signFile, statementOf } from "../signer/key.ts";
import { base, bmtree, cardano, ED25519, isum, mmm, product, type Scheme, sum } from "../signer/schemes.ts";
import { armor, type Bytes, cat, flip, sized, u64, u8 } from "../signer/wire.ts";
import { Suite, utf16 } from "./suite.ts";

const DATA = "data\n";
const COMMAND = "verify -p key.pub file";
const P256 = base("ecdsa-p256", ecdsaKey(256));
const FORGED = "the signature does not verify";

function filesOf(key: Key, signed: Signed, statement = statementOf(DATA)) {
  return { "key.pub": `${key.text}\n`, "file.evosig": armor("SIGNATURE", fileBytes(key, statement, signed)) };
}

export function constructions(): Suite {
  const suite = new Suite("The constructions, alone and nested.", COMMAND, { file: DATA });
  const statement = statementOf(DATA);
  const schemes: [Scheme, number[]][] = [
    [sum(isum(1, ED25519), P256), [1, 2]],
    [isum(4, ED25519), [0, 10]],
    [product(isum(2, ED25519), isum(1, P256)), [0, 7]],
    [bmtree(2, sum(ED25519, ED25519)), [0, 5]],
    [mmm(32, ED25519), [0, 1000]],
    [mmm(5, isum(1, ED25519)), [2, 61]],
    [product(cardano(2, false), cardano(2, true)), [0, 9]],
  ];
  for (const [scheme, periods] of schemes) {
    const key = new Key("tree", scheme, periods);
    for (const period of periods) {
      suite.valid(`${scheme.expression} in period ${period}`, filesOf(key, key.sign("file", period, statement)));
    }
    const [early = 0, late = 0] = periods;
    const signed = key.sign("file", late, statement);
    const rejected = (what: string, cause: string, bad: Signed) =>
      suite.rejected(`${scheme.expression}: ${what}`, cause, filesOf(key, bad));
    rejected("a later secret signs for an earlier period", FORGED, key.sign("file", early, statement, late));
    rejected("a period that wraps around", "the key has no such period", key.sign("file", BigInt(late) + scheme.periods, statement, late));
    rejected("the proof's end is changed", FORGED, { ...signed, proof: flip(signed.proof, -1) });
    rejected("the proof has a byte more", "it must be used up exactly", { ...signed, proof: cat(signed.proof, u8(0)) });
  }

  const signedIn = (scheme: Scheme, period: bigint, rest = "") => {
    const key = new Key("tree", scheme, [period]);
    return { ...filesOf(key, key.sign("file", period, statement)), "key.pub": `${key.text}${rest}\n` };
  };
  const valid = (scheme: Scheme, period: bigint) =>
    suite.valid(`${scheme.expression} in period ${period}`, signedIn(scheme, period));
  valid(isum(0, ED25519), 0n);
  valid(bmtree(0, ED25519), 0n);
  valid(mmm(1, ED25519), 0n);
  valid(isum(1, cardano(0, false)), 1n);
  valid(mmm(3, product(bmtree(1, ED25519), sum(ED25519, P256))), 23n);
  valid(product(base("rsa-2048", rsaKey(2048, PKCS1_SHA256)), isum(1, base("ml-dsa-44", mlDsaKey(44)))), 1n);
  suite.rejected("a certificate with another tag", FORGED, signedIn(product(ED25519, ED25519, "mmm"), 0n));
  suite.notChecked("a Cardano key", "it cannot sign files", signedIn(cardano(6, false), 0n));

  // A double cannot tell 2^53 from the next number, and its logarithm of 2^60 - 1 is 60.
  const [huge, edge] = [mmm(64, ED25519), 2n ** 53n];
  for (const period of [edge + 1n, 2n ** 60n - 2n, 2n ** 63n, 2n ** 64n - 2n]) valid(huge, period);
  valid(product(isum(31, ED25519), isum(32, ED25519)), 2n ** 63n - 1n);
  valid(bmtree(55, ED25519), 2n ** 54n + 1n);
  suite.valid("period 2^53, with a theft one later", signedIn(huge, edge, ` stolen-at=${edge + 1n}`));
  suite.rejected("period 2^53 + 1, with a theft then", "it is stolen", signedIn(huge, edge + 1n, ` stolen-at=${edge + 1n}`));
  suite.rejected("period 2^63, with a theft in period 1", "it is stolen", signedIn(huge, 2n ** 63n, " stolen-at=1"));
  return suite;
}

export function signatureFiles(): Suite {
  const key = new Key("file", isum(1, ED25519), [0, 1]);
  const { statement, signed, bytes, text } = signFile(key, 1, DATA);
  const suite = new Suite("Signature files of one signer.", COMMAND, { file: DATA, "key.pub": `${key.text}\n`, "file.evosig": text });
  const asText = (content: Bytes) => ({ "file.evosig": content });
  const asBytes = (...parts: Bytes[]) => asText(armor("SIGNATURE", cat(...parts)));
  const claiming = (claims: Claims) => asText(signFile(key, 1, DATA, claims).text);
  const MALFORMED = "it is malformed";

  suite.valid("BLAKE3");
  suite.valid("SHA-256", claiming({ hash: 2, comment: "version 1.0 \u2713" }));
  suite.valid("an empty file", { file: "", ...asText(signFile(key, 0, "").text) });
  suite.valid("a renamed file", claiming({ name: "other" }));
  suite.valid("a name that is not UTF-8", claiming({ name: u8(0xff) }));
  suite.valid("the name under --strict-name", {}, "--strict-name");
  suite.rejected("another name under --strict-name", "the name differs", claiming({ name: "other" }), "--strict-name");
  suite.rejected("no name under --strict-name", "the name differs", claiming({ name: "" }), "--strict-name");
  suite.rejected("a changed file", "the digest differs", { file: "date\n" });
  suite.rejected("a file with other line ends", "signed data is never normalised", { file: "data\r\n" });
  suite.rejected("a changed statement", FORGED, asBytes(fileBytes(key, statementOf(DATA, { comment: "x" }), signed)));
  for (const purpose of ["message", "git", "log"]) {
    suite.rejected(`the purpose ${purpose}`, "it must be file", filesOf(key, key.sign(purpose, 1, statement)));
  }
  const twin = new Key("file", isum(1, ED25519), [0, 1], [0, 60]);
  suite.rejected("the same root under another key id", FORGED, filesOf(twin, signed));
  suite.rejected("a trusted key inside a stranger's signature", FORGED, filesOf(key, new Key("thief", isum(1, ED25519), [1]).sign("file", 1, statement)));
  suite.rejected("a stranger's key inside a sound signature", "it must equal a trusted one", asBytes(fileBytes(twin, statement, signed)));

  for (const [name, last, step] of [["last", 253402207200, 1], ["first", -377705023201, -1]] as const) {
    suite.valid(`the ${name} time`, claiming({ time: last }));
    suite.rejected(`a second beyond the ${name} time`, "it is out of range", claiming({ time: last + step }));
  }
  suite.valid("a name of 4,096 bytes", claiming({ name: "n".repeat(4096) }));
  suite.rejected("a name of 4,097 bytes", MALFORMED, claiming({ name: "n".repeat(4097) }));
  suite.rejected("a comment that is not UTF-8", MALFORMED, claiming({ comment: Uint8Array.of(0xed, 0xa0, 0x80) }));
  suite.rejected("the hash 0", MALFORMED, claiming({ hash: 0 }));
  suite.rejected("the hash 3", MALFORMED, claiming({ hash: 3 }));
  suite.rejected("a byte left over", MALFORMED, asBytes(bytes, u8(0)));
  suite.rejected("a byte missing", MALFORMED, asBytes(bytes.subarray(0, -1)));
  suite.rejected("a length of 2^32 - 1", MALFORMED, asBytes(u8(1), u64(-1), bytes));
  suite.rejected("version 0", MALFORMED, asBytes(u8(0), bytes.subarray(1)));
  suite.notChecked("version 3", "it is a newer format", asBytes(u8(3), bytes.subarray(1)));
  const newer = cat(u8(2), encodeSignature(signed).subarray(1));
  suite.notChecked("a signature of version 2 inside", "it is a newer format", asBytes(u8(1), sized(key.encoded), statement, newer));

  suite.valid("CRLF, a BOM and blanks", asText(`\ufeff \n${text.replaceAll("\n", " \r\n\t")}`));
  suite.valid("UTF-16", asText(utf16(text)));
  suite.valid("one line", asText(text.replaceAll("\n", "")));
  suite.rejected("an empty signature file", MALFORMED, asText(""));
  suite.rejected("text before the armour", MALFORMED, asText(`Signed by alice\n${text}`));
  suite.rejected("text after the armour", MALFORMED, asText(`${text}Signed by alice\n`));
  suite.rejected("two armours", MALFORMED, asText(text + text));
  suite.rejected("no END line", MALFORMED, asText(text.replace(/-----END.*/, "")));

  // One of three comments in a row leaves the base64 with two padding characters.
  const [padded = ""] = ["", "a", "ab"].map((comment) => signFile(key, 1, DATA, { comment }).text).filter((found) => found.includes("=="));
  const nextLetter = (letter: string) => String.fromCharCode(letter.charCodeAt(0) + 1);
  suite.rejected("base64 without its padding", MALFORMED, asText(padded.replace("==", "")));
  suite.rejected("base64 with unused bits set", MALFORMED, asText(padded.replace(/.(?===)/, nextLetter)));
  return suite;
}

export function signers(): Suite {
  const sign = (label: string, claims?: Claims, data = DATA) => signFile(new Key(label, isum(1, ED25519), [1]), 1, data, claims);
  const [alice, bob, carol, stranger] = [sign("alice"), sign("bob", { comment: "seen" }), sign("carol"), sign("stranger")];
  const team = (...names: string[]) => ({
    "key.pub": [alice, bob, carol].map(({ key }, index) => `${key.text} ${names[index] ?? ""}\n`).join(""),
  });
  const by = (...files: Uint8Array[]) => ({ "file.evosig": severalSigners(files) });
  const suite = new Suite("Signature files of several signers.", COMMAND, {
    file: DATA,
    ...team("alice <a@example.org>", "bob <b@example.org>", "carol"),
    ...by(alice.bytes, bob.bytes),
  });
  const [TWO, FEW, MALFORMED] = ["--require 2", "too few signers count", "it is malformed"];

  suite.valid("two signers");
  suite.valid("two of two", {}, TWO);
  suite.valid("two of three, beside a stranger", by(stranger.bytes, alice.bytes, carol.bytes), TWO);
  suite.valid("two keys without addresses", team("alice", "alice"), TWO);
  suite.valid("two keys with empty addresses", team("<>", "< >"), TWO);
  suite.valid("addresses that differ in the case of another letter than ASCII's", team("<\u00e9@x>", "<\u00c9@x>"), TWO);
  suite.valid("one, beside a forgery", by(flip(alice.bytes, -1), bob.bytes));
  suite.valid("one, beside a stolen key", team("stolen-at=0"));
  suite.valid("one, beside a key that is no key", by(alice.bytes, flip(bob.bytes, 11)));

  suite.rejected("three of two", FEW, {}, "--require 3");
  suite.rejected("two of one", FEW, { "file.evosig": alice.text }, TWO);
  suite.rejected("two, with a stranger", FEW, by(alice.bytes, stranger.bytes), TWO);
  suite.rejected("two, with a forgery", FEW, by(alice.bytes, flip(bob.bytes, -1)), TWO);
  suite.rejected("two, with a stolen key", FEW, team("", "stolen-at=1"), TWO);
  suite.rejected("two, with a retired key", FEW, team("retired-at=1"), TWO);
  suite.rejected("two, with another name", FEW, by(alice.bytes, sign("bob", { name: "x" }).bytes), `${TWO} --strict-name`);
  suite.rejected("a stated theft", "it applies to every signer", {}, "--stolen-at 1");
  suite.rejected("two forgeries", FEW, by(flip(alice.bytes, -1), flip(bob.bytes, -1)));
  suite.rejected("a changed file", "the digest differs", { file: "date\n" });

  const ONE = "the keys are one signer's";
  suite.rejected("one address", ONE, team("laptop <a@example.org>", "desk <A@Example. org"), TWO);
  suite.rejected("addresses that a third key joins", ONE, team("<a@x>", "<b@x>", "<a@x> <b@x>"), TWO);
  const again = `${team("<a@x>", "<b@x>")["key.pub"]}${bob.key.text} <a@x>\n`;
  suite.rejected("an address in a second entry", ONE, { "key.pub": again }, TWO);

  suite.rejected("one key twice", MALFORMED, by(alice.bytes, sign("alice", { comment: "again" }).bytes));
  suite.rejected("two digests", MALFORMED, by(alice.bytes, sign("bob", {}, "other\n").bytes));
  suite.rejected("two hashes", MALFORMED, by(alice.bytes, sign("bob", { hash: 2 }).bytes));
  suite.rejected("a count of 1", MALFORMED, by(alice.bytes));
  suite.rejected("a count of 0", MALFORMED, by());
  suite.rejected("a count that is too low", MALFORMED, { "file.evosig": severalSigners([alice.bytes, bob.bytes, carol.bytes], 2) });
  suite.rejected("a count that is too high", MALFORMED, { "file.evosig": severalSigners([alice.bytes, bob.bytes], 3) });
  suite.rejected("a part with a byte left over", MALFORMED, by(alice.bytes, cat(bob.bytes, u8(0))));
  suite.rejected("version 2 inside version 2", MALFORMED, by(alice.bytes, cat(u8(2), u8(2), sized(bob.bytes), sized(carol.bytes))));

  const crowd = Array.from({ length: 64 }, (_, index) => signFile(new Key(`${index}`, ED25519, [0]), 0, DATA).bytes);
  suite.valid("64 signers", by(...crowd.slice(1), alice.bytes));
  suite.rejected("65 signers", MALFORMED, by(...crowd, alice.bytes));
  suite.notChecked("none required", "that would pass anything", {}, "--require 0");
  return suite;
}
