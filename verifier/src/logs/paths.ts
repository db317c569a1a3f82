// The paths of sealed logs: when two are the same, and when they are rotations of one log
// (docs/log-formats.md, "Paths"). A path is a string with one character for each byte.

import { fromLatin1, lossyUtf8 } from "../encoding/text.ts";

const WRAPPERS = ["gz", "zst", "xz", "bz2", "tmp"];

/** A path as text for people. */
export const showPath = (path: string): string => lossyUtf8(fromLatin1(path));

/** One spelling for paths that differ only in repeated slashes, a slash at the end, or `.` between two. */
export const canonicalPath = (path: string): string => partsOf(path).join("/");

/** Orders paths part by part, so that `/a/b` comes before `/a.b`. */
export function comparePaths(first: string, second: string): number {
  const [left, right] = [partsOf(first), partsOf(second)];
  const at = left.findIndex((part, index) => part !== right[index]);
  if (at < 0 || at >= right.length) return left.length - right.length;
  return rankOf(left[at] ?? "") < rankOf(right[at] ?? "") ? -1 : 1;
}

/** What a log and all its rotations have in common. */
export function familyOf(path: string): string {
  const parts = partsOf(path);
  const name = parts.pop() ?? "";
  // A file of the journal is sealed as PATH/ID.journal, and journald archives x.journal as x@....journal.
  const journal = /^[0-9a-fA-F]{32}\.journal$/.test(name) && /^(.*)\.journal~?$/s.exec(parts.at(-1) ?? "");
  if (journal) return [...parts.slice(0, -1), journal[1]?.replace(/@.*/s, "")].join("/");
  return [...parts, unrotated(name)].join("/");
}

/** The root is an empty first part. */
function partsOf(path: string): string[] {
  const parts = path.split("/").filter((part, index) => index === 0 || (part !== "" && part !== "."));
  return path === "" ? [] : parts;
}

/** The root, `.` and `..` come before all names. */
const rankOf = (part: string) => (/^\.{0,2}$/.test(part) ? `0${part}` : `1${part}`);

function unrotated(name: string): string {
  const pieces = name.split(".");
  const kept = name.startsWith(".") ? 2 : 1;
  while (pieces.length > kept && WRAPPERS.includes(pieces.at(-1) ?? "")) pieces.pop();
  const [plain] = splitStamp(pieces.join(".").replace(/(?<!^)\.old$/, ""));

  // Before the extension, a few digits after a dash are more likely a part of the name: worker-1.log.
  const dot = plain.lastIndexOf(".");
  const [stem, stamp] = splitStamp(plain.slice(0, Math.max(dot, 0)));
  const isRotation = /^\.\d+$/.test(stamp) || stamp.replace(/\D/g, "").length >= 6;
  return isRotation ? stem + plain.slice(dot) : plain;
}

/** Cuts a number or a date off the end of a name, with the separator before it. */
function splitStamp(name: string): [string, string] {
  let start = name.length;
  const isStamp = (at: number) => /[\d._-]/.test(name.charAt(at)) || /^\d[T:]\d$/.test(name.slice(at - 1, at + 2));
  while (start > 0 && isStamp(start - 1)) start--;
  const separator = name.slice(start).search(/[._-]/);
  if (start === 0 || separator < 0) return [name, ""];
  return [name.slice(0, start + separator), name.slice(start + separator)];
}
