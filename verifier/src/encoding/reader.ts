// Reads the binary notation of docs/formats.md and docs/log-formats.md.
//
// Invariant: a method returns a value that has exactly one encoding, or throws `Invalid`. No length or
// count from the input makes it allocate more than the input holds.

import { bytesToNumberBE } from "@noble/curves/utils.js";
import { CannotCheck, Invalid } from "../errors.ts";
import { U64_MAX } from "./bytes.ts";
import { strictUtf8 } from "./text.ts";
import { FIRST_SECOND, LAST_SECOND } from "./time.ts";

export class Reader {
  readonly #input: Uint8Array;
  readonly #what: string;
  #offset = 0;

  /** `what` names the input in errors, as in "the signature". */
  constructor(input: Uint8Array, what: string) {
    this.#input = input;
    this.#what = what;
  }

  /** Reads all of `input` with `read`, and refuses bytes that are left over. */
  static whole<T>(input: Uint8Array, what: string, read: (reader: Reader) => T): T {
    const reader = new Reader(input, what);
    const value = read(reader);
    if (reader.#offset !== input.length) reader.fail("it has bytes left over");
    return value;
  }

  fail(reason: string): never {
    throw new Invalid(`${this.#what} is malformed: ${reason}`);
  }

  /** Runs `read`, and also returns the bytes that it used, for what is hashed as it stands. */
  capture<T>(read: () => T): [T, Uint8Array] {
    const start = this.#offset;
    const value = read();
    return [value, this.#input.subarray(start, this.#offset)];
  }

  /** The version that a format starts with. One above `newest` may be sound, so it is not `Invalid`. */
  version(newest = 1): number {
    const version = this.u8();
    if (version === 0) this.fail("there is no version 0");
    if (version > newest) throw new CannotCheck(`${this.#what} has the newer format ${version}`);
    return version;
  }

  bytes(length: number | bigint): Uint8Array {
    if (length > this.#input.length - this.#offset) this.fail("it is cut short");
    const start = this.#offset;
    this.#offset += Number(length);
    return this.#input.subarray(start, this.#offset);
  }

  hash(): Uint8Array {
    return this.bytes(32);
  }

  u8(): number {
    return this.#input[this.#offset++] ?? this.fail("it is cut short");
  }

  u64(): bigint {
    return bytesToNumberBE(this.bytes(8));
  }

  flag(): boolean {
    const flag = this.u8();
    if (flag > 1) this.fail("a flag is neither 0 nor 1");
    return flag === 1;
  }

  optional<T>(read: () => T): T | null {
    return this.flag() ? read() : null;
  }

  sized(): Uint8Array {
    return this.bytes(bytesToNumberBE(this.bytes(4)));
  }

  varint(): bigint {
    let value = 0n;
    for (let shift = 0n; shift < 64n; shift += 7n) {
      const byte = this.u8();
      value |= BigInt(byte & 0x7f) << shift;
      if (byte === 0 && shift > 0n) this.fail("a number is longer than it need be");
      if (byte < 0x80 && value <= U64_MAX) return value;
    }
    return this.fail("a number has over 64 bits");
  }

  short(): Uint8Array {
    return this.bytes(this.varint());
  }

  /** `read` must use at least one byte, which is what bounds the count. */
  list<T>(read: () => T): T[] {
    const items = [];
    for (let left = this.varint(); left > 0n; left--) items.push(read());
    return items;
  }

  text(bytes: Uint8Array): string {
    return strictUtf8(bytes) ?? this.fail("a text is not UTF-8");
  }

  /** `time`, in milliseconds. */
  time(): number {
    return this.#moment(BigInt.asIntN(64, this.u64()) * 1000n);
  }

  millis(): number {
    return this.#moment(BigInt.asIntN(64, this.u64()));
  }

  #moment(millis: bigint): number {
    if (millis < FIRST_SECOND * 1000 || millis >= (LAST_SECOND + 1) * 1000) this.fail("a time is out of range");
    return Number(millis);
  }
}
