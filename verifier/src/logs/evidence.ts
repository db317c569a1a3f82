// The verdict on a bundle of evidence or the proof of a line (docs/log-formats.md).
//
// First everything that the bundle asserts is verified, and any failure makes it invalid. Then what it
// has proven is held against what the reader asked for, which gives findings.

import { equal } from "../encoding/bytes.ts";
import { lossyUtf8 } from "../encoding/text.ts";
import { CannotCheck, failureOf, Invalid } from "../errors.ts";
import { findKey, lapseOf, withTheft } from "../keys/trust.ts";
import type { EvidenceOptions, EvidenceVerdict, Finding, ProvenLine, TrustedKey } from "../types.ts";
import { checkTheftTime } from "../witness/quorum.ts";
import { type Anchors, checkCheckpoints, checkWitnesses, largest, type Vouched } from "./anchors.ts";
import { type Bundle, parseBundle } from "./bundle.ts";
import { finding } from "./findings.ts";
import { bytesOf, isWhole, type Line, verifyLine } from "./line.ts";
import { comparePaths, showPath } from "./paths.ts";
import { Chain, type Seal } from "./seal.ts";
import { type VerifiedSpan, verifySpan } from "./span.ts";

/** Verifies a proof of one line, or a bundle. Only the status `valid` means verified and complete. */
export function verifyEvidence(file: Uint8Array, options: EvidenceOptions): EvidenceVerdict {
  let bundle: Bundle | null = null;
  let key: TrustedKey | null = null;
  try {
    bundle = parseBundle(file);
    key = findKey(options.keys, bundle.fingerprint);
    if (key === null) throw new Invalid(`it is of the key ${bundle.fingerprint}, which is not trusted`);
    return judge(bundle, key, options);
  } catch (error) {
    return {
      ...failureOf(error),
      kind: bundle?.kind ?? null,
      fingerprint: bundle?.fingerprint ?? null,
      key,
      span: null,
      seals: null,
      anchoredPeriod: null,
      witnessedPeriod: null,
      witnessedAt: null,
      findings: [],
      lines: [],
      warnings: [],
    };
  }
}

function judge(bundle: Bundle, trusted: TrustedKey, options: EvidenceOptions): EvidenceVerdict {
  const { policy, checkpoints = [], now = Date.now() } = options;
  const chain = new Chain(trusted);
  for (const { period, content } of bundle.links) chain.addLink(period, content);
  const proofs = bundle.lines.map((proof) => verifyLine(proof, chain));
  const span = bundle.span && verifySpan(bundle.span, chain, now);
  const { lines, findings: lineFindings } = gatherLines(proofs, span);

  const signed = chain.all().filter((seal) => seal.signatures.length > 0);
  const anchored = checkpoints.length > 0 ? checkCheckpoints(checkpoints, trusted, chain, signed) : null;
  const witnessed = policy ? checkWitnesses(bundle, policy, trusted, chain, signed) : null;
  const key = withStatedTheft(trusted, options, [anchored ?? [], witnessed ?? []].flat(), bundle.kind);
  // Once the theft is known, a seal from before it needs no checkpoint to show that it is not the thief's.
  const anchorFindings = anchored?.findings.filter(({ kind }) => kind !== "unanchored" || key.stolenAt === null);

  const lapsed = findLapse(key, lines, signed);
  const findings = [lapsed?.findings, span?.findings, lineFindings, anchorFindings, witnessed?.findings].flatMap(
    (found) => found ?? [],
  );
  const gravest =
    findings.find(({ status }) => status === "invalid") ?? findings.find(({ status }) => status === "incomplete");
  const status = lapsed?.status ?? gravest?.status ?? "valid";

  const [first, last] = [signed[0], signed.at(-1)];
  const lastIn = (vouched?: Vouched) => signed.findLast(({ period }) => vouched?.has(period))?.period ?? null;
  const witnessedPeriod = lastIn(witnessed?.vouched);
  return {
    status,
    cause: gravest?.message ?? null,
    kind: bundle.kind,
    fingerprint: bundle.fingerprint,
    key,
    span: span?.span ?? null,
    seals:
      first && last
        ? { firstPeriod: first.period, lastPeriod: last.period, firstTime: first.time, lastTime: last.time }
        : null,
    anchoredPeriod: lastIn(anchored?.vouched),
    witnessedPeriod,
    witnessedAt: witnessedPeriod === null ? null : (witnessed?.vouched.get(witnessedPeriod) ?? null),
    findings,
    lines: status === "valid" || status === "incomplete" ? lines.toSorted(byPlace).map(describeLine) : [],
    warnings: chain.warnings,
  };
}

const idOf = (line: Line) => `${line.file.id} ${line.number}`;
const nameOf = (line: Line) => `line ${line.number} of ${showPath(line.file.path)}`;

/** The lines that are proven from their start: a span's, with those that reach over its bounds filled in. */
function gatherLines(proofs: Line[], span: VerifiedSpan | null): { lines: Line[]; findings: Finding[] } {
  const byId = new Map(proofs.map((line) => [idOf(line), line]));
  if (byId.size < proofs.length) throw new Invalid("a line has two proofs");

  const findings = [];
  const lines = span ? [] : proofs;
  for (const partial of span?.lines ?? []) {
    const proof = byId.get(idOf(partial));
    byId.delete(idOf(partial));
    if (proof && span) {
      checkReachesOver(proof, partial, span);
      lines.push(proof);
    } else if (hasStart(partial)) {
      lines.push(partial);
    } else {
      findings.push(finding("cut-short", `${nameOf(partial)} began before the span, and its start is not proven`));
    }
  }
  if (span && byId.size > 0) throw new Invalid("the bundle has a line that is not in its span");

  for (const line of lines.filter((line) => !isWhole(line))) {
    findings.push(finding("cut-short", `${nameOf(line)} has no end, so it may have gone on`));
  }
  if (lines.length === 0) findings.push(finding("nothing-proven", "the bundle proves no line"));
  return { lines, findings };
}

function hasStart({ pieces: [first], number }: Line): boolean {
  return first !== undefined && !(first.chunk.start.isMidLine && first.chunk.start.line === number);
}

/** A proof beside a span must add to what the span has of its line, and leave none of that out. */
function checkReachesOver(proof: Line, partial: Line, span: VerifiedSpan): void {
  const ownChunks = (span.chunks.get(proof.file.id) ?? []).filter(
    ({ start, pieces }) => start.line <= proof.number && proof.number < start.line + pieces,
  );
  const hasAll = ownChunks.every((chunk) => proof.pieces.some((piece) => equal(piece.chunk.root, chunk.root)));
  if (!hasAll || (hasStart(partial) && isWhole(partial))) {
    throw new Invalid(`the proof of ${nameOf(proof)} does not fit the span`);
  }
}

/** A time leaves only the periods that an anchor shows to be earlier, so a bundle without one is rejected. */
function withStatedTheft(key: TrustedKey, options: EvidenceOptions, anchors: Anchors[], kind: Bundle["kind"]) {
  const { stolenAt, policy, now } = options;
  if (stolenAt === undefined) return key;
  if ("period" in stolenAt) return withTheft(key, stolenAt.period);
  if (anchors.length === 0 && kind === "line") {
    throw new CannotCheck("a theft that is stated as a time needs a policy or checkpoints");
  }
  if (policy) checkTheftTime(stolenAt.time, now);
  const period = largest(anchors.map((anchor) => anchor.periodsBefore(stolenAt.time)));
  return withTheft(key, period < key.periods ? period : key.periods);
}

/** A line from past a theft or a retirement rejects the bundle. Another such seal leaves it incomplete. */
function findLapse(key: TrustedKey, lines: Line[], signed: Seal[]) {
  const lastOfLines = lines.length > 0 ? largest(lines.map((line) => lastSealOf(line).period)) : null;
  const ofLines = lastOfLines === null ? null : lapseOf(key, lastOfLines);
  const last = signed.at(-1);
  const lapse = ofLines ?? (last && lapseOf(key, last.period));
  if (!lapse) return null;

  const kind = lapse.status === "stolen" ? "past-theft" : "past-retirement";
  if (!ofLines) return { findings: [finding(kind, `it rests on seal ${last?.period}, but ${lapse.reason}`)] };
  const found = finding(kind, `a line was sealed in period ${lastOfLines}, but ${lapse.reason}`);
  return { status: lapse.status, findings: [{ ...found, status: "invalid" as const }] };
}

function lastSealOf({ pieces }: Line): Seal {
  return pieces.reduce((latest, piece) => (piece.seal.period > latest.seal.period ? piece : latest)).seal;
}

/** By log, and within a log by file, the oldest first. */
function byPlace(first: Line, second: Line): number {
  if (first.file.id === second.file.id) return Number(first.number - second.number);
  return comparePaths(first.file.path, second.file.path) || Number(first.file.serial - second.file.serial);
}

function describeLine(line: Line): ProvenLine {
  const bytes = bytesOf(line);
  const complete = isWhole(line);
  const { period, time } = lastSealOf(line);
  return {
    log: showPath(line.file.path),
    lineNumber: line.number,
    period,
    time,
    bytes,
    text: lossyUtf8(complete ? bytes.subarray(0, -1) : bytes),
    complete,
    sealedLate: line.pieces.some((piece) => piece.chunk.sealedLate),
  };
}
