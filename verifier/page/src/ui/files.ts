// The list of the files that were added, with what became of each and a button to remove it.

import { byGravity, type Account, type Input } from "../protocol.ts";
import { formatSize, plural } from "../words.ts";
import { button, byId, fill, make } from "./dom.ts";
import { badge, LongList, symbol } from "./parts.ts";

/** Up to this many files keep the order in which they came. In a longer list, trouble goes to the top. */
const SHORT_LIST = 30;

let list: LongList<Input> | null = null;

/** `accounts` is empty while there is no verdict. */
export function showFiles(inputs: readonly Input[], accounts: ReadonlyMap<number, Account>, onRemove: (input: Input) => void): void {
  const hadFocus = byId("files").contains(document.activeElement);
  const focusedPlace = removeButtons().findIndex((element) => element === document.activeElement);
  const shownBefore = list?.shown ?? 0;

  const ordered = inputs.length > SHORT_LIST ? troubleFirst(inputs, accounts) : inputs;
  const repeated = repeatedInputs(inputs);
  list = new LongList(make("ul", { class: "rows" }), ordered, (input) => row(input, accounts.get(input.id), repeated.has(input), onRemove));
  list.showFirst(shownBefore);
  fill(byId("file-list"), [list.element]);
  fill(byId("files-title"), [plural(inputs.length, "file")]);
  byId("files").hidden = inputs.length === 0;
  document.body.classList.toggle("has-files", inputs.length > 0);

  // The keyboard stays at its place in the list, where the next file has moved up.
  if (hadFocus && inputs.length === 0) byId("choose-files").focus();
  else if (focusedPlace >= 0) (removeButtons()[focusedPlace] ?? removeButtons().at(-1))?.focus();
}

/** Paper has no button for the rest of the list. */
export function showAllFiles(): void {
  list?.showFirst(Infinity);
}

function row(input: Input, account: Account | undefined, isRepeated: boolean, onRemove: (input: Input) => void): HTMLElement {
  const about = [account?.role, input.file && formatSize(input.file.size), isRepeated && "added again"].filter(Boolean).join(" · ");
  const remove = button("", () => onRemove(input), { class: "remove", "aria-label": `Remove ${input.path}`, title: "Remove" });
  remove.append(symbol("cross"));
  const name = make("div", {}, [{ quoted: input.path }, make("small", {}, [about])]);
  return make("li", {}, account ? [name, badge(account.status), remove] : [name, remove]);
}

/** A file never replaces another of its name: the two may differ, and the first may hold a theft. */
function repeatedInputs(inputs: readonly Input[]): Set<Input> {
  const firstOfPath = new Map(inputs.toReversed().map((input) => [input.path, input]));
  return new Set(inputs.filter((input) => firstOfPath.get(input.path) !== input));
}

function troubleFirst(inputs: readonly Input[], accounts: ReadonlyMap<number, Account>): Input[] {
  const rank = (input: Input) => {
    const status = accounts.get(input.id)?.status ?? "valid";
    return status === "used" || status === "unused" ? "uncovered" : status;
  };
  return inputs.toSorted((one, other) => byGravity(rank(one), rank(other)));
}

function removeButtons(): HTMLElement[] {
  return [...byId("file-list").querySelectorAll<HTMLElement>(".remove")];
}
