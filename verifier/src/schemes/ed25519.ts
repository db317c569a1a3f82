// Strict Ed25519, as docs/formats.md defines it under "Bases".
//
// noble's own `verify` multiplies the equation by the cofactor, so it accepts signatures that evosign
// refuses. Two verifiers must agree on every signature, so the equation is written out here.

import { ed25519 } from "@noble/curves/ed25519.js";
import { bytesToNumberLE } from "@noble/curves/utils.js";
import { sha512 } from "@noble/hashes/sha2.js";
import { concat } from "../encoding/bytes.ts";

const { Point } = ed25519;
const ORDER = Point.Fn.ORDER;

export function verifyEd25519(key: Uint8Array, message: Uint8Array, signature: Uint8Array): boolean {
  if (signature.length !== 64) return false;
  const commitment = signature.subarray(0, 32);
  const A = strictPoint(key);
  const R = strictPoint(commitment);
  const S = bytesToNumberLE(signature.subarray(32));
  if (A === null || R === null || S >= ORDER) return false;

  const k = bytesToNumberLE(sha512(concat(commitment, key, message))) % ORDER;
  // "Unsafe" only means not in constant time, and all of this is public.
  return Point.BASE.multiplyUnsafe(S).equals(R.add(A.multiplyUnsafe(k)));
}

/** Null unless the encoding is canonical and the point is not of small order. */
function strictPoint(encoded: Uint8Array) {
  try {
    const allowNonCanonical = false;
    const point = Point.fromBytes(encoded, allowNonCanonical);
    return point.isSmallOrder() ? null : point;
  } catch {
    return null;
  }
}
