// The verdict on a file: each signer is judged alone, and then those who remain are counted
// (docs/formats.md, "Signature file").

import { equal } from "../encoding/bytes.ts";
import { Reader } from "../encoding/reader.ts";
import { formatTime, wholeSecond } from "../encoding/time.ts";
import { CannotCheck, failureOf, Invalid } from "../errors.ts";
import { countSigners } from "../keys/names.ts";
import { periodAt } from "../keys/public-key.ts";
import { findKey, lapseOf, withEarliestEnds, withTheft } from "../keys/trust.ts";
import { parseSignature, Verifier } from "../schemes/signature.ts";
import type * as T from "../types.ts";
import { checkTheftTime } from "../witness/quorum.ts";
import { verifyReceipts } from "../witness/receipt.ts";
import { readStatement } from "./signature-file.ts";

/** Verifies a file, given its digest under `signature.hash`. Only the status `valid` means verified. */
export function verifyFile(signature: T.SignatureFile, digest: Uint8Array, options: T.FileOptions): T.FileVerdict {
  const warnings = new Set<string>();
  const signers = signature.signers.map((signer) => judgeSigner(signer, digest, options, warnings));
  const valid = signers.flatMap(({ status, key }) => (status === "valid" && key ? [key] : []));
  const counted = countSigners(valid, options.keys);
  return { ...tally(signers, counted, options.require ?? 1), signers, counted, warnings: [...warnings] };
}

function tally(signers: T.SignerVerdict[], counted: number, needed: number) {
  const verdict = (status: T.Status, cause: string | null) => ({ status, cause });
  if (!Number.isInteger(needed) || needed < 1) return verdict("error", "at least one signer must be required");
  if (counted >= needed) return verdict("valid", null);

  // A signature that could not be checked might have made up the number.
  const unchecked = signers.filter((signer) => signer.status === "error");
  if (unchecked[0] && counted + unchecked.length >= needed) return verdict("error", unchecked[0].cause);

  // A trusted key's failure says more than that of a stranger's.
  const failed = signers.filter((signer) => signer.status !== "valid" && signer.status !== "error");
  const telling = failed.find((signer) => signer.key !== null) ?? failed[0];
  if (needed === 1 && telling) return verdict(telling.status, telling.cause);
  const shortfall = `it needs ${needed} signers, and has ${counted} that count${counted === 1 ? "s" : ""}`;
  return verdict("invalid", telling ? `${shortfall}; of another, ${telling.cause}` : shortfall);
}

function judgeSigner(
  { fingerprint, encoded }: T.UnverifiedSigner,
  digest: Uint8Array,
  options: T.FileOptions,
  warnings: Set<string>,
): T.SignerVerdict {
  let key = findKey(options.keys, fingerprint);
  let period: bigint | null = null;
  let witnessedAt: number | null = null;
  const verdict = (status: T.Status, cause: string | null, statement: T.Statement | null = null) => {
    return { status, cause, fingerprint, key, period, statement, witnessedAt };
  };

  try {
    if (key === null) throw new Invalid(`it is signed by the key ${fingerprint}, which is not trusted`);
    key = withStatedTheft(key, options);
    const verifier = new Verifier(key);
    for (const warning of verifier.warnings) warnings.add(warning);

    const verified = verifier.verify("file", encoded.statement, parseSignature(encoded.signature));
    period = verified.period;
    // Read from the very bytes that were verified, whatever the caller did with the parsed copy.
    const statement = Reader.whole(encoded.statement, "the statement", readStatement);
    if (!equal(statement.digest, digest)) throw new Invalid("the file has changed since it was signed");

    const lapse = lapseOf(key, period);
    if (lapse) return verdict(lapse.status, `it was signed in period ${period}, but ${lapse.reason}`);

    const { policy } = options;
    if (policy) {
      witnessedAt = verifyReceipts(receiptsFor(fingerprint, options), key, verified, policy);
      if (key.stolenTime !== null && witnessedAt >= wholeSecond(key.stolenTime)) {
        const [seen, theft] = [witnessedAt, key.stolenTime].map(formatTime);
        return verdict("stolen", `it was witnessed at ${seen}, which is not before the theft at ${theft}`);
      }
    }
    checkFileName(statement, options, warnings);
    return verdict("valid", null, statement);
  } catch (error) {
    const { status, cause } = failureOf(error);
    return verdict(status, cause);
  }
}

/** Under a policy, a time is held against the receipt instead, so the key's periods stay as they are. */
function withStatedTheft(key: T.TrustedKey, { stolenAt, policy, now }: T.Trust): T.TrustedKey {
  if (stolenAt === undefined) return key;
  if ("period" in stolenAt) return withTheft(key, stolenAt.period);
  if (policy) {
    checkTheftTime(stolenAt.time, now);
    return withEarliestEnds(key, { stolenTime: stolenAt.time });
  }
  const period = periodAt(key, stolenAt.time);
  if (period === null) throw new CannotCheck("the theft of a counter key needs a period, or a policy of witnesses");
  return withTheft(key, period);
}

function receiptsFor(fingerprint: string, { receipts = [] }: T.FileOptions): readonly Uint8Array[] {
  if (!("get" in receipts)) return receipts;
  const own = receipts.get(fingerprint);
  return own ? [own] : [];
}

function checkFileName(statement: T.Statement, { name, strictName }: T.FileOptions, warnings: Set<string>): void {
  if (strictName && name === undefined) throw new CannotCheck("a stream has no name to compare");
  if (name === undefined || name === statement.name) return;
  const mismatch = statement.name === "" ? "it was signed without a name" : `it was signed as "${statement.name}"`;
  if (strictName) throw new Invalid(mismatch);
  if (statement.name !== "") warnings.add(mismatch);
}
