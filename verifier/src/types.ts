// The data that the library takes and returns. All of it is plain, so it can be posted to or from a
// worker. Periods and line numbers are bigint, and times are milliseconds since 1970 UTC.
//
// Names, comments, paths and lines come from the inputs, and messages may quote them. Show them as text.

/** What a file is, going by its first bytes. */
export type FileKind =
  | "public-key"
  | "signature"
  | "receipt"
  | "policy"
  | "checkpoint"
  | "log-proof"
  | "log-evidence"
  | "manifest"
  | "secret"
  | "other";

/**
 * A verdict. `stolen` and `retired` mean correctly signed, but too late. `incomplete` means valid as
 * far as it goes. `error` means not checked, which is neither valid nor forged.
 */
export type Status = "valid" | "invalid" | "stolen" | "retired" | "incomplete" | "error";

export type HashName = "blake3" | "sha256";

/** When a scheduled key's period 0 begins, and how long a period lasts. Both are in seconds. */
export interface Schedule {
  start: bigint;
  seconds: bigint;
}

export interface PublicKey {
  /** The key as a public key file has it: `evosign-pub:...`. */
  text: string;
  /** The key's id, in hexadecimal. */
  fingerprint: string;
  /** The scheme's expression, such as `mmm(32, ed25519)`. */
  scheme: string;
  periods: bigint;
  schedule: Schedule | null;
  root: Uint8Array;
}

/** A key from a public key file, with what that file says of it. */
export interface TrustedKey extends PublicKey {
  name: string | null;
  /** The first period that a thief could have had. */
  stolenAt: bigint | null;
  /** The earliest theft that was stated as a time. Under a policy, a receipt must precede it. */
  stolenTime: number | null;
  /** The first period that its owner no longer stands for. */
  retiredAt: bigint | null;
}

/** A theft that is stated apart from the public key file: as a period, or as a time. */
export type Theft = { period: bigint } | { time: number };

/** A key that signs checkpoints: a witness's, or a log's own. */
export interface NoteKey {
  name: string;
  /** The four bytes that signatures by this key start with, in hexadecimal. */
  id: string;
  /** The byte that names the algorithm, and then the public key. */
  encoded: Uint8Array;
}

export interface Witness {
  /** What the policy calls this witness. */
  name: string;
  key: NoteKey;
}

export interface WitnessGroup {
  name: string;
  /** How many of the members must have cosigned. */
  needed: number;
  /** The names of witnesses and of earlier groups. */
  members: string[];
}

/** Which witnesses count, and how many of them it takes. */
export interface Policy {
  logs: NoteKey[];
  witnesses: Witness[];
  groups: WitnessGroup[];
  /** The name of a witness or a group. */
  quorum: string;
}

/** A seal that someone noted down off the host. */
export interface Checkpoint {
  fingerprint: string;
  period: bigint;
  /** The date that the seal claims. */
  time: number;
  /** The seal's hash, in hexadecimal. */
  seal: string;
  /** When its keeper got the checkpoint, by the keeper's clock. */
  received: number | null;
}

/** What a signer says of a file. */
export interface Statement {
  /** Only the signer's claim. */
  time: number;
  hash: HashName;
  digest: Uint8Array;
  /** The file's base name; empty for a stream. */
  name: string;
  comment: string;
}

/** A signature file that has been parsed and **not verified**. Use it to match files up, not for display. */
export interface SignatureFile {
  /** The hash to give to `createHasher`. */
  hash: HashName;
  digest: Uint8Array;
  signers: UnverifiedSigner[];
}

export interface UnverifiedSigner {
  fingerprint: string;
  period: bigint;
  statement: Statement;
  /** The bytes that `verifyFile` checks. */
  encoded: { statement: Uint8Array; signature: Uint8Array };
}

/** Hashes a file piece by piece. */
export interface Hasher {
  update(bytes: Uint8Array): void;
  /** Ends the hash. */
  digest(): Uint8Array;
}

/** Whom the verifier trusts. It must never come from the same place as the thing that is checked. */
export interface Trust {
  keys: readonly TrustedKey[];
  /** Demands that a quorum of witnesses has cosigned. */
  policy?: Policy | undefined;
  /** Applies to whichever key signed. */
  stolenAt?: Theft | undefined;
  /** The verifier's clock. The default is the system's. */
  now?: number | undefined;
}

export interface FileOptions extends Trust {
  /** Under a policy, each signer needs a valid one. They are in any order, or by the signer's fingerprint. */
  receipts?: readonly Uint8Array[] | ReadonlyMap<string, Uint8Array> | undefined;
  /** How many signers it takes. The default is one. */
  require?: number | undefined;
  /** The file's base name. If another was signed, that is a warning, or with `strictName` a failure. */
  name?: string | undefined;
  strictName?: boolean | undefined;
}

export interface FileVerdict {
  status: Status;
  /** What is wrong, in plain words; null if the file is valid. */
  cause: string | null;
  /** One for each signature in the file, in its order. */
  signers: SignerVerdict[];
  /** How many different signers count. */
  counted: number;
  warnings: string[];
}

export interface SignerVerdict {
  status: Status;
  cause: string | null;
  /** The key that the signature names, which may be a stranger's. */
  fingerprint: string;
  /** The trusted key with that fingerprint, if there is one. Its theft includes the one in the options. */
  key: TrustedKey | null;
  /** Only if the signature is sound. */
  period: bigint | null;
  /** Only if this signer is valid. */
  statement: Statement | null;
  /** When the quorum was complete; only under a policy. */
  witnessedAt: number | null;
}

/** One line of a manifest. */
export interface ManifestEntry {
  /** The name as it is listed, for display. */
  name: string;
  /** The path from the manifest's folder, with `/` between its parts. Null if it would leave the folder. */
  path: string | null;
  /** The bytes of that path, which need not be UTF-8. */
  pathBytes: Uint8Array | null;
  /** The file's SHA-256. */
  digest: Uint8Array;
}

export interface ManifestVerdict extends FileVerdict {
  /** Empty unless the manifest is valid. The caller must compare each with its file. */
  entries: ManifestEntry[];
}

export interface EvidenceOptions extends Trust {
  /** The seals must not contradict these, and must lead up to one if any is later and no theft is known. */
  checkpoints?: readonly Checkpoint[] | undefined;
}

/** One thing that is wrong with a bundle, or worth knowing about it. */
export interface Finding {
  /** As in evosign's own verdicts: `unbounded`, `cut-short`, `past-theft` and so on. */
  kind: string;
  /** What this finding alone makes of the verdict. */
  status: "valid" | "invalid" | "incomplete";
  message: string;
}

export interface ProvenLine {
  /** The path at which the log was first sealed. */
  log: string;
  lineNumber: bigint;
  /** The period and the claimed time of the last seal that has a piece of the line. */
  period: bigint;
  time: number;
  /** The line as it was sealed, with its newline. */
  bytes: Uint8Array;
  /** The line without its newline. Bytes that are not UTF-8 become U+FFFD. */
  text: string;
  /** Whether it ends in a newline. If not, `pay 10` may have gone on as `pay 100000`. */
  complete: boolean;
  /** Whether it was in the log before the chain began. */
  sealedLate: boolean;
}

/** What a span claims to hold in full. Whoever exported it chose all of this, so show it. */
export interface Span {
  logs: string[];
  leftOut: string[];
  from: number | null;
  to: number | null;
}

export interface EvidenceVerdict {
  status: Status;
  /** The gravest thing that is wrong, in plain words; null if the evidence is valid. */
  cause: string | null;
  /** Null if the file could not be parsed. */
  kind: "line" | "selection" | "span" | null;
  /** The key that the evidence names, which may be a stranger's. */
  fingerprint: string | null;
  /** The trusted key with that fingerprint, if there is one. Its theft includes the one in the options. */
  key: TrustedKey | null;
  span: Span | null;
  /** The first and the last seal whose signatures were verified, with their claimed times. */
  seals: { firstPeriod: bigint; lastPeriod: bigint; firstTime: number; lastTime: number } | null;
  /** The last of those seals that a checkpoint vouches for. */
  anchoredPeriod: bigint | null;
  /** The last of those seals that a quorum has cosigned, and when. */
  witnessedPeriod: bigint | null;
  witnessedAt: number | null;
  findings: Finding[];
  /** Empty unless the status is `valid` or `incomplete`. */
  lines: ProvenLine[];
  warnings: string[];
}
