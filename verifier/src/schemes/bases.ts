// The base schemes, which have one period each (docs/schemes.md, "Bases").

import { p256, p384 } from "@noble/curves/nist.js";
import { ml_dsa44, ml_dsa65, ml_dsa87 } from "@noble/post-quantum/ml-dsa.js";
import { Invalid } from "../errors.ts";
import { verifyEd25519 } from "./ed25519.ts";
import { fitsPkcs1, hasRsaHash, verifyPkcs1 } from "./rsa.ts";

export interface Base {
  /** Its expression, such as `rsa-3072(sha512)`. */
  name: string;
  keyLength: number;
  signatureLength: number;
  isWeak: boolean;
  /** Never throws: a key that is no key fails as a bad signature does. */
  verify(key: Uint8Array, message: Uint8Array, signature: Uint8Array): boolean;
}

export const ED25519: Base = {
  name: "ed25519",
  keyLength: 32,
  signatureLength: 64,
  isWeak: false,
  verify: verifyEd25519,
};
export const ML_DSA_44 = mlDsa("ml-dsa-44", ml_dsa44, 1312, 2420);

const FIXED_BASES = [
  ED25519,
  ecdsa("ecdsa-p256", p256, 32),
  ecdsa("ecdsa-p384", p384, 48),
  ecdsa("ecdsa-p256(rfc6979)", p256, 32),
  ecdsa("ecdsa-p384(rfc6979)", p384, 48),
  ML_DSA_44,
  mlDsa("ml-dsa-65", ml_dsa65, 1952, 3309),
  mlDsa("ml-dsa-87", ml_dsa87, 2592, 4627),
];

/** evosign's other bases. A key file may have such keys beside ones that can be checked here. */
const ABSENT_BASES = /^(dsa-2048|elgamal-2048|rabin-[1-9]\d*|effs\(.*\))$/;

/**
 * The base with this expression, whose head is `name` and whose arguments are `options`. "absent" is
 * for one that evosign has and this package lacks, and null for one that is unknown.
 */
export function baseOf(expression: string, name: string, options: string[]): Base | "absent" | null {
  const rsaBits = /^rsa-([1-9]\d*)$/.exec(name)?.[1];
  if (rsaBits !== undefined) return rsa(expression, Number(rsaBits), options);
  if (ABSENT_BASES.test(expression)) return "absent";
  return FIXED_BASES.find((base) => base.name === expression) ?? null;
}

function ecdsa(name: string, curve: typeof p256, width: number): Base {
  // `prehash` applies SHA-256 for P-256 and SHA-384 for P-384.
  const rules = { prehash: true, lowS: true, format: "compact" } as const;
  return {
    name,
    keyLength: 1 + 2 * width,
    signatureLength: 2 * width,
    isWeak: false,
    verify: (key, message, signature) => key[0] === 4 && holds(() => curve.verify(signature, message, key, rules)),
  };
}

function mlDsa(name: string, scheme: typeof ml_dsa44, keyLength: number, signatureLength: number): Base {
  return {
    name,
    keyLength,
    signatureLength,
    isWeak: false,
    verify: (key, message, signature) => holds(() => scheme.verify(signature, message, key)),
  };
}

function rsa(name: string, bits: number, options: string[]): Base | "absent" {
  const paddings = options.filter((option) => /^(pkcs1|x931|iso9796)$/.test(option));
  const shapes = options.filter((option) => /^(provable|primes\(([2-9]|1[0-6])\))$/.test(option));
  const hashes = options.filter((option) => hasRsaHash(option) || option === "whirlpool");
  const kinds = [paddings, shapes, hashes];
  if (kinds.flat().length !== options.length || kinds.some((kind) => kind.length > 1)) {
    throw new Invalid(`${name} has an unknown option, or two of one kind`);
  }

  const isProvable = shapes[0] === "provable";
  const hash = hashes[0] ?? (isProvable ? "shake256" : "sha256");
  const primeBits = Math.floor(bits / (isProvable ? 4 : Number(/\d+/.exec(shapes[0] ?? "2")?.[0])));
  if (bits < 512 || bits > 16384 || primeBits < 64 || (isProvable && !/^(shake|mgf1)/.test(hash))) {
    throw new Invalid(`${name} is no valid choice of RSA parameters`);
  }
  if ((paddings[0] ?? "pkcs1") !== "pkcs1" || !hasRsaHash(hash)) return "absent";
  if (!fitsPkcs1(bits, hash)) throw new Invalid(`the hash of ${name} does not fit its modulus`);

  const length = Math.ceil(bits / 8);
  return {
    name,
    keyLength: length,
    signatureLength: length,
    isWeak: bits < 2048 || primeBits < 512,
    verify: (key, message, signature) => verifyPkcs1({ bits, hash }, key, message, signature),
  };
}

/** The libraries throw on some malformed keys and signatures, and return false on others. */
function holds(check: () => boolean): boolean {
  try {
    return check();
  } catch {
    return false;
  }
}
