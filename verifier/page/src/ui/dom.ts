// Builds elements.
//
// Invariant: every string that reaches the document goes through `toNodes`, so it only ever becomes
// text, and its unsafe characters are escaped.

import { escaped, escapedPieces } from "../escape.ts";
import type { Quoted } from "../words.ts";

export type Content = Node | string | Quoted;

export function byId<Kind extends HTMLElement = HTMLElement>(id: string): Kind {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no element ${id}`);
  return element as Kind;
}

export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  content: readonly Content[] = [],
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, escaped(value));
  fill(element, content);
  return element;
}

/** Replaces what `element` holds. */
export function fill(element: Element, content: readonly Content[]): void {
  element.replaceChildren();
  for (const node of content.flatMap(toNodes)) element.append(node);
}

export function button(label: string, onClick: () => void, attributes: Record<string, string> = {}): HTMLButtonElement {
  const element = make("button", { type: "button", ...attributes }, [label]);
  element.addEventListener("click", onClick);
  return element;
}

/** Fixed-width text with a line for each string. */
export function preformatted(lines: readonly string[]): HTMLElement {
  const element = make("pre");
  for (const line of lines) element.append(...toNodes(line), "\n");
  element.normalize();
  return element;
}

function toNodes(content: Content): Node[] {
  if (content instanceof Node) return [content];
  if (typeof content !== "string") return [make("bdi", { class: "quoted", dir: "ltr" }, [content.quoted])];
  // The frame tells an escape from the same characters typed out.
  return escapedPieces(content).map((piece, place) => (place % 2 === 0 ? new Text(piece) : make("span", { class: "escape" }, [piece])));
}
