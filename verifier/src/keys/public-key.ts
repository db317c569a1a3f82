// One public key, in bytes and as text (docs/formats.md, "Public key").

import { base64urlnopad } from "@scure/base";
import { concat, equal, taggedHash, toHex } from "../encoding/bytes.ts";
import { Reader } from "../encoding/reader.ts";
import { LAST_SECOND } from "../encoding/time.ts";
import { parseScheme } from "../schemes/expression.ts";
import type { PublicKey } from "../types.ts";

export const KEY_PREFIX = "evosign-pub:";
const CHECKSUM_BYTES = 4;

/** The fingerprint of an encoded key, which need not be one that this package can use. */
export const fingerprintOf = (encoded: Uint8Array): string => toHex(taggedHash("key-id", encoded));

export function parsePublicKey(encoded: Uint8Array): PublicKey {
  return Reader.whole(encoded, "the public key", (reader) => {
    reader.version();
    const scheme = reader.text(reader.sized());
    const schedule = reader.optional(() => ({ start: BigInt(reader.time() / 1000), seconds: reader.u64() }));
    if (schedule?.seconds === 0n) reader.fail("its periods last no time");
    return {
      text: KEY_PREFIX + base64urlnopad.encode(concat(encoded, checksumOf(encoded))),
      fingerprint: fingerprintOf(encoded),
      scheme,
      periods: parseScheme(scheme).periods,
      schedule,
      root: Uint8Array.from(reader.hash()),
    };
  });
}

/** The bytes of a key that is written as text. Null unless its checksum holds. */
export function decodeKeyText(text: string): Uint8Array | null {
  let bytes;
  try {
    bytes = base64urlnopad.decode(text.slice(KEY_PREFIX.length));
  } catch {
    return null;
  }
  const encoded = bytes.subarray(0, -CHECKSUM_BYTES);
  return equal(bytes.subarray(-CHECKSUM_BYTES), checksumOf(encoded)) ? encoded : null;
}

/** When a period of a scheduled key begins. Null for a counter key, and past the year 9999. */
export function periodStart({ schedule }: PublicKey, period: bigint): number | null {
  if (schedule === null) return null;
  const second = schedule.start + period * schedule.seconds;
  return second <= LAST_SECOND ? Number(second) * 1000 : null;
}

/** The period that contains a time: 0 before the schedule, and its number of periods after it. */
export function periodAt({ schedule, periods }: PublicKey, time: number): bigint | null {
  if (schedule === null) return null;
  const elapsed = BigInt(Math.floor(time / 1000)) - schedule.start;
  const period = elapsed < 0n ? 0n : elapsed / schedule.seconds;
  return period < periods ? period : periods;
}

const checksumOf = (encoded: Uint8Array) => taggedHash("key-id", encoded).subarray(0, CHECKSUM_BYTES);
