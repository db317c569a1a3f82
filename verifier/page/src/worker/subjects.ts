// Finds what is here to be checked, before any key is trusted. Nothing that came with it may vouch for it.
//
// Invariant: every file in a folder that a check could call valid makes that folder a release. Whoever
// serves a download chooses its name and its kind, so neither is enough to rule a file out.

import { findListed, mayBeManifest } from "./manifest.ts";
import { findByName } from "./pairing.ts";
import type { Reader } from "./reader.ts";
import { isNamedAsAid, type Item } from "./sort.ts";

export interface Subjects {
  /** Whether an added signature is named after the file. */
  hasSignature(item: Item): boolean;
  /** Whether the file came in a *release*: a folder with anything to check, even if its signatures were added apart from it. */
  isInRelease(item: Item): boolean;
}

/** What a folder of the reader's own may hold. A signature is not among these, since it comes with a download. */
const AID_KINDS: Item["kind"][] = ["public-key", "policy", "checkpoint", "receipt"];

export async function findSubjects(added: readonly Item[], reader: Reader): Promise<Subjects> {
  const items = added.filter(({ isKept }) => !isKept);
  const signatures = items.filter(({ kind }) => kind === "signature").map((item) => ({ item }));
  const signed = new Set([...findByName(signatures, items).values()].flat());

  // Only data is matched by its content, and data is no aid. So no file has to be hashed here.
  const isAid = (item: Item) => AID_KINDS.includes(item.kind) && isNamedAsAid(item) && !signed.has(item);
  const releases = new Set(items.filter((item) => !isAid(item)).map(topFolder));
  const isInRelease = (item: Item) => item.folder !== "" && releases.has(topFolder(item));

  // Only a loose manifest can list the files of a folder other than its own.
  for (const manifest of items.filter((item) => item.folder === "" && mayBeManifest(item))) {
    if (items.every((item) => item.folder === "" || isInRelease(item))) break;
    for (const item of await findListed(manifest, items, reader)) releases.add(topFolder(item));
  }
  return { hasSignature: (item) => signed.has(item), isInRelease };
}

/** The folder that was added, however deep in it the file is. */
function topFolder({ path }: Item): string {
  return path.slice(0, path.indexOf("/") + 1);
}
