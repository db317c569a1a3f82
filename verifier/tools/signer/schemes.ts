// The constructions, for the test signer. A key is built for a few chosen periods only. Every subtree
// without one of them is a made-up hash, so a key of 2^64 - 1 periods costs no more than a small one.

import { blake2b } from "@noble/hashes/blake2.js";
import { type BaseKey, edKey, type MakeBase } from "./bases.ts";
import { cat, H, seeded, tag, u64 } from "./wire.ts";

export interface Scheme {
  expression: string;
  periods: bigint;
  /** Makes a key that can sign in each of `wanted`. */
  build(label: string, wanted: bigint[]): Built;
}

interface Built {
  root: Uint8Array;
  open(period: bigint): { proof: Uint8Array; leaf: BaseKey };
}

type Pair = (left: Uint8Array, right: Uint8Array) => Uint8Array;
const pair: Pair = (left, right) => H("pair", left, right);
const cardanoPair: Pair = (left, right) => blake2b(cat(left, right), { dkLen: 32 });

export function base(expression: string, make: MakeBase, rootOf = (key: Uint8Array): Uint8Array => H("base", key)): Scheme {
  return {
    expression,
    periods: 1n,
    build(label) {
      const leaf = make(label);
      return { root: rootOf(leaf.publicKey), open: () => ({ proof: leaf.publicKey, leaf }) };
    },
  };
}

export const ED25519 = base("ed25519", edKey);

export function sum(first: Scheme, second: Scheme, join = pair, givesBoth = false): Scheme {
  return {
    expression: `sum(${first.expression}, ${second.expression})`,
    periods: first.periods + second.periods,
    build(label, wanted) {
      const early = wanted.filter((period) => period < first.periods);
      const late = wanted.filter((period) => period >= first.periods).map((period) => period - first.periods);
      const [left, right] = [buildIfWanted(first, `${label}l`, early), buildIfWanted(second, `${label}r`, late)];
      return {
        root: join(left.root, right.root),
        open(period) {
          const isLeft = period < first.periods;
          const { proof, leaf } = isLeft ? left.open(period) : right.open(period - first.periods);
          const sibling = isLeft ? right.root : left.root;
          return { proof: givesBoth ? cat(proof, left.root, right.root) : cat(proof, sibling), leaf };
        },
      };
    },
  };
}

export function isum(height: number, inner: Scheme, join = pair, givesBoth = false): Scheme {
  const half = height === 0 ? null : isum(height - 1, inner, join, givesBoth);
  const whole = half ? sum(half, half, join, givesBoth) : inner;
  return { ...whole, expression: `isum(${height}, ${inner.expression})` };
}

export function cardano(depth: number, isCompact: boolean): Scheme {
  const givesBoth = !isCompact && depth > 0;
  const tree = isum(depth, base("", edKey, (key) => key), cardanoPair, givesBoth);
  return {
    expression: isCompact ? `cardano-compact(${depth})` : depth === 6 ? "cardano" : `cardano(${depth})`,
    periods: tree.periods,
    build(label, wanted) {
      const { root, open } = tree.build(label, wanted);
      // The Sum's lowest pair has the leaf's key already.
      return { root, open: (period) => ({ ...open(period), proof: open(period).proof.subarray(givesBoth ? 32 : 0) }) };
    },
  };
}

/** `domain` is for vectors whose certificates have the wrong tag. */
export function product(top: Scheme, bottom: Scheme, domain = "product"): Scheme {
  return {
    expression: `product(${top.expression}, ${bottom.expression})`,
    periods: top.periods * bottom.periods,
    build: epochs(domain, top, () => bottom, (period) => [period / bottom.periods, period % bottom.periods]),
  };
}

export function mmm(count: number, inner: Scheme): Scheme {
  const top = isum(Math.ceil(Math.log2(count)), { ...inner, periods: 1n });
  function locate(period: bigint): [bigint, bigint] {
    let [epoch, rest] = [0n, period];
    while (rest >= inner.periods << epoch) rest -= inner.periods << epoch++;
    return [epoch, rest];
  }
  return {
    expression: `mmm(${count}, ${inner.expression})`,
    periods: (2n ** BigInt(count) - 1n) * inner.periods,
    build: epochs("mmm", top, (epoch) => isum(Number(epoch), inner), locate),
  };
}

export function bmtree(height: number, inner: Scheme): Scheme {
  return {
    expression: `bmtree(${height}, ${inner.expression})`,
    periods: inner.periods << BigInt(height),
    build(label, wanted) {
      const within = wanted.map((period) => period % inner.periods);
      const node = (level: number, index: bigint) => inner.build(`${label} ${level} ${index}`, level === 0 ? within : [0n]);
      return {
        root: node(height, 0n).root,
        open(period) {
          let index = period / inner.periods;
          const { proof, leaf } = node(0, index).open(period % inner.periods);
          const parts = [proof];
          for (let level = 0; level < height; level++, index /= 2n) {
            const statement = cat(tag("bmtree"), u64(level), u64(index), node(level, index).root);
            parts.push(certificate(node(level + 1, index / 2n), 0n, statement));
          }
          return { proof: cat(...parts), leaf };
        },
      };
    },
  };
}

/** A top key that certifies one bottom key for each epoch. `locate` gives a period's epoch and its place in it. */
function epochs(
  domain: string,
  top: Scheme,
  bottomOf: (epoch: bigint) => Scheme,
  locate: (period: bigint) => [bigint, bigint],
): Scheme["build"] {
  return (label, wanted) => {
    const places = wanted.map(locate);
    const issuer = top.build(`${label}t`, places.map(([epoch]) => epoch));
    return {
      root: issuer.root,
      open(period) {
        const [epoch, within] = locate(period);
        const own = places.filter(([other]) => other === epoch).map(([, place]) => place);
        const bottom = bottomOf(epoch).build(`${label} ${epoch}`, own);
        const { proof, leaf } = bottom.open(within);
        return { proof: cat(proof, certificate(issuer, epoch, cat(tag(domain), u64(epoch), bottom.root))), leaf };
      },
    };
  };
}

function certificate(issuer: Built, period: bigint, statement: Uint8Array): Uint8Array {
  const { proof, leaf } = issuer.open(period);
  return cat(proof, leaf.sign(statement));
}

function buildIfWanted(scheme: Scheme, label: string, wanted: bigint[]): Built {
  if (wanted.length > 0) return scheme.build(label, wanted);
  return {
    root: seeded(label),
    open() {
      throw new RangeError("the key was not built for this period");
    },
  };
}
