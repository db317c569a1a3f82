// Ways to damage a binary encoding. None of them uses our parser, so they share none of its blind spots.

import type { Random } from "./random.ts";

/** `donor` is another real input of the same kind, to splice from. */
export type Edit = (input: Buffer, random: Random, donor: Buffer) => Buffer;

export const BINARY_EDITS: Edit[] = [flipBit, flipBit, cut, repeat, splice, stepByte, setField, padVarint, resizeField];

/** `input` with `length` bytes at `at` replaced by others. */
export const replace = (input: Buffer, at: number, length: number, others: ArrayLike<number> = []): Buffer =>
  Buffer.concat([input.subarray(0, at), Uint8Array.from(others), input.subarray(at + length)]);

export function flipBit(input: Buffer, random: Random): Buffer {
  const at = random.offset(input.length);
  return replace(input, at, 1, [(input[at] ?? 0) ^ (1 << random.below(8))]);
}

export function cut(input: Buffer, random: Random): Buffer {
  return replace(input, random.offset(input.length), random.pick([1, 1, 4, 32, 64, input.length]));
}

export function splice(input: Buffer, random: Random, donor: Buffer): Buffer {
  const at = random.offset(input.length);
  const from = random.pick([at, Math.max(donor.length - (input.length - at), 0), random.below(donor.length)]);
  const length = random.pick([8, 32, 64, 200, donor.length]);
  return replace(input, at, length, donor.subarray(from, from + length));
}

function repeat(input: Buffer, random: Random): Buffer {
  const at = random.offset(input.length);
  return replace(input, at, 0, input.subarray(at, at + random.pick([1, 4, 32, 64])));
}

/** Periods, counts, flags and versions are small numbers, so a byte that is small moves by one. */
function stepByte(input: Buffer, random: Random): Buffer {
  const start = random.offset(input.length);
  const at = start + Math.max(input.subarray(start).findIndex((byte) => byte < 16), 0);
  return replace(input, at, 1, [(input[at] ?? 0) + random.pick([1, -1])]);
}

function setField(input: Buffer, random: Random): Buffer {
  const field = Buffer.alloc(random.pick([1, 2, 4, 8, 32]), random.pick([0, 0xff]));
  field[0] = random.pick([0, 1, 2, 0x7f, 0x80, 0xff]);
  return replace(input, random.offset(input.length), field.length, field);
}

/** Spells a `var` with a needless last byte. */
function padVarint(input: Buffer, random: Random): Buffer {
  const at = random.offset(input.length);
  return replace(input, at, 1, [(input[at] ?? 0) | 0x80, 0]);
}

/** Grows or shrinks what looks like a `sized(x)`, with every length around it, so that the framing still holds. */
function resizeField(input: Buffer, random: Random): Buffer {
  const fields = [];
  for (let at = 0; at + 4 <= input.length; at++) {
    const end = at + 4 + input.readUInt32BE(at);
    if (end > at + 4 && end <= input.length) fields.push({ at, end });
  }
  if (fields.length === 0) return replace(input, input.length, 0, [0]);

  const field = random.pick(fields);
  const change = Math.max(random.pick([-32, -1, 1, 32]), field.at + 4 - field.end);
  const resized = Buffer.from(input);
  for (const { at, end } of fields) {
    if (at <= field.at && end >= field.end) resized.writeUInt32BE(input.readUInt32BE(at) + change, at);
  }
  if (change < 0) return replace(resized, field.end + change, -change);
  return replace(resized, field.end, 0, Buffer.alloc(change));
}
