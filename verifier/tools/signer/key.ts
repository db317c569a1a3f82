// A key of the test signer, and the signature files that it makes.

import { blake3 } from "@noble/hashes/blake3.js";
import type { Scheme } from "./schemes.ts";
import { armor, type Bytes, cat, H, optional, sha256, sized, tag, u64, u8 } from "./wire.ts";

/** The moment, in seconds, around which everything is dated: 2025-01-01T00:00:00Z. */
export const EPOCH = 1735689600;

export interface Signed {
  period: bigint;
  signedString: Buffer;
  proof: Uint8Array;
  leafSignature: Uint8Array;
}

export const encodeSignature = ({ period, proof, leafSignature }: Signed): Buffer =>
  cat(u8(1), u64(period), sized(proof), sized(leafSignature));

export const keyText = (encoded: Uint8Array): string =>
  `evosign-pub:${cat(encoded, H("key-id", encoded).subarray(0, 4)).toString("base64url")}`;

export class Key {
  readonly encoded: Buffer;
  readonly id: Buffer;
  readonly fingerprint: string;
  readonly text: string;
  readonly #built: ReturnType<Scheme["build"]>;

  /** It can sign in `periods` only. `schedule` is its start and its period's length, in seconds. */
  constructor(label: string, scheme: Scheme, periods: (bigint | number)[], schedule?: [number, number]) {
    this.#built = scheme.build(label, periods.map(BigInt));
    const when = optional(schedule && cat(...schedule.map(u64)));
    this.encoded = cat(u8(1), sized(scheme.expression), when, this.#built.root);
    this.id = H("key-id", this.encoded);
    this.fingerprint = this.id.toString("hex");
    this.text = keyText(this.encoded);
  }

  /** `leafOf` is the period whose secret signs, which a thief would like to differ from the one he claims. */
  sign(purpose: string, period: bigint | number, content: Bytes, leafOf = period): Signed {
    const signedString = cat(tag(purpose), this.id, u64(period), H("content", content));
    const { proof, leaf } = this.#built.open(BigInt(leafOf));
    return { period: BigInt(period), signedString, proof, leafSignature: leaf.sign(signedString) };
  }
}

export interface Claims {
  time?: number | bigint;
  /** 1 is BLAKE3, and 2 SHA-256. */
  hash?: number;
  name?: Bytes;
  comment?: Bytes;
}

export function statementOf(data: Bytes, { time = EPOCH, hash = 1, name = "file", comment = "" }: Claims = {}): Buffer {
  const digest = hash === 1 ? blake3(cat(data)) : sha256(data);
  return cat(u64(time), u8(hash), digest, sized(name), sized(comment));
}

/** A signature file of version 1, before its armour. */
export const fileBytes = (key: Key, statement: Uint8Array, signed: Signed): Buffer =>
  cat(u8(1), sized(key.encoded), statement, encodeSignature(signed));

export function signFile(key: Key, period: bigint | number, data: Bytes, claims?: Claims) {
  const statement = statementOf(data, claims);
  const signed = key.sign("file", period, statement);
  const bytes = fileBytes(key, statement, signed);
  return { key, statement, signed, bytes, text: armor("SIGNATURE", bytes) };
}

/** A signature file of version 2. */
export const severalSigners = (files: Uint8Array[], count = files.length): string =>
  armor("SIGNATURE", cat(u8(2), u8(count), ...files.map(sized)));
