// `evosign-verify log check`: checks the proof of a line or a bundle of evidence, and prints its lines.

import { toHex } from "../encoding/bytes.ts";
import { strictUtf8 } from "../encoding/text.ts";
import { formatTime } from "../encoding/time.ts";
import { exitStatus, parseCheckpoints, verifyEvidence } from "../index.ts";
import { MAX_EVIDENCE_BYTES } from "../logs/bundle.ts";
import type { EvidenceVerdict, ProvenLine } from "../types.ts";
import { readTrust, readTrusted, readWhole } from "./inputs.ts";
import type { LogFlags } from "./command.ts";
import { complain, escape, HEADINGS, type Json, print, spellBytes, table, timeOrNull, toJson } from "./output.ts";

const CLAIMS = {
  line: "this line was sealed",
  selection: "each of these lines was sealed, and any other may have been left out",
  span: "these are all the lines that were sealed of these logs in this span",
};

export async function checkLog(file: string, flags: LogFlags): Promise<number> {
  const trust = await readTrust(flags);
  const kept = [];
  for (const path of flags.checkpoint ?? []) kept.push(await readTrusted(path, parseCheckpoints, MAX_EVIDENCE_BYTES));
  const verdict = verifyEvidence(await readWhole(file, MAX_EVIDENCE_BYTES), { ...trust, checkpoints: kept.flat() });

  for (const warning of verdict.warnings) complain("warning", warning);
  if (verdict.cause !== null) complain("error", `${file}: ${verdict.cause}`);
  if (flags.json) {
    print(toJson({ file, ...verdictFields(verdict) }));
  } else if (!flags.quiet) {
    printVerdict(verdict);
  }
  return exitStatus(verdict.status);
}

function verdictFields({ key, span, seals, ...verdict }: EvidenceVerdict) {
  const [onlyLine] = verdict.kind === "line" ? verdict.lines : [];
  return {
    status: verdict.status,
    kind: verdict.kind,
    fingerprint: verdict.fingerprint,
    key_name: key?.name,
    stolen_at: key?.stolenAt,
    retired_at: key?.retiredAt,
    ...(span && { logs: span.logs, left_out: span.leftOut, from: timeOrNull(span.from), to: timeOrNull(span.to) }),
    first_period: seals?.firstPeriod,
    last_period: seals?.lastPeriod,
    first_time: timeOrNull(seals?.firstTime),
    last_time: timeOrNull(seals?.lastTime),
    anchored_period: verdict.anchoredPeriod,
    witnessed_period: verdict.witnessedPeriod,
    witnessed_at: timeOrNull(verdict.witnessedAt),
    findings: verdict.findings.map((finding) => ({ ...finding })),
    lines: verdict.lines.map(lineFields),
    ...(onlyLine && { ...lineFields(onlyLine), line_hex: toHex(onlyLine.bytes) }),
    error: verdict.cause,
    warnings: verdict.warnings,
  } satisfies Json;
}

function lineFields(line: ProvenLine) {
  return {
    log: line.log,
    line_number: line.lineNumber,
    period: line.period,
    time: formatTime(line.time),
    line: line.text,
    line_hex: strictUtf8(line.bytes) === null ? toHex(line.bytes) : undefined,
    complete: line.complete,
    sealed_late: line.sealedLate,
  };
}

function printVerdict(verdict: EvidenceVerdict): void {
  const { status, kind, span, seals, lines } = verdict;
  const bounds = span && `from ${timeOrNull(span.from) ?? "the first seal"}, ${endOfSpan(span.to)}`;
  const dates = seals && `dated ${formatTime(seals.firstTime)} to ${formatTime(seals.lastTime)}`;
  const rows = table([
    ["key", verdict.key?.name],
    ["fingerprint", verdict.fingerprint],
    ...(span?.logs ?? []).map((log): [string, string] => ["log", log]),
    ...(span?.leftOut ?? []).map((log): [string, string] => ["left out", log]),
    ["span", bounds],
    ["seals", seals && `${seals.firstPeriod} to ${seals.lastPeriod}, ${dates}`],
    ["anchored to", verdict.anchoredPeriod],
    ["witnessed", timeOrNull(verdict.witnessedAt)],
    ...verdict.findings.map((finding): [string, string] => [finding.kind, finding.message]),
  ]);
  print([status === "valid" && kind ? `valid: ${CLAIMS[kind]}` : HEADINGS[status], ...rows].join("\n"));
  for (const { log, lineNumber, time, bytes, complete } of lines) {
    const text = spellBytes(complete ? bytes.subarray(0, -1) : bytes);
    print(escape(`${log}:${lineNumber}  ${formatTime(time)}  ${complete ? "" : "[has no end] "}${text}`));
  }
}

const endOfSpan = (to: number | null) => (to === null ? "to the last seal here" : `and before ${formatTime(to)}`);
