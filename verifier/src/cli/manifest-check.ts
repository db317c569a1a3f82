// `evosign-verify verify --check`: checks the files that a signed manifest lists.
//
// Paths are bytes, since a name need not be UTF-8. Invariant: no file outside the manifest's folder is
// read, whatever the manifest says and wherever a link leads.

import { lstatSync, readdirSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import { equal } from "../encoding/bytes.ts";
import { latin1 } from "../encoding/text.ts";
import { failureOf } from "../errors.ts";
import { MAX_MANIFEST_BYTES } from "../files/manifest.ts";
import { exitStatus, verifyManifest } from "../index.ts";
import type { FileOptions, ManifestEntry, Status } from "../types.ts";
import { hashFile, readWhole, unreadable } from "./inputs.ts";
import type { VerifyFlags } from "./command.ts";
import { complain, gravest } from "./output.ts";
import { failedVerdict, readOptions, readSignature, receiptPaths, report, signaturePath } from "./verify.ts";

/** What can be found of a file (docs/releases.md, "What users type"), and the verdict that each leads to. */
const FOUND = {
  intact: { verdict: "valid", reason: null },
  changed: { verdict: "invalid", reason: "it has changed since it was signed" },
  "not-regular": { verdict: "invalid", reason: "it is no regular file, or is reached through a symbolic link" },
  outside: { verdict: "invalid", reason: "its name leads outside the manifest's folder" },
  unlisted: { verdict: "invalid", reason: "it is not listed" },
  missing: { verdict: "error", reason: "it is not there" },
  unreadable: { verdict: "error", reason: "it cannot be read" },
} as const;

type Found = keyof typeof FOUND;
type Outcome = { file: string; status: Found; error: string | null };

const outcomeOf = (file: string, status: Found): Outcome => ({ file, status, error: FOUND[status].reason });

export async function checkFolder(manifest: string, flags: VerifyFlags): Promise<number> {
  const options = await readOptions(flags);
  try {
    return exitStatus(await checkManifest(manifest, flags, options));
  } catch (error) {
    const verdict = failedVerdict(error);
    report(manifest, verdict, flags);
    return exitStatus(verdict.status);
  }
}

async function checkManifest(manifest: string, flags: VerifyFlags, options: FileOptions): Promise<Status> {
  const signed = await readSignature(manifest, flags, options);
  const verdict = await verifyManifest(signed.signature, await readWhole(manifest, MAX_MANIFEST_BYTES), signed.options);
  if (verdict.status !== "valid") {
    report(manifest, verdict, flags);
    return verdict.status;
  }

  const folder = realPath(dirname(manifest));
  const outcomes: Outcome[] = [];
  for (const entry of verdict.entries) outcomes.push(await checkEntry(folder, entry));
  if (flags.strict) {
    const signature = signaturePath(manifest, flags);
    const receipts = receiptPaths(signature, signed.signature).map(([, path]) => path);
    const spared = [manifest, signature, ...receipts, flags["public-key"], flags.policy];
    for (const file of findUnlisted(folder, verdict.entries, spared)) outcomes.push(outcomeOf(file, "unlisted"));
  }

  const counted = outcomes.filter(({ status }) => status !== "missing" || !flags["ignore-missing"]);
  const failed = counted.filter(({ status }) => status !== "intact");
  for (const { file, error } of failed) complain("error", `${file}: ${error}`);

  const status = gravest(counted.map((outcome) => FOUND[outcome.status].verdict));
  const failure = counted.length === 0 ? "none of its files is there" : `${failed.length} of the files did not verify`;
  const passedOver = outcomes.length - counted.length;
  const rest = passedOver > 0 ? `; passed over ${passedOver} that ${passedOver === 1 ? "is" : "are"} not there` : "";
  const rows = counted.map((outcome): [string, string] => [outcome.status, outcome.file]);
  rows.push(["files", `${counted.length - failed.length} of ${verdict.entries.length} as signed${rest}`]);
  report(manifest, { ...verdict, status, cause: status === "valid" ? null : failure }, flags, { files: outcomes }, rows);
  return status;
}

async function checkEntry(folder: string, entry: ManifestEntry): Promise<Outcome> {
  try {
    return outcomeOf(entry.name, await examine(folder, entry));
  } catch (error) {
    return { file: entry.name, status: "unreadable", error: failureOf(error).cause };
  }
}

// Below, a path is a string with one character for each byte.
const asBytes = (path: string) => Buffer.from(path, "latin1");

/** Walks to a listed file one part at a time, so that no link is followed, and compares its hash. */
async function examine(folder: string, { pathBytes, digest }: ManifestEntry): Promise<Found> {
  const parts = pathBytes && latin1(pathBytes).split("/");
  // Windows takes a backslash for a separator, and a colon for a drive or a hidden stream.
  if (parts === null || (process.platform === "win32" && parts.some((part) => /[\\:]/.test(part)))) return "outside";
  let path = folder;
  for (const [index, part] of parts.entries()) {
    path += `/${part}`;
    const found = orUnreadable(path, (bytes) => lstatSync(bytes, { throwIfNoEntry: false }));
    if (found === undefined) return "missing";
    if (index === parts.length - 1 ? !found.isFile() : !found.isDirectory()) return "not-regular";
  }
  return equal(await hashFile(asBytes(path), "sha256"), digest) ? "intact" : "changed";
}

/** The names of all that is below the folder, is no folder itself, and is neither listed nor spared. */
function findUnlisted(folder: string, entries: ManifestEntry[], spared: (string | undefined)[]): string[] {
  const known = new Set(entries.flatMap(({ pathBytes }) => (pathBytes ? [`${folder}/${latin1(pathBytes)}`] : [])));
  for (const path of spared) {
    if (path !== undefined && lstatSync(path, { throwIfNoEntry: false })) known.add(realPath(path));
  }
  const unlisted = [];
  const pending = [folder];
  for (let parent = pending.pop(); parent !== undefined; parent = pending.pop()) {
    for (const name of orUnreadable(parent, (bytes) => readdirSync(bytes, "latin1"))) {
      const path = `${parent}/${name}`;
      if (orUnreadable(path, (bytes) => lstatSync(bytes)).isDirectory()) {
        pending.push(path);
      } else if (!known.has(path)) {
        unlisted.push(asBytes(path.slice(folder.length + 1)).toString());
      }
    }
  }
  return unlisted.sort();
}

function realPath(given: string): string {
  const path = orUnreadable(Buffer.from(given).toString("latin1"), (bytes) => realpathSync.native(bytes, "latin1"));
  return (process.platform === "win32" ? path.replaceAll("\\", "/") : path).replace(/^\/$/, "/.");
}

function orUnreadable<T>(path: string, read: (path: Buffer) => T): T {
  try {
    return read(asBytes(path));
  } catch (error) {
    throw unreadable(asBytes(path), error);
  }
}
