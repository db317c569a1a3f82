// Puts the library's verdict on a signature file into words.
//
// Invariant: a signer's name, comment and time are shown only as the library gives them back with a
// valid verdict, never from the file as it was parsed.

import type { FileVerdict, SignerVerdict } from "../../../src/index.ts";
import type { Fact, Signer } from "../protocol.ts";
import { count, formatTime, quote, quoteSome, say, sentence, type Words } from "../words.ts";
import {
  beforeTheftNotes,
  cannotCheckResult,
  describePeriod,
  fact,
  fingerprintFact,
  keyName,
  makeResult,
  STATUS_OF,
  unknownKeyResult,
  type Outcome,
} from "./outcome.ts";
import type { ReadSignature } from "./signatures.ts";
import type { Trust } from "./trust.ts";

export function describeAccepted(subject: string, signature: ReadSignature, verdict: FileVerdict): Outcome {
  const valid = verdict.signers.filter(({ status }) => status === "valid");
  const keys = valid.flatMap(({ key }) => key ?? []);
  const signedBy = keys.map(keyName);

  const notes = [...keys.flatMap(beforeTheftNotes), ...verdict.warnings.map((warning) => say`${sentence(warning)}`)];
  const others = verdict.signers.length - valid.length;
  if (others > 0) notes.push(say`Of its ${count(verdict.signers.length)} signatures, ${count(others)} ${others === 1 ? "does" : "do"} not count.`);
  if (signature.hasIdleReceipt) notes.push(say`Its receipt was not checked, since this page has no policy that names the witnesses.`);

  const headline = say`Valid: ${quote(subject)} is signed by ${quoteSome(signedBy)}`;
  const detail = say`It has not changed since it was signed${whenSigned(valid)}`;
  return makeResult(subject, "valid", headline, detail, { notes, signedBy, ...particulars(verdict) });
}

/** For a signature that does not count, whatever the data is. */
export function describeRefusal(subject: string, signature: ReadSignature, verdict: FileVerdict, trust: Trust): Outcome {
  const name = quote(subject);
  const more = particulars(verdict);
  if (verdict.signers.every(({ key }) => key === null)) return unknownKeyResult(subject, verdict.signers.map(({ fingerprint }) => fingerprint), trust);

  if (signature.missingReceipts.length > 0) {
    const detail = say`The policy demands that witnesses have seen the signature of ${name}. Without their receipt it does not count.`;
    return makeResult(subject, "waiting", say`Add the receipt ${quoteSome(signature.missingReceipts)}`, detail);
  }
  if (verdict.status === "error") return cannotCheckResult(subject, verdict.cause);

  const late = verdict.signers.find(({ status }) => status === verdict.status);
  if (verdict.status === "stolen" && late?.key && late.period !== null && late.key.stolenAt !== null) {
    const { key, period, witnessedAt } = late;
    const facts =
      witnessedAt !== null && key.stolenTime !== null
        ? say`The key ${quote(keyName(key))} was stolen at ${formatTime(key.stolenTime)}, and the witnesses saw this signature only at ${formatTime(witnessedAt)}.`
        : say`The key ${quote(keyName(key))} was stolen in period ${late.key.stolenAt}, and this signature is from period ${period}.`;
    return makeResult(subject, "stolen", say`${name} may have been signed by a thief`, say`${facts} Do not rely on the file.`, more);
  }
  if (verdict.status === "retired" && late?.key && late.period !== null && late.key.retiredAt !== null) {
    const facts = say`The key ${quote(keyName(late.key))} is retired from period ${late.key.retiredAt} on, and this signature is from period ${late.period}.`;
    return makeResult(subject, "retired", say`${name} is signed with a retired key`, say`${facts} Its owner does not stand for it.`, more);
  }

  const headline = signature.unwitnessed.length > 0 ? say`The witnesses' receipt for ${name} is not valid` : say`The signature of ${name} is not valid`;
  return makeResult(subject, STATUS_OF[verdict.status], headline, say`${sentence(verdict.cause ?? "it does not verify")} Do not rely on the file.`, more);
}

/** Ends a sentence with the period and the witnesses' time, if one signer leaves no doubt whose they are. */
export function whenSigned(valid: readonly SignerVerdict[]): Words {
  const [signer] = valid;
  if (valid.length > 1 || !signer || signer.period === null) return say`.`;
  const witnessed = signer.witnessedAt === null ? "" : ` The witnesses had seen the signature by ${formatTime(signer.witnessedAt)}.`;
  return say`, in period ${signer.period} of the key.${witnessed}`;
}

/** One signer's facts stand in the result itself. Several get a section each. */
function particulars({ signers }: FileVerdict): Pick<Outcome, "facts" | "signers"> {
  const [first] = signers;
  if (!first?.key || signers.length > 1) return { facts: [], signers: signers.map(signerSection) };
  return { facts: [fact(first.status === "valid" ? "Signed by" : "Key", quote(keyName(first.key))), ...signerFacts(first)], signers: [] };
}

function signerSection(signer: SignerVerdict): Signer {
  const why = signer.cause === null ? [] : [fact("Why not", signer.key ? sentence(signer.cause) : "It is not among the trusted keys.")];
  return { name: signer.key ? keyName(signer.key) : "An unknown key", status: STATUS_OF[signer.status], facts: [...why, ...signerFacts(signer)] };
}

function signerFacts({ fingerprint, key, period, statement, witnessedAt }: SignerVerdict): Fact[] {
  const facts = [fingerprintFact(fingerprint)];
  if (key && period !== null) facts.push(fact("Period", describePeriod(key, period)));
  if (!statement) return facts;

  facts.push(fact("Witnessed", witnessedAt === null ? "Not checked" : `${formatTime(witnessedAt)}, when a quorum of witnesses had cosigned it`));
  facts.push(fact("Claimed time", `${formatTime(statement.time)}, by the signer's own clock`));
  if (statement.name !== "") facts.push(fact("Signed name", quote(statement.name)));
  if (statement.comment !== "") facts.push(fact("Comment", quote(statement.comment)));
  return facts;
}
