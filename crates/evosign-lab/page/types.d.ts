// What the server sends: see src/report and src/web.

declare const echarts: typeof import("echarts");

interface Summary {
  mean: number;
  ci95_low: number | null;
  ci95_high: number | null;
  min: number;
  q1: number;
  median: number;
  q3: number;
  max: number;
}

interface Spread { name: string; summary: Summary; samples: number[] }
interface SpreadChart { kind: "spread"; title: string; series: Spread[] }
interface LinesChart { kind: "lines"; title: string; x: string; x_base: number; y: string; series: { name: string; points: number[][] }[] }
interface MapChart { kind: "map"; title: string; y: string; step: number; regions: { name: string; cells: number[][] }[]; marks: [string, number, number][] }
type Chart = SpreadChart | LinesChart | MapChart;

type Cell = string | number | null;
interface Table { title: string; columns: string[]; rows: Cell[][]; failures?: number[]; unchecked?: number[] }
interface Finding { paper: string; test: string; ours: string; holds: boolean | null }
interface Headline { answer: string; reason: string | null; command: string | null; caution: string | null; chart: Chart | null }
interface LabReport { title: string; notes: string[]; headline: Headline | null; sections: { title: string; tables: Table[]; charts: Chart[] }[]; findings: Finding[] }
interface Shown { report: LabReport; csv: string; samples?: string }

interface Upload { name: string; base64: string }
interface KeyInfo { group: string; label: string; bits: number; proof: string; fingerprint: string; weaknesses: string[] }
interface Keys { private: string | null; public: string; list: KeyInfo[] }
interface Messages { list: string[]; csv: string; remarks: string[] }
interface Batch { text: string; count: number }
/** `madeFrom` has the public keys and the messages as they are exported, if the batch was signed in this tab. */
interface Signatures extends Batch { madeFrom?: { keys?: string; messages?: string } }
/** `signatures` is the text of the batch that they came with, if it was signed in this tab. */
interface Rests extends Batch { signatures?: string }
type SingleVerdict = { fingerprint: string } & (
  | { outcome: "valid"; hash: string; hash_bits: number; trailer: string | null; weaknesses: string[]; recovered: string | null }
  | { outcome: "rejected"; reason: string }
  | { outcome: "unchecked"; reason: string }
);

interface Stage { name: string; done: number; total: number; expected_seconds: number | null }
/** A control's label and value. */
type ControlValue = [string | null, string | boolean];
/**
 * Who asked for a job: a form's title, its controls, whether it had files or batches too, whether the
 * server should keep the result for a reload, and the ticket by which the job is found without its id.
 */
interface JobOrigin { title: string; values?: ControlValue[]; has_files?: boolean; is_kept?: boolean; ticket?: string }
interface JobIdentity { id: number; origin: JobOrigin | null }

type Child = Node | string | null | false | undefined;
