// RSA as a base, with the padding of PKCS#1 v1.5 (docs/formats.md, "Bases").
//
// The expected representative is built anew and compared whole. Nothing in a signature is parsed.

import { pow } from "@noble/curves/abstract/modular.js";
import { bytesToNumberBE, numberToVarBytesBE } from "@noble/curves/utils.js";
import { sha224, sha256, sha384, sha512, sha512_224, sha512_256 } from "@noble/hashes/sha2.js";
import { shake128, shake256 } from "@noble/hashes/sha3.js";
import { bitLength, concat, fromHex, join, u32, u8 } from "../encoding/bytes.ts";

const EXPONENT = 65537n;
const MIN_FILLER = 8;

/** Gives the DigestInfo of a message. Only a hash of any length uses `length`, which is in bytes. */
type Digester = (message: Uint8Array, length: number) => Uint8Array;
type Hash = ((message: Uint8Array) => Uint8Array) & { outputLen: number };

/** The hashes that this package has, by their names in an expression. The numbers end NIST's identifiers. */
const DIGESTERS = new Map<string, Digester>([
  ["sha256", fixed(sha256, 1)],
  ["sha384", fixed(sha384, 2)],
  ["sha512", fixed(sha512, 3)],
  ["sha224", fixed(sha224, 4)],
  ["sha512-224", fixed(sha512_224, 5)],
  ["sha512-256", fixed(sha512_256, 6)],
  ["shake128", shake(shake128, 17)],
  ["shake256", shake(shake256, 18)],
  ["mgf1-sha256", mgf1(sha256, 1)],
  ["mgf1-sha512", mgf1(sha512, 3)],
]);

export const hasRsaHash = (name: string): boolean => DIGESTERS.has(name);

/** Whether a modulus has room for the hash and the least padding. */
export function fitsPkcs1(bits: number, hash: string): boolean {
  const info = DIGESTERS.get(hash)?.(new Uint8Array(), Math.ceil(bits / 16));
  return info !== undefined && 3 + MIN_FILLER + info.length <= Math.ceil(bits / 8);
}

export function verifyPkcs1(
  { bits, hash }: { bits: number; hash: string },
  key: Uint8Array,
  message: Uint8Array,
  signature: Uint8Array,
): boolean {
  const modulus = bytesToNumberBE(key);
  const root = bytesToNumberBE(signature);
  if (bitLength(modulus) !== bits || modulus % 2n === 0n || root >= modulus) return false;

  const info = DIGESTERS.get(hash)?.(message, Math.ceil(bits / 16));
  const filler = key.length - 3 - (info?.length ?? 0);
  if (info === undefined || filler < MIN_FILLER) return false;
  const representative = concat(u8(0), u8(1), new Uint8Array(filler).fill(0xff), u8(0), info);
  return pow(root, EXPONENT, modulus) === bytesToNumberBE(representative);
}

function fixed(hash: Hash, id: number): Digester {
  return (message) => digestInfo(plainAlgorithm(id), hash(message));
}

/** The parameter of `id-shake128-len` and `id-shake256-len` is the length in bits. */
function shake(hash: typeof shake128, id: number): Digester {
  return (message, length) => {
    // A hash has from 256 to 8,192 bits, so the integer's top bit is clear, as DER needs.
    const algorithm = der(0x30, nistId(id), der(0x02, numberToVarBytesBE(length * 8)));
    return digestInfo(algorithm, hash(message, { dkLen: length }));
  };
}

function mgf1(hash: Hash, id: number): Digester {
  return (message, length) => {
    const count = Math.ceil(length / hash.outputLen);
    const blocks = Array.from({ length: count }, (_, counter) => hash(concat(message, u32(counter))));
    const algorithm = der(0x30, der(0x06, fromHex("2a864886f70d010108")), plainAlgorithm(id));
    return digestInfo(algorithm, join(blocks).subarray(0, length));
  };
}

const nistId = (id: number) => der(0x06, fromHex("6086480165030402"), u8(id));
const plainAlgorithm = (id: number) => der(0x30, nistId(id), der(0x05));
const digestInfo = (algorithm: Uint8Array, digest: Uint8Array) => der(0x30, algorithm, der(0x04, digest));

function der(type: number, ...parts: Uint8Array[]): Uint8Array {
  const content = concat(...parts);
  const length = numberToVarBytesBE(content.length);
  const longForm = content.length < 0x80 ? [] : [u8(0x80 | length.length)];
  return concat(u8(type), ...longForm, length, content);
}
