// Checks bundles of evidence and proofs of one line, and puts the library's verdicts on them into words.

import { kindOf, verifyEvidence, type Checkpoint, type EvidenceVerdict, type ProvenLine, type Span, type TrustedKey } from "../../../src/index.ts";
import { decodeKeepingBytes } from "../escape.ts";
import type { Fact, Line } from "../protocol.ts";
import { formatExactTime, formatTime, plural, quote, quoteSome, say, sentence, type Words } from "../words.ts";
import {
  beforeTheftNotes,
  cannotCheckResult,
  fact,
  fingerprintFact,
  keyName,
  makeResult,
  STATUS_OF,
  unknownKeyResult,
  unreadableResult,
  type Context,
  type Outcome,
} from "./outcome.ts";
import { orUnreadable, Unreadable } from "./reader.ts";
import { readItem, type Item } from "./sort.ts";
import type { Trust } from "./trust.ts";

/** A bundle holds up to 512 MiB, and is larger in base64. */
const BUNDLE_LIMIT = 2 ** 30;
const MOST_FINDINGS = 10;
const REFUSALS: Partial<Record<EvidenceVerdict["status"], string>> = { stolen: "may have been sealed by a thief", retired: "is sealed with a retired key" };

export async function checkEvidence(context: Context): Promise<Outcome[]> {
  const { items, trust, ledger } = context;
  for (const { item } of trust.checkpointFiles) ledger.setAside(item, "Checkpoints for none of the bundles or proofs here");
  const outcomes = [];
  for (const item of items.filter(({ kind }) => kind === "log-proof" || kind === "log-evidence")) {
    const outcome = await checkOne(item, context);
    if (outcome === null) continue;
    ledger.record(item, outcome.status);
    outcomes.push(outcome);
  }
  return outcomes;
}

/** Gives null for a validly signed file that has only the name of a bundle. */
async function checkOne(item: Item, { trust, reader, ledger }: Context): Promise<Outcome | null> {
  reader.begin(say`Checking the lines in ${quote(item.path)}`);
  const bytes = await orUnreadable(readItem(item, reader, BUNDLE_LIMIT));
  if (bytes instanceof Unreadable) return unreadableResult(item, bytes.message, ledger);
  const isSigned = ledger.statusOf(item) === "valid";
  if (isSigned && kindOf(bytes) === "other") return null;

  // Checkpoints may have been added for another bundle, and only the library can tell this one's key.
  const verify = (checkpoints: Checkpoint[]) => verifyEvidence(bytes, { keys: trust.keys, policy: trust.policy, checkpoints });
  const all = trust.checkpointFiles.flatMap(({ content }) => content);
  const first = verify(all);
  if (isSigned && first.key === null && first.fingerprint !== null) {
    return cannotCheckResult(item.path, "the file is validly signed, but its lines are sealed with a key that is not among the trusted keys");
  }
  const isOwn = ({ fingerprint }: Checkpoint) => fingerprint === first.fingerprint;
  for (const file of trust.checkpointFiles) if (file.content.some(isOwn)) ledger.recordAid(file.item, "used");
  return describe(item.path, all.every(isOwn) ? first : verify(all.filter(isOwn)), trust);
}

function describe(subject: string, verdict: EvidenceVerdict, trust: Trust): Outcome {
  const { status, key, fingerprint } = verdict;
  const name = quote(subject);
  if (status === "error" && (key || fingerprint === null)) return cannotCheckResult(subject, verdict.cause);
  if (!key && fingerprint !== null) return unknownKeyResult(subject, [fingerprint], trust);

  const cause = sentence(verdict.cause ?? "it does not verify");
  const notes = findingNotes(verdict);
  if (!key || (status !== "valid" && status !== "incomplete")) {
    const reason = REFUSALS[status] ?? "is not valid";
    const facts = key ? [fact("Key", quote(keyName(key))), fingerprintFact(key.fingerprint)] : [];
    const detail = say`${cause} Its lines are not shown, since it does not prove them.`;
    return makeResult(subject, key ? STATUS_OF[status] : "rejected", say`${name} ${reason}`, detail, { facts, notes });
  }

  const lines = verdict.lines.map(toLine);
  if (lines.some(({ isLate }) => isLate)) notes.push(say`A line that is marked "sealed late" was in its log before sealing began, and could have been changed until then.`);
  const more = { facts: evidenceFacts(verdict, key), lines, notes, signedBy: [keyName(key)] };
  if (status === "incomplete") {
    return makeResult(subject, "incomplete", say`Incomplete: ${name} does not prove all that it should`, say`${cause} Nothing in it was found to be forged.`, more);
  }
  notes.push(...beforeTheftNotes(key));
  const headline = say`Valid: ${name} proves ${plural(lines.length, "line")} sealed by ${quote(keyName(key))}`;
  return makeResult(subject, "valid", headline, scope(verdict), more);
}

/** What a valid verdict promises, and what it does not. */
function scope({ kind, span }: EvidenceVerdict): Words {
  if (span) return say`These are all the lines that were sealed of ${quoteSome(span.logs)} in the span below. Whoever made the bundle chose the logs and the span, so compare them with what you asked for.`;
  if (kind === "line") return say`The line is as it was sealed. The proof says nothing of the lines around it.`;
  return say`Each line is as it was sealed. This is a selection, so any other line may have been left out.`;
}

function findingNotes({ findings, warnings, cause }: EvidenceVerdict): Words[] {
  const messages = [...new Set([...findings.map(({ message }) => message), ...warnings])].filter((message) => message !== cause);
  const notes = messages.slice(0, MOST_FINDINGS).map((message) => say`${sentence(message)}`);
  if (messages.length > MOST_FINDINGS) notes.push(say`The evosign command lists ${plural(messages.length - MOST_FINDINGS, "more finding")}.`);
  return notes;
}

function evidenceFacts(verdict: EvidenceVerdict, key: TrustedKey): Fact[] {
  const { span, seals, witnessedPeriod, witnessedAt, anchoredPeriod } = verdict;
  const facts = [fact("Sealed by", quote(keyName(key))), fingerprintFact(key.fingerprint)];
  if (span) {
    facts.push(fact(span.logs.length === 1 ? "Log" : "Logs", quoteAll(span.logs)));
    if (span.leftOut.length > 0) facts.push(fact("Left out", quoteAll(span.leftOut)));
    facts.push(fact("Span", describeSpan(span, seals?.lastTime)));
  }
  if (seals) {
    const isOne = seals.firstPeriod === seals.lastPeriod;
    facts.push(isOne ? fact("Period", say`${seals.firstPeriod}`) : fact("Periods", say`${seals.firstPeriod} to ${seals.lastPeriod}`));
    const times = new Set([seals.firstTime, seals.lastTime].map(formatTime));
    facts.push(fact("Claimed time", `${[...times].join(" to ")}, by the sealer's own clock`));
  }
  const isWitnessed = witnessedPeriod !== null && witnessedAt !== null;
  facts.push(fact("Witnessed", isWitnessed ? `${formatTime(witnessedAt)}, when a quorum of witnesses had cosigned up to period ${witnessedPeriod}` : "No cosignature was verified"));
  if (anchoredPeriod !== null) facts.push(fact("Checkpoint", say`One that you added vouches for the seals up to period ${anchoredPeriod}`));
  return facts;
}

function describeSpan({ from, to }: Span, lastSeal: number | undefined): string {
  const start = from === null ? "From the first seal" : `From ${formatExactTime(from)}`;
  if (to !== null) return `${start}, and before ${formatExactTime(to)}`;
  return `${start} up to the bundle's last seal${lastSeal === undefined ? "" : `, of ${formatExactTime(lastSeal)}`}. It says nothing of later lines`;
}

function quoteAll(names: readonly string[]): Words {
  return names.flatMap((name, place) => (place === 0 ? quote(name) : say`, ${quote(name)}`));
}

function toLine({ log, lineNumber, period, time, bytes, text, complete, sealedLate }: ProvenLine): Line {
  const hasStrayBytes = text.includes("\ufffd");
  const exact = hasStrayBytes ? decodeKeepingBytes(complete ? bytes.subarray(0, -1) : bytes) : text;
  return { log, number: lineNumber, period, time, text: exact, isCut: !complete, isLate: sealedLate };
}
