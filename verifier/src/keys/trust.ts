// Where trust in a key ends: at its theft or its retirement.
//
// Invariant: nothing here moves either end later, so applying more of them can only reject more.

import { CannotCheck } from "../errors.ts";
import type { TrustedKey } from "../types.ts";

type Ends = Pick<TrustedKey, "stolenAt" | "retiredAt">;

/** Gives `trusted` with the thefts and retirements that `further` states of them. It adds no key. */
export function mergeThefts(trusted: readonly TrustedKey[], further: readonly TrustedKey[]): TrustedKey[] {
  return trusted.map((key) =>
    further.filter((other) => other.fingerprint === key.fingerprint).reduce(withEarliestEnds, key),
  );
}

/** The trusted key with this fingerprint. If the list has it twice, the earliest ends of both count. */
export function findKey(keys: readonly TrustedKey[], fingerprint: string): TrustedKey | null {
  const entries = keys.filter((key) => key.fingerprint === fingerprint);
  return entries.length === 0 ? null : entries.reduce(withEarliestEnds);
}

export function withEarliestEnds(key: TrustedKey, ends: Ends): TrustedKey {
  const [stolenAt, retiredAt] = [earliest(key.stolenAt, ends.stolenAt), earliest(key.retiredAt, ends.retiredAt)];
  return { ...key, stolenAt, retiredAt };
}

/** Applies a theft that the user has stated. A period that the key lacks is taken for a mistake. */
export function withTheft(key: TrustedKey, period: bigint): TrustedKey {
  if (period > key.periods) throw new CannotCheck(`the theft is stated at period ${period}, which the key lacks`);
  return withEarliestEnds(key, { stolenAt: period, retiredAt: null });
}

/** Why a sound signature from this period does not count, or null if it does. */
export function lapseOf(key: Ends, period: bigint): { status: "stolen" | "retired"; reason: string } | null {
  if (key.stolenAt !== null && period >= key.stolenAt) {
    return { status: "stolen", reason: `the key was stolen in period ${key.stolenAt}` };
  }
  if (key.retiredAt !== null && period >= key.retiredAt) {
    return { status: "retired", reason: `the key was retired at period ${key.retiredAt}` };
  }
  return null;
}

function earliest(first: bigint | null, second: bigint | null): bigint | null {
  if (first === null || second === null) return first ?? second;
  return first < second ? first : second;
}
