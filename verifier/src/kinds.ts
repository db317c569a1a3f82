// Tells files apart by their first bytes, so that a person can hand them over in any order.

import { decodeText, latin1, linesOf, withoutBlanks, wordsOf } from "./encoding/text.ts";
import { KEY_PREFIX } from "./keys/public-key.ts";
import type { FileKind } from "./types.ts";
import { RECEIPT_PREFIX } from "./witness/receipt.ts";

const HEAD_BYTES = 65536;

/** How each kind starts, once comments and blanks are taken out. */
const STARTS: [string, FileKind][] = [
  [KEY_PREFIX, "public-key"],
  ["-----BEGINEVOSIGNSIGNATURE-----", "signature"],
  ["-----BEGINEVOSIGNLOGPROOF-----", "log-proof"],
  ["-----BEGINEVOSIGNLOGEVIDENCE-----", "log-evidence"],
  [RECEIPT_PREFIX, "receipt"],
  ["evosignlogcheckpoint", "checkpoint"],
  ["evosign-witness-1:", "secret"],
];

const POLICY_START = /^(witness \S+|log) [^\s+]+\+[0-9a-fA-F]{8}\+/;
const MANIFEST_START = /^\\?([0-9a-fA-F]{64} .|SHA256 \(.+\) = [0-9a-fA-F]{64})/;

/**
 * Tells what a file is from its first 64 KiB. This is a guess, and verifies nothing: any kind of file
 * may also be the one that was signed.
 */
export function kindOf(head: Uint8Array): FileKind {
  if (/^evosign (secret key|wrap file)\0/.test(latin1(head.subarray(0, 32)))) return "secret";

  const lines = linesOf(decodeText(withoutLastCharacter(head))).map((line) => wordsOf(line).join(" "));
  const text = lines.filter((line) => line !== "" && !line.startsWith("#")).join(" ");
  const compact = withoutBlanks(text);
  const kind = STARTS.find(([start]) => compact.startsWith(start))?.[1];
  if (kind) return kind;
  if (POLICY_START.test(text)) return "policy";
  return MANIFEST_START.test(text) ? "manifest" : "other";
}

/** A head that ends in the middle of a character would not be UTF-8, and be read as Latin-1. */
function withoutLastCharacter(head: Uint8Array): Uint8Array {
  const cut = head.subarray(0, HEAD_BYTES);
  return cut.subarray(0, cut.findLastIndex((byte) => byte < 0x80) + 1);
}
