// The headline at the top of the page, and what a screen reader is told of it.

import { escaped } from "../escape.ts";
import type { Progress, Status, Verdict } from "../protocol.ts";
import { formatTime, say, sentence, type Words } from "../words.ts";
import { byId, fill } from "./dom.ts";
import { noteItems, symbol, type SymbolName } from "./parts.ts";

/** A verdict, or one of the states in which the page has none. */
type State = Status | "empty" | "working" | "stopped";

const SYMBOL_OF: Record<State, SymbolName> = {
  valid: "tick",
  rejected: "cross",
  stolen: "cross",
  retired: "cross",
  unchecked: "question",
  waiting: "plus",
  incomplete: "warning",
  uncovered: "warning",
  empty: "page",
  working: "clock",
  stopped: "pause",
};

export function showEmpty(): void {
  show("empty", say`Check a signature or a bundle of evidence`, say`Add the files, and this page tells you who signed them and whether they have changed since.`);
}

export function showWorking(): void {
  show("working", say`Checking…`, []);
  showProgress({ task: say`Looking at the files`, fraction: null, amount: "" });
}

/** Progress is left out of the live region, which would otherwise never stop talking. */
export function showProgress({ task, fraction, amount }: Progress): void {
  fill(byId("detail"), task);
  fill(byId("amount"), [amount]);
  const bar = byId<HTMLProgressElement>("progress");
  if (fraction === null) bar.removeAttribute("value");
  else bar.value = fraction;
}

export function showStopped(): void {
  show("stopped", say`Cancelled`, say`The check did not finish, so there is no verdict on any of these files.`);
}

export function showFailure(reason: string): void {
  show("unchecked", say`Cannot check here`, say`${sentence(reason)} This says nothing for or against the files. The evosign command can check them.`);
}

export function showVerdict({ status, headline, detail, notes }: Verdict, checkedAt: number): void {
  show(status, headline, detail, notes);
  if (status !== "waiting") fill(byId("checked"), [`Checked at ${formatTime(checkedAt)}, by this device's clock`]);
}

function show(state: State, headline: Words, detail: Words, notes: Words[] = []): void {
  const banner = byId("verdict");
  const hadFocus = banner.contains(document.activeElement);
  banner.dataset["status"] = state;
  fill(byId("symbol"), [symbol(SYMBOL_OF[state])]);
  fill(byId("headline"), headline);
  fill(byId("detail"), detail);
  fill(byId("notes"), noteItems(notes));
  fill(byId("checked"), []);
  byId("work").hidden = state !== "working";
  byId("again").hidden = state !== "stopped";
  // The button that had the focus may have just been hidden.
  if (hadFocus) byId("headline").focus();

  fill(byId("announcer"), [...headline, ". ", ...detail, ...notes.flatMap((note) => [" ", ...note])]);
  document.title = state === "empty" ? "evosign verify" : `${escaped(byId("headline").textContent)} · evosign verify`;
}
