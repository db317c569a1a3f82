// Keeps track of what became of each added file.
//
// Invariant: a file has an entry only if a check has dealt with it. The summary lists all the others
// as not covered, so a file that the checks overlook can never stand under a green headline.

import type { FileKind } from "../../../src/index.ts";
import { byGravity, type Account, type Status } from "../protocol.ts";
import { isNamedAsAid, type Item } from "./sort.ts";

const ROLES: Record<FileKind, string> = {
  "public-key": "Key file",
  signature: "Signature",
  receipt: "Receipt",
  policy: "Policy",
  checkpoint: "File of checkpoints",
  "log-proof": "Proof of a line",
  "log-evidence": "Bundle",
  manifest: "Manifest",
  secret: "Secret",
  other: "File",
};

export class Ledger {
  readonly #verdicts = new Map<Item, Status>();
  readonly #aids = new Map<Item, "used" | "unused">();
  readonly #reasons = new Map<Item, string>();

  /** Notes a verdict that bears on the file. Of several, the gravest stands. */
  record(item: Item, status: Status): void {
    const before = this.#verdicts.get(item);
    if (!before || byGravity(status, before) < 0) this.#verdicts.set(item, status);
  }

  /** Notes that the file is an aid to the checks, as a key file or a receipt is. */
  recordAid(item: Item, status: "used" | "unused"): void {
    if (this.#aids.get(item) !== "used") this.#aids.set(item, status);
  }

  /** Notes why the file is of no use as an aid. It stays uncovered, unless it is itself signed. */
  setAside(item: Item, reason: string): void {
    this.#reasons.set(item, reason);
  }

  /** A kept file is not among those to check, so its name does not matter. */
  has(item: Item): boolean {
    return this.#verdicts.has(item) || (this.#aids.has(item) && (item.isKept === true || isNamedAsAid(item)));
  }

  statusOf(item: Item): Status | undefined {
    return this.#verdicts.get(item);
  }

  reasonFor(item: Item): string | undefined {
    if (!this.#aids.has(item)) return this.#reasons.get(item);
    return `It reads as a ${ROLES[item.kind].toLowerCase()}, but its name says otherwise. If that is what it is, end its name with .txt`;
  }

  /** `otherwise` is the status of a file that has no entry. */
  account(item: Item, otherwise: Status): Account {
    const verdict = this.#verdicts.get(item);
    const aid = this.#aids.get(item);
    const wasData = item.mayBeData && verdict === "valid" && !aid;
    const role = ROLES[wasData ? "other" : item.kind];
    if (aid && !this.has(item)) return { role, status: otherwise };
    return { role, status: verdict ?? aid ?? (this.#reasons.has(item) ? "unused" : otherwise) };
  }
}
