// A receipt, which leads from one signature to a cosigned checkpoint (docs/witness-formats.md, "Receipt").

import { equal } from "../encoding/bytes.ts";
import { Reader } from "../encoding/reader.ts";
import { decodeText, fromBase64, withoutBlanks, wordsOf } from "../encoding/text.ts";
import { CannotCheck, Invalid } from "../errors.ts";
import { followPath, leafHash, type Path, readPath } from "../merkle.ts";
import type { Verified } from "../schemes/signature.ts";
import type { Policy, PublicKey } from "../types.ts";
import { isOfKey, type Note, ORIGIN_PREFIX, parseCount, parseHash, parseNote } from "./note.ts";
import { periodLeaf, quorumTime } from "./quorum.ts";

export const RECEIPT_PREFIX = "c2sp.org/tlog-proof@v";
const WHAT = "the receipt";

/** The start of a receipt whose blanks are single. */
const HEAD = /^c2sp\.org\/tlog-proof@v ?1 extra (.+?) index (\d+) (.*)$/;
/** What follows that, without any blanks. All but the checkpoint's size has a fixed length. */
const HASHES_AND_CHECKPOINT = /^((?:.{44}){0,64}?)(evosign\/key\/.{64})(\d{1,20})(.{44})$/;

interface Receipt {
  /** From the signature to the root of its period's signatures. */
  withinPeriod: Path;
  /** From that period to the checkpoint's root. */
  withinKey: Path;
  note: Note;
}

/** Which key and period a receipt claims to be for. This verifies nothing. */
export function describeReceipt(file: Uint8Array): { fingerprint: string; period: bigint } {
  const { note, withinKey } = parseReceipt(file);
  return { fingerprint: note.origin.slice(ORIGIN_PREFIX.length), period: withinKey.index };
}

/** The earliest time at which one of these receipts has a quorum for the signature. Throws if none has. */
export function verifyReceipts(
  files: readonly Uint8Array[],
  key: PublicKey,
  signature: Verified,
  policy: Policy,
): number {
  const times = [];
  // What is wrong with this signature's own receipt goes first. The others may well be other files'.
  const failures: Error[] = [];
  for (const file of files) {
    let isOwn = false;
    try {
      const receipt = parseReceipt(file);
      isOwn = isOfKey(receipt.note, key) && receipt.withinKey.index === signature.period;
      if (!isOwn) throw new Invalid("the receipt is that of another signature");
      times.push(witnessedTime(receipt, key, signature, policy));
    } catch (error) {
      if (!(error instanceof Invalid || error instanceof CannotCheck)) throw error;
      failures.splice(isOwn ? 0 : failures.length, 0, error);
    }
  }
  if (times.length > 0) return Math.min(...times);
  throw failures[0] ?? new Invalid("the policy demands a receipt from witnesses, and there is none");
}

function witnessedTime(receipt: Receipt, key: PublicKey, signature: Verified, policy: Policy): number {
  const { withinPeriod, withinKey, note } = receipt;
  const periodRoot = followPath(leafHash(signature.record), withinPeriod);
  const leaf = periodRoot && periodLeaf(key, signature.period, withinPeriod.leaves, periodRoot);
  const root = leaf && followPath(leaf, withinKey);
  if (!root || !equal(root, note.root)) throw new Invalid("the receipt was changed, or is that of another signature");
  const time = quorumTime(note, policy);
  if (time === null) throw new Invalid("the receipt lacks the quorum that the policy demands");
  return time;
}

function parseReceipt(file: Uint8Array): Receipt {
  const text = wordsOf(decodeText(file)).join(" ");
  const version = text.startsWith(RECEIPT_PREFIX) ? parseInt(text.slice(RECEIPT_PREFIX.length)) : 0;
  if (version > 1) throw new CannotCheck(`${WHAT} has the newer format ${version}`);

  const [head = "", ...signatures] = text.split("—");
  const [, extra = "", indexText = "", rest = ""] = HEAD.exec(head) ?? [];
  const [, hashes = "", origin = "", size = "", root = ""] = HASHES_AND_CHECKPOINT.exec(withoutBlanks(rest)) ?? [];
  const index = parseCount(indexText);
  if (index === null || origin === "") throw new Invalid(`${WHAT} is malformed: it is damaged or cut short`);

  const withinPeriod = Reader.whole(fromBase64(extra.replaceAll(" ", ""), WHAT), WHAT, (reader) => {
    reader.version();
    return readPath(reader);
  });
  const siblings = (hashes.match(/.{1,44}/g) ?? []).map((hash) => parseHash(hash, WHAT));
  const lines = signatures.map((line) => unwrapSignature(line, origin));
  const note = parseNote(`${origin}\n${size}\n${root}\n\n${lines.join("")}`);
  return { withinPeriod, withinKey: { index, leaves: note.size, siblings }, note };
}

/** Joins a signature line that was rewrapped. Of all names, only the origin may have been broken. */
function unwrapSignature(line: string, origin: string): string {
  const words = wordsOf(line);
  let joined = "";
  for (const word of words) {
    if (joined.length < origin.length) joined += word;
  }
  const name = joined === origin ? origin : (words[0] ?? "");
  return `— ${name} ${words.join("").slice(name.length)}\n`;
}
