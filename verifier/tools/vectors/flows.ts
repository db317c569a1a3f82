// Vectors for recordings of flows, in the order of the steps under "Verifying" in docs/flow-formats.md.

import { ecdsaKey } from "../signer/bases.ts";
import { Block, type BlockClaims, type Fields, type Piece, RECORDING, recordingOf, u16 } from "../signer/flow.ts";
import { EPOCH, Key } from "../signer/key.ts";
import { base, ED25519, isum, mmm } from "../signer/schemes.ts";
import { type Bytes, cat, flip, seeded, short, u8, varint } from "../signer/wire.ts";
import { Suite } from "./suite.ts";

const key = new Key("flow", isum(2, ED25519), [0, 1, 2]);
const stranger = new Key("stranger", isum(2, ED25519), [1]);

const block = (payloads: (string | Piece)[], claims?: BlockClaims) => new Block(key, payloads, claims);
const piece = (number: number, lastPiece: number): Piece => ({ payload: `piece ${number}`, piece: number, lastPiece });
const recorded = (...packets: (Bytes | Bytes[])[]) => ({ "feed.rec": recordingOf(packets.flat()) });
const trusting = (...lines: string[]) => ({ "key.pub": `${lines.join("\n")}\n` });
/** A flow of one block with one packet. */
const lone = (claims: BlockClaims, signer = key) => recorded(new Block(signer, ["a"], claims).packets);

/** A flow of one block, and a flow of three. All are of period 1. */
const whole = block(["a", "b"]);
const [START, MIDDLE, END] = [{ isLast: 0 }, { number: 1, first: 2, isLast: 0 }, { number: 2, first: 3 }];
const [start, middle, end] = [block(["a", "b"], START), block(["c"], MIDDLE), block(["d"], END)];

const [MALFORMED, FORGED] = ["a packet is malformed", "the signature does not verify"];

export function flows(): Suite {
  const suite = new Suite("Recordings of flows.", "flow verify -p key.pub feed.rec", {
    ...trusting(key.text),
    ...recorded(start.packets, middle.packets, end.packets),
  });
  for (const add of [sound, parsing, signatures, keys, names, conflicts, gaps, datagrams, recordings]) add(suite);
  return suite;
}

function sound(suite: Suite): void {
  const tree = (count: number, degree: number) => recorded(block([..."abcdefghij"].slice(0, count), { degree }).packets);
  suite.valid("three blocks");
  suite.valid("one packet", lone({}));
  suite.valid("a tree of 5 at degree 2, whose last leaf is alone twice", tree(5, 2));
  suite.valid("a tree of 8 at degree 3, with a group of two", tree(8, 3));
  suite.valid("a tree of 10 at degree 3", tree(10, 3));
  suite.valid("a star", tree(4, 4));
  suite.valid("a star of degree 65,536", tree(3, 65536));
  suite.valid("an empty payload, and equal ones", recorded(block(["", "a", "a"]).packets));
  suite.valid("in reverse", recorded([...start.packets, ...middle.packets, ...end.packets].reverse()));
  suite.valid("duplicates", recorded(start.packets, middle.packets, start.packet(1), end.packets, end.packets));
  suite.valid("a duplicate in compact form", recorded(whole.packets, whole.compacts));
  suite.valid("compact, after an announcement", recorded(start.announcement(), start.compacts, middle.compacts, end.compacts));
  suite.valid("compact, before an announcement", recorded(start.compacts, middle.compacts, end.compacts, end.announcement()));
  suite.valid("compact, with the proof of a full packet", recorded(start.compacts, middle.packets, end.compacts));
  suite.valid("an announcement ends the flow", recorded(start.packets, block([], { ...MIDDLE, isLast: 1 }).announcement()));
  suite.valid(
    "an empty block in the middle",
    recorded(start.packets, block([], MIDDLE).announcement(), block(["c"], { ...END, first: 2 }).packets),
  );
  suite.valid("a flow without packets", recorded(block([]).announcement()));
  suite.valid("a later period in a later block", recorded(start.packets, middle.packets, block(["d"], { ...END, period: 2 }).packets));
  suite.valid(
    "an earlier period and time in a later block",
    recorded(start.packets, middle.packets, block(["d"], { ...END, period: 0, millis: 0 }).packets),
  );
  suite.valid("one block, signed in two periods", recorded(whole.packet(0), block(["a", "b"], { period: 2 }).packet(1)));
  suite.valid("two flows, interleaved", recorded(whole.packet(0), block(["x"], { flow: "other", name: "other" }).packets, whole.packet(1)));
  const ecdsa = new Key("flow", isum(1, base("ecdsa-p384", ecdsaKey(384))), [1]);
  suite.valid("ECDSA, whose proof has a length of two bytes", { ...lone({}, ecdsa), ...trusting(ecdsa.text) });
}

function parsing(suite: Suite): void {
  // The bad packet follows a whole flow, so that a verifier that passes over it says "valid".
  const beside = (name: string, packet: Bytes) => suite.rejected(name, MALFORMED, recorded(whole.packets, packet));
  const changed = (name: string, changes: Partial<Fields>) => beside(name, whole.packet(0, changes));
  const signed = (name: string, claims: BlockClaims) => suite.rejected(name, MALFORMED, lone(claims));

  beside("junk", "junk");
  beside("a packet of no bytes", "");
  changed("a packet of version 0", { version: u8(0) });
  changed("a packet of version 2", { version: u8(2) });
  for (const form of [0, 4, 7]) changed(`form ${form}`, { form: u8(form) });
  beside("a packet that ends in its siblings", whole.packet(0).subarray(0, -2));
  beside("an announcement with a byte left over", cat(whole.announcement(), u8(0)));
  beside("an announcement with a byte missing", whole.announcement().subarray(0, -1));

  const fields = whole.fields(0);
  for (const name of ["number", "first", "count", "degree", "millis", "period", "name", "proof", "signature"] as const) {
    changed(`a varint with a byte too many: ${name}`, { [name]: padded(cat(fields[name])) });
  }
  signed("a varint with a byte too many, signed as it stands", { spelling: { number: padded(varint(0)) } });
  changed("a period of 2^64 + 1", { period: varint(2n ** 64n + 1n) });
  changed("a varint of 11 bytes", { period: varint(2n ** 70n + 1n) });
  changed("a last flag of 2, signed as 1", { isLast: u8(2) });
  signed("a last flag of 2, signed as it stands", { isLast: 2 });

  suite.rejected("an index equal to the count", MALFORMED, recorded(whole.packets, whole.packet(0, { index: u16(2) })));
  suite.rejected("index 1 in a block of one, which has no siblings", MALFORMED, recorded(block(["a"]).packet(0, { index: u16(1) })));
  signed("a packet in a block of none", { count: 0 });
  signed("degree 0", { degree: 0 });
  signed("degree 1", { degree: 1 });
  signed("degree 65,537", { degree: 65537 });
  suite.rejected("a piece above the last piece", MALFORMED, recorded(block([piece(1, 0)]).packets));

  const announced = (claims: BlockClaims) => recorded(block([], { root: seeded("root"), ...claims }).announcement());
  const [LOST, limit] = ["places are not filled", 2n ** 56n];
  suite.incomplete("a count of 65,536", LOST, announced({ count: 65536 }));
  suite.rejected("a count of 65,537", MALFORMED, announced({ count: 65537 }));
  suite.incomplete("number and first of 2^56 - 1", LOST, lone({ number: limit - 1n, first: limit - 1n }));
  signed("a number of 2^56", { number: limit, first: 1 });
  signed("a first of 2^56", { number: 1, first: limit });
  suite.valid("the last time", lone({ millis: 253402207200999 }));
  signed("a millisecond beyond the last time", { millis: 253402207201000 });
  signed("a time of 2^64 - 1, which is not -1", { millis: 2n ** 64n - 1n });
  suite.valid("an empty block with another root", announced({}));
}

/** Spells the varint at the start of `bytes` with one byte more than it needs. */
function padded(bytes: Buffer): Buffer {
  const last = bytes.findIndex((byte) => byte < 128);
  return cat(bytes.subarray(0, last), u8(bytes.readUInt8(last) + 128), u8(0), bytes.subarray(last + 1));
}

function signatures(suite: Suite): void {
  const { siblings, proof, signature } = whole.fields(1);
  const forgeries: Record<string, Partial<Fields>> = {
    "a changed payload": { payload: "x" },
    "a changed sibling": { siblings: flip(siblings, 0) },
    "a changed index": { index: u16(0) },
    "a changed last piece": { lastPiece: u8(1) },
    "a changed degree that gives the same tree": { degree: varint(3) },
    "a changed time": { millis: varint(EPOCH * 1000 + 1) },
    "a changed name": { name: short("food") },
    "a changed period": { period: varint(0) },
    "a changed proof": { proof: flip(proof, -1) },
    "a changed leaf signature": { signature: flip(signature, 1) },
  };
  // A verifier that remembers a block's root, or a filled place, must still check the whole packet.
  for (const [name, changes] of Object.entries(forgeries)) {
    const forged = whole.packet(1, changes);
    suite.rejected(name, FORGED, recorded(forged));
    suite.rejected(`${name}, after the genuine packets`, FORGED, recorded(whole.packets, forged));
  }
  suite.rejected("a changed flow id", FORGED, recorded(block(["a"]).packet(0, { flow: seeded("other", 8) })));
  suite.rejected("a flow that is ended by changing a flag", FORGED, recorded(start.packets, middle.packet(0, { isLast: u8(1) })));
  suite.rejected("an announcement with another root", FORGED, recorded(whole.packets, flip(whole.announcement(), -1)));
  suite.rejected("a forged compact packet that waited", FORGED, recorded(whole.compact(0, { payload: "x" }), whole.packets));
  suite.rejected("a forged compact packet that did not wait", FORGED, recorded(whole.packets, whole.compact(0, { payload: "x" })));
  suite.rejected(
    "a proof with a byte more",
    "it must be used up exactly",
    recorded(whole.packet(1, { proof: short(cat(cat(proof).subarray(1), u8(0))) })),
  );
  for (const purpose of ["message", "file", "log", "sas"]) suite.rejected(`the purpose ${purpose}`, "it must be flow", lone({ purpose }));
  suite.rejected("a later secret signs for an earlier period", FORGED, lone({ period: 1, leafOf: 2 }));
  suite.rejected("a period that wraps around", "the key has no such period", lone({ period: 5, leafOf: 1 }));
}

function keys(suite: Suite): void {
  const [STOLEN, UNKNOWN] = ["it is stolen", "the key is not trusted"];
  const strange = new Block(stranger, ["x"]);
  suite.rejected("a stranger's flow", UNKNOWN, recorded(strange.packets));
  suite.rejected("a stranger's compact packet, without its proof", UNKNOWN, recorded(whole.packets, strange.compacts));
  suite.rejected("a stranger's flow under a trusted key's 4 bytes", FORGED, recorded(strange.packet(0, { keyId: key.id.subarray(0, 4) })));
  suite.rejected("a trusted key's flow under other 4 bytes", UNKNOWN, recorded(whole.packets, whole.packet(0, { keyId: seeded("id", 4) })));
  suite.valid("two keys with one flow id", { ...recorded(whole.packets, strange.packets), ...trusting(key.text, stranger.text) });
  suite.incomplete("another trusted key ends the flow", "a flow belongs to one key", {
    ...recorded(start.packets, middle.packets, new Block(stranger, ["d"], END).packets),
    ...trusting(key.text, stranger.text),
  });

  // A search found these starts, with which the two ids begin with the same 4 bytes.
  const near = new Key("near", isum(1, ED25519), [1], [27981, 60]);
  const far = new Key("far", isum(1, ED25519), [1], [24539, 60]);
  const [nearBlock, farBlock] = [new Block(near, ["a", "b"]), new Block(far, ["x"])];
  const both = trusting(near.text, far.text);
  suite.valid("two keys with the same 4 bytes: the first", { ...recorded(nearBlock.packets), ...both });
  suite.valid("two keys with the same 4 bytes: the second", { ...recorded(farBlock.packets), ...both });
  suite.valid("two keys with the same 4 bytes and one flow id", { ...recorded(nearBlock.packets, farBlock.packets), ...both });
  suite.valid(
    "two keys with the same 4 bytes: the other is stolen",
    { ...recorded(farBlock.packets), ...trusting(`${near.text} stolen-at=0`, far.text) },
  );
  suite.rejected(
    "two keys with the same 4 bytes: the signer is stolen",
    STOLEN,
    { ...recorded(farBlock.packets), ...trusting(near.text, `${far.text} stolen-at=0`) },
  );

  suite.valid("a period before the theft and the retirement", trusting(`${key.text} stolen-at=2 retired-at=2`));
  suite.rejected("the period of the theft", STOLEN, trusting(`${key.text} stolen-at=1`));
  suite.rejected("a stated theft", STOLEN, {}, "--stolen-at 1");
  suite.rejected("the period of the retirement", "it is retired", trusting(`${key.text} retired-at=1`));
  const thiefs = (packets: Buffer[]) => ({ ...recorded(start.packets, middle.packets, packets), ...trusting(`${key.text} stolen-at=2`) });
  suite.rejected("a thief ends the flow", STOLEN, thiefs([block([], { ...END, period: 2 }).announcement()]));
  suite.rejected("a thief signs a block again", STOLEN, thiefs([...end.packets, ...block(["d"], { ...END, period: 2 }).packets]));
  suite.rejected("a thief's compact packet, without its proof", STOLEN, thiefs(block(["d"], { ...END, period: 2 }).compacts));

  // A double cannot tell 2^53 from the next number.
  const [edge, last] = [2n ** 53n, 2n ** 64n - 2n];
  const huge = new Key("flow", mmm(64, ED25519), [edge, edge + 1n, last]);
  const signedIn = (period: bigint, rest = "") => ({ ...lone({ period }, huge), ...trusting(huge.text + rest) });
  suite.valid("period 2^53 + 1", signedIn(edge + 1n));
  suite.valid("period 2^64 - 2", signedIn(last));
  suite.valid("period 2^53, with a theft one later", signedIn(edge, ` stolen-at=${edge + 1n}`));
  suite.rejected("period 2^53 + 1, with a theft then", STOLEN, signedIn(edge + 1n, ` stolen-at=${edge + 1n}`));
}

function names(suite: Suite): void {
  const OTHER = "the name is not the wanted one";
  suite.valid("the wanted name", {}, "--name feed");
  suite.valid("no name", lone({ name: "" }));
  suite.valid("a name of 255 bytes", lone({ name: "n".repeat(255) }));
  suite.rejected("a name of 256 bytes", MALFORMED, lone({ name: "n".repeat(256) }));
  suite.valid("a name that is not UTF-8", lone({ name: u8(0xff) }));
  suite.rejected("another name", OTHER, {}, "--name Feed");
  suite.rejected("no name, where one is wanted", OTHER, lone({ name: "" }), "--name feed");
  suite.rejected(
    "a second flow with another name",
    OTHER,
    recorded(whole.packets, block(["x"], { flow: "other", name: "other" }).packets),
    "--name feed",
  );
}

function conflicts(suite: Suite): void {
  /** No packet is rejected if its list stands alone. The list that comes second is. */
  function atOdds(name: string, cause: string, one: Buffer[], other: Buffer[]): void {
    suite.rejected(name, cause, recorded(one, other));
    suite.rejected(`${name}, in the other order`, cause, recorded(other, one));
  }
  const [DIFFER, ENDED] = ["blocks with one number differ", "a block follows the last one"];
  const [OVERLAP, APART] = ["the blocks' places overlap", "consecutive blocks leave places between them"];
  const all = [...start.packets, ...middle.packets, ...end.packets];

  atOdds("two signed payloads at one place", DIFFER, whole.packets, [block(["a", "x"]).packet(1)]);
  atOdds("one place from each of two blocks", DIFFER, [whole.packet(0)], [block(["a", "x"]).packet(1)]);
  atOdds("one block with two times", DIFFER, whole.packets, [block(["a", "b"], { millis: 0 }).packet(0)]);
  atOdds("one block as last and as not", DIFFER, whole.packets, start.packets);
  atOdds("an announcement of another root", DIFFER, whole.packets, [block(["a", "x"]).announcement()]);
  atOdds("a packet after the last block", ENDED, whole.packets, middle.packets);
  atOdds("a packet far after the last block", ENDED, whole.packets, block(["x"], { number: 9, first: 99, isLast: 0 }).packets);
  atOdds("an empty block after the last one", ENDED, whole.packets, [block([], { ...MIDDLE, isLast: 1 }).announcement()]);
  atOdds("consecutive blocks that overlap", OVERLAP, start.packets, block(["b", "c"], { number: 1, first: 1 }).packets);
  atOdds("distant blocks that overlap", OVERLAP, start.packets, block(["x"], { number: 5, first: 1 }).packets);
  atOdds("consecutive blocks with a place between them", APART, start.packets, block(["c"], { number: 1, first: 3 }).packets);
  atOdds("two names in one flow", "a flow has one name", start.packets, block(["c"], { ...MIDDLE, isLast: 1, name: "other" }).packets);
  suite.rejected("a conflict with an early block, after the end", DIFFER, recorded(all, block(["x", "b"], START).packet(0)));
  suite.rejected("a compact packet in conflict, which waited", DIFFER, recorded(block(["a", "x"]).compact(1), whole.packets));
  suite.rejected("block 0 does not start at 0", "block 0 has first 0", lone({ first: 1 }));

  const edge = 2n ** 53n;
  const far = (number: bigint, first: bigint) => block(["x"], { number, first, isLast: 0 }).packets;
  suite.incomplete("blocks 2^53 and 2^53 + 1", "places are not filled", recorded(far(edge, edge), far(edge + 1n, edge + 1n)));
  suite.rejected("blocks 2^53 and 2^53 + 1 at one place", OVERLAP, recorded(far(edge, edge), far(edge + 1n, edge)));
}

function gaps(suite: Suite): void {
  const [LOST, NO_END, WAITS] = ["places are not filled", "there is no last block", "a compact packet still waits"];
  suite.valid("a block is missing that had no packets", recorded(start.packets, block(["c"], { ...END, first: 2 }).packets));
  suite.valid("block 0 is missing and had no packets", lone({ number: 1 }));
  suite.incomplete("the first packet is missing", LOST, recorded(start.packet(1), middle.packets, end.packets));
  suite.incomplete("the first block is missing", LOST, recorded(middle.packets, end.packets));
  suite.incomplete("a block in the middle is missing", LOST, recorded(start.packets, end.packets));
  suite.incomplete("the last packet is missing", LOST, recorded(whole.packet(0)));
  suite.incomplete("a duplicate in place of a packet", LOST, recorded(whole.packet(0), whole.packet(0)));
  suite.incomplete("an announcement in place of a packet", LOST, recorded(start.packets, middle.packets, end.announcement()));
  suite.incomplete("a packet from another flow in a gap", LOST, recorded(whole.packet(0), block(["a", "b"], { flow: "other" }).packets));
  suite.incomplete("no last block", NO_END, recorded(start.packets, middle.packets));
  suite.incomplete(
    "a second flow without a last block",
    NO_END,
    recorded(whole.packets, block(["x"], { flow: "other", isLast: 0 }).packets),
  );
  suite.incomplete(
    "a second flow of one empty block that is not the last",
    NO_END,
    recorded(whole.packets, block([], { flow: "other", isLast: 0 }).announcement()),
  );
  suite.incomplete("compact packets alone", WAITS, recorded(whole.compacts));
  suite.incomplete("a proof in another flow only", WAITS, recorded(whole.packets, block(["x"], { flow: "other" }).compacts));
  suite.incomplete("a proof of another period only", WAITS, recorded(whole.packets, whole.compact(0, { period: varint(2) })));
  suite.rejected("a gap and a forgery", "a rejection outweighs a gap", recorded(start.packets, end.packet(0, { payload: "x" })));
}

function datagrams(suite: Suite): void {
  const LACKS = "a datagram lacks a piece";
  const of = (...payloads: (string | Piece)[]) => recorded(block(payloads).packets);
  const across = [...block(["a", piece(0, 2)], START).packets, ...block([piece(1, 2), piece(2, 2)], { ...MIDDLE, isLast: 1 }).packets];
  suite.valid("two datagrams in pieces", of(piece(0, 1), piece(1, 1), piece(0, 1), piece(1, 1)));
  suite.valid("a datagram across blocks", recorded(across));
  suite.valid("a datagram across blocks, in reverse and twice", recorded(across.toReversed(), across));
  suite.incomplete("a piece is lost", LACKS, recorded(across.toSpliced(2, 1)));

  // From here on every place is filled: the sender signed pieces that make no datagram.
  suite.incomplete("the flow ends inside a datagram", LACKS, of("a", piece(0, 1)));
  suite.incomplete("the flow starts inside a datagram", LACKS, of(piece(1, 1), "a"));
  suite.incomplete("a piece is skipped", LACKS, of(piece(0, 2), piece(2, 2)));
  suite.incomplete("a piece stands twice", LACKS, of(piece(0, 1), piece(1, 1), piece(1, 1)));
  suite.incomplete("pieces in the wrong order", LACKS, of(piece(1, 1), piece(0, 1)));
  suite.incomplete("a datagram between two pieces", LACKS, of(piece(0, 1), "a", piece(1, 1)));
  suite.incomplete("pieces that differ in their last piece", LACKS, of(piece(0, 2), piece(1, 1)));
  suite.incomplete("a middle piece with another last piece", LACKS, of(piece(0, 2), piece(1, 3), piece(2, 2)));
  suite.incomplete(
    "two pieces in two flows",
    LACKS,
    recorded(block([piece(0, 1)]).packets, block(["a", piece(1, 1)], { flow: "other" }).packets),
  );
}

function recordings(suite: Suite): void {
  const as = (...parts: Bytes[]) => ({ "feed.rec": cat(...parts) });
  const [bytes, CUT, NONE] = [recordingOf(whole.packets), "the recording is cut short", "it is not a recording"];
  const withVersion = (version: number) => as(RECORDING.subarray(0, -1), u8(version), bytes.subarray(RECORDING.length));
  suite.incomplete("a recording without packets", "it has no flow", as(RECORDING));
  suite.incomplete("cut inside the last packet", CUT, as(bytes.subarray(0, -1)));
  suite.incomplete("cut inside a length, after a whole flow", CUT, as(bytes, u8(0)));
  suite.incomplete("cut after a length, after a whole flow", CUT, as(bytes, u16(200)));
  suite.notChecked("an empty file", NONE, as());
  suite.notChecked("cut inside the header", NONE, as(RECORDING.subarray(0, -1)));
  suite.notChecked("another header", NONE, as(flip(bytes, 0)));
  suite.notChecked("a recording of version 0", NONE, withVersion(0));
  suite.notChecked("a recording of version 2", "it is a newer format", withVersion(2));
}
