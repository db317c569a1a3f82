// What the server sends: see src/report and src/web/jobs.rs.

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
interface Table { title: string; columns: string[]; rows: Cell[][] }
interface Finding { paper: string; test: string; ours: string; holds: boolean | null }
interface LabReport { title: string; notes: string[]; sections: { title: string; tables: Table[]; charts: Chart[] }[]; findings: Finding[] }
interface Shown { report: LabReport; csv: string; samples?: string }

interface Upload { name: string; base64: string }
interface KeyInfo { group: string; label: string; bits: number; proof: string; fingerprint: string; weaknesses: string[] }
interface Keys { private: string | null; public: string; list: KeyInfo[] }
interface Messages { list: string[]; csv: string; remarks: string[] }
interface Batch { text: string; count: number }
type Child = Node | string | null | false | undefined;
