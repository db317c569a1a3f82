// Reads the signature files, gives each its receipts, and has the library judge it apart from its data.
// That comes first so that no time goes into hashing a large file for a signature that fails anyway.

import {
  CannotCheck,
  describeReceipt,
  Invalid,
  parseSignatureFile,
  verifyFile,
  type FileOptions,
  type FileVerdict,
  type SignatureFile,
} from "../../../src/index.ts";
import { quote, say, sentence } from "../words.ts";
import { cannotCheckResult, makeResult, unreadableResult, type Context, type Outcome } from "./outcome.ts";
import { orUnreadable, Unreadable } from "./reader.ts";
import { groupBy, readItem, RECEIPT_ENDING, type Item } from "./sort.ts";

export type Signature = ReadSignature | BrokenSignature;

export interface ReadSignature {
  item: Item;
  file: SignatureFile;
  /** The keys, the policy and this signature's receipts. */
  options: FileOptions;
  /** The verdict if the data turns out to have the signed digest. */
  verdict: FileVerdict;
  /** The places of the signers who would be valid, but for the policy. */
  unwitnessed: number[];
  /** The usual names of those signers' receipts, where none has been added. */
  missingReceipts: string[];
  /** Whether it has a receipt that no policy calls for. */
  hasIdleReceipt: boolean;
}

export interface BrokenSignature {
  item: Item;
  file: null;
  failure: Outcome;
}

interface Receipt {
  item: Item;
  bytes: Uint8Array;
  /** The key and the period that it claims to be for; null if it is malformed. */
  claim: string | null;
}

export async function readSignatures(context: Context): Promise<Signature[]> {
  const parsed = [];
  for (const item of context.items.filter(({ kind }) => kind === "signature")) parsed.push(await parse(item, context));

  const receipts = await readReceipts(context);
  const byName = groupBy(receipts, ({ item }) => item.name);
  const named = parsed.map(({ item, file }) => (file ? receiptNames(item, file).map((name) => nearest(byName.get(name) ?? [], item)) : []));
  const placed = new Set(named.flat(2));
  const strays = groupBy(receipts.filter((receipt) => !placed.has(receipt)), ({ claim }) => claim ?? "");

  return parsed.map((signature, place) => {
    context.reader.step(say`Checking the signatures`, place, parsed.length);
    return signature.file ? judge(signature.item, signature.file, named[place] ?? [], strays, context) : signature;
  });
}

async function parse(item: Item, { reader, ledger }: Context): Promise<{ item: Item; file: SignatureFile } | BrokenSignature> {
  try {
    return { item, file: parseSignatureFile(await readItem(item, reader)) };
  } catch (error) {
    if (error instanceof Unreadable) return { item, file: null, failure: unreadableResult(item, error.message, ledger) };
    if (error instanceof CannotCheck) return { item, file: null, failure: cannotCheckResult(item.path, error.message) };
    if (!(error instanceof Invalid)) throw error;
    const detail = say`${sentence(error.message)} It proves nothing, so get it again from its source.`;
    return { item, file: null, failure: makeResult(item.path, "rejected", say`The signature ${quote(item.path)} is damaged`, detail) };
  }
}

async function readReceipts({ items, reader, ledger }: Context): Promise<Receipt[]> {
  const receipts = [];
  for (const item of items.filter(({ kind }) => kind === "receipt")) {
    const bytes = await orUnreadable(readItem(item, reader));
    if (bytes instanceof Unreadable) {
      ledger.setAside(item, `A receipt that cannot be read: ${bytes.message}`);
      continue;
    }
    const claim = claimOfReceipt(bytes);
    ledger.setAside(item, claim === null ? "A damaged receipt" : "A receipt for none of the signatures here");
    receipts.push({ item, bytes, claim });
  }
  return receipts;
}

function claimOfReceipt(bytes: Uint8Array): string | null {
  try {
    return claimOf(describeReceipt(bytes));
  } catch (error) {
    if (error instanceof Invalid || error instanceof CannotCheck) return null;
    throw error;
  }
}

function claimOf({ fingerprint, period }: { fingerprint: string; period: bigint }): string {
  return `${fingerprint} ${period}`;
}

/** The name under which evosign writes each signer's receipt. */
function receiptNames(item: Item, file: SignatureFile): string[] {
  return file.signers.map(({ fingerprint }, place) => `${item.name}${place === 0 ? "" : `.${fingerprint.slice(0, 16)}`}${RECEIPT_ENDING}`);
}

/** A receipt in one folder is not that of a signature in another. */
function nearest(receipts: readonly Receipt[], signature: Item): Receipt[] {
  return receipts.filter(({ item }) => item.folder === signature.folder || item.folder === "" || signature.folder === "");
}

/** `named` has, for each signer, the receipts of her usual name. `strays` has those that were renamed, by their claims. */
function judge(item: Item, file: SignatureFile, named: Receipt[][], strays: Map<string, Receipt[]>, { trust, ledger }: Context): ReadSignature {
  const { keys, policy } = trust;
  const verify = (options: FileOptions) => verifyFile(file, file.digest, options);
  const helps = (receipt: Receipt) => verify({ keys, policy, receipts: [receipt.bytes] }).signers.some(({ witnessedAt }) => witnessedAt !== null);

  // All the files of one `sign` share a period, so only trying a renamed receipt tells whose it is.
  const candidates = file.signers.flatMap((signer) => strays.get(claimOf(signer)) ?? []);
  const canTry = policy && candidates.length > 0 && verify({ keys }).status === "valid";
  const receipts = [...named.flat(), ...(canTry ? candidates.filter(helps) : candidates)];
  for (const receipt of receipts) {
    if (policy || receipt.claim !== null) ledger.recordAid(receipt.item, policy ? "used" : "unused");
  }

  const options = policy ? { keys, policy, receipts: receipts.map(({ bytes }) => bytes) } : { keys };
  const verdict = verify(options);
  const hasFailure = verdict.signers.some(({ status }) => status === "invalid");
  const withoutPolicy = policy && hasFailure ? verify({ keys }) : verdict;
  const unwitnessed = [...file.signers.keys()].filter((place) => verdict.signers[place]?.status === "invalid" && withoutPolicy.signers[place]?.status === "valid");
  const missingReceipts = receiptNames(item, file).filter((_, place) => unwitnessed.includes(place) && named[place]?.length === 0);
  return { item, file, options, verdict, unwitnessed, missingReceipts, hasIdleReceipt: !policy && receipts.length > 0 };
}
