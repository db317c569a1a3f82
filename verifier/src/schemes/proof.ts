// `resolve` from docs/formats.md, "Proofs": follows a signature's proof from its leaf out to a root.
//
// Nothing is verified here. The certificates met on the way are collected for the caller to verify.

import { blake2b } from "@noble/hashes/blake2.js";
import { bitLength, concat, equal, tag, taggedHash, u64 } from "../encoding/bytes.ts";
import { Reader } from "../encoding/reader.ts";
import { CannotCheck } from "../errors.ts";
import { type Base, ED25519 } from "./bases.ts";
import type { Scheme } from "./expression.ts";

const MAX_VERIFICATIONS = 1024;

/** A base key, and the root that the part of the proof read so far puts it under. */
export interface Resolved {
  root: Uint8Array;
  base: Base;
  key: Uint8Array;
}

/** A base signature that must verify. */
export interface Certificate {
  base: Base;
  key: Uint8Array;
  message: Uint8Array;
  signature: Uint8Array;
}

type Pair = (left: Uint8Array, right: Uint8Array) => Uint8Array;
const evosignPair: Pair = (left, right) => taggedHash("pair", left, right);
const cardanoPair: Pair = (left, right) => blake2b(concat(left, right), { dkLen: 32 });

/** `period` must be below the scheme's number of periods. */
export function resolveProof(scheme: Scheme, period: bigint, proof: Uint8Array) {
  return Reader.whole(proof, "the signature's proof", (reader) => {
    const walk = new Walk(reader);
    return { ...walk.resolve(scheme, period), certificates: walk.certificates };
  });
}

class Walk {
  readonly certificates: Certificate[] = [];
  readonly #reader: Reader;

  constructor(reader: Reader) {
    this.#reader = reader;
  }

  resolve(scheme: Scheme, period: bigint): Resolved {
    switch (scheme.kind) {
      case "base": {
        const key = this.#reader.bytes(scheme.base.keyLength);
        return { root: taggedHash("base", key), base: scheme.base, key };
      }
      case "absent":
        throw new CannotCheck(`the base ${scheme.name} cannot be checked here`);
      case "sum": {
        const { first, second } = scheme;
        if (period < first.periods) return this.#climb(this.resolve(first, period), 0n, 1);
        return this.#climb(this.resolve(second, period - first.periods), 1n, 1);
      }
      case "isum":
        return this.#tree(scheme.size, scheme.inner, period);
      case "product": {
        const epoch = period / scheme.second.periods;
        const bottom = this.resolve(scheme.second, period % scheme.second.periods);
        return this.#certify(bottom, this.resolve(scheme.first, epoch), tag("product"), u64(epoch));
      }
      case "bmtree":
        return this.#certificationTree(scheme.size, scheme.inner, period);
      case "mmm":
        return this.#mmm(scheme.size, scheme.inner, period);
      case "cardano":
      case "cardano-compact": {
        if (scheme.kind === "cardano" && scheme.depth > 0) return this.#cardanoSum(scheme.depth, period);
        const key = this.#reader.hash();
        return this.#climb({ root: key, base: ED25519, key }, period, scheme.depth, cardanoPair);
      }
    }
  }

  #tree(height: number, inner: Scheme, period: bigint): Resolved {
    return this.#climb(this.resolve(inner, period % inner.periods), period / inner.periods, height);
  }

  #certificationTree(height: number, inner: Scheme, period: bigint): Resolved {
    const index = period / inner.periods;
    let node = this.resolve(inner, period % inner.periods);
    for (let level = 0n; level < height; level++) {
      node = this.#certify(node, this.resolve(inner, 0n), tag("bmtree"), u64(level), u64(index >> level));
    }
    return node;
  }

  #mmm(epochs: number, inner: Scheme, period: bigint): Resolved {
    const epoch = bitLength(period / inner.periods + 1n) - 1;
    const earlier = (2n ** BigInt(epoch) - 1n) * inner.periods;
    const bottom = this.#tree(epoch, inner, period - earlier);
    const top = this.#climb(this.resolve(inner, 0n), BigInt(epoch), bitLength(BigInt(epochs - 1)));
    return this.#certify(bottom, top, tag("mmm"), u64(epoch));
  }

  /** Cardano's Sum gives both children at each level, of which the one on the path must be known already. */
  #cardanoSum(depth: number, period: bigint): Resolved {
    const readPair = (level: number) => {
      const [left, right] = [this.#reader.hash(), this.#reader.hash()];
      return { onPath: (period >> BigInt(level)) & 1n ? right : left, parent: cardanoPair(left, right) };
    };
    const lowest = readPair(0);
    let root = lowest.parent;
    for (let level = 1; level < depth; level++) {
      const { onPath, parent } = readPair(level);
      if (!equal(onPath, root)) this.#reader.fail("its levels do not fit together");
      root = parent;
    }
    return { root, base: ED25519, key: lowest.onPath };
  }

  #climb(from: Resolved, index: bigint, height: number, pair = evosignPair): Resolved {
    let root = from.root;
    for (let level = 0n; level < height; level++) {
      const sibling = this.#reader.hash();
      root = (index >> level) & 1n ? pair(sibling, root) : pair(root, sibling);
    }
    return { ...from, root };
  }

  /** Reads the signature by which `issuer` vouches for the root of `subject` at this `position`. */
  #certify(subject: Resolved, issuer: Resolved, ...position: Uint8Array[]): Resolved {
    const { base, key } = issuer;
    const signature = this.#reader.bytes(base.signatureLength);
    this.certificates.push({ base, key, message: concat(...position, subject.root), signature });
    if (this.certificates.length >= MAX_VERIFICATIONS) {
      throw new CannotCheck(`the signature needs more than the limit of ${MAX_VERIFICATIONS} verifications`);
    }
    return { ...subject, root: issuer.root };
  }
}
