// Cosigned checkpoints, as C2SP's signed-note, tlog-checkpoint and tlog-cosignature define them, for
// evosign's origins (docs/witness-formats.md).
//
// Parsing verifies nothing. Signatures are checked only against the keys of a policy.

import { bytesToNumberBE } from "@noble/curves/utils.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { concat, toHex, u64, u8, utf8 } from "../encoding/bytes.ts";
import { fromBase64, parseDecimal } from "../encoding/text.ts";
import { LAST_SECOND } from "../encoding/time.ts";
import { Invalid } from "../errors.ts";
import { ED25519, ML_DSA_44 } from "../schemes/bases.ts";
import type { NoteKey, PublicKey } from "../types.ts";

export const ORIGIN_PREFIX = "evosign/key/";
const WHAT = "the cosigned checkpoint";
const MAX_SIZE = 2n ** 62n;
const MAX_SIGNATURES = 128;

/** The first byte of a key. A log's own key signs the bare text; the other two sign a time with it. */
export const PLAIN_ED25519 = 1;
const COSIGNING_ED25519 = 4;
const COSIGNING_ML_DSA = 6;
const KEY_LENGTHS = new Map([
  [PLAIN_ED25519, ED25519.keyLength],
  [COSIGNING_ED25519, ED25519.keyLength],
  [COSIGNING_ML_DSA, ML_DSA_44.keyLength],
]);

/** A checkpoint, whose signatures have not been verified. */
export interface Note {
  origin: string;
  size: bigint;
  root: Uint8Array;
  /** What is signed: the lines before the signatures. */
  text: string;
  signatures: { name: string; id: string; bytes: Uint8Array }[];
}

/** Reads a note in its one exact spelling. */
export function parseNote(note: string): Note {
  const end = note.lastIndexOf("\n\n") + 1;
  const text = note.slice(0, end);
  const [origin = "", sizeText = "", root = "", ...extensions] = text.slice(0, -1).split("\n");
  const size = parseCount(sizeText);
  const hasControl = /[^\n -\uffff]/.test(note);
  if (origin === "" || size === null || size > MAX_SIZE || extensions.includes("") || hasControl) {
    throw new Invalid(`${WHAT} is malformed: it must have an origin, a size, a root and signatures`);
  }
  const lines = note.slice(end + 1).split("\n");
  if (lines.pop() !== "" || lines.length === 0 || lines.length > MAX_SIGNATURES) {
    throw new Invalid(`${WHAT} must have from 1 to ${MAX_SIGNATURES} whole lines of signatures`);
  }
  return { origin, size, root: parseHash(root, WHAT), text, signatures: lines.map(parseSignatureLine) };
}

/** Whether a checkpoint is of this key's tree. */
export const isOfKey = ({ origin }: Note, { fingerprint }: PublicKey): boolean => origin === ORIGIN_PREFIX + fingerprint;

/** A decimal number without leading zeros. */
export const parseCount = (text: string): bigint | null => (/^0./.test(text) ? null : parseDecimal(text));

export function parseHash(text: string, what: string): Uint8Array {
  const hash = fromBase64(text, what);
  if (hash.length !== 32) throw new Invalid(`${what} is malformed: a hash does not have 32 bytes`);
  return hash;
}

/** Reads `NAME+ID+KEY`. */
export function parseNoteKey(text: string): NoteKey {
  const [, name = "", id = "", material = ""] = /^([^+]+)\+([0-9a-fA-F]{8})\+(.+)$/.exec(text) ?? [];
  const encoded = fromBase64(material, "a key");
  if (!isKeyName(name) || KEY_LENGTHS.get(encoded[0] ?? 0) !== encoded.length - 1) {
    throw new Invalid("a key must be NAME+ID+KEY, of Ed25519 or ML-DSA-44");
  }
  const expected = toHex(sha256(concat(utf8(`${name}\n`), encoded)).subarray(0, 4));
  if (id.toLowerCase() !== expected) throw new Invalid("a key's id does not fit its name and its bytes");
  return { name, id: expected, encoded };
}

/**
 * The times, in milliseconds, of a key's signatures on a note; 0 for one that states no time. Throws
 * `Invalid` if any signature that claims to be by this key is wrong.
 */
export function signingTimes(note: Note, key: NoteKey): number[] {
  const own = note.signatures.filter(({ name, id }) => name === key.name && id === key.id);
  return own.map(({ bytes }) => {
    const seconds = key.encoded[0] === PLAIN_ED25519 ? null : bytesToNumberBE(bytes.subarray(0, 8));
    const signature = bytes.subarray(seconds === null ? 0 : 8);
    const base = key.encoded[0] === COSIGNING_ML_DSA ? ML_DSA_44 : ED25519;
    const isSound = base.verify(key.encoded.subarray(1), signedMessage(note, key, seconds), signature);
    if (!isSound || (seconds ?? 0n) > LAST_SECOND) throw new Invalid(`the signature of ${key.name} is wrong`);
    return Number(seconds) * 1000;
  });
}

function signedMessage({ origin, size, root, text }: Note, key: NoteKey, seconds: bigint | null): Uint8Array {
  if (seconds === null) return utf8(text);
  if (key.encoded[0] === COSIGNING_ED25519) return utf8(`cosignature/v1\ntime ${seconds}\n${text}`);
  const counted = (name: string) => concat(u8(utf8(name).length), utf8(name));
  return concat(utf8("subtree/v1\n\0"), counted(key.name), u64(seconds), counted(origin), u64(0), u64(size), root);
}

function parseSignatureLine(line: string): Note["signatures"][number] {
  const [, name = "", encoded = ""] = /^— ([^ ]+) ([^ ]+)$/.exec(line) ?? [];
  const bytes = fromBase64(encoded, WHAT);
  if (!isKeyName(name) || bytes.length < 5) throw new Invalid(`${WHAT} has a damaged signature line`);
  return { name, id: toHex(bytes.subarray(0, 4)), bytes: bytes.subarray(4) };
}

const isKeyName = (name: string) => /^[^+\p{Cc}\p{White_Space}]+$/u.test(name);
