// Shows the proven lines of a bundle: a page at a time on the screen, and all that match the search on paper.

import { escaped } from "../escape.ts";
import type { Line } from "../protocol.ts";
import { count, formatClock, plural, quote, say, type Words } from "../words.ts";
import { button, fill, make, preformatted, type Content } from "./dom.ts";
import { badge } from "./parts.ts";

const PAGE_LENGTH = 100;
/** A longer line is shown in full only on request, since laying it out is slow. */
const LONG_LINE = 2000;
/** Browsers break many short blocks of text into sheets much faster than one long one. */
const LINES_IN_A_BLOCK = 200;

export class LineViewer {
  readonly element: HTMLElement;
  readonly #lines: readonly Line[];
  readonly #search = make("input", { type: "search", "aria-label": "Search the lines", placeholder: "Search the lines", autocomplete: "off", spellcheck: "false" });
  readonly #range = make("span", { class: "quiet range", role: "status" });
  readonly #first = button("First", () => this.#turnTo(0));
  readonly #previous = button("Previous", () => this.#turnTo(this.#page - 1));
  readonly #next = button("Next", () => this.#turnTo(this.#page + 1));
  readonly #last = button("Last", () => this.#turnTo(this.#lastPage));
  readonly #pager = make("div", { class: "buttons" }, [this.#first, this.#previous, this.#next, this.#last]);
  readonly #table = make("table", { "aria-label": "Proven lines" });
  readonly #paper = make("div", { class: "on-paper" });
  #pattern: RegExp | null = null;
  #matches: readonly Line[];
  #page = 0;

  constructor(lines: readonly Line[]) {
    this.#lines = lines;
    this.#matches = lines;
    const searching = make("div", { class: "tools" }, [this.#search, button("Print", () => print())]);
    const screen = make("div", { class: "on-screen" }, [searching, make("div", { class: "tools" }, [this.#range, this.#pager]), this.#table]);
    this.element = make("div", { class: "lines" }, [screen, this.#paper]);
    this.#search.addEventListener("input", () => this.#find(this.#search.value));
    this.#turnTo(0);
  }

  fillPaper(): void {
    const total = plural(this.#lines.length, "proven line");
    const scope: Words = this.#pattern
      ? say`Only the lines that contain ${quote(this.#search.value)} are printed: ${count(this.#matches.length)} of ${total}.`
      : say`${total}, each after its number, its period and the time that its seal claims, in UTC.`;
    const content: HTMLElement[] = [make("p", {}, scope)];
    for (const { log, lines } of runsOfOneLog(this.#matches)) {
      content.push(make("h3", {}, quote(log)));
      const digits = String(lines.at(-1)?.number).length;
      for (let start = 0; start < lines.length; start += LINES_IN_A_BLOCK) {
        content.push(preformatted(lines.slice(start, start + LINES_IN_A_BLOCK).map((line) => paperLine(line, digits))));
      }
    }
    fill(this.#paper, content);
  }

  clearPaper(): void {
    fill(this.#paper, []);
  }

  get #lastPage(): number {
    return Math.max(0, Math.ceil(this.#matches.length / PAGE_LENGTH) - 1);
  }

  /** Finds plain text in either case. An escape is found as it is shown. */
  #find(text: string): void {
    const pattern = text === "" ? null : new RegExp(`(${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "iu");
    const mayBeEscape = text.includes("\\");
    this.#pattern = pattern;
    this.#matches = pattern ? this.#lines.filter((line) => pattern.test(line.text) || (mayBeEscape && pattern.test(escaped(line.text)))) : this.#lines;
    this.#turnTo(0);
  }

  #turnTo(page: number): void {
    this.#page = Math.min(Math.max(page, 0), this.#lastPage);
    const start = this.#page * PAGE_LENGTH;
    const shown = this.#matches.slice(start, start + PAGE_LENGTH);
    const heads = ["Line", "Period", "Sealed (UTC)", "Text"].map((title) => make("th", { scope: "col" }, [title]));
    const bodies = runsOfOneLog(shown).map(({ log, lines }) => {
      const title = make("tr", {}, [make("th", { colspan: "4", scope: "rowgroup" }, quote(log))]);
      return make("tbody", {}, [title, ...lines.map((line) => this.#row(line))]);
    });
    fill(this.#table, [make("thead", {}, [make("tr", {}, heads)]), ...bodies]);
    this.#table.hidden = shown.length === 0;
    this.#pager.hidden = this.#lastPage === 0;
    fill(this.#range, [this.#describeRange(start, shown.length)]);
    // Unlike `disabled`, this leaves the focus on a button that has just reached its end.
    for (const back of [this.#first, this.#previous]) back.setAttribute("aria-disabled", String(this.#page === 0));
    for (const on of [this.#next, this.#last]) on.setAttribute("aria-disabled", String(this.#page === this.#lastPage));
  }

  #describeRange(start: number, length: number): string {
    if (this.#matches.length === 0) return "No line contains that";
    const all = plural(this.#matches.length, this.#pattern ? "matching line" : "line");
    return length === this.#matches.length ? all : `${count(start + 1)} to ${count(start + length)} of ${all}`;
  }

  #row(line: Line): HTMLElement {
    const cell = make("td", { class: "text code" });
    const marks = remarks(line).map((remark) => badge("incomplete", remark));
    const showWhole = () => fill(cell, [this.#highlight(line.text), ...marks]);
    if (line.text.length <= LONG_LINE) {
      showWhole();
    } else {
      // The start must not end in half a character.
      const start = line.text.slice(0, LONG_LINE).replace(/[\ud800-\udbff]$/u, "");
      fill(cell, [this.#highlight(start), button(`Show ${plural(line.text.length - start.length, "more character")}`, showWhole), ...marks]);
    }
    const facts = [make("td", { class: "number" }, [String(line.number)]), make("td", { class: "period" }, [String(line.period)])];
    return make("tr", {}, [...facts, make("td", {}, [formatClock(line.time)]), cell]);
  }

  #highlight(text: string): Content {
    const pieces = this.#pattern ? text.split(this.#pattern) : [text];
    return make("bdi", { dir: "ltr" }, pieces.map((piece, place) => (place % 2 === 0 ? piece : make("mark", {}, [piece]))));
  }
}

function remarks(line: Line): string[] {
  return [...(line.isCut ? ["may have gone on"] : []), ...(line.isLate ? ["sealed late"] : [])];
}

/** The page's own words stand before the bar, where no line can imitate them. */
function paperLine(line: Line, digits: number): string {
  const marks = remarks(line).map((remark) => ` (${remark})`);
  return `${String(line.number).padStart(digits)}  ${line.period}  ${formatClock(line.time)}${marks.join("")} | ${line.text}`;
}

function runsOfOneLog(lines: readonly Line[]): { log: string; lines: Line[] }[] {
  const runs: { log: string; lines: Line[] }[] = [];
  for (const line of lines) {
    const run = runs.at(-1);
    if (run?.log === line.log) run.lines.push(line);
    else runs.push({ log: line.log, lines: [line] });
  }
  return runs;
}
