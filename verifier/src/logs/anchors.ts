// What ties a bundle's seals to the chain that others have seen: checkpoints that were kept off the
// host, and witnesses' cosignatures (docs/log-formats.md, "Bundle of evidence").
//
// Either vouches for one seal, and so for all that lead up to it without a gap, since each seal names
// the hash of the one before.

import { equal } from "../encoding/bytes.ts";
import { wholeSecond } from "../encoding/time.ts";
import { CannotCheck, Invalid } from "../errors.ts";
import { followPath, leafHash } from "../merkle.ts";
import type { Checkpoint, Finding, Policy, PublicKey } from "../types.ts";
import { type Note, ORIGIN_PREFIX } from "../witness/note.ts";
import { periodLeaf, quorumTime } from "../witness/quorum.ts";
import type { Bundle } from "./bundle.ts";
import { finding } from "./findings.ts";
import type { Chain, Seal } from "./seal.ts";

/** For each period that is vouched for, the earliest time by which its seal existed; infinite if unknown. */
export type Vouched = Map<bigint, number>;

export interface Anchors {
  vouched: Vouched;
  findings: Finding[];
}

/** Holds the chain against checkpoints. `signed` are the seals that the verdict rests on. */
export function checkCheckpoints(all: readonly Checkpoint[], key: PublicKey, chain: Chain, signed: Seal[]): Anchors {
  const checkpoints = all.filter((checkpoint) => checkpoint.fingerprint === key.fingerprint);
  if (checkpoints.length === 0) throw new CannotCheck("none of the checkpoints is of this key");

  const findings = [];
  const direct: Vouched = new Map();
  for (const { period, time, seal: hash, received } of checkpoints) {
    const [seal, next] = [chain.get(period), chain.get(period + 1n)];
    const isContradicted = seal ? seal.hash !== hash || seal.time !== time : next && next.previous !== hash;
    if (isContradicted) {
      findings.push(finding("checkpoint-mismatch", `seal ${period} is not the one that its checkpoint names`));
    } else if (seal) {
      vouch(direct, period, received ?? Infinity);
    }
  }

  const vouched = spreadBackwards(direct, chain);
  const newest = checkpoints.reduce((period, checkpoint) => (checkpoint.period > period ? checkpoint.period : period), 0n);
  const loose = signed.find(({ period }) => period <= newest && !vouched.has(period));
  if (loose) findings.push(finding("unanchored", `the bundle does not lead from seal ${loose.period} to a checkpoint`));
  return { vouched, findings };
}

/** Each path in a bundle must lead from one of its seals to its checkpoint, with or without a policy. */
export function checkInclusions({ inclusions }: Bundle, key: PublicKey, chain: Chain): void {
  for (const { note, path } of inclusions) {
    const leadsToRoot = chain.get(path.index)?.signatures.some(({ record }) => {
      const root = followPath(periodLeaf(key, path.index, 1n, leafHash(record)), path);
      return root !== null && equal(root, note.root);
    });
    if (!leadsToRoot || path.leaves !== note.size || note.origin !== ORIGIN_PREFIX + key.fingerprint) {
      throw new Invalid(`seal ${path.index} is not in the cosigned checkpoint that the bundle gives for it`);
    }
  }
}

/** Finds what a quorum has cosigned. `checkInclusions` must have passed. */
export function checkWitnesses({ inclusions }: Bundle, policy: Policy, chain: Chain, signed: Seal[]): Anchors {
  const times = new Map<Note, number | null>();
  const direct: Vouched = new Map();
  for (const { note, path } of inclusions) {
    if (!times.has(note)) times.set(note, quorumTime(note, policy));
    const time = times.get(note) ?? null;
    if (time !== null) vouch(direct, path.index, time);
  }
  const vouched = spreadBackwards(direct, chain);
  const loose = signed.find(({ period }) => !vouched.has(period));
  return { vouched, findings: loose ? [finding("unwitnessed", `no quorum has cosigned seal ${loose.period}`)] : [] };
}

/** The period of a theft at this time: that of the first of `signed` not known to have existed before it. */
export function placeTheft(time: number, anchors: Vouched[], signed: Seal[]): bigint {
  const existed = (period: bigint) => anchors.some((vouched) => (vouched.get(period) ?? Infinity) < wholeSecond(time));
  return signed.find(({ period }) => !existed(period))?.period ?? (signed.at(-1)?.period ?? -1n) + 1n;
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
