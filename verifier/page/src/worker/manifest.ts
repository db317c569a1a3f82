// Checks the files that a signed manifest lists.
//
// Someone who fetched one file of a release gets a verdict on that file. But if the manifest came in a
// folder, that folder is the release, and it is incomplete while a listed file is missing.

import { CannotCheck, Invalid, parseManifest, verifyManifest, type ManifestEntry, type TrustedKey } from "../../../src/index.ts";
import type { Entry, Status } from "../protocol.ts";
import { count, plural, quote, quoteSome, say, sentence, type Words } from "../words.ts";
import { whenSigned } from "./file-words.ts";
import { hasEnd } from "./key-files.ts";
import { keyName, makeResult, STATUS_OF, toHex, unreadableResult, type Context, type Outcome } from "./outcome.ts";
import { isData } from "./pairing.ts";
import { orUnreadable, Unreadable, type Reader } from "./reader.ts";
import type { ReadSignature } from "./signatures.ts";
import { baseName, groupBy, isNamedAsKeyFile, originalName, readItem, type Item } from "./sort.ts";
import type { Trust } from "./trust.ts";

const MANIFEST_LIMIT = 256 * 2 ** 20;

/** An added file, and the entries that its name points to. It must match all if its path is theirs, and otherwise one. */
interface Claim {
  item: Item;
  entries: ManifestEntry[];
  isExact: boolean;
}

interface Row extends Entry {
  status: Status | "absent";
  entry: ManifestEntry;
  item: Item | null;
  /** The keys that the page does not trust, in a key file that is not covered. */
  foreign?: TrustedKey[];
}

export function mayBeManifest(item: Item): boolean {
  return item.kind === "manifest" || isNamedAsManifest(item);
}

/** `accepted` is the verdict on the manifest as a plain file, and `signed` has the files with signatures of their own. */
export async function checkManifest(manifest: Item, signature: ReadSignature, accepted: Outcome, signed: ReadonlySet<Item>, context: Context): Promise<Outcome> {
  const { reader, ledger } = context;
  const bytes = await orUnreadable(readItem(manifest, reader, MANIFEST_LIMIT));
  if (bytes instanceof Unreadable) return isNamedAsManifest(manifest) ? unreadableResult(manifest, bytes.message, ledger) : accepted;

  const verdict = await verifyManifest(signature.file, bytes, signature.options);
  if (verdict.status !== "valid") {
    if (!isNamedAsManifest(manifest)) return accepted;
    const status = STATUS_OF[verdict.status];
    ledger.record(manifest, status);
    return makeResult(manifest.path, status, say`The manifest ${quote(manifest.path)} cannot be used`, say`${sentence(verdict.cause ?? "it is malformed")}`);
  }

  const rows = await compare(manifest, verdict.entries, signed, context);
  for (const { item, status } of rows) if (item && status !== "absent") ledger.record(item, status);
  // A list of hashes under another name may be just the file that the user wants checked.
  if (!isNamedAsManifest(manifest) && rows.every(({ item }) => !item)) return accepted;
  return describe(manifest, rows, accepted, whenSigned(verdict.signers.filter(({ status }) => status === "valid")));
}

/** The added files that a manifest names. This verifies nothing. */
export async function findListed(manifest: Item, items: readonly Item[], reader: Reader): Promise<Item[]> {
  try {
    const entries = parseManifest(await readItem(manifest, reader, MANIFEST_LIMIT));
    return findClaims(manifest, entries, items).map(({ item }) => item);
  } catch (error) {
    if (error instanceof Invalid || error instanceof CannotCheck || error instanceof Unreadable) return [];
    throw error;
  }
}

function isNamedAsManifest(item: Item): boolean {
  return /^SHA256SUMS( ?\(\d+\))?(\.txt)?$/i.test(item.name);
}

function findClaims(manifest: Item, entries: readonly ManifestEntry[], items: readonly Item[]): Claim[] {
  const byPath = groupBy(entries, ({ path }) => path ?? "/");
  const exact = new Map<Item, ManifestEntry[]>();
  for (const item of items) {
    const listed = item.path.startsWith(manifest.folder) ? byPath.get(item.path.slice(manifest.folder.length)) : undefined;
    if (listed && item !== manifest) exact.set(item, listed);
  }

  // Files and their manifest may have been added apart, so that one side has lost its folder.
  const placed = new Set([...exact.values()].flat());
  const byName = groupBy(entries.filter((entry) => !placed.has(entry)), ({ path }) => baseName(path ?? "/"));
  const underOriginalName = (item: Item) => (manifest.folder === "" ? byPath.get(originalName(item)) : undefined) ?? byName.get(originalName(item));
  const nearly = (item: Item) => {
    // Numbered data that matches nothing is not covered. A key file would pass as an aid, so its number must not hide it.
    if (item.folder === "") return byName.get(item.name) ?? (item.kind === "public-key" ? underOriginalName(item) : undefined);
    return manifest.folder === "" ? byPath.get(item.path.slice(item.path.indexOf("/") + 1)) : undefined;
  };
  return items.flatMap((item) => {
    const listed = exact.get(item) ?? nearly(item);
    return listed && item !== manifest ? { item, entries: listed, isExact: exact.has(item) } : [];
  });
}

/** Gives at least one row for each entry. */
async function compare(manifest: Item, entries: readonly ManifestEntry[], signed: ReadonlySet<Item>, { items, reader, trust }: Context): Promise<Row[]> {
  const claims = findClaims(manifest, entries, items);
  const claimed = new Set(claims.map(({ item }) => item));
  const renamed = items.filter((item) => item.folder === "" && isData(item) && !claimed.has(item) && !signed.has(item));
  await reader.hashAll([...claimed, ...renamed], "sha256");

  const rows = claims.flatMap((claim) => rowsOfClaim(claim, reader.digest(claim.item, "sha256"), trust));
  const byDigest = groupBy(entries.filter(({ path }) => path !== null), ({ digest }) => toHex(digest));
  for (const item of renamed) {
    const digest = reader.digest(item, "sha256");
    const entry = digest instanceof Unreadable ? undefined : byDigest.get(toHex(digest))?.[0];
    if (entry) rows.push({ entry, item, name: entry.name, status: "valid", remark: say`Added under the name ${quote(item.path)}` });
  }

  const seen = new Set(rows.map(({ entry }) => entry));
  const matched = new Map(rows.filter(({ status }) => status === "valid").map(({ entry }) => [entry.path, toHex(entry.digest)]));
  const unseen = entries.filter((entry) => !seen.has(entry)).map((entry): Row => {
    if (entry.path === null) return { entry, item: null, name: entry.name, status: "rejected", remark: say`This name leads out of the manifest's folder` };
    // A loose file was held against one entry alone, but no file can match two that differ.
    if (matched.has(entry.path) && matched.get(entry.path) !== toHex(entry.digest)) {
      return { entry, item: null, name: entry.name, status: "rejected", remark: say`The manifest lists this name again, with other content` };
    }
    return { entry, item: null, name: entry.name, status: "absent", remark: [] };
  });
  return [...rows, ...unseen];
}

function rowsOfClaim({ item, entries, isExact }: Claim, digest: Uint8Array | Unreadable, trust: Trust): Row[] {
  const row = (entry: ManifestEntry, status: Status, remark: Words): Row => ({ entry, item, name: entry.name, status, remark });
  if (digest instanceof Unreadable) return entries.slice(0, 1).map((entry) => row(entry, "unchecked", say`${sentence(digest.message)}`));

  const same = entries.filter((entry) => toHex(entry.digest) === toHex(digest));
  const isKeyFile = item.kind === "public-key" && !item.mayBeData && isNamedAsKeyFile(item);
  if (same.length === 0 && item.folder === "" && isKeyFile) {
    // On a page without keys, this is the reader's own word on whom to trust, and not the release's copy.
    if (!trust.isPinned) return [];
    // It may be a newer one, with a theft and the key that follows, which is no forgery. But nothing vouches for it either.
    const { known, foreign } = keysIn(item, trust);
    if (known.length > 0 && (foreign.length === 0 || known.some(hasEnd))) {
      return entries.slice(0, 1).map((entry) => ({ ...row(entry, "uncovered", say`It differs from the listed key file`), foreign }));
    }
  }
  const judged = isExact ? entries : (same.length > 0 ? same : entries).slice(0, 1);
  return judged.map((entry) => {
    if (!same.includes(entry)) return row(entry, "rejected", say`Its content is not what was signed`);
    return row(entry, "valid", isExact ? [] : say`Added as ${quote(item.path)}`);
  });
}

/** The keys of a key file as it states them: those that the page trusts, and the others. */
function keysIn(item: Item, { keys, keyFiles }: Trust): { known: TrustedKey[]; foreign: TrustedKey[] } {
  const content = keyFiles.find((each) => each.item === item)?.content ?? [];
  const isTrusted = (key: TrustedKey) => keys.some(({ fingerprint }) => fingerprint === key.fingerprint);
  return { known: content.filter(isTrusted), foreign: content.filter((key) => !isTrusted(key)) };
}

function warnOfKeys(foreign: readonly TrustedKey[]): Words {
  if (foreign.length === 0) return [];
  const which = foreign.length === 1 ? "key" : "keys";
  return say` This page does not trust its ${which} ${quoteSome(foreign.map(keyName))}. If the signer has a new key, get a new page from them.`;
}

function describe(manifest: Item, rows: readonly Row[], accepted: Outcome, when: Words): Outcome {
  const having = (status: Entry["status"]) => rows.filter((row) => row.status === status);
  const [valid, absent, rejected, unread] = [having("valid"), having("absent"), having("rejected"), having("unchecked")];
  const keyFiles = having("uncovered");
  const names = (some: readonly Row[]) => quoteSome(some.map(({ item, name }) => item?.path ?? name));
  const which = (some: readonly Row[]) => (some.length === 1 ? say`${names(some)} is` : say`${count(some.length)} files are`);
  const list = quote(manifest.path);
  const signers = quoteSome(accepted.signedBy);

  const isWholeRelease = manifest.folder !== "";
  const missing = absent.map((row) => ({ ...row, status: "missing" as const }));
  const ordered = isWholeRelease ? [...rejected, ...unread, ...keyFiles, ...missing, ...valid] : [...rejected, ...unread, ...keyFiles, ...valid, ...absent];
  const entries = ordered.map(({ name, status, remark }) => ({ name, status, remark }));
  const result = (status: Status, headline: Words, detail: Words, notes: Words[] = []): Outcome => {
    return { ...accepted, status, headline, detail, entries, notes: [...accepted.notes, ...notes], signedBy: valid.length > 0 ? accepted.signedBy : [] };
  };

  if (rejected.length > 0) {
    const hint = rejected.every(({ item }) => item) ? ` ${rejected.length === 1 ? "It" : "Each"} was changed, is another version, or did not download in full.` : "";
    const detail = say`The manifest ${list} is signed by ${signers}, but does not vouch for ${names(rejected)}.${hint} Do not use ${rejected.length === 1 ? "that file" : "those files"}.`;
    return result("rejected", say`${which(rejected)} not what was signed`, detail);
  }
  if (unread.length > 0) return result("unchecked", say`Cannot read ${names(unread)}`, unread[0]?.remark ?? []);
  if (keyFiles.length > 0) {
    const rest = valid.length > 0 ? say` Apart from that, ${which(valid)} as signed.` : [];
    const warning = warnOfKeys(keyFiles.flatMap(({ foreign }) => foreign ?? []));
    const detail = say`It was changed, or is a newer one. Its thefts and retirements count, but nothing vouches for the rest of it.${warning}${rest}`;
    return result("uncovered", say`${names(keyFiles)} is not the key file that ${list} lists`, detail);
  }
  if (valid.length === 0) {
    const detail = say`The manifest is signed by ${signers}. None of its files is here yet, so none has been checked.`;
    return { ...result("waiting", say`Add the files that ${list} lists`, detail), awaited: absent.map(({ entry }) => baseName(entry.path ?? "")) };
  }
  if (absent.length > 0 && isWholeRelease) {
    const detail = say`${list} is signed by ${signers}, and the folder lacks ${names(absent)}. What is here of the listed files is as it was signed.`;
    return result("incomplete", say`Incomplete: ${which(absent)} missing`, detail);
  }

  const notes = valid.flatMap(({ item, entry }) => (item && item.name !== baseName(entry.path ?? "") ? [say`${quote(item.path)} was signed under the name ${quote(entry.name)}.`] : []));
  if (absent.length > 0) notes.push(say`The manifest lists ${plural(absent.length, "more file")}, which you have not added: ${names(absent)}.`);
  const detail = say`${valid.length === 1 ? "It has" : "They have"} not changed since the manifest ${list} was signed${when}`;
  return result("valid", say`Valid: ${which(valid)} signed by ${signers}`, detail, notes);
}
