// Decides what is taken from each added key file.
//
// Invariant: every key file's thefts and retirements count. Its keys count only on a page that has none
// of its own, and only if the file did not come as a part of what it would vouch for.

import { mergeThefts, type TrustedKey } from "../../../src/index.ts";
import { plural, quote, say } from "../words.ts";
import type { Ledger } from "./ledger.ts";
import { keyName } from "./outcome.ts";
import { groupBy, isNamedAsKeyFile, type Item } from "./sort.ts";
import type { Subjects } from "./subjects.ts";
import type { Parsed, Trust } from "./trust.ts";

/** Why a file gives no keys, and what a reader who does trust it can do. */
interface Doubt {
  reason: string;
  remedy: string;
}

export function takeKeyFiles(trust: Trust, { hasSignature, isInRelease }: Subjects, ledger: Ledger): void {
  function doubtAbout(item: Item): Doubt | null {
    if (!isNamedAsKeyFile(item)) return { reason: "is not named as a key file", remedy: "end its name with .pub" };
    if (isInRelease(item)) return { reason: "came in a folder with files to check", remedy: "add it by itself" };
    return hasSignature(item) ? { reason: "is itself to be checked", remedy: "remove its signature" } : null;
  }

  // Until the thefts are merged, `trust.keys` is what the page embeds.
  const isNews = ({ content }: Parsed<TrustedKey[]>) => (trust.isPinned ? endsAnySooner(trust.keys, content) : content.some(hasEnd));
  trust.worthKeeping = trust.keyFiles.filter(isNews).map(({ item }) => item.id);

  if (!trust.isPinned) trust.keys = distinctKeys(trust.keyFiles.filter(({ item }) => !item.isKept && doubtAbout(item) === null));
  trust.keys = mergeThefts(trust.keys, trust.keyFiles.flatMap(({ content }) => content));

  const trusted = new Set(trust.keys.map((key) => key.fingerprint));
  for (const { item, content } of trust.keyFiles) {
    const known = content.filter((key) => trusted.has(key.fingerprint));
    const foreign = content.length - known.length;
    if (item.isKept) {
      ledger.recordAid(item, "used");
      trust.notes.push(say`${quote(item.path)} was kept for the theft or retirement that it states, and gives no keys. To forget it, remove it by itself.`);
      continue;
    }

    if (known.length === 0) {
      ledger.setAside(item, "A key file with none of the trusted keys");
    } else if (isInRelease(item) && (foreign > 0 || !isNamedAsKeyFile(item))) {
      // Whoever serves a folder could otherwise add a key, or a text of his own, under a green headline.
      ledger.setAside(item, "It has a trusted key, but nothing vouches for the rest of it");
    } else {
      ledger.recordAid(item, "used");
    }

    const doubt = doubtAbout(item);
    if (trust.isPinned) {
      noteTheftsOnly(trust, item, known, foreign);
    } else if (doubt && foreign > 0) {
      const advice = `If you know that it is the signer's, ${doubt.remedy}.`;
      trust.notes.push(say`${quote(item.path)} ${doubt.reason}, so only its thefts and retirements count, and not its keys. ${advice}`);
    }
  }
}

/** Whether the key is stolen or retired. */
export function hasEnd(key: TrustedKey): boolean {
  return key.stolenAt !== null || key.retiredAt !== null;
}

/** Whether `stated` has a theft or retirement of one of `keys` that they lack, or have only later. */
function endsAnySooner(keys: readonly TrustedKey[], stated: readonly TrustedKey[]): boolean {
  const ends = ["stolenAt", "stolenTime", "retiredAt"] as const;
  return mergeThefts(keys, stated).some((merged, place) => ends.some((end) => merged[end] !== keys[place]?.[end]));
}

function distinctKeys(files: readonly Parsed<TrustedKey[]>[]): TrustedKey[] {
  const byFingerprint = groupBy(files.flatMap(({ content }) => content), (key) => key.fingerprint);
  return [...byFingerprint.values()].flatMap((same) => same.find((key) => key.name !== null) ?? same.slice(0, 1));
}

/** `known` are the file's keys that the page trusts, and `foreign` counts the others. */
function noteTheftsOnly(trust: Trust, item: Item, known: readonly TrustedKey[], foreign: number): void {
  const ended = known.filter(hasEnd);
  // A release often has a copy of the page's own key, which nobody added for its own sake.
  if (item.folder !== "" && ended.length === 0 && foreign === 0) return;

  const ends = ended.flatMap((key) => say` It says that the key ${quote(keyName(key))} ${key.stolenAt === null ? "is retired" : "was stolen"}, and that counts.`);
  const taken = ended.length > 0 ? ends : " It states none of a key that this page trusts.";
  const refused = foreign > 0 ? ` It has ${plural(foreign, "key")} that this page does not trust.` : "";
  trust.notes.push(say`This page has its own keys, and takes only thefts and retirements from ${quote(item.path)}.${taken}${refused}`);
}
