// What a quorum of witnesses vouches for, and when (docs/witness-formats.md).

import { fromHex, tag, u64 } from "../encoding/bytes.ts";
import { CannotCheck } from "../errors.ts";
import { leafHash } from "../merkle.ts";
import type { Policy, PublicKey } from "../types.ts";
import { type Note, signingTimes } from "./note.ts";

/** The leaf of a key's tree for a period that made `count` signatures, whose leaves have this root. */
export const periodLeaf = (key: PublicKey, period: bigint, count: bigint, root: Uint8Array): Uint8Array =>
  leafHash(tag("witness-period"), fromHex(key.fingerprint), u64(period), u64(count), root);

/**
 * When the policy's quorum was complete on a checkpoint, or null if it never was. Throws `Invalid` if
 * a signature by one of the policy's keys is wrong.
 */
export function quorumTime(note: Note, policy: Policy): number | null {
  const logKeys = policy.logs.filter((key) => key.name === note.origin);
  const logSignatures = logKeys.flatMap((key) => signingTimes(note, key));

  // A member that never cosigned has an infinite time, which no arithmetic below can bring forward.
  const times = new Map<string, number>();
  for (const { name, key } of policy.witnesses) {
    times.set(name, Math.min(...signingTimes(note, key).filter((time) => time > 0)));
  }
  for (const { name, needed, members } of policy.groups) {
    const sorted = Float64Array.from(members, (member) => times.get(member) ?? Infinity).sort();
    times.set(name, sorted[needed - 1] ?? Infinity);
  }
  const time = times.get(policy.quorum) ?? Infinity;
  const lacksLogKey = logKeys.length > 0 && logSignatures.length === 0;
  return time === Infinity || lacksLogKey ? null : time;
}

/** A theft that is dated in the future would trust all that the thief has had witnessed so far. */
export function checkTheftTime(time: number, now = Date.now()): void {
  if (!(time <= now)) throw new CannotCheck("the time of the theft has not come yet");
}
