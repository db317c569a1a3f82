// A span's claim to hold all the lines that were sealed of some logs between two times
// (docs/log-formats.md, "Bundle of evidence").
//
// Only the seals are signed. The bounds, the paths and the names are the exporter's choice, so each is
// held against the seals, and what was chosen is shown in the verdict.

import { ecb } from "@noble/ciphers/aes.js";
import { numberToBytesBE } from "@noble/curves/utils.js";
import { concat, equal, join } from "../encoding/bytes.ts";
import { formatTime } from "../encoding/time.ts";
import { Invalid } from "../errors.ts";
import { leafHash, treeRoot } from "../merkle.ts";
import type { Finding, Span } from "../types.ts";
import type { SpanClaim } from "./bundle.ts";
import { type Chunk, endOf, type Entry, type FileName, type Position, samePosition } from "./entries.ts";
import { finding } from "./findings.ts";
import { type Line, NEWLINE, type Piece } from "./line.ts";
import { canonicalPath, comparePaths, familyOf, showPath } from "./paths.ts";
import type { Chain, Seal } from "./seal.ts";

/** How far ahead of the reader's clock a closing seal may be dated. */
const CLOCK_TOLERANCE = 5 * 60 * 1000;

export interface VerifiedSpan {
  span: Span;
  seals: Seal[];
  /** The lines of the run. The first of a file may lack its start, and the last its end. */
  lines: Line[];
  /** Every chunk of the logs, in the bounding seals too, by file id. */
  chunks: Map<string, Chunk[]>;
  findings: Finding[];
}

interface WholeSeal {
  seal: Seal;
  entries: Entry[];
  /** Whether it is in the run: neither the seal that opens the span, nor the one that closes it. */
  isInside: boolean;
}

/** Throws `Invalid` unless the span's seals and lines hold. The chain must have the bundle's links already. */
export function verifySpan(claim: SpanClaim, chain: Chain, now: number): VerifiedSpan {
  const { from, to, bodies } = claim;
  let proof: Uint8Array = new Uint8Array();
  const seals = bodies.map(({ content, entries, period, front, shared, leafSignature }, index): WholeSeal => {
    const before = bodies[index - 1];
    if (before && period !== before.period + 1n) {
      throw new Invalid(`the span's seals do not go on from period ${before.period}`);
    }
    proof = concat(front, proof.subarray(proof.length - shared));
    const seal = chain.addSeal(content, { period, proof, leafSignature });
    const opens = index === 0 && from !== null && seal.time < from;
    const closes = index === bodies.length - 1 && to !== null && seal.time >= to;
    return { seal, entries, isInside: !opens && !closes };
  });

  const { leftOut, findings: omissions } = findOmissions(claim, seals);
  const alarms = seals.flatMap(({ seal, entries }) =>
    entries.flatMap((entry) => (entry.kind === "alarm" ? [`in period ${seal.period}: ${entry.message}`] : [])),
  );
  return {
    span: { logs: claim.paths.map(showPath), leftOut: leftOut.map(showPath), from, to },
    seals: seals.map(({ seal }) => seal),
    ...readLines(claim, seals),
    findings: [
      ...checkBounds(claim, seals, chain, now),
      ...omissions,
      ...alarms.map((alarm) => finding("alarm", `the sealer raised an alarm ${alarm}`)),
    ],
  };
}

function checkBounds({ from, to }: SpanClaim, seals: WholeSeal[], chain: Chain, now: number): Finding[] {
  const [first, last] = [seals[0]?.seal, seals.at(-1)?.seal];
  if (!first || !last) throw new Invalid("the span has no seal");
  const findings = [];
  if (first.period > 0n && (from === null || first.time >= from)) {
    findings.push(finding("unbounded", `no seal opens the span, so lines before seal ${first.period} may be left out`));
  }
  if (to === null) return findings;

  if (last.time < to) {
    findings.push(finding("unbounded", `no seal is dated ${formatTime(to)} or later, so the span is not closed`));
  } else if (last.time > now + CLOCK_TOLERANCE) {
    findings.push(finding("unbounded", `the seal that closes the span is dated in the future, ${formatTime(last.time)}`));
  }
  const stray = chain.all().find(({ period, time }) => period > last.period && time < to && time >= (from ?? -Infinity));
  if (stray) findings.push(finding("unbounded", `the later seal ${stray.period} is dated inside the span`));
  return findings;
}

/** The logs that the span leaves out. It must name them all, and none may be a rotation of one that it has. */
function findOmissions({ files, paths }: SpanClaim, seals: WholeSeal[]) {
  const run = seals.filter((seal) => seal.isInside);
  const written = new Set(run.flatMap(({ entries }) => chunksOf(entries).map((chunk) => chunk.fileId)));
  const held = new Set(paths.map(canonicalPath));
  const omitted = files.filter((file) => written.has(file.id) && !held.has(canonicalPath(file.path)));
  const leftOut = [...new Set(omitted.map((file) => file.path))].sort(comparePaths);

  const families = new Set(paths.map(familyOf));
  const findings = leftOut
    .filter((path) => families.has(familyOf(path)))
    .map((path) => finding("not-given", `${showPath(path)} is a file of one of these logs, and is left out`));
  const named = new Set(files.map((file) => file.id));
  if ([...written].some((id) => !named.has(id))) {
    findings.push(finding("not-given", "the span has lines of a log that the bundle does not name"));
  }
  return { leftOut, findings };
}

/** Matches the bundle's bytes to the chunks of the run, and joins their pieces into lines. */
function readLines({ files, paths, chunks: given }: SpanClaim, seals: WholeSeal[]) {
  const held = new Set(paths.map(canonicalPath));
  const wanted = new Map(files.filter((file) => held.has(canonicalPath(file.path))).map((file) => [file.id, file]));
  const chunks = new Map<string, Chunk[]>();
  const ends = new Map<string, Position>();
  const joiner = new LineJoiner();
  let used = 0;

  for (const { seal, entries, isInside } of seals) {
    for (const chunk of chunksOf(entries)) {
      const file = wanted.get(chunk.fileId);
      if (file === undefined) continue;
      if (!chunks.has(file.id)) chunks.set(file.id, []);
      chunks.get(file.id)?.push(chunk);
      if (!isInside) continue;

      const end = ends.get(file.id);
      if (end && !samePosition(end, chunk.start)) {
        throw new Invalid(`seal ${seal.period} does not go on where ${showPath(file.path)} had ended`);
      }
      ends.set(file.id, endOf(chunk));

      const data = given[used++];
      const pieces = data ? piecesOf(chunk, data.seed, data.bytes) : null;
      if (pieces === null) throw new Invalid(`lines of ${showPath(file.path)} are not as seal ${seal.period} has them`);
      for (const [index, bytes] of pieces.entries()) {
        joiner.add(file, chunk.start.line + BigInt(index), { bytes, chunk, seal });
      }
    }
  }
  if (used < given.length) throw new Invalid("the bundle has lines that no seal of its span covers");
  return { lines: joiner.lines, chunks };
}

const chunksOf = (entries: Entry[]) => entries.flatMap((entry) => (entry.kind === "chunk" ? [entry.chunk] : []));

/** Cuts a chunk's bytes after each newline. Null unless they are what the chunk was sealed as. */
function piecesOf(chunk: Chunk, seed: Uint8Array, bytes: Uint8Array): Uint8Array[] | null {
  if (BigInt(bytes.length) !== chunk.bytes) return null;
  const pieces = [];
  for (let start = 0; start < bytes.length; ) {
    const end = bytes.indexOf(NEWLINE, start) + 1 || bytes.length;
    pieces.push(bytes.subarray(start, end));
    start = end;
  }
  const openLength = bytes.length - (bytes.lastIndexOf(NEWLINE) + 1);
  if (BigInt(pieces.length) !== chunk.pieces || BigInt(openLength) !== chunk.openLength) return null;

  const counters = join(pieces.map((_, index) => numberToBytesBE(index, 16)));
  const salts = ecb(Uint8Array.from(seed), { disablePadding: true }).encrypt(counters);
  const leaves = pieces.map((piece, index) => leafHash(salts.subarray(16 * index, 16 * (index + 1)), piece));
  return equal(treeRoot(leaves), chunk.root) ? pieces : null;
}

/** Gathers pieces, which come in order for each file, into lines. */
class LineJoiner {
  readonly lines: Line[] = [];
  readonly #latest = new Map<string, Line>();

  add(file: FileName, number: bigint, piece: Piece): void {
    const latest = this.#latest.get(file.id);
    if (latest?.number === number) {
      latest.pieces.push(piece);
      return;
    }
    const line = { file, number, pieces: [piece] };
    this.lines.push(line);
    this.#latest.set(file.id, line);
  }
}
