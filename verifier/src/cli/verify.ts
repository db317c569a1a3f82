// `evosign-verify verify`: checks files against their signatures.

import { basename, resolve } from "node:path";
import { toHex } from "../encoding/bytes.ts";
import { failureOf } from "../errors.ts";
import { CannotCheck, exitStatus, parseSignatureFile, periodStart, verifyFile } from "../index.ts";
import type { FileOptions, FileVerdict, SignatureFile, SignerVerdict, Status } from "../types.ts";
import { hashFile, MAX_TEXT_BYTES, readIfPresent, readTrust, readWhole } from "./inputs.ts";
import type { VerifyFlags } from "./command.ts";
import { complain, escape, gravest, HEADINGS, type Json, print, table, timeOrNull, toJson } from "./output.ts";

/** What follows a file's name in those of its signature and its receipts. */
const COMPANION = /\.evosig((\.[0-9a-f]{16})?\.tlog-proof)?$/;

export async function verifyFiles(given: string[], flags: VerifyFlags): Promise<number> {
  const options = await readOptions(flags);
  // `verify dist/*` also names the signatures and receipts of the files.
  const all = new Set(given.map((path) => resolve(path)));
  const files = given.filter((path) => !COMPANION.test(path) || !all.has(resolve(path.replace(COMPANION, ""))));

  const statuses: Status[] = [];
  for (const file of files) {
    let verdict;
    try {
      const signed = await readSignature(file, flags, options);
      verdict = verifyFile(signed.signature, await hashFile(file, signed.signature.hash), signed.options);
    } catch (error) {
      verdict = failedVerdict(error);
    }
    if (verdict.status === "valid" && basename(file) === "SHA256SUMS") {
      verdict = { ...verdict, warnings: [...verdict.warnings, "the files that it lists were not checked; for that, use --check"] };
    }
    report(file, verdict, flags);
    statuses.push(verdict.status);
  }

  const failed = files.filter((_, index) => statuses[index] !== "valid");
  if (files.length > 1 && failed.length > 0) {
    complain("error", `${failed.length} of ${files.length} files did not verify: ${failed.join(", ")}`);
  }
  return exitStatus(gravest(statuses));
}

export async function readOptions(flags: VerifyFlags): Promise<FileOptions> {
  const { require = "1", "strict-name": strictName } = flags;
  if (!/^[1-9]\d?$/.test(require) || Number(require) > 64) throw new CannotCheck("--require takes 1 to 64");
  return { ...(await readTrust(flags)), require: Number(require), strictName };
}

export const signaturePath = (file: string, flags: VerifyFlags): string => flags.signature ?? `${file}.evosig`;

/** Where each signer's receipt is, by fingerprint. */
export function receiptPaths(path: string, { signers }: SignatureFile): [string, string][] {
  return signers.map(({ fingerprint }, index) => {
    const id = index === 0 ? "" : `.${fingerprint.slice(0, 16)}`;
    return [fingerprint, `${path}${id}.tlog-proof`];
  });
}

/** Reads a file's signature, and adds the file's name and its receipts to the options. */
export async function readSignature(file: string, flags: VerifyFlags, options: FileOptions) {
  if (file === "-" && flags.signature === undefined) throw new CannotCheck("standard input needs -s SIG");
  const path = signaturePath(file, flags);
  const signature = parseSignatureFile(await readWhole(path, MAX_TEXT_BYTES));

  const receipts = new Map<string, Uint8Array>();
  for (const [fingerprint, receiptPath] of options.policy ? receiptPaths(path, signature) : []) {
    const receipt = await readIfPresent(receiptPath);
    if (receipt) receipts.set(fingerprint, receipt);
  }
  return { signature, options: { ...options, receipts, name: file === "-" ? undefined : basename(file) } };
}

export const failedVerdict = (error: unknown): FileVerdict => ({
  ...failureOf(error),
  signers: [],
  counted: 0,
  warnings: [],
});

/** Prints a verdict. `more` has further fields for JSON, and `lastRows` more lines for people. */
export function report(file: string, verdict: FileVerdict, flags: VerifyFlags, more = {}, lastRows: [string, string][] = []): void {
  const { status, cause, signers, warnings } = verdict;
  for (const warning of warnings) complain("warning", `${file}: ${warning}`);
  if (cause !== null) complain("error", `${file}: ${cause}`);
  // Without -q, the report on each signer says this.
  for (const signer of flags.quiet && signers.some((each) => each.status === "valid") ? signers : []) {
    if (!signer.key || signer.status === "valid") continue;
    complain("warning", `${file}: the signature of ${signer.key.name ?? signer.fingerprint} does not count: ${signer.cause}`);
  }

  if (flags.json) {
    const foremost = signers.find((signer) => signer.status === "valid") ?? signers[0];
    const all = signers.length > 1 ? signers.map(signerFields) : undefined;
    print(toJson({ file, ...(foremost && signerFields(foremost)), status, error: cause, signers: all, ...more, warnings }));
  } else if (!flags.quiet) {
    const rows = signers.flatMap((signer) => signerRows(signer, signers.length > 1));
    print([`${escape(file)}: ${HEADINGS[status]}`, ...rows, ...table(lastRows)].join("\n"));
  }
}

function signerFields({ status, cause, fingerprint, key, period, statement, witnessedAt }: SignerVerdict) {
  const dateOf = (offset: bigint) => (key && period !== null ? timeOrNull(periodStart(key, period + offset)) : null);
  return {
    status,
    fingerprint,
    key_name: key?.name,
    stolen_at: key?.stolenAt,
    retired_at: key?.retiredAt,
    scheme: key?.scheme,
    period,
    period_start: dateOf(0n),
    period_end: dateOf(1n),
    witnessed_at: timeOrNull(witnessedAt) ?? undefined,
    name: statement?.name,
    comment: statement?.comment,
    time: timeOrNull(statement?.time) ?? undefined,
    digest: statement ? `${statement.hash}:${toHex(statement.digest)}` : undefined,
    error: cause,
  } satisfies Json;
}

function signerRows(signer: SignerVerdict, isOneOfSeveral: boolean): string[] {
  const fields = signerFields(signer);
  return table([
    ["signer", isOneOfSeveral ? (signer.cause ? `does not count: ${signer.cause}` : "valid") : null],
    ["key", fields.key_name],
    ["fingerprint", fields.fingerprint],
    ["period", fields.period_start ? `${fields.period}, from ${fields.period_start}` : fields.period],
    ["claimed time", fields.time],
    ["witnessed", fields.witnessed_at],
    ["comment", fields.comment],
  ]);
}
