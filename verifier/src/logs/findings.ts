// What can be found in a bundle whose proofs all hold, and what each finding makes of the verdict.

import type { Finding } from "../types.ts";

const STATUSES = {
  "checkpoint-mismatch": "invalid",
  "past-theft": "incomplete",
  "past-retirement": "incomplete",
  "cut-short": "incomplete",
  "not-given": "incomplete",
  "nothing-proven": "incomplete",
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
