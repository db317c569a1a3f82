// The lenient reading of a public key file (docs/formats.md, "Public key file").
//
// Invariant: a file is refused rather than read as a key without its theft or its retirement.

import { decodeText, latin1, linesOf, parseDecimal, utf16Of, withoutBlanks, wordsOf } from "../encoding/text.ts";
import { parseTime } from "../encoding/time.ts";
import { CannotCheck, Invalid } from "../errors.ts";
import type { PublicKey, TrustedKey } from "../types.ts";
import { checkName, mergeNames } from "./names.ts";
import { decodeKeyText, KEY_PREFIX, parsePublicKey, periodAt } from "./public-key.ts";
import { withEarliestEnds } from "./trust.ts";

/** More than the text of a key with the longest expression. */
const MAX_KEY_TEXT = 3000;

const spaced = (word: string) => [...word].join(" ?");
/** `stolen-at=` or `retired-at=`, in text whose blanks are single. Splitting at it keeps the first word. */
const MARKER = new RegExp(`(${spaced("stolen")}|${spaced("retired")}) ?${spaced("-at=")}`, "i");

interface Entry {
  line: number;
  words: string[];
}

/** Reads a public key file. Each key comes once, with its earliest theft and its earliest retirement. */
export function parseKeys(file: Uint8Array): TrustedKey[] {
  const text = decodeText(file);
  if (mixesEncodings(file, text)) throw new Invalid("it mixes UTF-16 with another encoding");
  const keys = new Map<string, { key: TrustedKey; names: string[] }>();
  for (const entry of entriesOf(text)) {
    const key = atLine(entry.line, () => parseEntry(entry.words));
    const known = keys.get(key.fingerprint) ?? { key, names: [] };
    known.key = withEarliestEnds(known.key, key);
    if (key.name !== null) known.names.push(key.name);
    keys.set(key.fingerprint, known);
  }
  if (keys.size === 0) throw new Invalid("it has no public key");
  return Array.from(keys.values(), ({ key, names }) => ({ ...key, name: mergeNames(names) }));
}

/** Text that was appended in another encoding would be read as a name, and a theft in it would be lost. */
function mixesEncodings(file: Uint8Array, text: string): boolean {
  // UTF-16 that is read as bytes has zeros, and in the other byte order its line ends are U+0A00 and U+0D00.
  if (text.includes("\0") || /[\u0a00\u0d00]/.test(text)) return true;
  return utf16Of(file) !== null && (file.length % 2 === 1 || /evosign|stolen|retired|-at=/i.test(latin1(file)));
}

function entriesOf(text: string): Entry[] {
  const entries: Entry[] = [];
  let open: Entry | null = null;
  for (const [index, content] of linesOf(text).entries()) {
    const line = index + 1;
    const words = wordsOf(content);
    const [first] = words;
    if (first === undefined) continue;

    if (first.startsWith("#")) {
      const comment = words.join(" ").slice(1).trimStart();
      if (MARKER.test(comment) && !comment.startsWith(KEY_PREFIX)) {
        throw new Invalid(`line ${line}: a theft or a retirement in a comment would not count`);
      }
      open = null;
    } else if (first.startsWith(KEY_PREFIX)) {
      open = { line, words };
      entries.push(open);
    } else if (open !== null) {
      for (const word of words) open.words.push(word);
    } else {
      throw new Invalid(`line ${line}: it does not start with ${KEY_PREFIX}`);
    }
  }
  return entries;
}

function parseEntry(words: string[]): TrustedKey {
  const { key, rest } = takeKey(words);
  const [label = "", ...pieces] = rest.join(" ").split(MARKER);
  const name = label.replace(/^name=/, "").trim();
  checkName(name);

  let entry: TrustedKey = { ...key, name: name === "" ? null : name, stolenAt: null, stolenTime: null, retiredAt: null };
  for (let at = 0; at < pieces.length; at += 2) {
    const isTheft = /^s/i.test(pieces[at] ?? "");
    const { period, time } = parseValue(key, (pieces[at + 1] ?? "").trim(), isTheft);
    entry = withEarliestEnds(entry, isTheft ? { stolenAt: period, stolenTime: time } : { retiredAt: period });
  }
  return entry;
}

/** A mail program may have broken the key anywhere, so words are joined until its checksum holds. */
function takeKey(words: string[]): { key: PublicKey; rest: string[] } {
  let text = "";
  for (const [index, word] of words.entries()) {
    text += word;
    if (text.length > MAX_KEY_TEXT) break;
    const encoded = decodeKeyText(text);
    if (encoded !== null) return { key: parsePublicKey(encoded), rest: words.slice(index + 1) };
  }
  throw new Invalid("the key's checksum fails, so it was cut short or mistyped");
}

function parseValue(key: PublicKey, quoted: string, isTheft: boolean): { period: bigint; time: number | null } {
  const value = quoted.replace(/^(["'])(.*)\1$/, "$2");
  const period = parseDecimal(value);
  if (period !== null) {
    if (period > key.periods) throw new Invalid(`the key has no period ${period}`);
    return { period, time: null };
  }
  const time = isTheft ? (parseTime(value) ?? parseTime(withoutBlanks(value))) : null;
  if (time === null) throw new Invalid(`"${value}" is not a period${isTheft ? " or a time" : ""}`);
  const containing = periodAt(key, time);
  if (containing === null) throw new Invalid("the theft of a counter key must be stated as a period");
  return { period: containing, time };
}

function atLine<T>(line: number, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (error instanceof Invalid || error instanceof CannotCheck) error.message = `line ${line}: ${error.message}`;
    throw error;
  }
}
