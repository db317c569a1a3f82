// What can be found in a bundle whose proofs all hold, and what each finding makes of the verdict.

import { fromLatin1, lossyUtf8 } from "../encoding/text.ts";
import type { Finding } from "../types.ts";

const STATUSES = {
  "checkpoint-mismatch": "invalid",
  "witness-mismatch": "invalid",
  "past-theft": "incomplete",
  "past-retirement": "incomplete",
  "cut-short": "incomplete",
  dropped: "incomplete",
  future: "incomplete",
  "nothing-proven": "incomplete",
  overdue: "incomplete",
  unanchored: "incomplete",
  unbounded: "incomplete",
  unwitnessed: "incomplete",
  alarm: "valid",
} as const;

export const finding = (kind: keyof typeof STATUSES, message: string): Finding => ({
  kind,
  status: STATUSES[kind],
  message,
});

/** A path that is held as one character for each byte, as text for people. */
export const showPath = (path: string): string => lossyUtf8(fromLatin1(path));
