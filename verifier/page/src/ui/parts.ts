// Small pieces that several parts of the page share: badges, symbols, facts, notes and long lists.

import type { Account, Entry, Fact } from "../protocol.ts";
import { count, type Words } from "../words.ts";
import { button, fill, make } from "./dom.ts";

const LABELS: Record<Account["status"] | Entry["status"], string> = {
  valid: "Valid",
  rejected: "Rejected",
  stolen: "Stolen key",
  retired: "Retired key",
  unchecked: "Not checked",
  waiting: "Waiting",
  incomplete: "Incomplete",
  uncovered: "Not covered",
  used: "Used",
  unused: "Not used",
  absent: "Not added",
  missing: "Missing",
};

/** Paths in a square of 24 units. */
const SYMBOLS = {
  tick: "M4.5 12.5l5 5L19.5 7",
  cross: "M6 6l12 12M18 6L6 18",
  warning: "M12 4v10M12 19.5v.1",
  question: "M7.5 8.5a4.5 4.5 0 1 1 6.7 3.9c-1.4.8-2.2 1.5-2.2 3.1M12 20v.1",
  plus: "M12 5v14M5 12h14",
  clock: "M12 3a9 9 0 1 0 0 18a9 9 0 1 0 0-18M12 7.5V12l3 2",
  pause: "M8.5 6v12M15.5 6v12",
  page: "M6 3h8l5 5v13H6zM14 3v5h5M9.5 13h6M9.5 17h4",
};
export type SymbolName = keyof typeof SYMBOLS;

/** How many items of a long list are shown at first, and how many more at each request. */
const FIRST_ITEMS = 30;
const MORE_ITEMS = 500;

export function badge(status: keyof typeof LABELS, label = LABELS[status]): HTMLElement {
  return make("span", { class: "badge", "data-status": status }, [label]);
}

export function symbol(name: SymbolName): SVGElement {
  const namespace = "http://www.w3.org/2000/svg";
  const picture = document.createElementNS(namespace, "svg");
  picture.setAttribute("viewBox", "0 0 24 24");
  picture.setAttribute("aria-hidden", "true");
  picture.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", SYMBOLS[name]);
  return picture;
}

export function factList(facts: readonly Fact[]): HTMLElement {
  const pairs = facts.flatMap(({ label, value, isCode }) => [make("dt", {}, [label]), make("dd", isCode ? { class: "code" } : {}, value)]);
  return make("dl", facts.length === 0 ? { hidden: "" } : {}, pairs);
}

export function noteItems(notes: readonly Words[]): HTMLElement[] {
  return notes.map((note) => make("li", {}, note));
}

/** A list that starts short and grows on request, so that a folder of thousands of files stays quick. */
export class LongList<Item> {
  readonly element: HTMLElement;
  readonly #list: HTMLElement;
  readonly #more: HTMLButtonElement;
  readonly #items: readonly Item[];
  readonly #render: (item: Item) => HTMLElement;

  constructor(list: HTMLElement, items: readonly Item[], render: (item: Item) => HTMLElement) {
    this.#list = list;
    this.#items = items;
    this.#render = render;
    this.#more = button("", () => this.#showMore(), { class: "more" });
    this.element = make("div", {}, [list, this.#more]);
    this.showFirst(FIRST_ITEMS);
  }

  get shown(): number {
    return this.#list.childElementCount;
  }

  /** Makes sure that this many items are shown, or all if there are fewer. */
  showFirst(number: number): void {
    for (const item of this.#items.slice(this.shown, number)) this.#list.append(this.#render(item));
    const left = this.#items.length - this.shown;
    this.#more.hidden = left === 0;
    fill(this.#more, [left > MORE_ITEMS ? `Show more (${count(left)} left)` : `Show the other ${count(left)}`]);
  }

  #showMore(): void {
    const place = this.shown;
    this.showFirst(place + MORE_ITEMS);
    // The button may be gone now, so the keyboard goes on from the first new item.
    const first = this.#list.children[place] as HTMLElement;
    first.tabIndex = -1;
    first.focus();
  }
}
