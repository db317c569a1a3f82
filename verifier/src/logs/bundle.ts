// Parses a bundle of evidence, or the proof of one line as a bundle with nothing else in it
// (docs/log-formats.md). Nothing here is verified.

import { toHex } from "../encoding/bytes.ts";
import { Reader } from "../encoding/reader.ts";
import { decodeText, latin1, unarmor, withoutBlanks } from "../encoding/text.ts";
import { Invalid } from "../errors.ts";
import { leafHash, type Path, readPath, treeRoot } from "../merkle.ts";
import { type Note, parseNote } from "../witness/note.ts";
import { type Entry, type FileName, readEntry, readName } from "./entries.ts";
import { type LineProof, readLineProof } from "./line.ts";
import { type Content, readHeader } from "./seal.ts";

/** The whole text must fit in one string, and V8's hold just under 512 MiB. */
export const MAX_EVIDENCE_BYTES = 511 * 2 ** 20;

export interface Bundle {
  kind: "line" | "selection" | "span";
  fingerprint: string;
  span: SpanClaim | null;
  lines: LineProof[];
  links: { period: bigint; content: Content }[];
  notes: Note[];
  /** Each leads from a seal's leaf to the root of a cosigned checkpoint. */
  inclusions: { note: Note; path: Path }[];
}

export interface SpanClaim {
  from: number | null;
  to: number | null;
  /** The logs that it claims to hold in full, with one character for each byte. */
  paths: string[];
  files: FileName[];
  bodies: Body[];
  chunks: { seed: Uint8Array; bytes: Uint8Array }[];
}

/** A seal with all its entries. */
export interface Body {
  content: Content;
  entries: Entry[];
  period: bigint;
  /** Its proof is `front`, and then the last `shared` bytes of the proof before it. */
  front: Uint8Array;
  shared: number;
  leafSignature: Uint8Array;
}

export function parseBundle(file: Uint8Array): Bundle {
  const compact = withoutBlanks(decodeText(file, MAX_EVIDENCE_BYTES));
  const proof = unarmor(compact, "LOG PROOF", "the proof");
  if (proof !== null) return Reader.whole(proof, "the proof", readProof);
  const bundle = unarmor(compact, "LOG EVIDENCE", "the bundle");
  if (bundle !== null) return Reader.whole(bundle, "the bundle", readBundle);
  throw new Invalid("it is neither the proof of a line nor a bundle of evidence");
}

function readProof(reader: Reader): Bundle {
  reader.version();
  const fingerprint = toHex(reader.hash());
  const lines = [readLineProof(reader)];
  return { kind: "line", fingerprint, span: null, lines, links: [], notes: [], inclusions: [] };
}

function readBundle(reader: Reader): Bundle {
  reader.version();
  const fingerprint = toHex(reader.hash());
  const span = reader.optional(() => readSpan(reader));
  const lines = reader.list(() => readLineProof(reader));
  const links = reader.list(() => ({
    period: reader.varint(),
    content: { header: readHeader(reader), entries: reader.varint(), root: reader.hash() },
  }));
  const notes = reader.list(() => parseNote(reader.text(reader.short())));
  const inclusions = reader.list(() => ({
    note: notes[Number(reader.varint())] ?? reader.fail("a path leads to a checkpoint that is not there"),
    path: readPath(reader),
  }));
  return { kind: span ? "span" : "selection", fingerprint, span, lines, links, notes, inclusions };
}

function readSpan(reader: Reader): SpanClaim {
  const from = reader.optional(() => reader.millis());
  const to = reader.optional(() => reader.millis());
  const paths = reader.list(() => latin1(reader.short()));
  const files = reader.list(() => readName(reader));

  let lastProofLength = 0;
  const bodies = reader.list(() => {
    const body = Reader.whole(reader.short(), "a seal", (inner) => readBody(inner, lastProofLength));
    lastProofLength = body.front.length + body.shared;
    return body;
  });
  if (bodies.length === 0) reader.fail("its span has no seal");
  const chunks = reader.list(() => ({ seed: reader.bytes(16), bytes: reader.short() }));
  return { from, to, paths, files, bodies, chunks };
}

/** Proofs are not put together here, since many short bodies that share one long proof would fill any memory. */
function readBody(reader: Reader, lastProofLength: number): Body {
  const period = reader.varint();
  const header = readHeader(reader);
  const captured = reader.list(() => reader.capture(() => readEntry(reader)));
  const root = treeRoot(captured.map(([, encoded]) => leafHash(encoded)));

  const front = reader.short();
  const shared = Number(reader.varint());
  if (shared > lastProofLength) reader.fail("it shares more than the proof before it has");
  return {
    content: { header, entries: BigInt(captured.length), root },
    entries: captured.map(([entry]) => entry),
    period,
    front,
    shared,
    leafSignature: reader.short(),
  };
}
