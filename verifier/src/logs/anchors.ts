// What ties a bundle's seals to the chain that others have seen: checkpoints that were kept off the
// host, and witnesses' cosignatures (docs/log-formats.md, "Bundle of evidence").
//
// Either vouches for one seal, and so for all that lead up to it without a gap, since each seal names
// the hash of the one before.

import { equal } from "../encoding/bytes.ts";
import { wholeSecond } from "../encoding/time.ts";
import { Invalid } from "../errors.ts";
import { followPath, leafHash, type Path } from "../merkle.ts";
import type { Checkpoint, Finding, Policy, PublicKey } from "../types.ts";
import { isOfKey, type Note } from "../witness/note.ts";
import { periodLeaf, quorumTime } from "../witness/quorum.ts";
import type { Bundle } from "./bundle.ts";
import { finding } from "./findings.ts";
import type { Chain, Seal } from "./seal.ts";

/** For each period that is vouched for, the earliest time by which its seal existed; infinite if unknown. */
export type Vouched = Map<bigint, number>;

export interface Anchors {
  vouched: Vouched;
  findings: Finding[];
  /** How many periods the key is known to have left before a time. */
  periodsBefore(time: number): bigint;
}

/** Holds the chain against checkpoints. `signed` are the seals that the verdict rests on. */
export function checkCheckpoints(all: readonly Checkpoint[], key: PublicKey, chain: Chain, signed: Seal[]): Anchors {
  const own = all.filter((checkpoint) => checkpoint.fingerprint === key.fingerprint);
  const findings = own.length > 0 ? [] : [finding("checkpoint-mismatch", "none of the checkpoints is of this key")];
  const direct: Vouched = new Map();
  for (const { period, time, seal: hash, received } of own) {
    const [seal, next] = [chain.get(period), chain.get(period + 1n)];
    const isContradicted = seal ? seal.hash !== hash || seal.time !== time : next && next.previous !== hash;
    if (isContradicted) {
      findings.push(finding("checkpoint-mismatch", `seal ${period} is not the one that its checkpoint names`));
    } else if (seal) {
      vouch(direct, period, received ?? Infinity);
    }
  }

  const vouched = spreadBackwards(direct, chain);
  const reach = (checkpoints: Checkpoint[]) => largest(checkpoints.map(({ period }) => period + 1n));
  const covered = reach(own);
  const loose = signed.find(({ period }) => period < covered && !vouched.has(period));
  if (loose) findings.push(finding("unanchored", `the bundle does not lead from seal ${loose.period} to a checkpoint`));
  return { vouched, findings, periodsBefore: (time) => reach(own.filter(({ received }) => (received ?? time) < time)) };
}

/** Holds the chain against the bundle's cosigned checkpoints. Throws `Invalid` if one that it uses is wrong. */
export function checkWitnesses(bundle: Bundle, policy: Policy, key: PublicKey, chain: Chain, signed: Seal[]): Anchors {
  const times = new Map<Note, number>();
  const timeOf = (note: Note) => {
    if (!times.has(note)) times.set(note, quorumTime(note, policy) ?? Infinity);
    return times.get(note) ?? Infinity;
  };

  const direct: Vouched = new Map();
  for (const { note, path } of bundle.inclusions) {
    if (!isOfKey(note, key) || !leadsFromSeal(note, path, key, chain)) {
      throw new Invalid(`seal ${path.index} is not in the cosigned checkpoint that the bundle gives for it`);
    }
    if (timeOf(note) < Infinity) vouch(direct, path.index, timeOf(note));
  }
  const vouched = spreadBackwards(direct, chain);
  const loose = signed.find(({ period }) => !vouched.has(period));
  const advice = "check the policy, or export again after the newest seal is reported";
  const findings = loose ? [finding("unwitnessed", `the evidence has no quorum's cosignatures for seal ${loose.period}; ${advice}`)] : [];

  function periodsBefore(time: number): bigint {
    const early = bundle.notes.filter((note) => isOfKey(note, key) && timeOf(note) < wholeSecond(time));
    return largest(early.map((note) => note.size));
  }
  return { vouched, findings, periodsBefore };
}

export const largest = (periods: bigint[]): bigint => periods.reduce((most, next) => (next > most ? next : most), 0n);

/** A seal is the one signature of its period, so its leaf is the root of that period's signatures. */
function leadsFromSeal(note: Note, path: Path, key: PublicKey, chain: Chain): boolean {
  const roots = (chain.get(path.index)?.signatures ?? []).map(({ record }) =>
    followPath(periodLeaf(key, path.index, 1n, leafHash(record)), path),
  );
  return path.leaves === note.size && roots.some((root) => root !== null && equal(root, note.root));
}

function vouch(vouched: Vouched, period: bigint, time: number): void {
  vouched.set(period, Math.min(time, vouched.get(period) ?? Infinity));
}

function spreadBackwards(direct: Vouched, chain: Chain): Vouched {
  const vouched = new Map(direct);
  for (const { period } of chain.all().reverse()) {
    const time = vouched.get(period + 1n);
    if (time !== undefined) vouch(vouched, period, time);
  }
  return vouched;
}
