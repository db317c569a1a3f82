// A signed list of files, as `sha256sum` writes it (docs/formats.md, "Manifest").
//
// Names need not be UTF-8, so the text is handled as Latin-1, with one character for each byte.

import { fromHex, utf8 } from "../encoding/bytes.ts";
import { fromLatin1, latin1, lossyUtf8 } from "../encoding/text.ts";
import { CannotCheck, failureOf, Invalid } from "../errors.ts";
import type { FileOptions, ManifestEntry, ManifestVerdict, SignatureFile } from "../types.ts";
import { createHasher } from "./hasher.ts";
import { verifyFile } from "./verify.ts";

export const MAX_MANIFEST_BYTES = 256 * 2 ** 20;

const TAGGED_LINE = /^SHA256 \((?<name>.+)\) = (?<hash>[0-9a-fA-F]{64})$/s;
const PLAIN_LINE = /^(?<hash>[0-9a-fA-F]{64}) [ *]?(?<name>.*)$/s;
const ESCAPES = new Map([
  ["\\\\", "\\"],
  ["\\n", "\n"],
  ["\\r", "\r"],
]);

/**
 * Verifies a manifest's signature, and lists the very bytes that were verified. The caller must then
 * compare each entry with its file, and fail if it compared none.
 */
export async function verifyManifest(
  signature: SignatureFile,
  manifest: Uint8Array,
  options: FileOptions,
): Promise<ManifestVerdict> {
  const hasher = await createHasher(signature.hash);
  hasher.update(manifest);
  const verdict = verifyFile(signature, hasher.digest(), options);
  if (verdict.status !== "valid") return { ...verdict, entries: [] };
  try {
    return { ...verdict, entries: parseManifest(manifest) };
  } catch (error) {
    // The signer did sign these bytes, so they are not forged. They are only of no use.
    return { ...verdict, status: "error", cause: failureOf(error).cause, entries: [] };
  }
}

/** Lists a manifest without verifying it. */
export function parseManifest(file: Uint8Array): ManifestEntry[] {
  if (file.length > MAX_MANIFEST_BYTES) throw new CannotCheck("the manifest is larger than the limit of 256 MiB");
  const text = latin1(asUtf8(file)).replace(/^\xef\xbb\xbf/, "");
  const endsInZero = text.endsWith("\0");
  const lines = endsInZero ? text.split("\0") : text.split("\n").map((line) => line.replace(/\r$/, ""));

  const entries = [];
  for (const [index, padded] of lines.entries()) {
    const line = padded.replace(/^[ \t]+/, "");
    if (line === "" || line.startsWith("#")) continue;
    const entry = parseLine(line, !endsInZero);
    if (entry === null) throw new Invalid(`line ${index + 1} of the manifest is not a SHA-256 and a name`);
    entries.push(entry);
  }
  if (entries.length === 0) throw new Invalid("the manifest lists no file");
  return entries;
}

function asUtf8(file: Uint8Array): Uint8Array {
  const mark = latin1(file.subarray(0, 2));
  if (mark !== "\xff\xfe" && mark !== "\xfe\xff") return file;
  try {
    return utf8(new TextDecoder(mark === "\xff\xfe" ? "utf-16le" : "utf-16be", { fatal: true }).decode(file));
  } catch {
    throw new Invalid("the manifest's UTF-16 is damaged");
  }
}

function parseLine(line: string, mayEscape: boolean): ManifestEntry | null {
  const isEscaped = mayEscape && line.startsWith("\\");
  const rest = isEscaped ? line.slice(1) : line;
  const { name: written, hash } = (TAGGED_LINE.exec(rest) ?? PLAIN_LINE.exec(rest))?.groups ?? {};
  if (!written || !hash || written.includes("\0")) return null;
  const name = isEscaped ? unescapeName(written) : written;
  if (name === null) return null;

  const parts = name.split("/").filter((part) => part !== "" && part !== ".");
  const staysInside = !name.startsWith("/") && parts.length > 0 && !parts.includes("..");
  const pathBytes = staysInside ? fromLatin1(parts.join("/")) : null;
  const path = pathBytes && lossyUtf8(pathBytes);
  return { name: lossyUtf8(fromLatin1(name)), path, pathBytes, digest: fromHex(hash) };
}

function unescapeName(written: string): string | null {
  const escape = /\\.?/gs;
  if (written.match(escape)?.some((found) => !ESCAPES.has(found))) return null;
  return written.replace(escape, (found) => ESCAPES.get(found) ?? found);
}
