// Reads and hashes the added files, and reports how far it is.
//
// Invariant: a file is read to its end and has the size that it was added with, or reading it fails.

import { createHasher, type HashName } from "../../../src/index.ts";
import type { Input, Progress } from "../protocol.ts";
import { count, formatSize, quote, say, type Words } from "../words.ts";

/** The browser could not give a file's bytes. That says nothing of whether they are genuine. */
export class Unreadable extends Error {}

/** Opening a file takes a browser much longer than reading a small one, so several are read at once. */
const PARALLEL_READS = 8;
const PIECE_LENGTH = 2 * 2 ** 20;
const MILLIS_BETWEEN_REPORTS = 100;

export class Reader {
  readonly #report: (progress: Progress) => void;
  readonly #digests = new Map<string, Uint8Array | Unreadable>();
  #lastReport = -Infinity;

  constructor(report: (progress: Progress) => void) {
    this.#report = report;
  }

  /** The first `length` bytes, or all if there are fewer. */
  async head(input: Input, length: number): Promise<Uint8Array> {
    const file = fileOf(input);
    const part = file.size > length ? file.slice(0, length) : file;
    const bytes = await part.arrayBuffer().catch(failAsChanged);
    if (bytes.byteLength !== part.size) failAsChanged();
    return new Uint8Array(bytes);
  }

  async whole(input: Input, limit: number): Promise<Uint8Array> {
    if (fileOf(input).size > limit) throw new Unreadable(`it is larger than the ${formatSize(limit)} that a file of its kind may have`);
    return this.head(input, limit);
  }

  /** Hashes these files under one progress bar. `digest` then has the results. */
  async hashAll(inputs: readonly Input[], hash: HashName): Promise<void> {
    const wanted = [...new Set(inputs)].filter((input) => !this.#digests.has(`${hash} ${input.id}`));
    const total = wanted.reduce((sum, input) => sum + (input.file?.size ?? 0), 0);
    const task = say`Reading ${wanted.length === 1 ? quote(wanted[0]?.path ?? "") : `${count(wanted.length)} files`}`;
    let done = 0;
    await inParallel(wanted, async (input) => {
      const onBytes = (length: number) => {
        done += length;
        this.#reportSometimes({ task, fraction: done / total, amount: `${formatSize(done)} of ${formatSize(total)}` });
      };
      this.#digests.set(`${hash} ${input.id}`, await orUnreadable(streamDigest(input, hash, onBytes)));
    });
  }

  digest(input: Input, hash: HashName): Uint8Array | Unreadable {
    const digest = this.#digests.get(`${hash} ${input.id}`);
    if (!digest) throw new Error(`${input.path} was not hashed`);
    return digest;
  }

  /** Reports a step of a task that goes through `total` things. */
  step(task: Words, done: number, total: number): void {
    if (total > 1) this.#reportSometimes({ task, fraction: done / total, amount: `${count(done)} of ${count(total)}` });
  }

  /** Reports a task that cannot tell how far it is. */
  begin(task: Words): void {
    this.#report({ task, fraction: null, amount: "" });
  }

  #reportSometimes(progress: Progress): void {
    if (performance.now() - this.#lastReport < MILLIS_BETWEEN_REPORTS) return;
    this.#lastReport = performance.now();
    this.#report(progress);
  }
}

/** Gives an `Unreadable` as a value, and lets any other failure through. */
export async function orUnreadable<Value>(reading: Promise<Value>): Promise<Value | Unreadable> {
  try {
    return await reading;
  } catch (error) {
    if (error instanceof Unreadable) return error;
    throw error;
  }
}

/** Like `Promise.all` over `map`, with only a few under way at a time. */
export async function inParallel<From, To>(things: readonly From[], work: (thing: From) => Promise<To>): Promise<To[]> {
  const results = new Array<To>(things.length);
  const queue = things.entries();
  const takeTurns = async () => {
    for (const [place, thing] of queue) results[place] = await work(thing);
  };
  await Promise.all(Array.from({ length: PARALLEL_READS }, takeTurns));
  return results;
}

/**
 * Reads a stream and not slices: of a file that has grown since it was added, Firefox's slices end at the
 * old size, so the digest would be that of its start alone.
 */
async function streamDigest(input: Input, hash: HashName, onBytes: (length: number) => void): Promise<Uint8Array> {
  const file = fileOf(input);
  const hasher = await createHasher(hash);
  const readPiece = pieceReader(file);
  let length = 0;
  let coming = readPiece();
  for (;;) {
    const { done, value } = await coming.catch(failAsChanged);
    if (done) break;
    // The browser fetches the next piece while this one is hashed.
    coming = readPiece();
    hasher.update(value);
    length += value.length;
    onBytes(value.length);
  }
  if (length !== file.size) failAsChanged();
  return hasher.digest();
}

/**
 * Reads into two buffers by turns, which costs a browser much less than a new buffer for each piece.
 * A piece stays intact during the next read, but not the one after.
 */
function pieceReader(file: File): () => Promise<ReadableStreamReadResult<Uint8Array>> {
  const stream = file.stream();
  let reader: ReadableStreamBYOBReader;
  try {
    reader = stream.getReader({ mode: "byob" });
  } catch {
    // Not every browser can read a file into the caller's buffer.
    const plainReader = stream.getReader();
    return () => plainReader.read();
  }

  const length = Math.min(file.size + 1, PIECE_LENGTH);
  let [free, inUse] = [new ArrayBuffer(length), new ArrayBuffer(length)];
  return async () => {
    const result = await reader.read(new Uint8Array(free));
    if (!result.done) [free, inUse] = [inUse, result.value.buffer];
    return result;
  };
}

function failAsChanged(): never {
  throw new Unreadable("it has changed or moved since it was added, or the browser may not read it. Remove it and add it again");
}

function fileOf(input: Input): File {
  if (!input.file) throw new Unreadable("the browser could not open it. If it is a folder, remove it and add it with “Choose a folder”");
  return input.file;
}
