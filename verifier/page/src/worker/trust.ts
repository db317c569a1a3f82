// Decides which keys, policy and checkpoints the checks go by.
//
// Invariant: a page with embedded keys takes no other key and no policy, and an added file can only
// make it stricter. Whatever should say whom to trust and cannot be read is an obstacle to every verdict.

import { parseCheckpoints, parseKeys, parsePolicy, type Checkpoint, type Policy, type TrustedKey } from "../../../src/index.ts";
import { messageOf, quote, quoteSome, say, type Words } from "../words.ts";
import { takeKeyFiles } from "./key-files.ts";
import type { Ledger } from "./ledger.ts";
import type { Reader } from "./reader.ts";
import { readItem, type Item } from "./sort.ts";
import { findSubjects, type Subjects } from "./subjects.ts";

export interface Trust {
  /** Whether the keys are embedded. */
  isPinned: boolean;
  embeddedAt: number | null;
  version: string | null;
  keys: TrustedKey[];
  keyFiles: Parsed<TrustedKey[]>[];
  /** The ids of the key files that state a theft or retirement which could matter here, and which the page does not embed. */
  worthKeeping: number[];
  policy: Policy | undefined;
  /** Null if the policy is embedded, or there is none. */
  policyFile: Item | null;
  checkpointFiles: Parsed<Checkpoint[]>[];
  obstacles: Obstacle[];
  /** What was taken from the added files, and what was not. */
  notes: Words[];
}

export interface Parsed<Content> {
  item: Item;
  content: Content;
}

export interface Obstacle {
  /** Null for what is embedded in the page. */
  item: Item | null;
  /** Whether the file could turn out to be signed data, which is then no obstacle. */
  mayBeData: boolean;
  problem: string;
  advice: string;
}

/** Why a file of each kind cannot be passed over. */
const STAKES = {
  "public-key": "a key file, which may state a theft",
  policy: "a policy, which may demand witnesses",
  checkpoint: "a file of checkpoints, which may contradict a bundle",
};

export async function gatherTrust(embedded: string, items: readonly Item[], reader: Reader, ledger: Ledger): Promise<Trust> {
  const trust = embeddedTrust(embedded);

  async function parseAll<Content>(kind: keyof typeof STAKES, parse: (bytes: Uint8Array) => Content): Promise<Parsed<Content>[]> {
    const parsed = [];
    for (const item of items.filter((candidate) => candidate.kind === kind)) {
      try {
        parsed.push({ item, content: parse(await readItem(item, reader)) });
      } catch (error) {
        const problem = `it looks like ${STAKES[kind]}, but cannot be read (${messageOf(error)})`;
        trust.obstacles.push({ item, mayBeData: item.mayBeData, problem, advice: "Mend it, or remove it if it is something else." });
      }
    }
    return parsed;
  }

  trust.keyFiles = await parseAll("public-key", parseKeys);
  const subjects = await findSubjects(items, reader);
  takeKeyFiles(trust, subjects, ledger);
  for (const policy of await parseAll("policy", parsePolicy)) considerPolicy(trust, policy, ledger);
  trust.checkpointFiles = await parseAll("checkpoint", parseCheckpoints);
  noteAidsFromReleases(trust, subjects);
  return trust;
}

/** A policy or a checkpoint is applied wherever it came from, but one from the download is no second opinion. */
function noteAidsFromReleases({ policyFile, checkpointFiles, notes }: Trust, { isInRelease }: Subjects): void {
  if (policyFile && isInRelease(policyFile)) {
    notes.push(say`${quote(policyFile.path)} came in a folder with files to check, so whoever made the folder chose the witnesses. Compare their keys with ones that you know.`);
  }
  const checkpoints = checkpointFiles.map(({ item }) => item).filter(isInRelease);
  if (checkpoints.length > 0) {
    notes.push(say`The checkpoints in ${quoteSome(checkpoints.map(({ path }) => path))} came in a folder with files to check. They are no second opinion, unless you put them there.`);
  }
}

/** Reads the JSON that `evosign verify-page` has put into the page. */
function embeddedTrust(json: string): Trust {
  const trust: Trust = {
    isPinned: false,
    embeddedAt: null,
    version: null,
    keys: [],
    keyFiles: [],
    worthKeeping: [],
    policy: undefined,
    policyFile: null,
    checkpointFiles: [],
    obstacles: [],
    notes: [],
  };
  try {
    const embedded = JSON.parse(json) as Record<string, unknown> | null;
    if (embedded === null) return trust;
    const { keys, policy, embedded_at: time, version } = embedded;
    trust.isPinned = keys !== null;
    if (keys !== null) trust.keys = parseKeys(embeddedText(keys));
    if (policy !== null) trust.policy = parsePolicy(embeddedText(policy));
    if (typeof time === "string") trust.embeddedAt = Date.parse(time);
    if (typeof version === "string") trust.version = version;
  } catch (error) {
    trust.isPinned = true;
    trust.keys = [];
    trust.obstacles.push({ item: null, mayBeData: false, problem: messageOf(error), advice: "Get a new copy of the page, or use the evosign command." });
  }
  return trust;
}

function embeddedText(value: unknown): Uint8Array {
  if (typeof value !== "string") throw new Error("what was embedded is not text");
  return new TextEncoder().encode(value);
}

function considerPolicy(trust: Trust, { item, content }: Parsed<Policy>, ledger: Ledger): void {
  if (JSON.stringify(content) === JSON.stringify(trust.policy)) {
    ledger.recordAid(item, "used");
  } else if (trust.policyFile) {
    trust.obstacles.push({ item, mayBeData: false, problem: "it is a second policy, and differs from the first", advice: "Remove one of the two." });
  } else if (trust.isPinned || trust.policy) {
    ledger.setAside(item, "A policy, which this page cannot apply. Get a page that was made with --policy and this file, or use a command");
    trust.notes.push(say`This page has its own ${trust.policy ? "policy, and takes no other" : "keys, and takes no policy"}, so ${quote(item.path)} was not used.`);
  } else {
    trust.policy = content;
    trust.policyFile = item;
    ledger.recordAid(item, "used");
  }
}
