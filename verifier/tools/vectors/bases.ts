// Vectors for the base schemes, with the keys and signatures that no mutation would find. Each crafted
// key is under the public key's root, so only the base's own rule can reject it.

import { ED25519_TORSION_SUBGROUP, ed25519 } from "@noble/curves/ed25519.js";
import { p256, p384 } from "@noble/curves/nist.js";
import { ecdsaKey, edKey, type MakeBase, mgf1, mlDsaKey, nodeHash, type Padding } from "../signer/bases.ts";
import { pkcs1, PKCS1_SHA256, rsaKey } from "../signer/bases.ts";
import { Key, signFile } from "../signer/key.ts";
import { base, ED25519, product, type Scheme } from "../signer/schemes.ts";
import { cat, flip, nth, seeded, sha256, toBytes, toNumber, u8 } from "../signer/wire.ts";
import { Suite } from "./suite.ts";

const { Point } = ed25519;
type Point = typeof Point.BASE;
const ORDER = Point.Fn.ORDER;
const FIELD = Point.Fp.ORDER;
/** A point of order 8. */
const TORSION = nth(ED25519_TORSION_SUBGROUP.map((hex) => Point.fromHex(hex)).filter((p) => !p.double().double().is0()), 0);

export function bases(): Suite {
  const suite = new Suite("Base schemes, as keys of one period.", "verify -p key.pub file", { file: "data\n" });
  addEd25519(suite);
  addEcdsa(suite);
  addMlDsa(suite);
  addRsa(suite);
  return suite;
}

function filesOf(scheme: Scheme) {
  const key = new Key("base", scheme, [0]);
  return { "key.pub": `${key.text}\n`, "file.evosig": signFile(key, 0, "data\n").text };
}
const signed = (expression: string, make: MakeBase) => filesOf(base(expression, make));

type Change = (signature: Uint8Array, publicKey: Uint8Array) => Uint8Array;
const changed = (make: MakeBase, change: Change): MakeBase => (label) => {
  const { publicKey, sign } = make(label);
  return { publicKey, sign: (message) => change(sign(message), publicKey) };
};
const withKey = (make: MakeBase, change: (key: Uint8Array) => Uint8Array): MakeBase => (label) => {
  const key = make(label);
  return { ...key, publicKey: change(key.publicKey) };
};

const littleEndian = (value: bigint) => toBytes(value, 32).reverse();
const fromLittleEndian = (bytes: Uint8Array) => toNumber(cat(bytes).reverse());

interface Crafted {
  /** The secret scalar, and the torsion that is added to its point. */
  secret?: bigint;
  keyTorsion?: Point;
  /** The nonce, if it is fixed, and the torsion that is added to its point. */
  nonce?: bigint;
  nonceTorsion?: Point;
  encodedKey?: Uint8Array;
  encodedNonce?: Uint8Array;
  /** Whether `[S]B = R + [k]A` is to hold exactly. With the cofactor it always does. */
  holds: boolean;
}

/** Tries nonces until the torsion in the equation cancels, or does not, as asked. */
function craftedEd25519({ secret = 7n, keyTorsion = Point.ZERO, nonceTorsion = Point.ZERO, ...crafted }: Crafted): MakeBase {
  const A = Point.BASE.multiplyUnsafe(secret).add(keyTorsion);
  const publicKey = crafted.encodedKey ?? A.toBytes();
  function sign(message: Uint8Array): Uint8Array {
    for (let attempt = 0; attempt < 1000; attempt++) {
      const nonce = crafted.nonce ?? toNumber(seeded(`nonce ${attempt}`)) % ORDER;
      const R = Point.BASE.multiplyUnsafe(nonce).add(nonceTorsion);
      const commitment = crafted.encodedNonce ?? R.toBytes();
      const k = fromLittleEndian(nodeHash("sha512")(cat(commitment, publicKey, message))) % ORDER;
      const cancels = nonceTorsion.add(keyTorsion.multiplyUnsafe(k)).is0();
      if (cancels === crafted.holds) return cat(commitment, littleEndian((nonce + k * secret) % ORDER));
    }
    throw new Error("no nonce gives such a signature");
  }
  return () => ({ publicKey, sign });
}

function addEd25519(suite: Suite): void {
  const crafted = (how: Crafted) => signed("ed25519", craftedEd25519(how));
  const COFACTOR = "the equation holds only with the cofactor";
  suite.valid("ed25519", signed("ed25519", edKey));
  suite.valid("a key of mixed order, whose torsion cancels", crafted({ keyTorsion: TORSION, holds: true }));
  suite.valid("a key and an R of mixed order that cancel", crafted({ keyTorsion: TORSION, nonceTorsion: TORSION, holds: true }));
  suite.rejected("a key of mixed order", COFACTOR, crafted({ keyTorsion: TORSION, holds: false }));
  suite.rejected("an R of mixed order", COFACTOR, crafted({ nonceTorsion: TORSION, holds: false }));

  for (const [index, hex] of ED25519_TORSION_SUBGROUP.entries()) {
    const files = crafted({ secret: 0n, keyTorsion: Point.fromHex(hex), holds: true });
    suite.rejected(`key ${index} of small order`, "the equation holds, but the key is of small order", files);
  }
  suite.rejected("the identity as R", "the equation holds, but R is of small order", crafted({ nonce: 0n, holds: true }));

  const identities = { "y = p + 1": littleEndian(FIELD + 1n), "x = -0": littleEndian(2n ** 255n + 1n) };
  for (const [name, encoded] of Object.entries(identities)) {
    suite.rejected(`a key with ${name}`, "it is not canonical", crafted({ secret: 0n, encodedKey: encoded, holds: true }));
    suite.rejected(`an R with ${name}`, "it is not canonical", crafted({ nonce: 0n, encodedNonce: encoded, holds: true }));
  }
  suite.rejected("a key that is no point", "y = 2 is not on the curve", crafted({ encodedKey: littleEndian(2n), holds: true }));

  const unreduced: Change = (signature) =>
    cat(signature.subarray(0, 32), littleEndian(fromLittleEndian(signature.subarray(32)) + ORDER));
  suite.rejected("S plus the order", "S is not reduced", signed("ed25519", changed(edKey, unreduced)));
  suite.rejected("a signature of 65 bytes", "it is too long", signed("ed25519", changed(edKey, (bytes) => cat(bytes, u8(0)))));
  suite.rejected("an empty signature", "it is too short", signed("ed25519", changed(edKey, () => cat())));

  const top = base("ed25519", craftedEd25519({ nonceTorsion: TORSION, holds: false }));
  suite.rejected("a certificate with an R of mixed order", COFACTOR, filesOf(product(top, ED25519)));
}

function addEcdsa(suite: Suite): void {
  for (const [bits, curve] of [[256, p256], [384, p384]] as const) {
    const [name, make, width, order] = [`ecdsa-p${bits}`, ecdsaKey(bits), bits / 8, curve.Point.Fn.ORDER];
    const withS = (change: (s: bigint) => bigint) =>
      changed(make, (bytes) => cat(bytes.subarray(0, width), toBytes(change(toNumber(bytes.subarray(width))), width)));
    const rejected = (what: string, cause: string, bad: MakeBase) => suite.rejected(`${name}: ${what}`, cause, signed(name, bad));

    suite.valid(name, signed(name, make));
    suite.valid(`${name}(rfc6979)`, signed(`${name}(rfc6979)`, make));
    rejected("a high s", "s is not below half the order", withS((s) => order - s));
    rejected("another s", "the equation fails", withS((s) => s ^ 1n));
    rejected("r and s of 0", "they are out of range", changed(make, () => Buffer.alloc(2 * width)));
    rejected("a signature in DER", "it is not r ‖ s", changed(make, (bytes) => curve.Signature.fromBytes(bytes).toBytes("der")));
    rejected("a key off the curve", "it is no point", withKey(make, (key) => flip(key, -1)));
    const hybrid = (key: Uint8Array) => cat(u8(6 + ((key.at(-1) ?? 0) & 1)), key.subarray(1));
    rejected("a key in the hybrid form", "it does not start with 04", withKey(make, hybrid));
  }
}

function addMlDsa(suite: Suite): void {
  for (const level of [44, 65, 87] as const) suite.valid(`ml-dsa-${level}`, signed(`ml-dsa-${level}`, mlDsaKey(level)));
  const rejected = (what: string, cause: string, bad: MakeBase) => suite.rejected(`ml-dsa-44: ${what}`, cause, signed("ml-dsa-44", bad));
  rejected("a context", "the context must be empty", mlDsaKey(44, cat("evosign")));
  rejected("a changed response", "the equation fails", changed(mlDsaKey(44), (bytes) => flip(bytes, 100)));

  // The last 84 bytes are up to 80 hints, padded with zeros, and four counts.
  const padded: Change = (bytes) => flip(bytes, -5);
  const swapped: Change = (bytes) => cat(bytes.subarray(0, -84), cat(bytes.subarray(-84, -82)).reverse(), bytes.subarray(-82));
  rejected("hints that are not padded with zeros", "it is not canonical", changed(mlDsaKey(44), padded));
  rejected("hints out of order", "it is not canonical", changed(mlDsaKey(44), swapped));
}

function addRsa(suite: Suite): void {
  const valid = (expression: string, pad: Padding, how = {}) =>
    suite.valid(expression, signed(expression, rsaKey(parseInt(expression.slice(4)), pad, how)));
  const NIST = "06096086480165030402";
  const MGF1 = "301a06092a864886f70d010108300d";

  valid("rsa-2048", PKCS1_SHA256);
  valid("rsa-2051(sha256, pkcs1)", PKCS1_SHA256);
  valid("rsa-1024(sha224)", pkcs1(`302d300d${NIST}040500041c`, nodeHash("sha224")));
  valid("rsa-1024(sha384)", pkcs1(`3041300d${NIST}0205000430`, nodeHash("sha384")));
  valid("rsa-1024(primes(3), sha512)", pkcs1(`3051300d${NIST}0305000440`, nodeHash("sha512")));
  valid("rsa-1024(sha512-224)", pkcs1(`302d300d${NIST}050500041c`, nodeHash("sha512-224")));
  valid("rsa-1024(sha512-256)", pkcs1(`3031300d${NIST}0605000420`, nodeHash("sha512-256")));
  valid("rsa-1025(shake128)", pkcs1(`3054300f${NIST}11020202080441`, nodeHash("shake128", 65)));
  valid("rsa-2048(provable)", pkcs1(`308194300f${NIST}1202020400048180`, nodeHash("shake256", 128)));
  valid("rsa-1030(mgf1-sha256)", pkcs1(`305f${MGF1}${NIST}0105000441`, mgf1("sha256", 65)));
  valid("rsa-1024(mgf1-sha512)", pkcs1(`305e${MGF1}${NIST}0305000440`, mgf1("sha512", 64)));

  const x931: Padding = (message, length) =>
    cat(u8(0x6b), Buffer.alloc(length - 36, 0xbb), u8(0xba), sha256(message), u8(0x34), u8(0xcc));
  valid("rsa-1024(x931)", x931, { smallerRoot: true }).optional = true;

  const rejected = (what: string, cause: string, bad: MakeBase, bits = 1024) =>
    suite.rejected(`rsa: ${what}`, cause, signed(`rsa-${bits}`, bad));
  const ENCODING = "the representative is not the one that the message has";
  const trailing: Padding = (message, length) => cat(PKCS1_SHA256(message, length - 16), seeded("junk", 16));
  rejected("bytes after the hash", ENCODING, rsaKey(1024, trailing));
  rejected("a DigestInfo without its NULL", ENCODING, rsaKey(1024, pkcs1(`302f300b${NIST}010420`, nodeHash("sha256"))));
  rejected("another hash", ENCODING, rsaKey(1024, pkcs1(`3051300d${NIST}0305000440`, nodeHash("sha512"))));
  rejected("another padding", ENCODING, rsaKey(1024, x931));
  rejected("a changed filler", ENCODING, rsaKey(1024, (message, length) => flip(PKCS1_SHA256(message, length), 20)));

  const make = rsaKey(1025, PKCS1_SHA256);
  const shifted = (sign: bigint): Change => (bytes, key) => toBytes(toNumber(key) + sign * toNumber(bytes), bytes.length);
  rejected("the root plus the modulus", "it is not below the modulus", changed(make, shifted(1n)), 1025);
  rejected("the negated root", ENCODING, changed(make, shifted(-1n)), 1025);
  rejected("a leading zero byte", "it is too long", changed(make, (bytes) => cat(u8(0), bytes)), 1025);
  rejected("a modulus that is a bit short", "it must have exactly N bits", rsaKey(1023, PKCS1_SHA256));
  rejected("a modulus that is a bit long", "it must have exactly N bits", rsaKey(1026, PKCS1_SHA256), 1025);
}
