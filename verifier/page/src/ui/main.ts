// The page's entry point: keeps the list of files, and has it checked afresh whenever it changes.
//
// Invariant: a result never outlives the inputs that it describes. Every change goes through `restart`,
// which takes the old result down before it returns, and no check uses anything from an earlier one.

import type { Input, Message, Report, TrustSummary } from "../protocol.ts";
import * as banner from "./banner.ts";
import { startCheck, stopCheck } from "./checker.ts";
import { byId } from "./dom.ts";
import { showAllFiles, showFiles } from "./files.ts";
import { watchForFiles, type Arrival } from "./intake.ts";
import { clearPaper, prepareResultsForPaper, showResults } from "./results.ts";
import { markTrustStale, showTrust } from "./trust.ts";

let inputs: Input[] = [];
let nextId = 0;
/** The ids of the inputs that some check has found to state a theft or retirement. */
const worthKeeping = new Set<number>();
/** The drops whose folders are still being listed. No check starts without their files. */
const arriving = new Set<Promise<Arrival[]>>();

watchForFiles(add);
byId("clear").addEventListener("click", removeAll);
byId("cancel").addEventListener("click", cancel);
byId("again").addEventListener("click", restart);
addEventListener("beforeprint", () => {
  prepareResultsForPaper();
  showAllFiles();
});
addEventListener("afterprint", clearPaper);
restart();

async function add(arrivals: Promise<Arrival[]>): Promise<void> {
  arriving.add(arrivals);
  restart();
  const files = await arrivals;
  const isStillWanted = arriving.delete(arrivals);
  if (!isStillWanted) return;

  const byPath = files.toSorted((one, other) => (one.path < other.path ? -1 : 1));
  inputs = inputs.concat(byPath.map((arrival) => ({ ...arrival, id: nextId++ })));
  restart();
}

function remove(input: Input): void {
  inputs = inputs.filter((other) => other !== input);
  restart();
}

function removeAll(): void {
  inputs = inputs.filter(({ id }) => worthKeeping.has(id)).map((input) => ({ ...input, isKept: true }));
  arriving.clear();
  restart();
}

function cancel(): void {
  arriving.clear();
  stopCheck();
  banner.showStopped();
}

function restart(): void {
  stopCheck();
  showResults([]);
  showFiles(inputs, new Map(), remove);
  markTrustStale(true);
  byId("guide").hidden = inputs.length > 0;
  if (inputs.length === 0 && arriving.size === 0) banner.showEmpty();
  else banner.showWorking();

  // With no files the check still runs, since it is what reads the embedded keys.
  if (arriving.size === 0) startCheck({ embedded: byId("embedded").textContent, inputs }, receive);
}

function receive(message: Message): void {
  if (message.type === "trust") takeTrust(message.trust);
  else if (message.type === "failure") banner.showFailure(message.reason);
  else if (message.type === "report") showReport(message.report);
  else if (inputs.length > 0) banner.showProgress(message.progress);
}

function takeTrust(trust: TrustSummary): void {
  for (const id of trust.worthKeeping) worthKeeping.add(id);
  showTrust(trust);
}

function showReport(report: Report): void {
  // Without files, the only thing to report is that the page's own keys are damaged.
  if (inputs.length === 0 && report.results.length === 0) return;
  showResults(report.results);
  showFiles(inputs, report.accounts, remove);
  byId("guide").hidden = report.verdict.status !== "waiting";
  banner.showVerdict(report.verdict, report.checkedAt);
}
