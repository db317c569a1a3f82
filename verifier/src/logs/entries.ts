// The entries of a seal, and the names and chunks in them (docs/log-formats.md, "Seals").

import { taggedHash, toHex, u64 } from "../encoding/bytes.ts";
import type { Reader } from "../encoding/reader.ts";
import { latin1 } from "../encoding/text.ts";
import { comparePaths } from "./paths.ts";

const MAX_CHUNK_BYTES = 2n ** 20n;
const MAX_PIECES = 1024n;
const MAX_POSITION = 2n ** 62n;

/** A sealed file. One log is many files in turn, as it is rotated. */
export interface FileName {
  /** In hexadecimal. */
  id: string;
  /** Counts the files of a chain. */
  serial: bigint;
  /** Where it was first sealed, with one character for each byte. */
  path: string;
}

/** A place in a file. */
export interface Position {
  offset: bigint;
  /** The number of the line that the byte there is in, from 1. */
  line: bigint;
  isMidLine: boolean;
}

/** Bytes that were appended to a file. */
export interface Chunk {
  fileId: string;
  start: Position;
  bytes: bigint;
  pieces: bigint;
  /** The length of the last piece if it has no newline, and otherwise 0. */
  openLength: bigint;
  sealedLate: boolean;
  root: Uint8Array;
}

/** What an entry says, as far as evidence depends on it. */
export type Entry = { kind: "chunk"; chunk: Chunk } | { kind: "alarm"; message: string } | { kind: "other" };

export const CHUNK_ENTRY = 2;

/** Where the chunk after this one must start. */
export function endOf({ start, bytes, pieces, openLength }: Chunk): Position {
  const isMidLine = openLength > 0n;
  return { offset: start.offset + bytes, line: start.line + pieces - (isMidLine ? 1n : 0n), isMidLine };
}

export const samePosition = (first: Position, second: Position): boolean =>
  first.offset === second.offset && first.line === second.line && first.isMidLine === second.isMidLine;

export function readName(reader: Reader): FileName {
  const serial = reader.varint();
  const path = reader.short();
  return { id: toHex(taggedHash("log-file", u64(serial), path).subarray(0, 16)), serial, path: latin1(path) };
}

export function readChunk(reader: Reader): Chunk {
  const fileId = toHex(reader.bytes(16));
  const start = readPosition(reader);
  const [bytes, pieces, openLength] = [reader.varint(), reader.varint(), reader.varint()];
  const sealedLate = reader.flag();
  reader.varint(); // How long the file had been idle, which matters only to an audit.
  if (pieces < 1n || pieces > MAX_PIECES || bytes < pieces || bytes > MAX_CHUNK_BYTES || openLength > bytes) {
    reader.fail("a chunk has impossible sizes");
  }
  return { fileId, start, bytes, pieces, openLength, sealedLate, root: reader.hash() };
}

/** Entries have no lengths, so each kind must be read in full to find the next. */
export function readEntry(reader: Reader): Entry {
  switch (reader.u8()) {
    case 1: // A file is open, in version 1.
      readName(reader);
      break;
    case CHUNK_ENTRY:
      return { kind: "chunk", chunk: readChunk(reader) };
    case 3: // This chain continues another.
      reader.bytes(32 + 8 + 32);
      reader.millis();
      break;
    case 4:
      skipPolicy(reader);
      break;
    case 5: // A file is open.
      readName(reader);
      reader.optional(() => reader.short());
      reader.flag();
      readPosition(reader);
      break;
    case 6: // A file was moved, which gives it a new path, or has ended.
      reader.bytes(16);
      if (readCode(reader, 1, 6) <= 3) reader.short();
      break;
    case 7: // A file is skipped.
      reader.short();
      readCode(reader, 0, 9);
      break;
    case 8: // The sealer started, stopped, or put a seal back.
    case 9:
    case 12:
      break;
    case 10:
      return { kind: "alarm", message: readAlarm(reader) };
    case 11: // Earlier segments have alarms.
      reader.varint();
      reader.varint();
      reader.millis();
      readAlarm(reader);
      break;
    default:
      reader.fail("a seal has an entry of an unknown kind");
  }
  return { kind: "other" };
}

function readPosition(reader: Reader): Position {
  const position = { offset: reader.varint(), line: reader.varint(), isMidLine: reader.flag() };
  if (position.line < 1n || position.line > MAX_POSITION || position.offset > MAX_POSITION) {
    reader.fail("a position is out of range");
  }
  return position;
}

function skipPolicy(reader: Reader): void {
  reader.text(reader.short());
  reader.optional(() => reader.bytes(16));
  for (let lists = 0; lists < 3; lists++) {
    const paths = reader.list(() => latin1(reader.short()));
    if (paths.slice(1).some((path, index) => comparePaths(paths[index] ?? "", path) >= 0)) {
      reader.fail("the paths of a policy are out of order");
    }
  }
  for (let lists = 0; lists < 3; lists++) reader.list(() => reader.text(reader.short()));
  reader.list(() => [reader.text(reader.short()), reader.varint()]);
}

function readAlarm(reader: Reader): string {
  readCode(reader, 1, 4);
  reader.optional(() => reader.short());
  return reader.text(reader.short());
}

function readCode(reader: Reader, lowest: number, highest: number): number {
  const code = reader.u8();
  if (code < lowest || code > highest) reader.fail("an entry has an unknown code");
  return code;
}
