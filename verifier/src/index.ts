// evosign-verify checks what evosign signs, in a browser or in Node. It was written from the formats'
// specification alone, and shares no code with evosign.
//
// Start with `parseKeys` on a public key file that you trust. Then:
//
// - For a file: `parseSignatureFile`, hash the file with `createHasher`, and `verifyFile`.
// - For a list of files: `verifyManifest`, and compare each entry with its file.
// - For a line's proof or a bundle of log lines: `verifyEvidence`.
//
// The `parse` functions throw `Invalid` or `CannotCheck`. The `verify` functions return a verdict for
// any input, and only its status `valid` means verified.

import type { Status } from "./types.ts";

export type * from "./types.ts";
export { CannotCheck, Invalid } from "./errors.ts";
export { kindOf } from "./kinds.ts";

export { parseKeys } from "./keys/key-file.ts";
export { periodStart } from "./keys/public-key.ts";
export { mergeThefts } from "./keys/trust.ts";
export { parseCheckpoints } from "./logs/checkpoint.ts";
export { parsePolicy } from "./witness/policy.ts";
export { describeReceipt } from "./witness/receipt.ts";

export { createHasher } from "./files/hasher.ts";
export { parseManifest, verifyManifest } from "./files/manifest.ts";
export { parseSignatureFile } from "./files/signature-file.ts";
export { verifyFile } from "./files/verify.ts";
export { verifyEvidence } from "./logs/evidence.ts";

const EXIT_STATUSES = { valid: 0, invalid: 1, stolen: 1, retired: 1, error: 2, incomplete: 3 } as const;

/** evosign's exit status for a verdict. */
export const exitStatus = (status: Status): 0 | 1 | 2 | 3 => EXIT_STATUSES[status];
