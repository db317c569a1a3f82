// Random choices that follow from a seed, so that each mutant has a number by which it can be made again.

import { createHash } from "node:crypto";

export class Random {
  readonly #seed: string;
  #block = Buffer.alloc(0);
  #draws = 0;

  constructor(seed: string) {
    this.#seed = seed;
  }

  /** A whole number from 0 to `bound - 1`, or 0 if there is none. */
  below(bound: number): number {
    const at = this.#draws++ % 8;
    if (at === 0) this.#block = createHash("sha256").update(`${this.#seed} ${this.#draws}`).digest();
    return Math.floor((this.#block.readUInt32BE(4 * at) / 2 ** 32) * bound);
  }

  pick<T>(items: readonly T[]): T {
    const item = items[this.below(items.length)];
    if (item === undefined) throw new Error("there is nothing to pick from");
    return item;
  }

  /** A place in `length` bytes. Headers and ends have the most fields, so they get more than their share. */
  offset(length: number): number {
    const near = this.below(Math.min(length, 160));
    return this.pick([near, Math.max(length - 1 - near, 0), this.below(length), this.below(length)]);
  }
}
