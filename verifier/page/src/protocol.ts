// What the page and its worker say to each other. The page sends one job. The worker reads the files,
// calls the library, and answers with text that is ready to be shown.
//
// Invariant: a worker serves one job, so whatever it sends describes exactly that job's files.

import type { Words } from "./words.ts";

/** A file that the user has added. */
export interface Input {
  id: number;
  /** The file's name, after those of its folders if it came in one. */
  path: string;
  /** Null for something in a folder that the browser could not open. */
  file: File | null;
  /** Whether "Remove all" has spared it. Only its thefts and retirements count then, and it is not itself checked. */
  isKept?: boolean;
}

export interface Job {
  /** The JSON that `evosign verify-page` put into the page. */
  embedded: string;
  inputs: Input[];
}

/** A job comes in parts. The worker answers each but the last with `more`, and checks nothing before it has all. */
export interface JobPart extends Job {
  isLast: boolean;
}

export type Message =
  | { type: "trust"; trust: TrustSummary }
  | { type: "progress"; progress: Progress }
  | { type: "report"; report: Report }
  | { type: "failure"; reason: string };

/** Every status, the gravest first. Of several results, the gravest gives the headline. */
export const STATUSES = ["rejected", "stolen", "retired", "unchecked", "waiting", "incomplete", "uncovered", "valid"] as const;
export type Status = (typeof STATUSES)[number];

/** Sorts the graver status first. */
export function byGravity(one: Status, other: Status): number {
  return STATUSES.indexOf(one) - STATUSES.indexOf(other);
}

export interface Progress {
  task: Words;
  /** How much of the task is done, from 0 to 1; null if that is not known. */
  fraction: number | null;
  amount: string;
}

export interface Report {
  verdict: Verdict;
  results: Result[];
  /** What became of each input, by its id. */
  accounts: Map<number, Account>;
  checkedAt: number;
}

export interface Verdict {
  status: Status;
  headline: Words;
  detail: Words;
  /** What the reader should know besides. */
  notes: Words[];
}

/** The verdict on one signed file, manifest, proof or bundle. */
export interface Result extends Verdict {
  subject: string;
  facts: Fact[];
  signers: Signer[];
  entries: Entry[];
  lines: Line[];
}

export interface Fact {
  label: string;
  value: Words;
  /** Whether the value is a fingerprint or the like, which is easier to compare in a fixed width. */
  isCode?: boolean;
}

/** One of several signers of a file. */
export interface Signer {
  name: string;
  status: Status;
  facts: Fact[];
}

/** A file in a result that lists files. */
export interface Entry {
  name: string;
  /** A listed file that is not here is `absent`, or `missing` if its folder is here. */
  status: Status | "absent" | "missing";
  remark: Words;
}

/** A proven line of a log. */
export interface Line {
  log: string;
  number: bigint;
  period: bigint;
  time: number;
  /** Without its newline, and decoded by `decodeKeepingBytes`. */
  text: string;
  isCut: boolean;
  isLate: boolean;
}

export interface Account {
  /** What the page took the file for. */
  role: string;
  /** A key file, a policy and the like are `used`, or `unused` if nothing called for them. */
  status: Status | "used" | "unused";
}

export interface TrustSummary {
  /** Whether the keys are the page's own, so that it takes no others. */
  isPinned: boolean;
  embeddedAt: number | null;
  version: string | null;
  /** The ids of the key files that "Remove all" spares, so that no theft is forgotten by the way. */
  worthKeeping: number[];
  keys: { name: string; warning: string | null; facts: Fact[] }[];
  /** Empty if no witness is demanded. */
  policy: Fact[];
}
