// The formats' notation, for writing. This folder is a signer for tests only: it keeps every secret and
// erases nothing. It imports nothing from `src`, so that a mistake there is not repeated here.

import { createHash } from "node:crypto";

export type Bytes = Uint8Array | string;

export const cat = (...parts: Bytes[]): Buffer => Buffer.concat(parts.map((part) => Buffer.from(part)));
export const sha256 = (...parts: Bytes[]): Buffer => createHash("sha256").update(cat(...parts)).digest();

export const toNumber = (bytes: Uint8Array): bigint => BigInt(`0x0${cat(bytes).toString("hex")}`);
export const toBytes = (value: bigint | number, length: number): Buffer =>
  Buffer.from(BigInt.asUintN(8 * length, BigInt(value)).toString(16).padStart(2 * length, "0"), "hex");

export const u8 = (value: number) => toBytes(value, 1);
export const u32 = (value: number) => toBytes(value, 4);
export const u64 = (value: bigint | number) => toBytes(value, 8);

export function varint(value: bigint | number): Buffer {
  const [low, rest] = [Number(BigInt(value) % 128n), BigInt(value) / 128n];
  return rest === 0n ? u8(low) : cat(u8(low + 128), varint(rest));
}

export const sized = (bytes: Bytes) => cat(u32(cat(bytes).length), bytes);
export const short = (bytes: Bytes) => cat(varint(cat(bytes).length), bytes);
export const optional = (bytes?: Bytes) => (bytes === undefined ? u8(0) : cat(u8(1), bytes));
export const list = (items: Uint8Array[]) => Buffer.concat([varint(items.length), ...items]);

export const tag = (name: string) => cat("evosign/1/", name, u8(0));
export const H = (name: string, ...parts: Bytes[]) => sha256(tag(name), ...parts);

/** Bytes that look random and are the same on every run. */
export const seeded = (label: string, length = 32): Buffer =>
  createHash("shake256", { outputLength: length }).update(label).digest();

/** A copy with one bit changed. A negative index counts from the end. */
export function flip(bytes: Bytes, index: number): Buffer {
  const copy = cat(bytes);
  const at = index < 0 ? copy.length + index : index;
  copy.writeUInt8(copy.readUInt8(at) ^ 1, at);
  return copy;
}

export function armor(label: string, bytes: Uint8Array): string {
  const lines = cat(bytes).toString("base64").match(/.{1,64}/g) ?? [];
  return `-----BEGIN EVOSIGN ${label}-----\n${lines.join("\n")}\n-----END EVOSIGN ${label}-----\n`;
}

/** The item at an index that must exist. */
export function nth<T>(items: readonly T[], index: number): T {
  const item = items.at(index);
  if (item === undefined) throw new RangeError(`there is no item ${index}`);
  return item;
}

// RFC 6962's trees, level by level: a node without a partner moves up as it is.

export const leaf = (...parts: Bytes[]) => sha256(u8(0), ...parts);

function levelsOf(leaves: Buffer[]): Buffer[][] {
  if (leaves.length <= 1) return [leaves];
  const parents = [];
  for (let at = 0; at < leaves.length; at += 2) {
    const right = leaves[at + 1];
    parents.push(right ? sha256(u8(1), nth(leaves, at), right) : nth(leaves, at));
  }
  return [leaves, ...levelsOf(parents)];
}

export const rootOf = (leaves: Buffer[]): Buffer => nth(levelsOf(leaves), -1)[0] ?? sha256();
export const siblingsOf = (leaves: Buffer[], index: number): Buffer[] =>
  levelsOf(leaves).flatMap((level, height) => level[(index >> height) ^ 1] ?? []);
export const pathOf = (leaves: Buffer[], index: number): Buffer =>
  cat(varint(index), varint(leaves.length), ...siblingsOf(leaves, index));
