// Checks each signature against its file.

import { verifyFile } from "../../../src/index.ts";
import { quote, say } from "../words.ts";
import { describeAccepted, describeRefusal } from "./file-words.ts";
import { checkManifest, findListed, mayBeManifest } from "./manifest.ts";
import { codeFact, makeResult, toHex, unreadableResult, type Context, type Outcome } from "./outcome.ts";
import { dataName, isData, mayBeValid, pairUp, type Pair } from "./pairing.ts";
import { Unreadable } from "./reader.ts";
import { readSignatures, type ReadSignature } from "./signatures.ts";
import { isNamedAsAid, type Item } from "./sort.ts";

const HASH_TITLES = { blake3: "BLAKE3", sha256: "SHA-256" };

export async function checkSignedFiles(context: Context): Promise<Outcome[]> {
  const pairs = await pairUp(await readSignatures(context), context);
  const signed = new Set(pairs.flatMap(({ data }) => data ?? []));
  const outcomes = [];
  // Those of trusted keys go first, so that it is known by then which files a manifest lists.
  const ordered = [...pairs.filter((pair) => !isForeign(pair)), ...pairs.filter(isForeign)];
  const isVouchedFor = (item: Item | null) => item === null || context.ledger.statusOf(item) === "valid";
  for (const [place, pair] of ordered.entries()) {
    context.reader.step(say`Comparing the files with their signatures`, place, pairs.length);
    const { signature, data } = pair;
    // A release may hold another project's signature, which is then data like the rest.
    if (isForeign(pair) && isVouchedFor(signature.item) && isVouchedFor(data)) continue;

    const outcome = checkPair(pair, context);
    // A changed file is no fault of its signature. Nor does being a signature vouch for a file that is named as a script.
    const isOnlyAid = outcome.status === "valid" ? !isNamedAsAid(signature.item) : outcome.status === "rejected" && mayBeValid(signature);
    if (isOnlyAid) context.ledger.recordAid(signature.item, "used");
    else context.ledger.record(signature.item, outcome.status);
    if (data) context.ledger.record(data, outcome.status);

    if (!data || !mayBeManifest(data)) {
      outcomes.push(outcome);
    } else if (outcome.status === "valid" && signature.file) {
      outcomes.push(await checkManifest(data, signature, outcome, signed, context));
    } else {
      // The files of a manifest that does not count are not strays: they wait for it, or fall with it.
      const fate = outcome.status === "waiting" ? "waiting" : "unchecked";
      const listed = await findListed(data, context.items, context.reader);
      for (const item of listed) if (isData(item) && !signed.has(item)) context.ledger.record(item, fate);
      outcomes.push(outcome);
    }
  }
  return outcomes;
}

/** Whether the signature names no trusted key. */
function isForeign({ signature }: Pair): boolean {
  return signature.file === null || signature.verdict.signers.every(({ key }) => key === null);
}

function checkPair({ signature, data }: Pair, context: Context): Outcome {
  if (!signature.file) return signature.failure;
  if (signature.verdict.status !== "valid") return describeRefusal((data ?? signature.item).path, signature, signature.verdict, context.trust);
  if (!data) return awaitData(signature);

  const digest = context.reader.digest(data, signature.file.hash);
  if (digest instanceof Unreadable) return unreadableResult(data, digest.message, context.ledger);
  const verdict = verifyFile(signature.file, digest, { ...signature.options, name: data.name });
  return verdict.status === "valid" ? describeAccepted(data.path, signature, verdict) : describeChange(data, signature, digest);
}

function awaitData(signature: ReadSignature): Outcome {
  const awaited = [dataName(signature), ...signature.verdict.signers.map(({ statement }) => statement?.name)].flatMap((name) => name || []);
  const [name] = awaited;
  const headline = name ? say`Add the file ${quote(name)}` : say`Add the file that was signed`;
  const detail = say`${quote(signature.item.path)} is its signature, and no file here has the content that was signed.`;
  return makeResult(signature.item.path, "waiting", headline, detail, { awaited });
}

/** The signature is valid for its own digest, so it is the data that the library has refused. */
function describeChange(data: Item, { item, file }: ReadSignature, digest: Uint8Array): Outcome {
  const hash = HASH_TITLES[file.hash];
  const facts = [codeFact(`Signed ${hash}`, toHex(file.digest)), codeFact("This file has", toHex(digest))];
  const detail = say`Its content differs from what ${quote(item.path)} covers. It was changed, is another version, or did not download in full. Do not use it.`;
  return makeResult(data.path, "rejected", say`${quote(data.path)} is not the file that was signed`, detail, { facts });
}
