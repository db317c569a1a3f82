// Vectors for signed commits. Each case is a repository, written as the few files that git needs.

import { envelope, gitArmor, type GitObject, gitObject, header, looseFiles, MAGIC, person, withHeaders } from "../signer/git.ts";
import { type Claims, EPOCH, fileBytes, Key, signFile, statementOf } from "../signer/key.ts";
import { ED25519, isum, mmm } from "../signer/schemes.ts";
import { armor, type Bytes, cat, flip, seeded, sized, u8 } from "../signer/wire.ts";
import { NoteSigner, WitnessedTree } from "../signer/witness.ts";
import { type Files, Suite } from "./suite.ts";

const key = new Key("git", isum(2, ED25519), [1, 2]);
const stranger = new Key("stranger", isum(2, ED25519), [1]);
const [ADA, EVE] = ["Ada <ada@example.org>", "Eve <eve@example.org>"];
const EMPTY_TREE = gitObject("tree", "");

/** A commit without its signature. */
function payloadOf({ tree = EMPTY_TREE, parents = [] as GitObject[], committers = person("committer", ADA), message = "First\n" } = {}): string {
  const links = parents.map(({ id }) => `parent ${id}\n`).join("");
  return `tree ${tree.id}\n${links}${person("author", ADA)}${committers}\n${message}`;
}

function sign(payload: string, { signer = key, period = 1n, purpose = "git", claims = {} as Claims } = {}) {
  const statement = statementOf(payload, { hash: 2, name: "git/commit First", ...claims });
  const signed = signer.sign(purpose, period, statement);
  const bytes = fileBytes(signer, statement, signed);
  return { statement, signed, bytes, text: gitArmor(envelope(bytes)) };
}

const commitOf = (payload: string, text = sign(payload).text) => gitObject("commit", withHeaders(payload, header("gpgsig", text)));
const history = (tip: GitObject, ...rest: GitObject[]): Files => ({ ".git/refs/heads/main": `${tip.id}\n`, ...looseFiles(tip, ...rest) });
const trusting = (...lines: string[]) => ({ "key.pub": `${lines.join("\n")}\n` });

const PAYLOAD = payloadOf();
const own = sign(PAYLOAD);
const good = commitOf(PAYLOAD);
const withText = (text: string) => history(commitOf(PAYLOAD, text));
const withBytes = (...parts: Bytes[]) => withText(gitArmor(cat(...parts)));

// The cause of a rejection starts with the status that `git audit` gives the commit.
const [FORGED, CHANGED, MALFORMED] = ["bad: the signature does not verify", "bad: the digest differs", "bad: it is malformed"];

export function commits(): Suite {
  const suite = new Suite("Signed commits. The folder is a git repository, and git must be installed.", "git audit -p key.pub", {
    ...trusting(`${key.text} ${ADA}`),
    ".git/HEAD": "ref: refs/heads/main\n",
    ...history(good, EMPTY_TREE),
  });
  for (const add of [signatures, headers, framing, spellings, keys, addresses, receipts, histories]) add(suite);
  return suite;
}

function signatures(suite: Suite): void {
  const signedAs = (options: Parameters<typeof sign>[1]) => withText(sign(PAYLOAD, options).text);
  const changedTo = (payload: string) => history(commitOf(payload, own.text));
  suite.valid("a commit");
  suite.valid("another name in the statement", signedAs({ claims: { name: "git/tag v1" } }));
  suite.valid("a message that quotes a signature", history(commitOf(payloadOf({ message: `First\n\n${header("gpgsig", own.text)}` }))));
  suite.rejected("no signature", "unsigned", history(gitObject("commit", PAYLOAD)));
  suite.rejected("a signature in the message", "unsigned", history(gitObject("commit", PAYLOAD + header("gpgsig", own.text))));
  suite.rejected("an OpenPGP signature", "other-format", withText(gitArmor(seeded("pgp")).replaceAll("SIGNED MESSAGE", "PGP SIGNATURE")));
  suite.rejected("another program's signed message", "other-format", withBytes(seeded("x509")));
  suite.rejected("a signature file in its own armour", "other-format", withText(signFile(key, 1, PAYLOAD, { hash: 2 }).text));
  for (const purpose of ["file", "message"]) {
    suite.rejected(`the purpose ${purpose}`, "bad: the purpose must be git", signedAs({ purpose }));
  }
  suite.rejected("a BLAKE3 digest", "bad: the hash must be SHA-256", signedAs({ claims: { hash: 1 } }));
  suite.rejected("a changed message", CHANGED, changedTo(payloadOf({ message: "Second\n" })));
  suite.rejected("a message with other line ends", CHANGED, changedTo(payloadOf({ message: "First\r\n" })));
  suite.rejected("a changed date", CHANGED, changedTo(PAYLOAD.replaceAll(`${EPOCH}`, `${EPOCH - 1}`)));
  suite.rejected("a parent put in", CHANGED, changedTo(payloadOf({ parents: [good] })));
  suite.rejected("a changed leaf signature", FORGED, withBytes(envelope(flip(own.bytes, -2))));
  suite.rejected("a changed statement", FORGED, withBytes(envelope(fileBytes(key, statementOf(PAYLOAD, { hash: 2 }), own.signed))));
  suite.rejected(
    "a later secret signs for an earlier period",
    FORGED,
    withBytes(envelope(fileBytes(key, own.statement, key.sign("git", 1, own.statement, 2)))),
  );
}

/** Which of a commit's lines are its signature, and which its payload. */
function headers(suite: Suite): void {
  const signature = header("gpgsig", own.text);
  const NOT_LAST = "bad: the signature is not the last header";
  const having = (lines: string) => history(gitObject("commit", withHeaders(PAYLOAD, lines)));
  suite.rejected("a header after the signature", CHANGED, having(`${signature}extra 1\n`));
  suite.rejected("a signed header after the signature", NOT_LAST, having(`${header("gpgsig", sign(withHeaders(PAYLOAD, "extra 1\n")).text)}extra 1\n`));
  suite.rejected("the signature twice", CHANGED, having(signature + signature));
  suite.rejected("a signature under gpgsig-sha256 in a repository of SHA-1", "unsigned", having(header("gpgsig-sha256", own.text)));

  // git itself passes each of these, which anyone can make of a good commit.
  suite.rejected("a gpgsig-sha256 header that nobody signed", NOT_LAST, having(`${signature}gpgsig-sha256 anything\n`));
  suite.rejected("another header that starts with gpgsig", CHANGED, having(`gpgsigx anything\n${signature}`));
  suite.rejected("the signature in two headers", "other-format: the last header does not start with the BEGIN line", having(signature.replace("\n ", "\ngpgsig ")));
  suite.rejected("the signature before the author", NOT_LAST, history(gitObject("commit", PAYLOAD.replace("author", `${signature}author`))));

  const tree = gitObject("tree", "", "sha256");
  const payload = payloadOf({ tree });
  suite.valid("a repository of SHA-256", {
    ".git/config": "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n",
    ...history(gitObject("commit", withHeaders(payload, header("gpgsig-sha256", sign(payload).text)), "sha256"), tree),
  });
}

function framing(suite: Suite): void {
  const body = cat(sized(own.bytes), u8(0));
  const several = cat(u8(2), u8(2), sized(own.bytes), sized(sign(PAYLOAD, { signer: stranger }).bytes));
  suite.rejected("a byte left over", MALFORMED, withBytes(envelope(own.bytes), u8(0)));
  suite.rejected("a byte left over in the signed part", MALFORMED, withBytes(envelope(cat(own.bytes, u8(0)))));
  suite.rejected("no flag for the receipt", MALFORMED, withBytes(envelope(own.bytes).subarray(0, -1)));
  suite.rejected("a flag of 2", MALFORMED, withBytes(MAGIC, u8(1), sized(own.bytes), u8(2)));
  suite.rejected("version 0", MALFORMED, withBytes(MAGIC, u8(0), body));
  suite.rejected("version 2", "other-format: it is a newer format", withBytes(MAGIC, u8(2), body));
  suite.rejected("several signers", "other-format: the signed part must have version 1", withBytes(envelope(several)));
}

function spellings(suite: Suite): void {
  const respelled = (name: string, text: string) => suite.rejected(name, "bad: the armour has one spelling", withText(text));
  respelled("lines of 76 characters", gitArmor(envelope(own.bytes), 76));
  respelled("one line of base64", gitArmor(envelope(own.bytes), 9999));
  respelled("CRLF", own.text.replaceAll("\n", "\r\n"));
  respelled("a blank at a line's end", own.text.replace(/\n(?=-----END)/, " \n"));
  respelled("an empty line after BEGIN", own.text.replace("\n", "\n\n"));
  respelled("an empty line after END", `${own.text}\n`);
  respelled("text after END", `${own.text}Signed by Ada\n`);
  respelled("no END line", own.text.replace(/-----END.*\n/, ""));
  suite.rejected("text before BEGIN", "other-format", withText(`Signed by Ada\n${own.text}`));
  suite.rejected("the armour of a signature file", "other-format", withText(armor("SIGNATURE", envelope(own.bytes))));

  // One of three comments in a row leaves the base64 with two padding characters.
  const [padded = ""] = ["", "a", "ab"].map((comment) => sign(PAYLOAD, { claims: { comment } }).text).filter((text) => text.includes("=="));
  suite.valid("base64 with padding", withText(padded));
  respelled("base64 without its padding", padded.replace("==", ""));
  respelled("base64 with unused bits set", padded.replace(/.(?===)/, (letter) => String.fromCharCode(letter.charCodeAt(0) + 1)));
}

function keys(suite: Suite): void {
  const strange = sign(PAYLOAD, { signer: stranger });
  suite.valid("a period before the theft and the retirement", trusting(`${key.text} stolen-at=2 retired-at=2`));
  suite.rejected("the period of the theft", "stolen", trusting(`${key.text} stolen-at=1`));
  suite.rejected("the period of the retirement", "retired", trusting(`${key.text} retired-at=1`));
  const backdated = PAYLOAD.replaceAll(`${EPOCH}`, "1");
  suite.rejected("a thief's commit with an early date", "stolen", {
    ...history(commitOf(backdated, sign(backdated, { period: 2n, claims: { time: 1 } }).text)),
    ...trusting(`${key.text} stolen-at=2`),
  });
  suite.rejected("a stranger's key", "unknown-key", withText(strange.text));
  suite.rejected(
    "a trusted key inside a stranger's signature",
    FORGED,
    withBytes(envelope(fileBytes(key, strange.statement, strange.signed))),
  );

  // A double cannot tell 2^53 from the next number.
  const edge = 2n ** 53n;
  const signer = new Key("git", mmm(64, ED25519), [edge, edge + 1n]);
  const signedIn = (period: bigint) => ({ ...withText(sign(PAYLOAD, { signer, period }).text), ...trusting(`${signer.text} stolen-at=${edge + 1n}`) });
  suite.valid("period 2^53, with a theft one later", signedIn(edge));
  suite.rejected("period 2^53 + 1, with a theft then", "stolen", signedIn(edge + 1n));
}

function addresses(suite: Suite): void {
  const withCommitters = (committers: string, message?: string) => history(commitOf(payloadOf({ committers, message })));
  const by = (...people: string[]) => withCommitters(people.map((who) => person("committer", who)).join(""));
  const [OTHER, UNCLEAR] = ["wrong-address: the key does not have it", "wrong-address: there must be exactly one"];
  suite.valid("the address in capitals", by("Ada <ADA@Example.ORG>"));
  suite.valid("another name with the address", by("Eve <ada@example.org>"));
  suite.valid("a key's second address, and another author", { ...by(EVE), ...trusting(`${key.text} <x@example.org> ${EVE}`) });
  suite.valid("a key without addresses", { ...by(EVE), ...trusting(`${key.text} Ada`) });
  suite.valid("two committers, and a key without addresses", { ...by(EVE, ADA), ...trusting(key.text) });
  suite.valid("a committer in the message too", withCommitters(person("committer", ADA), `First\n\n${person("committer", EVE)}`));
  suite.valid(
    "a committer inside another header",
    withCommitters(person("committer", ADA) + header("extra", `1\n${person("committer", EVE)}`)),
  );

  suite.rejected("another committer, with the key's owner as the author", OTHER, by(EVE));
  suite.rejected("the address of another trusted key", OTHER, { ...by(EVE), ...trusting(`${key.text} ${ADA}`, `${stranger.text} ${EVE}`) });
  suite.rejected("the address as the name", OTHER, by("ada@example.org <eve@example.org>"));
  suite.rejected("the address with more after it", OTHER, by("Ada <ada@example.org.example>"));
  suite.rejected("the address with a blank inside", OTHER, by("Ada <ada@example.org >"));
  suite.rejected("an empty address", OTHER, by("Ada <>"));
  suite.rejected("a Kelvin sign for a k", OTHER, { ...by("Kim <\u212aim@example.org>"), ...trusting(`${key.text} <kim@example.org>`) });
  suite.rejected("two committers, the owner first", UNCLEAR, by(ADA, EVE));
  suite.rejected("two committers, the owner last", UNCLEAR, by(EVE, ADA));
  suite.rejected("the owner as committer twice", UNCLEAR, by(ADA, ADA));
  suite.rejected("no committer", UNCLEAR, by());
  suite.rejected("a committer in the message only", UNCLEAR, withCommitters("", person("committer", ADA)));
  suite.rejected("a tagger in place of the committer", UNCLEAR, withCommitters(person("tagger", ADA)));
  suite.valid("a tagger beside the committer", withCommitters(person("committer", ADA) + person("tagger", EVE)));
  suite.rejected("two addresses, the owner's first", UNCLEAR, by(`${ADA} <eve@example.org>`));
  suite.rejected("two addresses, the owner's last", UNCLEAR, by(`${EVE} <ada@example.org>`));
  suite.rejected("a second >", UNCLEAR, by(`${ADA}>`));
  suite.rejected("brackets the wrong way round", UNCLEAR, by("Ada >ada@example.org<"));
}

function receipts(suite: Suite): void {
  const other = sign("other");
  const tree = new WitnessedTree(key, 3, [other.signed, own.signed]);
  const [witness, unknown] = [new NoteSigner("one.example"), new NoteSigner("two.example")];
  const cosigned = (line: string) => tree.receipt(own.signed, [line]);
  const receipt = cosigned(witness.sign(tree.head, EPOCH));
  const othersReceipt = tree.receipt(other.signed, [witness.sign(tree.head, EPOCH)]);
  const carrying = (text: Bytes) => withBytes(envelope(own.bytes, text));
  const [policy, POLICY] = [{ policy: `witness a ${witness.text}\nquorum a\n` }, "--policy policy"];

  suite.valid("a receipt, without a policy", carrying(receipt));
  suite.valid("a receipt under a policy", { ...carrying(receipt), ...policy }, POLICY);
  suite.valid("a wrong cosignature, without a policy", carrying(cosigned(witness.sign(tree.head, 1, 2))));
  suite.rejected("another signature's receipt", "bad: the receipt leads to another root", carrying(othersReceipt));
  suite.rejected("an empty receipt", MALFORMED, carrying(""));
  suite.rejected("a receipt with CRLF", "bad: a receipt has one spelling here", carrying(receipt.replaceAll("\n", "\r\n")));
  suite.rejected("no receipt under a policy", "unwitnessed", policy, POLICY);
  suite.rejected(
    "an unknown witness under a policy",
    "unwitnessed",
    { ...carrying(cosigned(unknown.sign(tree.head, EPOCH))), ...policy },
    POLICY,
  );
  suite.rejected(
    "a wrong cosignature under a policy",
    "unwitnessed",
    { ...carrying(cosigned(witness.sign(tree.head, 1, 2))), ...policy },
    POLICY,
  );

  function noted(text: string): Files {
    const blob = gitObject("blob", text);
    const notes = gitObject("tree", cat(`100644 ${good.id}\0`, Buffer.from(blob.id, "hex")));
    const commit = gitObject("commit", payloadOf({ tree: notes }));
    return { ".git/refs/notes/evosign": `${commit.id}\n`, ...looseFiles(blob, notes, commit), ...policy };
  }
  suite.valid("a receipt in a note", noted(receipt), POLICY);
  suite.rejected("another signature's receipt in a note", "unwitnessed", noted(othersReceipt), POLICY);
}

function histories(suite: Suite): void {
  const childOf = (...parents: GitObject[]) => commitOf(payloadOf({ parents }));
  const unsigned = gitObject("commit", PAYLOAD);
  const onUnsigned = childOf(unsigned);
  const hiding = history(onUnsigned, unsigned);
  suite.valid("two commits in one period", history(childOf(good)));
  suite.valid("a range that leaves out an unsigned commit", hiding, `${unsigned.id}..main`);
  suite.rejected("an unsigned parent", "unsigned", hiding);
  suite.rejected("a merge with an unsigned second parent", "unsigned", history(childOf(good, unsigned), unsigned));
  suite.rejected("a replace ref hides an unsigned parent", "unsigned", { ...hiding, [`.git/refs/replace/${unsigned.id}`]: `${good.id}\n` });
  suite.rejected("a graft hides an unsigned parent", "unsigned", { ...hiding, ".git/info/grafts": `${onUnsigned.id}\n` });
  suite.notChecked("a shallow clone", "the range reaches its cut", { ...hiding, ".git/shallow": `${onUnsigned.id}\n` });
  suite.notChecked("an empty range", "it would pass with nothing checked", {}, "main..main");
  suite.notChecked("a name that is a branch and a tag", "it is ambiguous", { ...hiding, ".git/refs/tags/main": `${good.id}\n` }, "main");
  suite.notChecked(
    "a good commit stored under another's id",
    "the repository is damaged",
    history(onUnsigned, { id: unsigned.id, stored: good.stored }),
  );
}
