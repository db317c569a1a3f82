// Where trust in a key ends: at its theft or its retirement.
//
// Invariant: nothing here moves either end later, so applying more of them can only reject more.

import { CannotCheck } from "../errors.ts";
import type { TrustedKey } from "../types.ts";

type Ends = Pick<TrustedKey, "stolenAt" | "stolenTime" | "retiredAt">;

/** Gives `trusted` with the thefts and retirements that `further` states of them. It adds no key. */
export function mergeThefts(trusted: readonly TrustedKey[], further: readonly TrustedKey[]): TrustedKey[] {
  const stated = new Map<string, TrustedKey>();
  for (const key of further) stated.set(key.fingerprint, withEarliestEnds(key, stated.get(key.fingerprint) ?? {}));
  return trusted.map((key) => withEarliestEnds(key, stated.get(key.fingerprint) ?? {}));
}

/** The trusted key with this fingerprint. If the list has it twice, the earliest ends of both count. */
export function findKey(keys: readonly TrustedKey[], fingerprint: string): TrustedKey | null {
  const entries = keys.filter((key) => key.fingerprint === fingerprint);
  return entries.length === 0 ? null : entries.reduce(withEarliestEnds);
}

export function withEarliestEnds(key: TrustedKey, ends: Partial<Ends>): TrustedKey {
  return {
    ...key,
    stolenAt: earliest(key.stolenAt, ends.stolenAt),
    stolenTime: earliest(key.stolenTime, ends.stolenTime),
    retiredAt: earliest(key.retiredAt, ends.retiredAt),
  };
}

/** Applies a theft that the user has stated. A period that the key lacks is taken for a mistake. */
export function withTheft(key: TrustedKey, period: bigint): TrustedKey {
  if (period > key.periods) throw new CannotCheck(`the theft is stated at period ${period}, which the key lacks`);
  return withEarliestEnds(key, { stolenAt: period });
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

function earliest<T extends bigint | number>(first: T | null, second: T | null = null): T | null {
  if (first === null || second === null) return first ?? second;
  return first < second ? first : second;
}
