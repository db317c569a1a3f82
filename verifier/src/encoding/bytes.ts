// The notation of docs/formats.md, for building the strings that are hashed and signed.

import { numberToBytesBE } from "@noble/curves/utils.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes, utf8ToBytes } from "@noble/hashes/utils.js";

export { equalBytes as equal } from "@noble/curves/utils.js";
export { bytesToHex as toHex, hexToBytes as fromHex } from "@noble/hashes/utils.js";
export { concatBytes as concat, utf8ToBytes as utf8 };

export const U64_MAX = 2n ** 64n - 1n;

export const u8 = (value: number): Uint8Array => Uint8Array.of(value);
export const u32 = (value: number): Uint8Array => numberToBytesBE(value, 4);
export const u64 = (value: bigint | number): Uint8Array => numberToBytesBE(value, 8);

/** `var`: seven bits a byte, the lowest first. */
export function varint(value: bigint | number): Uint8Array {
  const bytes = [];
  let rest = BigInt(value);
  for (; rest > 0x7fn; rest >>= 7n) {
    bytes.push(Number(rest & 0x7fn) | 0x80);
  }
  return Uint8Array.of(...bytes, Number(rest));
}

/** `tag(name)`, which keeps each kind of hashed or signed string apart from all the others. */
export const tag = (name: string): Uint8Array => utf8ToBytes(`evosign/1/${name}\0`);

/** `H(name, parts)`. */
export const taggedHash = (name: string, ...parts: Uint8Array[]): Uint8Array =>
  sha256(concatBytes(tag(name), ...parts));

/** Like `concat`, for a list that may be too long to pass as arguments. */
export function join(parts: readonly Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}

/** The number of binary digits of a number that is not negative; 0 has none. */
export const bitLength = (value: bigint): number => (value === 0n ? 0 : value.toString(2).length);
