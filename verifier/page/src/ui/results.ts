// A card for each signed file, manifest, proof and bundle.

import type { Entry, Result, Signer } from "../protocol.ts";
import { byId, fill, make } from "./dom.ts";
import { LineViewer } from "./lines.ts";
import { badge, factList, LongList, noteItems } from "./parts.ts";

/** With more results than this, the valid ones start folded. */
const FEW_RESULTS = 3;

/** The parts on show that hold back some of their content, which paper needs in full. */
let longLists: Pick<LongList<unknown>, "showFirst">[] = [];
let viewers: LineViewer[] = [];

export function showResults(results: readonly Result[]): void {
  longLists = [];
  viewers = [];
  const cards = new LongList(make("div"), results, (result) => card(result, results.length));
  longLists.unshift(cards);
  fill(byId("results"), [cards.element]);
}

export function prepareResultsForPaper(): void {
  // Showing the cards adds their own lists, which this loop then reaches too.
  for (const list of longLists) list.showFirst(Infinity);
  for (const viewer of viewers) viewer.fillPaper();
  for (const details of byId("results").querySelectorAll("details")) details.open = true;
}

export function clearPaper(): void {
  for (const viewer of viewers) viewer.clearPaper();
}

function card(result: Result, total: number): HTMLElement {
  const title = make("summary", {}, [make("h2", {}, [{ quoted: result.subject }]), badge(result.status)]);
  const element = make("details", { class: "card result" }, [title]);
  element.open = total <= FEW_RESULTS || result.status !== "valid" || result.notes.length > 0 || result.lines.length > 0;

  // The banner has the words of a lone result already.
  const hasParticulars = [result.facts, result.signers, result.entries, result.lines].some((part) => part.length > 0);
  element.hidden = total === 1 && !hasParticulars;
  if (total > 1) element.append(make("p", {}, [...result.headline, ". ", ...result.detail]), make("ul", { class: "notes" }, noteItems(result.notes)));

  element.append(factList(result.facts), ...result.signers.map(signerSection));
  if (result.entries.length > 0) {
    const entries = new LongList(make("ul", { class: "rows" }), result.entries, entryRow);
    longLists.push(entries);
    element.append(entries.element);
  }
  if (result.lines.length > 0) {
    const viewer = new LineViewer(result.lines);
    viewers.push(viewer);
    element.append(viewer.element);
  }
  return element;
}

function signerSection({ name, status, facts }: Signer): HTMLElement {
  const standing = status === "valid" ? badge("valid") : badge("unused", "Does not count");
  return make("div", { class: "signer" }, [make("div", { class: "top" }, [make("h3", {}, [{ quoted: name }]), standing]), factList(facts)]);
}

function entryRow({ name, status, remark }: Entry): HTMLElement {
  return make("li", {}, [make("div", {}, [{ quoted: name }, make("small", {}, remark)]), badge(status)]);
}
