// Vectors for receipts and policies.

import { ed25519 } from "@noble/curves/ed25519.js";
import { edKey } from "../signer/bases.ts";
import { EPOCH, Key, severalSigners, signFile } from "../signer/key.ts";
import { ED25519, isum } from "../signer/schemes.ts";
import { type Bytes, cat, seeded, u8 } from "../signer/wire.ts";
import { type Head, NoteSigner, originOf, WitnessedTree } from "../signer/witness.ts";
import { Suite, utf16 } from "./suite.ts";

const DATA = "data\n";
const COMMAND = "verify -p key.pub --policy policy file";
const RECEIPT = "file.evosig.tlog-proof";

const key = new Key("witnessed", isum(3, ED25519), [1, 2]);
const [earlier, sibling, own] = [signFile(key, 1, DATA), signFile(key, 2, "other\n"), signFile(key, 2, DATA)];
const tree = new WitnessedTree(key, 5, [earlier.signed, sibling.signed, own.signed]);
const { head } = tree;

const noteKey = new NoteSigner(originOf(key), 1);
const [one, two, three] = [new NoteSigner("one.example"), new NoteSigner("two.example"), new NoteSigner("three.example")];
const WITNESSES = `witness a ${one.text}\nwitness b ${two.text} https://two.example\nwitness c ${three.text}\n`;

/** The first witness cosigns at 00:01, the second at 00:02, and the third never. */
const LINES = [noteKey.sign(head), one.sign(head, EPOCH + 60), two.sign(head, EPOCH + 120)];
const SOUND = tree.receipt(own.signed, LINES);
const SHARED = { file: DATA, "file.evosig": own.text, "key.pub": `${key.text}\n`, policy: `${WITNESSES}quorum a\n` };
const NO_QUORUM = "the quorum is not met";

export function receipts(): Suite {
  const suite = new Suite("Receipts. The signature is the second of period 2, in a tree of 5 periods.", COMMAND, SHARED);
  const as = (text: Bytes) => ({ [RECEIPT]: text });
  const cosigned = (...lines: string[]) => as(tree.receipt(own.signed, lines));
  const withHead = (other: Head) => as(tree.receipt(own.signed, [one.sign(other, EPOCH)], other));
  const [WRONG, ELSEWHERE, MALFORMED] = ["a cosignature is wrong", "it leads to another root", "it is malformed"];

  suite.valid("a receipt", as(SOUND));
  suite.valid("without the note key's signature", cosigned(one.sign(head, EPOCH)));
  suite.valid("an unknown witness's wrong cosignature", cosigned(...LINES, new NoteSigner("x").sign(head, 1, 2)));
  suite.valid("another key of the same name", cosigned(new NoteSigner(one.name, 4, edKey("x")).sign(head, 1, 2), ...LINES));
  suite.valid("CRLF and a BOM", as(`\ufeff${SOUND.replaceAll("\n", "\r\n")}`));
  suite.valid("UTF-16", as(utf16(SOUND)));
  suite.valid("rewrapped", as(SOUND.replace(/.{40}/g, "$&\n")));
  suite.valid("blanks before the version", as(SOUND.replace("@v1", "@v\n\t\f1")));
  suite.valid("a checkpoint without line breaks", as(SOUND.replace("\n5\n", "5").replace("evosign/key", "evosign /key")));
  suite.valid("an unknown name that starts with the origin", as(SOUND.replace(`— ${head.origin}`, "$&-2")));
  suite.rejected("no blank after a name", MALFORMED, as(SOUND.replace(`— ${head.origin} `, `— ${head.origin}`)));
  const [front = "", back = ""] = SOUND.split("index ");
  suite.valid("a blank of Latin-1 in UTF-8", as(cat(front, "index", u8(0xa0), back)));
  suite.valid("on one line", as(SOUND.replaceAll("\n", " ")));

  const quantum = new NoteSigner("quantum.example", 6);
  const policy = `witness q ${quantum.text}\nquorum q\n`;
  suite.valid("ML-DSA-44", { policy, ...cosigned(quantum.sign(head, EPOCH)) });
  suite.rejected("ML-DSA-44 with another time", WRONG, { policy, ...cosigned(quantum.sign(head, EPOCH, EPOCH - 1)) });

  suite.rejected("no receipt", "the policy demands one");
  suite.rejected("another witness only", NO_QUORUM, cosigned(two.sign(head, EPOCH)));
  suite.rejected("the time 0", "such a cosignature does not count", cosigned(one.sign(head, 0)));
  suite.rejected("a time of 2^63", WRONG, cosigned(one.sign(head, 2n ** 63n)));
  suite.rejected("a backdated cosignature", WRONG, cosigned(one.sign(head, EPOCH, EPOCH - 1)));
  suite.rejected("a wrong cosignature outside the quorum", WRONG, cosigned(...LINES, three.sign(head, 1, 2)));
  suite.rejected("a wrong cosignature after a sound one", WRONG, cosigned(...LINES, one.sign(head, 1, 2)));
  suite.rejected("a cosignature of another size", WRONG, cosigned(one.sign({ ...head, size: 6 }, EPOCH)));
  suite.rejected("the receipt of another period", "its index differs", as(tree.receipt(earlier.signed, LINES)));
  suite.rejected("that receipt with this index", ELSEWHERE, as(tree.receipt(earlier.signed, LINES).replace("index 1", "index 2")));
  suite.rejected("the receipt of another signature of the period", ELSEWHERE, as(tree.receipt(sibling.signed, LINES)));
  suite.rejected("another root", ELSEWHERE, withHead({ ...head, root: seeded("root") }));
  suite.rejected("another key's origin", "the origin is not the key's", withHead({ ...head, origin: `evosign/key/${"0".repeat(64)}` }));
  suite.rejected("a size that the period has not left", "the index is outside the tree", withHead({ ...head, size: 2 }));
  suite.rejected("a hash too few", ELSEWHERE, as(SOUND.replace(/(index 2\n).*\n/, "$1")));
  suite.rejected("a hash too many", ELSEWHERE, as(SOUND.replace(/(index 2\n)(.*\n)/, "$1$2$2")));
  suite.rejected("no extra line", MALFORMED, as(SOUND.replace(/extra .*\n/, "")));
  suite.rejected("an index with a leading zero", MALFORMED, as(SOUND.replace("index 2", "index 02")));
  suite.rejected("a size with a leading zero", MALFORMED, as(SOUND.replace("\n5\n", "\n05\n")));
  suite.rejected("an extension line", MALFORMED, as(SOUND.replace("\n\n—", "\nmore\n\n—")));
  suite.rejected("text after the signatures", MALFORMED, as(`${SOUND}checked\n`));
  suite.rejected("no signature", MALFORMED, cosigned());
  suite.valid("128 signatures", cosigned(one.sign(head, EPOCH), "— x AAAAAAA=\n".repeat(127)));
  suite.rejected("129 signatures", MALFORMED, cosigned(one.sign(head, EPOCH), "— x AAAAAAA=\n".repeat(128)));
  suite.notChecked("version 2", "it is a newer format", as(SOUND.replace("@v1", "@v2")));

  // With the identity as a key, R = B and S = 1 verify over any message.
  const { BASE, ZERO } = ed25519.Point;
  const weak = new NoteSigner("weak", 4, { publicKey: ZERO.toBytes(), sign: () => cat(BASE.toBytes(), u8(1), Buffer.alloc(31)) });
  suite.rejected("a witness of small order", WRONG, { policy: `witness w ${weak.text}\nquorum w\n`, ...cosigned(weak.sign(head, EPOCH)) });

  const LATE = "the quorum was not complete in a second wholly before the theft";
  suite.valid("a theft in the next second", as(SOUND), "--stolen-at 2025-01-01T00:01:01Z");
  suite.rejected("a theft in the same second", LATE, as(SOUND), "--stolen-at 2025-01-01T00:01:00.999Z");
  suite.valid("the earlier of two cosignatures counts", cosigned(one.sign(head, EPOCH + 999), ...LINES), "--stolen-at 2025-01-01T00:01:01Z");
  suite.rejected("a theft as a period", "a receipt does not excuse it", as(SOUND), "--stolen-at 2");
  suite.notChecked("a theft in the future", "that time has not come", as(SOUND), "--stolen-at 2999-01-01");
  addScheduled(suite);
  addSecondSigner(suite);
  return suite;
}

/** Under a policy the receipt dates a theft, and the schedule does not. Period 2 is 3 January. */
function addScheduled(suite: Suite): void {
  const daily = new Key("daily", isum(3, ED25519), [2], [EPOCH, 86400]);
  const { signed, text } = signFile(daily, 2, DATA);
  const days = new WitnessedTree(daily, 3, [signed]);
  const on = (day: number) => ({
    "key.pub": `${daily.text}\n`,
    "file.evosig": text,
    [RECEIPT]: days.receipt(signed, [one.sign(days.head, EPOCH + (day - 1) * 86400)]),
  });
  suite.valid("a scheduled key that was ahead", on(1), "--stolen-at 2025-01-02");
  suite.rejected("a scheduled key that was behind", "it was witnessed after the theft", on(7), "--stolen-at 2025-01-06");

  // The receipt is from 00:00 on 7 January, and each theft below leaves the signature's period 2 alone.
  const stating = (...entries: string[]) => ({ ...on(7), "key.pub": entries.map((entry) => `${daily.text} ${entry}\n`).join("") });
  const [THEN, NEXT, EVE] = ["07T00:00:00.999", "07T00:00:01", "06T09:00:00"].map((time) => `stolen-at=2025-01-${time}Z`) as [string, string, string];
  const LATE = "the receipt does not precede the earliest theft that is a time";
  suite.valid("a time in the key file, after the receipt", stating(NEXT));
  suite.valid("a time in the key file that has not come", stating("stolen-at=2999-01-01T00:00:00Z"));
  suite.valid("a period in the key file, which began before the receipt", stating("stolen-at=3"));
  suite.valid("a period beside a time after the receipt", stating(`stolen-at=3 ${NEXT}`));
  suite.rejected("a time in the key file, before the receipt", LATE, stating(EVE));
  suite.rejected("a time in the key file, in the receipt's second", LATE, stating(THEN));
  suite.rejected("a time beside an earlier period", LATE, stating(`stolen-at=3 ${EVE}`));
  suite.rejected("a time, and an earlier period in a second entry", LATE, stating(EVE, "stolen-at=3"));
  suite.rejected("a period, and a time in a second entry", LATE, stating("stolen-at=3", EVE));
  suite.rejected("two times in one period, the earlier first", LATE, stating(THEN, NEXT));
  suite.rejected("two times in one period, the earlier last", LATE, stating(NEXT, THEN));
  suite.rejected("a time in the key file, and a stated period", LATE, stating(EVE), "--stolen-at 3");
  suite.rejected("a time in the key file, and a later stated time", LATE, stating(EVE), "--stolen-at 2025-01-08");
  suite.rejected("a time in the key file, and an earlier stated time", LATE, stating(NEXT), "--stolen-at 2025-01-06");
  suite.rejected("a time in the key file, in the signature's period", "an early receipt does not excuse that period", {
    ...stating("stolen-at=2025-01-03T09:00:00Z"),
    [RECEIPT]: on(1)[RECEIPT],
  });
  const asText = suite.rejected("a time in a key that is given as text", LATE, stating("stolen-at=3"));
  asText.arguments.push("-P", `${daily.text} ${EVE}`);
}

function addSecondSigner(suite: Suite): void {
  const second = signFile(new Key("second", ED25519, [0]), 0, DATA);
  const hers = new WitnessedTree(second.key, 1, [second.signed]);
  const receipt = hers.receipt(second.signed, [one.sign(hers.head, EPOCH)]);
  const herName = `file.evosig.${second.key.fingerprint.slice(0, 16)}.tlog-proof`;
  const both = { "key.pub": `${key.text}\n${second.key.text}\n`, "file.evosig": severalSigners([own.bytes, second.bytes]) };
  suite.valid("two signers with their receipts", { ...both, [RECEIPT]: SOUND, [herName]: receipt }, "--require 2");
  suite.valid("only the second signer's receipt", { ...both, [herName]: receipt });
  suite.rejected("two signers with one receipt", "the other does not count", { ...both, [RECEIPT]: SOUND }, "--require 2");
  suite.rejected("two receipts that changed places", "each is another's", { ...both, [RECEIPT]: receipt, [herName]: SOUND });
}

export function policies(): Suite {
  const about = "Policies. The receipt is cosigned by a at 00:01 and by b at 00:02, and not by c.";
  const suite = new Suite(about, COMMAND, { ...SHARED, [RECEIPT]: SOUND });
  const rule = (rest: string) => ({ policy: `${WITNESSES}${rest}\n` });
  const group = (words: string) => rule(`group g ${words}\nquorum g`);
  const BETWEEN = "--stolen-at 2025-01-01T00:01:30Z";

  suite.valid("any", group("any c b"));
  suite.valid("all", group("all a b"));
  suite.valid("two of three", group("2 a b c"));
  suite.valid("a group of groups", rule("group x any b c\ngroup y all a x\nquorum y"));
  suite.valid("comments, CRLF and lines broken at blanks", { policy: `# ours\r\n witness a\r\n\t${one.text}\r\n\r\nquorum\r\na` });
  suite.valid("UTF-16", { policy: utf16(SHARED.policy) });
  suite.valid("the key's note key", rule(`log ${noteKey.text}\nquorum a`));
  suite.valid("another origin's note key", rule(`log ${new NoteSigner("example.org/log", 1).text}\nquorum a`));
  suite.valid("any is complete with its earliest member", group("any b a"), BETWEEN);

  suite.rejected("all is complete with its latest member", "that is after the theft", group("all b a"), BETWEEN);
  suite.rejected("a witness that has not cosigned", NO_QUORUM, rule("quorum c"));
  suite.rejected("all, with one absent", NO_QUORUM, group("all a b c"));
  suite.rejected("a group counts once", NO_QUORUM, rule("group x any a b\ngroup y 2 x c\nquorum y"));
  const twice = tree.receipt(own.signed, [one.sign(head, EPOCH), one.sign(head, EPOCH + 1)]);
  suite.rejected("a witness counts once", NO_QUORUM, { ...group("2 a b c"), [RECEIPT]: twice });
  const otherNoteKey = new NoteSigner(originOf(key), 1, edKey("thief"));
  suite.rejected("another note key", "the policy's has not signed", rule(`log ${otherNoteKey.text}\nquorum a`));

  const alias = new NoteSigner("alias.example", 4, edKey(one.name));
  const refusals: [string, string, string][] = [
    ["no quorum", "it needs one", ""],
    ["the quorum none", "it would demand nothing", "quorum none"],
    ["two quorums", "it may have one", "quorum a\nquorum b"],
    ["an unknown quorum", "no earlier line defines it", "quorum d"],
    ["a quorum before its group", "no earlier line defines it", "quorum g\ngroup g any a"],
    ["a group in itself", "no earlier line defines it", "group g any g\nquorum g"],
    ["a group of 0", "it needs at least one member", "group g 0 c\nquorum g"],
    ["a group of more than it has", "it can never be met", "group g 3 a b\nquorum g"],
    ["all of nobody", "it has no member", "group g all\nquorum g"],
    ["a member twice", "it would count twice", "group g 2 a a\nquorum g"],
    ["a member of two groups", "it would count twice", "group x any a\ngroup y any a\ngroup g all x y\nquorum g"],
    ["one key under two names", "it would count twice", `witness d ${alias.text}\nquorum a`],
    ["one name twice", "names must differ", "group a any b\nquorum a"],
    ["a note key as a witness", "it makes no cosignatures", `witness d ${noteKey.text}\nquorum a`],
    ["a key with another's id", "the id does not fit", `witness d x${new NoteSigner("y").text}\nquorum a`],
    ["an unknown keyword", "it is no statement", "quorum a\nrequire b"],
  ];
  for (const [name, cause, rest] of refusals) suite.notChecked(name, cause, rule(rest));
  return suite;
}
