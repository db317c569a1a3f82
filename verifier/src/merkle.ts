// The Merkle trees of RFC 6962, which hold a chunk's pieces, a seal's entries and a witnessed key's periods.

import { sha256 } from "@noble/hashes/sha2.js";
import { bitLength, concat, u8 } from "./encoding/bytes.ts";
import type { Reader } from "./encoding/reader.ts";

/** The way from one leaf to the root. */
export interface Path {
  index: bigint;
  leaves: bigint;
  /** From the leaf up. */
  siblings: Uint8Array[];
}

export const leafHash = (...parts: Uint8Array[]): Uint8Array => sha256(concat(u8(0), ...parts));
const nodeHash = (left: Uint8Array, right: Uint8Array): Uint8Array => sha256(concat(u8(1), left, right));

/** The root over these leaf hashes. */
export function treeRoot(leaves: readonly Uint8Array[]): Uint8Array {
  if (leaves.length <= 1) return leaves[0] ?? sha256(new Uint8Array());
  const split = Number(leftSize(BigInt(leaves.length)));
  return nodeHash(treeRoot(leaves.slice(0, split)), treeRoot(leaves.slice(split)));
}

/** Reads a `path`, whose index and number of leaves fix how many siblings follow. */
export function readPath(reader: Reader): Path {
  const index = reader.varint();
  const leaves = reader.varint();
  if (index >= leaves) reader.fail("a path starts outside its tree");
  return { index, leaves, siblings: turns(index, leaves).map(() => reader.hash()) };
}

/** The root that a path leads to from a leaf hash. Null if the path does not fit its tree. */
export function followPath(leaf: Uint8Array, { index, leaves, siblings }: Path): Uint8Array | null {
  const isRight = turns(index, leaves);
  if (index >= leaves || isRight.length !== siblings.length) return null;
  return siblings.reduce(
    (node, sibling, level) => (isRight[level] ? nodeHash(sibling, node) : nodeHash(node, sibling)),
    leaf,
  );
}

/** For each node from the leaf up, whether it is a right child. */
function turns(index: bigint, leaves: bigint): boolean[] {
  if (leaves <= 1n) return [];
  const left = leftSize(leaves);
  return index < left ? [...turns(index, left), false] : [...turns(index - left, leaves - left), true];
}

/** The largest power of two below `leaves`. */
const leftSize = (leaves: bigint): bigint => 1n << BigInt(bitLength(leaves - 1n) - 1);
