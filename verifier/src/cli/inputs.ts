// Reads the command's files, and the flags that say whom it trusts.

import { closeSync, existsSync, fstatSync, openSync, type PathLike, readSync } from "node:fs";
import { join, utf8 } from "../encoding/bytes.ts";
import { parseDecimal } from "../encoding/text.ts";
import { parseTime } from "../encoding/time.ts";
import { failureOf } from "../errors.ts";
import { CannotCheck, createHasher, type HashName, kindOf, parseKeys, parsePolicy, type Theft, type Trust } from "../index.ts";
import type { CommonFlags } from "./command.ts";

export const MAX_TEXT_BYTES = 16 * 2 ** 20;
const BLOCK_BYTES = 2 ** 20;
const PIPE_BYTES = 2 ** 16;

const REASONS: Record<string, string> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a folder",
  EACCES: "permission is denied",
};

let hasReadStdin = false;

export async function readTrust(flags: CommonFlags): Promise<Trust> {
  const { "public-key": keyFile, "key-text": keyTexts, policy, "stolen-at": stolenAt } = flags;
  const keys = keyFile === undefined ? [] : await readTrusted(keyFile, parseKeys);
  for (const text of keyTexts ?? []) keys.push(...parseTrusted("-P", utf8(text), parseKeys));
  if (keys.length === 0) throw new CannotCheck("give the trusted keys with -p FILE or -P KEY");
  return {
    keys,
    policy: policy === undefined ? undefined : await readTrusted(policy, parsePolicy),
    stolenAt: stolenAt === undefined ? undefined : parseTheft(stolenAt),
  };
}

/** Reads one of the verifier's own files. If that is malformed, nothing is forged and nothing can be checked. */
export async function readTrusted<T>(path: string, parse: (file: Uint8Array) => T, limit = MAX_TEXT_BYTES) {
  return parseTrusted(path, await readWhole(path, limit), parse);
}

/** Throws `CannotCheck` if the file cannot be read or has over `limit` bytes. `-` is standard input. */
export async function readWhole(path: string, limit: number): Promise<Uint8Array> {
  const blocks = [];
  let length = 0;
  for await (const block of blocksOf(path)) {
    length += block.length;
    if (length > limit) throw new CannotCheck(`${path} is larger than the limit of ${limit / 2 ** 20} MiB`);
    blocks.push(block);
  }
  return join(blocks);
}

export const readIfPresent = async (path: string): Promise<Uint8Array | null> =>
  existsSync(path) ? readWhole(path, MAX_TEXT_BYTES) : null;

export async function hashFile(path: PathLike, hash: HashName): Promise<Uint8Array> {
  const hasher = await createHasher(hash);
  for await (const block of blocksOf(path)) hasher.update(block);
  return hasher.digest();
}

/** An error of the system's, as a failure to check. */
export const unreadable = (path: PathLike, error: unknown): CannotCheck =>
  new CannotCheck(`cannot read ${path.toString()}: ${plainReason(error)}`);

function plainReason(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return REASONS[(error as NodeJS.ErrnoException).code ?? ""] ?? error.message;
}

async function* blocksOf(path: PathLike): AsyncGenerator<Uint8Array> {
  if (path === "-") {
    // A second reading would find it empty, and judge an empty file.
    if (hasReadStdin) throw new CannotCheck("standard input can be given only once");
    hasReadStdin = true;
  }
  try {
    yield* path === "-" ? process.stdin : blocksOfFile(path);
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** Most inputs are small, so a block is no larger than its file. A pipe tells no size. */
function* blocksOfFile(path: PathLike): Generator<Uint8Array> {
  const descriptor = openSync(path, "r");
  try {
    const blockBytes = Math.min(fstatSync(descriptor).size || PIPE_BYTES, BLOCK_BYTES);
    for (;;) {
      const block = Buffer.allocUnsafe(blockBytes);
      const length = readSync(descriptor, block);
      if (length === 0) return;
      yield block.subarray(0, length);
    }
  } finally {
    closeSync(descriptor);
  }
}

function parseTrusted<T>(name: string, file: Uint8Array, parse: (file: Uint8Array) => T): T {
  try {
    return parse(file);
  } catch (error) {
    if (kindOf(file) === "secret") throw new CannotCheck(`${name}: it is a secret key or token, which no check needs; -p takes the .pub file`);
    throw new CannotCheck(`${name}: ${failureOf(error).cause}`);
  }
}

function parseTheft(text: string): Theft {
  const period = parseDecimal(text.trim());
  if (period !== null) return { period };
  const time = text === "now" ? Date.now() : parseTime(text.trim());
  if (time === null) throw new CannotCheck(`--stolen-at takes a period, or a time such as 2027-01-31T14:00Z`);
  return { time };
}
