// The public API of evosign-verify, declared ahead of the modules that implement it.
//
// The `parse` functions throw `Invalid` or `CannotCheck`. The `verify` functions return a verdict for
// any input. Only the status `valid` means verified.

import type * as T from "./types.ts";

export type * from "./types.ts";
export { CannotCheck, Invalid } from "./errors.ts";

/** Tells what a file is from its first 64 KiB. This is a guess, and verifies nothing. */
export declare function kindOf(head: Uint8Array): T.FileKind;
export declare function parseKeys(file: Uint8Array): T.TrustedKey[];
/** Gives `trusted` with the thefts and retirements that `further` states of them. It adds no key. */
export declare function mergeThefts(trusted: readonly T.TrustedKey[], further: readonly T.TrustedKey[]): T.TrustedKey[];
/** When a period of a scheduled key begins. Null for a counter key, and past the year 9999. */
export declare function periodStart(key: T.PublicKey, period: bigint): number | null;
export declare function parsePolicy(file: Uint8Array): T.Policy;
export declare function parseCheckpoints(file: Uint8Array): T.Checkpoint[];
export declare function parseSignatureFile(file: Uint8Array): T.SignatureFile;
/** Which key and period a receipt claims to be for. This verifies nothing. */
export declare function describeReceipt(file: Uint8Array): { fingerprint: string; period: bigint };
/** Lists a manifest without verifying it. */
export declare function parseManifest(file: Uint8Array): T.ManifestEntry[];
/** The hash is WebAssembly, so a page's content security policy needs 'wasm-unsafe-eval'. */
export declare function createHasher(hash: T.HashName): Promise<T.Hasher>;
/** Verifies a file, given its digest under `signature.hash`. */
export declare function verifyFile(signature: T.SignatureFile, digest: Uint8Array, options: T.FileOptions): T.FileVerdict;
/** Verifies a manifest's signature, and lists the very bytes that were verified. */
export declare function verifyManifest(signature: T.SignatureFile, manifest: Uint8Array, options: T.FileOptions): Promise<T.ManifestVerdict>;
/** Verifies a proof of one line, or a bundle. */
export declare function verifyEvidence(file: Uint8Array, options: T.EvidenceOptions): T.EvidenceVerdict;
/** evosign's exit status for a verdict. */
export declare function exitStatus(status: T.Status): 0 | 1 | 2 | 3;
