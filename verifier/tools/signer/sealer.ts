// Seals, proofs of lines and bundles, for the test signer. It signs whatever it is told to, as a thief would.

import { createCipheriv } from "node:crypto";
import { encodeSignature, EPOCH, type Key, type Signed } from "./key.ts";
import { noteOf, type NoteSigner, WitnessedTree } from "./witness.ts";
import { armor, type Bytes, cat, H, leaf, list, optional, pathOf, rootOf, seeded, short, toBytes } from "./wire.ts";
import { nth, u64, u8, varint } from "./wire.ts";

/** A moment in milliseconds, so many minutes after `EPOCH`. */
export const minute = (minutes: number) => (EPOCH + 60 * minutes) * 1000;

/** What a chunk says of itself. */
interface ChunkFields {
  offset: number | bigint;
  line: number | bigint;
  midLine: number;
  bytes: number;
  pieces: number;
  open: number;
  late: number;
}

export interface Chunk {
  log: Log;
  firstLine: bigint;
  seed: Buffer;
  pieces: Buffer[];
  salts: Buffer[];
  leaves: Buffer[];
  encoded: Buffer;
}

export interface Seal {
  period: bigint;
  time: number;
  header: Buffer;
  entries: Buffer[];
  chunks: Chunk[];
  content: Buffer;
  hash: Buffer;
  signed: Signed;
}

/** One sealed file. */
export class Log {
  readonly path: Bytes;
  readonly name: Buffer;
  readonly id: Buffer;
  #end = { offset: 0n, line: 1n, midLine: 0 };

  constructor(serial: number, path: Bytes) {
    this.path = path;
    this.name = cat(varint(serial), short(path));
    this.id = H("log-file", u64(serial), path).subarray(0, 16);
  }

  /** Appends text, or the given pieces however they end. `lies` replaces what the chunk says. */
  append(text: Bytes | string[], lies: Partial<ChunkFields> = {}): Chunk {
    const cut = Array.isArray(text) ? text : (cat(text).toString("latin1").match(/[^\n]*\n|[^\n]+/g) ?? []);
    const pieces = cut.map((piece) => Buffer.from(piece, "latin1"));
    const open = nth(pieces, -1).at(-1) === 10 ? 0 : nth(pieces, -1).length;
    const said = { ...this.#end, bytes: cat(...pieces).length, pieces: pieces.length, open, late: 0, ...lies };

    const seed = seeded(`${this.id.toString("hex")} ${said.offset}`, 16);
    const salts = pieces.map((_, index) => createCipheriv("aes-128-ecb", seed, null).update(toBytes(index, 16)));
    const leaves = pieces.map((piece, index) => leaf(nth(salts, index), piece));
    const position = cat(varint(said.offset), varint(said.line), u8(said.midLine));
    const sizes = cat(varint(said.bytes), varint(said.pieces), varint(said.open));
    const encoded = cat(this.id, position, sizes, u8(said.late), varint(0), rootOf(leaves));

    const midLine = said.open > 0 ? 1 : 0;
    const firstLine = BigInt(said.line);
    this.#end = { offset: BigInt(said.offset) + BigInt(said.bytes), line: firstLine + BigInt(said.pieces - midLine), midLine };
    return { log: this, firstLine, seed, pieces, salts, leaves, encoded };
  }
}

export interface SpanParts {
  from?: number;
  to?: number;
  paths: Bytes[];
  names: Log[];
  seals: Seal[];
  /** The default is every chunk of the paths, in the seals that bound nothing. */
  chunks?: Pick<Chunk, "seed" | "pieces">[];
  /** Whether bodies share the ends of their proofs. */
  shares?: boolean;
}

export interface BundleParts {
  span?: SpanParts;
  lines?: Uint8Array[];
  links?: Seal[];
  notes?: Bytes[];
  /** Each is the index of a note, and a path. */
  inclusions?: [number, Uint8Array][];
}

export class Sealer {
  readonly key: Key;
  readonly seals: Seal[] = [];
  readonly #first: bigint;

  constructor(key: Key, firstPeriod = 0n) {
    this.key = key;
    this.#first = firstPeriod;
  }

  /** Makes the next seal, over chunks and other entries. */
  seal(time: number, items: (Chunk | Buffer)[] = [], lies: { previous?: Buffer; purpose?: string } = {}): Seal {
    const { previous = this.seals.at(-1)?.hash ?? Buffer.alloc(32), purpose = "log" } = lies;
    const period = this.#first + BigInt(this.seals.length);
    const chunks = items.filter((item) => "seed" in item);
    const entries = items.map((item) => ("seed" in item ? cat(u8(2), item.encoded) : item));
    const hints = (chunk: Chunk) => chunk.pieces.map((piece, at) => cat(u8(piece.length), nth(chunk.leaves, at).subarray(0, 4)));
    const details = H("seal-details", ...chunks.map((chunk) => cat(chunk.seed, ...hints(chunk))));

    const header = cat(previous, u64(time), u64(Math.min(time + 3600_000, minute(1e9))), details);
    const content = cat(header, varint(entries.length), rootOf(entries.map((entry) => leaf(entry))));
    const hash = H("seal", this.key.id, u64(period), content);
    const seal = { period, time, header, entries, chunks, content, hash, signed: this.key.sign(purpose, period, content) };
    this.seals.push(seal);
    return seal;
  }

  /** The parts of the proof of a line, one for each chunk that has a piece of it. */
  parts(log: Log, number: number | bigint): Buffer[] {
    return this.seals.flatMap((seal) =>
      seal.chunks.flatMap((chunk) => {
        const index = Number(BigInt(number) - chunk.firstLine);
        const piece = chunk.log === log ? chunk.pieces[index] : undefined;
        if (piece === undefined) return [];
        const entry = seal.entries.findIndex((other) => other.subarray(1).equals(chunk.encoded));
        const amongEntries = pathOf(seal.entries.map((other) => leaf(other)), entry);
        const opening = cat(short(piece), nth(chunk.salts, index), pathOf(chunk.leaves, index));
        return [cat(opening, chunk.encoded, amongEntries, seal.header, short(encodeSignature(seal.signed)))];
      }),
    );
  }

  /** The proof of a line from its name on, as a bundle has it. */
  line(log: Log, number: number | bigint, parts = this.parts(log, number)): Buffer {
    return cat(log.name, list(parts));
  }

  proof(line: Uint8Array): string {
    return armor("LOG PROOF", cat(u8(1), this.key.id, line));
  }

  bundle({ span, lines = [], links = [], notes = [], inclusions = [] }: BundleParts): string {
    const linked = list(links.map(({ period, content }) => cat(varint(period), content)));
    const paths = list(inclusions.map(([note, path]) => cat(varint(note), path)));
    const rest = cat(list(lines), linked, list(notes.map(short)), paths);
    return armor("LOG EVIDENCE", cat(u8(1), this.key.id, optional(span && encodeSpan(span)), rest));
  }

  /** A checkpoint of the first `size` seals that is cosigned at `time`, and the paths to it from `periods`. */
  cosigned(size: number, periods: number[], witnesses: NoteSigner[], time: number, index = 0) {
    const { head, leaves } = new WitnessedTree(this.key, size, this.seals.map((seal) => seal.signed));
    return {
      notes: [noteOf(head, witnesses.map((witness) => witness.sign(head, time / 1000)))],
      inclusions: periods.map((period): [number, Uint8Array] => [index, pathOf(leaves, period)]),
    };
  }

  checkpoint({ period, time, hash }: Pick<Seal, "period" | "time" | "hash">, received?: number): string {
    const date = (millis: number) => new Date(millis).toISOString();
    const fields = `key ${this.key.fingerprint}\nperiod ${period}\ntime ${date(time)}\nseal ${hash.toString("hex")}\n`;
    return `evosign log checkpoint 1\n${fields}${received === undefined ? "" : `received ${date(received)}\n`}`;
  }
}

function encodeSpan({ from, to, paths, names, seals, chunks, shares = true }: SpanParts): Buffer {
  const opens = (seal: Seal) => seal === seals[0] && from !== undefined && seal.time < from;
  const closes = (seal: Seal) => seal === seals.at(-1) && to !== undefined && seal.time >= to;
  const run = seals.filter((seal) => !opens(seal) && !closes(seal));
  const given = chunks ?? run.flatMap((seal) => seal.chunks).filter((chunk) => paths.includes(chunk.log.path));

  const bodies = seals.map(({ period, header, entries, signed: { proof, leafSignature } }, index) => {
    const before = shares ? seals[index - 1]?.signed.proof : undefined;
    let shared = 0;
    while (before && shared < proof.length && proof.at(-1 - shared) === before.at(-1 - shared)) shared++;
    const front = proof.subarray(0, proof.length - shared);
    return short(cat(varint(period), header, list(entries), short(front), varint(shared), short(leafSignature)));
  });
  return cat(
    ...[from, to].map((bound) => optional(bound === undefined ? undefined : u64(bound))),
    list(paths.map(short)),
    list(names.map((log) => log.name)),
    list(bodies),
    list(given.map(({ seed, pieces }) => cat(seed, short(cat(...pieces))))),
  );
}
