// Base keys for the test signer. Each follows from a label, and signs the same way on every run.

import { checkPrimeSync, createHash } from "node:crypto";
import { invert, pow } from "@noble/curves/abstract/modular.js";
import { ed25519 } from "@noble/curves/ed25519.js";
import { p256, p384 } from "@noble/curves/nist.js";
import { ml_dsa44, ml_dsa65, ml_dsa87 } from "@noble/post-quantum/ml-dsa.js";
import { cat, seeded, toBytes, toNumber, u32, u8 } from "./wire.ts";

export interface BaseKey {
  publicKey: Uint8Array;
  sign(message: Uint8Array): Uint8Array;
}

export type MakeBase = (label: string) => BaseKey;

export const edKey: MakeBase = (label) => ({
  publicKey: ed25519.getPublicKey(seeded(label)),
  sign: (message) => ed25519.sign(message, seeded(label)),
});

export const ecdsaKey = (bits: 256 | 384): MakeBase => (label) => {
  const curve = bits === 256 ? p256 : p384;
  const secret = cat(u8(0), seeded(label, bits / 8 - 1));
  return { publicKey: curve.getPublicKey(secret, false), sign: (message) => curve.sign(message, secret) };
};

export const mlDsaKey = (level: 44 | 65 | 87, context?: Uint8Array): MakeBase => (label) => {
  const scheme = { 44: ml_dsa44, 65: ml_dsa65, 87: ml_dsa87 }[level];
  const { publicKey, secretKey } = scheme.keygen(seeded(label));
  return { publicKey, sign: (message) => scheme.sign(message, secretKey, { extraEntropy: false, context }) };
};

/** Gives what RSA takes the root of, in `length` bytes. */
export type Padding = (message: Uint8Array, length: number) => Uint8Array;

/** A key of `bits` bits, in `length` bytes. With `smallerRoot`, it gives the smaller of a root and its negation. */
export function rsaKey(bits: number, pad: Padding, { length = Math.ceil(bits / 8), smallerRoot = false } = {}): MakeBase {
  return (label) => {
    const [p, q] = [prime(`${label} p`, bits >> 1), prime(`${label} q`, bits - (bits >> 1))];
    const exponent = invert(65537n, (p - 1n) * (q - 1n));
    return {
      publicKey: toBytes(p * q, length),
      sign(message) {
        const root = pow(toNumber(pad(message, length)), exponent, p * q);
        return toBytes(smallerRoot && 2n * root > p * q ? p * q - root : root, length);
      },
    };
  };
}

/** PKCS#1 v1.5. `prefix` is the DigestInfo up to the hash, in hexadecimal. */
export function pkcs1(prefix: string, hash: (message: Uint8Array) => Uint8Array): Padding {
  return (message, length) => {
    const info = cat(Buffer.from(prefix, "hex"), hash(message));
    return cat(u8(0), u8(1), Buffer.alloc(length - 3 - info.length, 0xff), u8(0), info);
  };
}

/** A hash of Node's. `outputLength` is for SHAKE. */
export const nodeHash = (name: string, outputLength?: number) => (message: Uint8Array) =>
  createHash(name, { outputLength }).update(message).digest();

export const mgf1 = (name: string, length: number) => (message: Uint8Array) =>
  cat(...Array.from({ length: 32 }, (_, counter) => nodeHash(name)(cat(message, u32(counter))))).subarray(0, length);

export const PKCS1_SHA256 = pkcs1("3031300d060960864801650304020105000420", nodeHash("sha256"));

function prime(label: string, bits: number): bigint {
  // With the top two bits set, a product has all the bits of its factors.
  let candidate = BigInt.asUintN(bits, toNumber(seeded(label, 1024))) | (3n << BigInt(bits - 2)) | 1n;
  while (candidate % 65537n === 1n || !checkPrimeSync(candidate)) candidate += 2n;
  return candidate;
}
