// Commits, their signatures and tiny repositories, for the test signer (docs/git-formats.md).

import { createHash } from "node:crypto";
import { EPOCH } from "./key.ts";
import { type Bytes, cat, optional, sized, toBytes, u32, u8 } from "./wire.ts";

export type ObjectFormat = "sha1" | "sha256";

export const MAGIC = cat("evosign git", u8(0));

/** A signature in git, before its armour. */
export const envelope = (signed: Bytes, receipt?: Bytes): Buffer =>
  cat(MAGIC, u8(1), sized(signed), optional(receipt === undefined ? undefined : sized(receipt)));

export function gitArmor(bytes: Bytes, width = 64): string {
  const lines = cat(bytes).toString("base64").replace(new RegExp(`.{1,${width}}`, "g"), "$&\n");
  return `-----BEGIN SIGNED MESSAGE-----\n${lines}-----END SIGNED MESSAGE-----\n`;
}

export const person = (role: string, who: string) => `${role} ${who} ${EPOCH} +0000\n`;

/** A header of several lines. `value` ends in a line feed. */
export const header = (name: string, value: string) => `${name} ${value.replace(/\n(?!$)/g, "\n ")}`;

/** Puts `headers` after a commit's other headers, as git does with a signature. */
export const withHeaders = (payload: string, headers: string) => payload.replace("\n\n", () => `\n${headers}\n`);

export interface GitObject {
  id: string;
  /** The content of its loose file. */
  stored: Buffer;
}

export function gitObject(type: string, content: Bytes, format: ObjectFormat = "sha1"): GitObject {
  const bytes = cat(`${type} ${cat(content).length}\0`, content);
  return { id: createHash(format).update(bytes).digest("hex"), stored: zlibStored(bytes) };
}

export const looseFiles = (...objects: GitObject[]): Record<string, Buffer> =>
  Object.fromEntries(objects.map(({ id, stored }) => [`.git/objects/${id.slice(0, 2)}/${id.slice(2)}`, stored]));

/** RFC 1950 around one stored block, since what a compressor writes depends on its version. */
function zlibStored(bytes: Buffer): Buffer {
  if (bytes.length > 0xffff) throw new RangeError("the object does not fit one stored block");
  let [low, high] = [1, 0];
  for (const byte of bytes) {
    low = (low + byte) % 65521;
    high = (high + low) % 65521;
  }
  const lengths = [bytes.length, ~bytes.length].map((length) => toBytes(length, 2).reverse());
  return cat(u8(0x78), u8(1), u8(1), ...lengths, bytes, u32(high * 65536 + low));
}
