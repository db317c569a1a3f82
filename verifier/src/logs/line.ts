// The proof of one line, which has a part for each chunk that holds a piece of it (docs/log-formats.md).

import { equal, join, u8 } from "../encoding/bytes.ts";
import type { Reader } from "../encoding/reader.ts";
import { Invalid } from "../errors.ts";
import { followPath, leafHash, type Path, readPath } from "../merkle.ts";
import { parseSignature, type Signature } from "../schemes/signature.ts";
import { type Chunk, CHUNK_ENTRY, endOf, type FileName, readChunk, readName, samePosition } from "./entries.ts";
import { type Chain, type Header, readHeader, type Seal } from "./seal.ts";

export const NEWLINE = 0x0a;

/** A proof that has been parsed and not verified. */
export interface LineProof {
  file: FileName;
  parts: Part[];
}

interface Part {
  piece: Uint8Array;
  salt: Uint8Array;
  withinChunk: Path;
  chunk: Chunk;
  chunkBytes: Uint8Array;
  withinSeal: Path;
  header: Header;
  signature: Signature;
}

/** A line, or a part of one, of which every piece was sealed. */
export interface Line {
  file: FileName;
  number: bigint;
  /** There is at least one. */
  pieces: Piece[];
}

export interface Piece {
  bytes: Uint8Array;
  chunk: Chunk;
  seal: Seal;
}

export const isWhole = (line: Line): boolean => line.pieces.at(-1)?.bytes.at(-1) === NEWLINE;
export const bytesOf = (line: Line): Uint8Array => join(line.pieces.map((piece) => piece.bytes));

export function readLineProof(reader: Reader): LineProof {
  const file = readName(reader);
  const parts = reader.list((): Part => {
    const [piece, salt, withinChunk] = [reader.short(), reader.bytes(16), readPath(reader)];
    const [chunk, chunkBytes] = reader.capture(() => readChunk(reader));
    const [withinSeal, header] = [readPath(reader), readHeader(reader)];
    return { piece, salt, withinChunk, chunk, chunkBytes, withinSeal, header, signature: parseSignature(reader.short()) };
  });
  return { file, parts };
}

/** Throws `Invalid` unless the proof holds, and adds its seals to the chain. The line may lack its end. */
export function verifyLine({ file, parts }: LineProof, chain: Chain): Line {
  const [first] = parts;
  if (first === undefined) throw new Invalid("the proof of a line has no part");
  if (first.withinChunk.index === 0n && first.chunk.start.isMidLine) {
    throw new Invalid("a proof begins in the middle of its line");
  }

  const pieces = parts.map((part, index) => {
    const seal = verifyPart(part, file, chain);
    const before = parts[index - 1];
    if (before && !continues(before, part)) throw new Invalid("the parts of a line do not follow each other");
    return { bytes: part.piece, chunk: part.chunk, seal };
  });
  return { file, number: first.chunk.start.line + first.withinChunk.index, pieces };
}

function verifyPart(part: Part, file: FileName, chain: Chain): Seal {
  const { piece, chunk, withinChunk, withinSeal, header } = part;
  const entriesRoot = followPath(leafHash(u8(CHUNK_ENTRY), part.chunkBytes), withinSeal);
  const chunkRoot = followPath(leafHash(part.salt, piece), withinChunk);
  if (!entriesRoot || !chunkRoot || !equal(chunkRoot, chunk.root) || withinChunk.leaves !== chunk.pieces) {
    throw new Invalid("a line is not as it was sealed");
  }
  if (chunk.fileId !== file.id) throw new Invalid("a line was sealed in another log than its proof names");
  return chain.addSeal({ header, entries: withinSeal.leaves, root: entriesRoot }, part.signature);
}

function continues(before: Part, part: Part): boolean {
  const isLastOfChunk = before.withinChunk.index === before.chunk.pieces - 1n;
  const isOpen = isLastOfChunk && before.chunk.openLength > 0n;
  const isLater = part.signature.period >= before.signature.period;
  return isOpen && isLater && part.withinChunk.index === 0n && samePosition(endOf(before.chunk), part.chunk.start);
}
