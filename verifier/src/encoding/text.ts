// Text inputs, which must read the same however an editor or a mail program has saved them
// (docs/command.md, "Text inputs"). Signed data never passes through here.

import { base64 } from "@scure/base";
import { CannotCheck, Invalid } from "../errors.ts";
import { join } from "./bytes.ts";

const MAX_TEXT_BYTES = 16 * 2 ** 20;

/** Characters that copying and pasting leaves behind, and that nobody can see. */
const INVISIBLE = /[\u200b\ufeff]/gu;
const BLANKS = /\p{White_Space}+/gu;

/** Decodes UTF-8, UTF-16 or Latin-1, and drops invisible characters. */
export function decodeText(file: Uint8Array, limit = MAX_TEXT_BYTES): string {
  if (file.length > limit) throw new CannotCheck(`it is larger than the limit of ${limit / 2 ** 20} MiB`);
  const encoding = utf16Of(file);
  const text = encoding ? new TextDecoder(encoding).decode(file) : (strictUtf8(file) ?? utf8OrLatin1(file));
  return text.replace(INVISIBLE, "").replaceAll("\x1a", "");
}

/** Which UTF-16 a text is in, if any: by its byte order mark, or by the zero byte of its first letter. */
export function utf16Of([first, second]: Uint8Array): "utf-16le" | "utf-16be" | null {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return "utf-16le";
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return "utf-16be";
  return null;
}

export const linesOf = (text: string): string[] => text.split(/\r\n|\r|\n/);
export const wordsOf = (text: string): string[] => text.split(BLANKS).filter((word) => word !== "");
export const withoutBlanks = (text: string): string => text.replace(BLANKS, "");

const STRICT = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const LOSSY = new TextDecoder("utf-8", { ignoreBOM: true });

/** Null if the bytes are not UTF-8. */
export function strictUtf8(bytes: Uint8Array): string | null {
  try {
    return STRICT.decode(bytes);
  } catch {
    return null;
  }
}

/** For display only: bytes that are not UTF-8 become U+FFFD, so different bytes may look the same. */
export const lossyUtf8 = (bytes: Uint8Array): string => LOSSY.decode(bytes);

/**
 * One character for each byte, which also lets string functions work on paths of any bytes. The
 * "latin1" of `TextDecoder` is Windows-1252, so the bytes are widened to UTF-16 instead.
 */
export const latin1 = (bytes: Uint8Array): string =>
  new TextDecoder("utf-16le").decode(Uint16Array.from(bytes));

/** Each sequence that is UTF-8 is read as that, and each other byte as Latin-1. */
const utf8OrLatin1 = (bytes: Uint8Array): string => utf8Or(bytes, (stray) => stray);

/** Decodes UTF-8, and has `spell` write the bytes that are not, which it gets as Latin-1. */
export function utf8Or(bytes: Uint8Array, spell: (stray: string) => string): string {
  const sequences = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;
  return latin1(bytes).replace(sequences, (sequence) => (sequence.length > 1 ? strictUtf8(fromLatin1(sequence)) : null) ?? spell(sequence));
}

export const fromLatin1 = (text: string): Uint8Array => Uint8Array.from(text, (byte) => byte.charCodeAt(0));

/** Decodes padded base64 in its one canonical spelling. */
export function fromBase64(text: string, what: string): Uint8Array {
  // The decoder needs many times the memory of its input, so a large bundle goes in blocks.
  const BLOCK = 65536;
  const blocks = [];
  try {
    for (let start = 0; start < text.length; start += BLOCK) {
      blocks.push(base64.decode(text.slice(start, start + BLOCK)));
    }
  } catch {
    throw new Invalid(`${what} is malformed: its base64 is damaged`);
  }
  const padding = text.indexOf("=");
  if (padding >= 0 && padding < text.length - 2) throw new Invalid(`${what} is malformed: it is padded midway`);
  return join(blocks);
}

/**
 * The bytes between `-----BEGIN EVOSIGN label-----` and its end line. `compact` is the file's text
 * without blanks. Null if it does not begin so.
 */
export function unarmor(compact: string, label: string, what: string): Uint8Array | null {
  const begin = withoutBlanks(`-----BEGIN EVOSIGN ${label}-----`);
  const end = withoutBlanks(`-----END EVOSIGN ${label}-----`);
  if (!compact.startsWith(begin)) return null;
  const rest = compact.slice(begin.length);
  if (!rest.includes(end)) throw new Invalid(`${what} is cut short: it lacks its END line`);
  if (!rest.endsWith(end)) throw new Invalid(`${what} is malformed: it does not stop at its END line`);
  return fromBase64(rest.slice(0, -end.length), what);
}

/** A decimal number of up to 64 bits, without a sign. Null for any other text. */
export function parseDecimal(text: string): bigint | null {
  const digits = /^0*(0|[1-9]\d{0,19})$/.exec(text)?.[1];
  return digits !== undefined && BigInt(digits) < 2n ** 64n ? BigInt(digits) : null;
}
