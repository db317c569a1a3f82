// The names in a public key file, and the addresses in them (docs/formats.md, "Public key file").

import { withoutBlanks } from "../encoding/text.ts";
import { Invalid } from "../errors.ts";
import type { TrustedKey } from "../types.ts";
import { KEY_PREFIX } from "./public-key.ts";

const ADDRESS = /<([^>]*)>?/g;

/** Refuses a name that may be a key or a theft gone astray, since reading it as a name would hide that. */
export function checkName(name: string): void {
  const compact = withoutBlanks(name);
  if (compact.includes("AQAA") || compact.includes(KEY_PREFIX)) {
    throw new Invalid("a name holds a key, which needs a line of its own");
  }
  if (name.includes("=") || looksLikeTheft(name.replace(ADDRESS, " ").toLowerCase())) {
    throw new Invalid(`the name "${name}" looks like a mistyped stolen-at= or retired-at=`);
  }
}

/** The name of a key that several entries name: the first, with the addresses that only later ones have. */
export function mergeNames([first, ...later]: readonly string[]): string | null {
  if (first === undefined) return null;
  const known = new Set(addressesOf(first).map(foldCase));
  let added = "";
  for (const address of later.flatMap(addressesOf)) {
    if (!known.has(foldCase(address))) added += ` <${address}>`;
    known.add(foldCase(address));
  }
  // An address that was left open would swallow the next one.
  const isOpen = first.lastIndexOf("<") > first.lastIndexOf(">");
  return first + (isOpen && added !== "" ? ">" : "") + added;
}

/** How many people hold the keys `signed`. Keys that share an address, even through others, are one person's. */
export function countSigners(signed: readonly TrustedKey[], all: readonly TrustedKey[]): number {
  // A forest over fingerprints and addresses, in which each tree is one person.
  const parents = new Map<string, string>();
  const personOf = (start: string): string => {
    let node = start;
    for (let parent = parents.get(node); parent !== undefined; parent = parents.get(node)) node = parent;
    if (node !== start) parents.set(start, node);
    return node;
  };
  for (const key of all) {
    for (const address of addressesOf(key.name ?? "")) {
      const [holder, owner] = [personOf(key.fingerprint), personOf(`<${foldCase(address)}>`)];
      if (holder !== owner) parents.set(holder, owner);
    }
  }
  return new Set(signed.map((key) => personOf(key.fingerprint))).size;
}

function addressesOf(name: string): string[] {
  const addresses = Array.from(name.matchAll(ADDRESS), ([, address = ""]) => withoutBlanks(address));
  return addresses.filter((address) => address !== "");
}

const foldCase = (address: string) => address.replace(/[A-Z]/g, (letter) => letter.toLowerCase());

function looksLikeTheft(text: string): boolean {
  if (/(stolen|retired)[-_]at/.test(withoutBlanks(text))) return true;
  const tokens: string[] = text.match(/\p{Alphabetic}+|[0-9]/gu) ?? [];
  return tokens.some((word, index) => {
    if (word.endsWith("stolen") || word.endsWith("stolenat")) return true;
    const isNearMiss = [...word].length <= 8 && /^(stol|stoel|sotl|stlo)/.test(word);
    return isNearMiss && /^(at|\d)$/.test(tokens[index + 1] ?? "");
  });
}
