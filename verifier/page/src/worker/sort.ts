// Tells what each added file is meant to be, from its first bytes and its name. A file whose name
// promises a signature or a key is taken for one, so that damage to it is reported and not overlooked.

import { kindOf, type FileKind } from "../../../src/index.ts";
import type { Input } from "../protocol.ts";
import { say } from "../words.ts";
import { inParallel, orUnreadable, Unreadable, type Reader } from "./reader.ts";

export interface Item extends Input {
  /** The path up to and with its last slash; empty for a *loose* file, which came in no folder. */
  folder: string;
  name: string;
  kind: FileKind;
  /** Whether the file only resembles its kind, and may as well be another program's. */
  mayBeData: boolean;
  /** Which of evosign's web pages the file looks like, if any. Anyone can make a file look so. */
  page: "verify" | "report" | null;
  /** Why the file could not be read, if it could not. */
  problem: string | null;
  /** The bytes of a small signature, receipt or the like, so that it is opened only once. */
  bytes: Uint8Array | null;
}

export const SIGNATURE_ENDING = ".evosig";
export const RECEIPT_ENDING = ".tlog-proof";

/** The most that a key file, a signature, a receipt, a policy or a file of checkpoints may have. */
const TEXT_LIMIT = 16 * 2 ** 20;
const HEAD_LENGTH = 64 * 2 ** 10;

const KIND_OF_ENDING: [string, FileKind][] = [
  [SIGNATURE_ENDING, "signature"],
  [RECEIPT_ENDING, "receipt"],
  [".evidence", "log-evidence"],
];

export async function sortInputs(inputs: readonly Input[], reader: Reader): Promise<Item[]> {
  let done = 0;
  return inParallel(inputs, async (input) => {
    const head = await orUnreadable(reader.head(input, HEAD_LENGTH));
    reader.step(say`Looking at the files`, ++done, inputs.length);
    const name = baseName(input.path);
    const place = { ...input, name, folder: input.path.slice(0, input.path.length - name.length) };
    if (head instanceof Unreadable) return { ...place, ...guess(name, new Uint8Array()), page: null, problem: head.message, bytes: null };

    const { kind, mayBeData } = guess(name, head);
    const isWorthKeeping = kind !== "other" && kind !== "secret" && head.length === input.file?.size;
    return { ...place, kind, mayBeData, page: pageOf(head), problem: null, bytes: isWorthKeeping ? head : null };
  });
}

/** All the bytes of an item. Throws `Unreadable`. */
export async function readItem(item: Item, reader: Reader, limit = TEXT_LIMIT): Promise<Uint8Array> {
  if (item.problem !== null) throw new Unreadable(item.problem);
  return item.bytes ?? reader.whole(item, limit);
}

/**
 * A key file has room for free text, so a script or a web page can be made to pass for one. Only under
 * a name such as these can nobody be led to run it.
 */
export function isNamedAsAid({ name }: Item): boolean {
  return /(^|\.)(pub|keys|policy|checkpoints?|evosig|sig|tlog-proof|txt)( ?\(\d+\))?$/i.test(name);
}

/** A text of any other name may be a download that was made to read as a key file. */
export function isNamedAsKeyFile({ name }: Item): boolean {
  return /(^|\.)(pub|keys)( ?\(\d+\))?(\.txt)?$/i.test(name);
}

/** Without the number that a browser gives a second download, as in `app (1).zip`. */
export function originalName({ name }: { name: string }): string {
  return name.replace(/ ?\(\d+\)(?=\.|$)/, "");
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function groupBy<Thing>(things: readonly Thing[], keyOf: (thing: Thing) => string): Map<string, Thing[]> {
  const groups = new Map<string, Thing[]>();
  for (const thing of things) {
    const group = groups.get(keyOf(thing));
    if (group) group.push(thing);
    else groups.set(keyOf(thing), [thing]);
  }
  return groups;
}

function pageOf(head: Uint8Array): Item["page"] {
  const start = new TextDecoder().decode(head.subarray(0, 512));
  if (!start.startsWith("<!doctype html>")) return null;
  if (start.includes('content="evosign verify-page"')) return "verify";
  return start.includes("<title>Report on ") ? "report" : null;
}

function guess(name: string, head: Uint8Array): Pick<Item, "kind" | "mayBeData"> {
  const kind = kindOf(head);
  if (kind !== "other") return { kind, mayBeData: kind === "policy" || kind === "checkpoint" };

  const promised = KIND_OF_ENDING.find(([ending]) => name.endsWith(ending));
  if (promised) return { kind: promised[1], mayBeData: false };
  if (/\.policy$/i.test(name)) return { kind: "policy", mayBeData: true };

  // Without its zero bytes, UTF-16 reads like the other encodings.
  const text = new TextDecoder().decode(head).replaceAll("\0", "");
  const mentionsTheft = /(stolen|retired)\W?at\s*=/i.test(text);
  const mentionsKey = /evosign-pub:\s*[\w-]{8}|AQAAA/.test(text);
  if (/\.pub$/i.test(name)) return { kind: "public-key", mayBeData: !mentionsTheft && !text.includes("evosign-pub:") };
  // An announcement of a theft may have been saved with its greeting. A verify page has such text too.
  if (mentionsTheft && mentionsKey && !text.includes('content="evosign verify-page"')) return { kind: "public-key", mayBeData: true };
  return { kind, mayBeData: true };
}
