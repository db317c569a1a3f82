// What the checks of signed files, manifests and bundles have in common.

import { periodStart, type Status as LibraryStatus, type TrustedKey } from "../../../src/index.ts";
import type { Fact, Result, Status } from "../protocol.ts";
import { formatTime, quote, say, sentence, type Words } from "../words.ts";
import type { Ledger } from "./ledger.ts";
import type { Reader } from "./reader.ts";
import type { Item } from "./sort.ts";
import type { Trust } from "./trust.ts";

export interface Context {
  items: readonly Item[];
  trust: Trust;
  reader: Reader;
  ledger: Ledger;
}

export interface Outcome extends Result {
  /** The names of the keys on whose word something was accepted; empty if nothing was. */
  signedBy: string[];
  /** The names of the files that a valid signature or manifest waits for, after every loose file was compared with it. */
  awaited?: string[];
}

export const STATUS_OF: Record<LibraryStatus, Status> = {
  valid: "valid",
  invalid: "rejected",
  stolen: "stolen",
  retired: "retired",
  incomplete: "incomplete",
  error: "unchecked",
};

export function makeResult(subject: string, status: Status, headline: Words, detail: Words, more: Partial<Outcome> = {}): Outcome {
  return { subject, status, headline, detail, notes: [], facts: [], signers: [], entries: [], lines: [], signedBy: [], ...more };
}

export function unreadableResult(item: Item, problem: string, ledger: Ledger): Outcome {
  ledger.record(item, "unchecked");
  return makeResult(item.path, "unchecked", say`Cannot read ${quote(item.path)}`, say`${sentence(problem)}`);
}

export function cannotCheckResult(subject: string, cause: string | null): Outcome {
  const detail = say`${sentence(cause ?? "this page cannot judge it")} This says nothing for or against it.`;
  return makeResult(subject, "unchecked", say`Cannot check ${quote(subject)} here`, detail);
}

/** For something that is signed with none of the trusted keys, of which there may be none yet. */
export function unknownKeyResult(subject: string, fingerprints: readonly string[], trust: Trust): Outcome {
  const facts = fingerprints.map((fingerprint) => codeFact("Claims the key", groupDigits(fingerprint)));
  if (trust.keys.length === 0) {
    const detail = say`Get it from the signer, by a way that you trust. Until then ${quote(subject)} cannot be checked.`;
    return makeResult(subject, "waiting", say`Add the signer's public key file`, detail, { facts });
  }
  const advice = trust.isPinned ? "If the signer has a new key, get a new page from them." : "If you have a key file for it that you trust, add it.";
  const detail = say`It names a key that is not among the trusted keys, and anyone can make a key. ${advice}`;
  return makeResult(subject, "rejected", say`${quote(subject)} is not signed with a trusted key`, detail, { facts });
}

export function keyName(key: TrustedKey): string {
  return key.name ?? `key ${key.fingerprint.slice(0, 16)}`;
}

export function fact(label: string, value: Words | string): Fact {
  return { label, value: say`${value}` };
}

export function codeFact(label: string, value: string): Fact {
  return { label, value: [value], isCode: true };
}

export function fingerprintFact(fingerprint: string): Fact {
  return codeFact("Fingerprint", groupDigits(fingerprint));
}

/** The number of a period, with its dates if the key has a schedule. */
export function describePeriod(key: TrustedKey, period: bigint): string {
  const [start, end] = [periodStart(key, period), periodStart(key, period + 1n)];
  return start === null || end === null ? String(period) : `${period}, scheduled from ${formatTime(start)} to ${formatTime(end)}`;
}

/** Reassures the reader who sees that the key of something valid is stolen or retired. */
export function beforeTheftNotes(key: TrustedKey): Words[] {
  const name = quote(keyName(key));
  if (key.stolenAt !== null) return [say`The key ${name} was stolen in period ${key.stolenAt}. This is from an earlier period, which a thief cannot sign in.`];
  if (key.retiredAt !== null) return [say`The key ${name} is retired from period ${key.retiredAt} on. This is from an earlier period.`];
  return [];
}

export function toHex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Groups of eight digits are easier to compare. */
function groupDigits(hex: string): string {
  return hex.replace(/.{8}(?=.)/g, "$& ");
}
