// Finds the file that each signature is for: by the signature's own name, and failing that by content.
//
// A file is blamed for differing from a signature only if a name ties the two together. Otherwise a
// user who has added half of two downloads would be told of a forgery.

import type { HashName } from "../../../src/index.ts";
import type { Context } from "./outcome.ts";
import { Unreadable } from "./reader.ts";
import type { ReadSignature, Signature } from "./signatures.ts";
import { groupBy, originalName, SIGNATURE_ENDING, type Item } from "./sort.ts";

export interface Pair {
  signature: Signature;
  /** Null if the file has not been added. */
  data: Item | null;
}

/** Gives at least one pair for each signature. The data of each that may be valid has been hashed. */
export async function pairUp(signatures: readonly Signature[], context: Context): Promise<Pair[]> {
  const found = findByName(signatures, context.items);
  const taken = new Set([...found.values()].flat());
  const spare = context.items.filter((item) => isData(item) && !taken.has(item));
  const copies = groupBy(spare.filter(({ folder }) => folder === ""), originalName);
  const copiesFor = (signature: Signature) => copies.get(dataName(signature) ?? "") ?? [];

  const hopeful = signatures.filter(mayBeValid);
  const lonely = hopeful.filter((signature) => found.get(signature)?.length === 0);
  for (const hash of ["blake3", "sha256"] satisfies HashName[]) {
    const usesHash = ({ file }: ReadSignature) => file.hash === hash;
    const named = hopeful.filter(usesHash).flatMap((signature) => [...(found.get(signature) ?? []), ...copiesFor(signature)]);
    await context.reader.hashAll([...new Set(lonely.some(usesHash) ? [...named, ...spare] : named)], hash);
  }

  const matches = (signature: Signature, data: Item) => {
    if (!mayBeValid(signature)) return false;
    const digest = context.reader.digest(data, signature.file.hash);
    return !(digest instanceof Unreadable) && digest.every((byte, place) => byte === signature.file.digest[place]);
  };
  for (const signature of signatures) {
    const named = found.get(signature) ?? [];
    if (named.length > 0) {
      // A download that broke off is often followed by a whole one, which the browser has numbered.
      found.set(signature, [...named, ...copiesFor(signature).filter((data) => matches(signature, data))]);
      continue;
    }
    const byContent = spare.filter((data) => matches(signature, data));
    found.set(signature, byContent.length > 0 ? byContent : spare.filter((data) => hasSignedName(signature, data)));
  }

  // With two releases of one name, each file differs from the other's signature, and that is no fault.
  const pairs = [...found].flatMap(([signature, files]) => files.map((data) => ({ signature, data, isMatch: matches(signature, data) })));
  const matched = new Set(pairs.filter(({ isMatch }) => isMatch).flatMap(({ signature, data }) => [signature, data]));
  const kept = pairs.filter(({ signature, data, isMatch }) => isMatch || !matched.has(signature) || !matched.has(data));
  const alone = signatures.filter((signature) => found.get(signature)?.length === 0);
  return [...kept, ...alone.map((signature) => ({ signature, data: null }))];
}

export function mayBeValid(signature: Signature): signature is ReadSignature {
  return signature.file !== null && signature.verdict.status === "valid";
}

/** Whether the file is nothing that the page could use as an aid. */
export function isData(item: Item): boolean {
  return item.kind === "other" || item.kind === "manifest";
}

/** The name of the file that a signature file is named after, if it is. */
export function dataName({ item }: { item: Item }): string | null {
  return item.name.endsWith(SIGNATURE_ENDING) ? item.name.slice(0, -SIGNATURE_ENDING.length) : null;
}

/** The files that each signature file is named after, whatever their kind. */
export function findByName<Named extends { item: Item }>(signatures: readonly Named[], items: readonly Item[]): Map<Named, Item[]> {
  const byPath = groupBy(items, ({ path }) => path);
  const byName = groupBy(items, ({ name }) => name);
  return new Map(
    signatures.map((signature) => {
      const name = dataName(signature);
      if (name === null) return [signature, []];
      const beside = byPath.get(signature.item.folder + name);
      const elsewhere = (byName.get(name) ?? []).filter((data) => isNear(signature, data) && !byPath.has(data.path + SIGNATURE_ENDING));
      return [signature, beside ?? elsewhere];
    }),
  );
}

function hasSignedName(signature: Signature, data: Item): boolean {
  return isNear(signature, data) && (signature.file?.signers.some(({ statement }) => statement.name === data.name) ?? false);
}

/** A loose file may belong with any folder, but files of two folders do not belong together. */
function isNear({ item }: { item: Item }, data: Item): boolean {
  return item.folder === data.folder || item.folder === "" || data.folder === "";
}
