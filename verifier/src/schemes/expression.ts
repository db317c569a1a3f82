// A scheme's expression, in the canonical form that a public key holds (docs/schemes.md).

import { U64_MAX } from "../encoding/bytes.ts";
import { CannotCheck, Invalid } from "../errors.ts";
import { type Base, baseOf } from "./bases.ts";

const MAX_LENGTH = 2048;
const MAX_DEPTH = 32;

export type Scheme = { periods: bigint } & (
  | { kind: "base"; base: Base }
  /** A base that evosign has and this package lacks. Its periods are known, so its key can be listed. */
  | { kind: "absent"; name: string }
  | { kind: "sum" | "product"; first: Scheme; second: Scheme }
  /** `size` is a tree's height, or the number of epochs of `mmm`. */
  | { kind: "isum" | "bmtree" | "mmm"; size: number; inner: Scheme }
  | { kind: "cardano" | "cardano-compact"; depth: number }
);

/** Throws `Invalid` unless the expression is canonical, and `CannotCheck` if it names an unknown scheme. */
export function parseScheme(expression: string): Scheme {
  if (expression.length > MAX_LENGTH) throw new Invalid(`a scheme's expression has over ${MAX_LENGTH} bytes`);
  return parseNested(expression, 0);
}

/** A scheme and all the schemes inside it. */
export function partsOf(scheme: Scheme): Scheme[] {
  if ("inner" in scheme) return [scheme, ...partsOf(scheme.inner)];
  if ("first" in scheme) return [scheme, ...partsOf(scheme.first), ...partsOf(scheme.second)];
  return [scheme];
}

function parseNested(expression: string, depth: number): Scheme {
  if (depth >= MAX_DEPTH) throw new Invalid(`a scheme is nested over ${MAX_DEPTH} deep`);
  const scheme = parseCall(expression, (inner) => parseNested(inner, depth + 1));
  if (scheme.periods > U64_MAX) throw new Invalid(`${expression} has over 2^64 - 1 periods`);
  return scheme;
}

function parseCall(expression: string, parseInner: (expression: string) => Scheme): Scheme {
  const refuse = (): never => {
    throw new Invalid(`"${expression}" is not a scheme in its canonical form`);
  };
  const parseSize = (text: string) => (/^(0|[1-9]\d?)$/.test(text) ? Number(text) : refuse());

  const [, name = "", list] = /^([a-z][a-z0-9-]*)(?:\((.+)\))?$/.exec(expression) ?? refuse();
  const given = list === undefined ? [] : splitArguments(list);
  const [left = "", right = ""] = given;

  switch (name) {
    case "sum":
    case "product": {
      if (given.length !== 2) refuse();
      const [first, second] = [parseInner(left), parseInner(right)];
      const periods = name === "sum" ? first.periods + second.periods : first.periods * second.periods;
      return { kind: name, first, second, periods };
    }
    case "isum":
    case "bmtree":
    case "mmm": {
      if (given.length !== 2) refuse();
      const [size, inner] = [parseSize(left), parseInner(right)];
      const leaves = 2n ** BigInt(size) - (name === "mmm" ? 1n : 0n);
      if (leaves === 0n) refuse();
      return { kind: name, size, inner, periods: leaves * inner.periods };
    }
    case "cardano":
    case "cardano-compact": {
      if (given.length > 1 || expression === "cardano(6)") refuse();
      const depth = expression === "cardano" ? 6 : parseSize(left);
      return { kind: name, depth, periods: 2n ** BigInt(depth) };
    }
    default: {
      const base = baseOf(expression, name, given);
      if (base === null) throw new CannotCheck(`the scheme "${expression}" cannot be checked here`);
      if (base === "absent") return { kind: "absent", name: expression, periods: 1n };
      return { kind: "base", base, periods: 1n };
    }
  }
}

/** Cuts at each ", " outside brackets. Brackets that do not pair up leave an argument that will not parse. */
function splitArguments(list: string): string[] {
  const found = [];
  let depth = 0;
  let start = 0;
  for (let at = 0; at < list.length; at++) {
    if (list[at] === "(") depth++;
    if (list[at] === ")") depth--;
    if (depth === 0 && list.startsWith(", ", at)) {
      found.push(list.slice(start, at));
      start = at + 2;
    }
  }
  return [...found, list.slice(start)];
}
