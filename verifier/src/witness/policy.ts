// A policy of witnesses, as C2SP's tlog-policy defines it (docs/witness-formats.md, "Policy").

import { equal } from "../encoding/bytes.ts";
import { decodeText, linesOf, parseDecimal, wordsOf } from "../encoding/text.ts";
import { Invalid } from "../errors.ts";
import type { NoteKey, Policy } from "../types.ts";
import { parseNoteKey, PLAIN_ED25519 } from "./note.ts";

const KEYWORDS = ["log", "witness", "group", "quorum"];
const MAX_STATEMENTS = 1024;

export function parsePolicy(file: Uint8Array): Policy {
  const policy: Policy = { logs: [], witnesses: [], groups: [], quorum: "" };
  for (const { line, words } of statementsOf(decodeText(file))) {
    try {
      addStatement(policy, words);
    } catch (error) {
      throw error instanceof Invalid ? new Invalid(`line ${line}: ${error.message}`) : error;
    }
  }
  if (policy.quorum === "") throw new Invalid("it has no quorum");
  return policy;
}

/** A line that starts with no keyword continues the statement above it. */
function statementsOf(text: string): { line: number; words: string[] }[] {
  const statements = [];
  for (const [index, content] of linesOf(text).entries()) {
    const words = wordsOf(content);
    const [first = "#"] = words;
    if (first.startsWith("#")) continue;
    const open = statements.at(-1);
    if (KEYWORDS.includes(first) || open === undefined) {
      statements.push({ line: index + 1, words });
    } else {
      for (const word of words) open.words.push(word);
    }
  }
  if (statements.length > MAX_STATEMENTS) throw new Invalid(`it has over ${MAX_STATEMENTS} statements`);
  return statements;
}

function addStatement(policy: Policy, [keyword, ...rest]: string[]): void {
  const [first = "", second = ""] = rest;
  if (keyword === "log" && (rest.length === 1 || rest.length === 2)) {
    policy.logs.push(newKey(first, policy.logs));
  } else if (keyword === "witness" && (rest.length === 2 || rest.length === 3)) {
    const earlier = policy.witnesses.map((witness) => witness.key);
    const key = newKey(second, earlier);
    if (key.encoded[0] === PLAIN_ED25519) throw new Invalid("that is a log's key, which makes no cosignatures");
    policy.witnesses.push({ name: newName(policy, first), key });
  } else if (keyword === "group" && rest.length >= 3) {
    addGroup(policy, newName(policy, first), second, rest.slice(2));
  } else if (keyword === "quorum" && rest.length === 1) {
    if (policy.quorum !== "") throw new Invalid("it is a second quorum");
    if (first === "none") throw new Invalid("a quorum of none would demand nothing");
    policy.quorum = knownName(policy, first);
  } else {
    throw new Invalid("it is none of `witness NAME KEY [URL]`, `group NAME N MEMBER...`, `quorum NAME`, `log KEY`");
  }
}

function addGroup(policy: Policy, name: string, threshold: string, members: string[]): void {
  // One witness must not count twice towards a quorum, by whichever way.
  const listed = new Set(policy.groups.flatMap((group) => group.members));
  for (const member of members) {
    if (listed.has(knownName(policy, member))) throw new Invalid(`${member} is listed as a member twice`);
    listed.add(member);
  }
  const needed = threshold === "all" ? members.length : threshold === "any" ? 1 : Number(parseDecimal(threshold));
  if (needed < 1 || needed > members.length) throw new Invalid("a group needs from one to all of its members");
  policy.groups.push({ name, needed, members });
}

function newKey(text: string, earlier: NoteKey[]): NoteKey {
  const key = parseNoteKey(text);
  if (earlier.some((other) => equal(other.encoded.subarray(1), key.encoded.subarray(1)))) {
    throw new Invalid("an earlier line has the same key");
  }
  return key;
}

const isDefined = ({ witnesses, groups }: Policy, name: string) =>
  [...witnesses, ...groups].some((defined) => defined.name === name);

function newName(policy: Policy, name: string): string {
  if (name === "none" || isDefined(policy, name)) throw new Invalid(`the name ${name} is taken`);
  return name;
}

function knownName(policy: Policy, name: string): string {
  if (!isDefined(policy, name)) throw new Invalid(`no earlier line defines ${name}`);
  return name;
}
