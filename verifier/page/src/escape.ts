// Makes visible what could hide, reorder or imitate text: control characters, the marks of text
// direction, characters without width, and bytes that are not UTF-8.

/** The group makes `split` keep the runs that it cuts at. */
const UNSAFE_RUN = /([\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]+)/u;
const SHORT_ESCAPES: Record<string, string> = { "\t": "\\t", "\n": "\\n", "\r": "\\r" };

/** A byte that is not UTF-8 is kept as this plus its value: half a surrogate pair, which no UTF-8 gives. */
const STRAY_BYTE = 0xdc00;

const strictDecoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const lenientDecoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** Cuts text into pieces that are safe to show. Those at odd places are escapes. */
export function escapedPieces(text: string): string[] {
  return text.split(UNSAFE_RUN).map((piece, place) => (place % 2 === 0 ? piece : Array.from(piece, escapeCharacter).join("")));
}

export function escaped(text: string): string {
  return UNSAFE_RUN.test(text) ? escapedPieces(text).join("") : text;
}

/** Decodes UTF-8 without loss, so that two different lines never look the same. */
export function decodeKeepingBytes(bytes: Uint8Array): string {
  try {
    return strictDecoder.decode(bytes);
  } catch {
    return decodeByCharacter(bytes);
  }
}

function decodeByCharacter(bytes: Uint8Array): string {
  let text = "";
  let offset = 0;
  for (let first = bytes[0]; first !== undefined; first = bytes[offset]) {
    // The leading ones of a character's first byte give its length.
    const length = Math.max(1, Math.clz32(~first << 24));
    const character = length === 1 && first < 0x80 ? String.fromCharCode(first) : lenientDecoder.decode(bytes.subarray(offset, offset + length));
    const isStray = character.includes("\ufffd");
    text += isStray ? String.fromCharCode(STRAY_BYTE + first) : character;
    offset += isStray ? 1 : length;
  }
  return text;
}

function escapeCharacter(character: string): string {
  const code = character.codePointAt(0) ?? 0;
  const byte = code - STRAY_BYTE;
  if (byte >= 0x80 && byte <= 0xff) return `\\x${byte.toString(16)}`;
  return SHORT_ESCAPES[character] ?? `\\u{${code.toString(16)}}`;
}
