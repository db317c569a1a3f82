// Inputs that are small, and could cost much more than their size.

import assert from "node:assert/strict";
import { test } from "node:test";
import { parseKeys, verifyEvidence } from "../src/index.ts";
import { parseBundle } from "../src/logs/bundle.ts";
import { verifyLine } from "../src/logs/line.ts";
import { Chain } from "../src/logs/seal.ts";
import { armor, cat, list, nth, short, u8, varint } from "../tools/signer/wire.ts";
import { history, key } from "../tools/vectors/history.ts";

const keys = parseKeys(cat(key.text));
const { sealer, seal, line } = history();

test("seals that share one long proof do not each get a copy of it", () => {
  const [LENGTH, COUNT] = [2 ** 20, 1000];
  const body = (period: number, front: Buffer, shared: number) =>
    short(cat(varint(period), seal(0).header, list([]), short(front), varint(shared), short("")));
  const sharing = Array.from({ length: COUNT }, (_, index) => body(index + 1, Buffer.alloc(0), LENGTH));
  const span = cat(u8(0), u8(0), list([]), list([]), list([body(0, Buffer.alloc(LENGTH), 0), ...sharing]), list([]));
  const file = cat(armor("LOG EVIDENCE", cat(u8(1), key.id, u8(1), span, Buffer.alloc(4))));

  const before = process.memoryUsage().arrayBuffers;
  const bundle = parseBundle(file);
  const taken = process.memoryUsage().arrayBuffers - before;
  assert.ok(taken < 50 * file.length, `${file.length} bytes took ${taken}`);
  assert.equal(bundle.span?.bodies.length, COUNT + 1);
  assert.equal(verifyEvidence(file, { keys }).status, "invalid");
});

test("a seal keeps its signature once, however many lines bring it", () => {
  const chain = new Chain(nth(keys, 0));
  for (const proof of parseBundle(cat(sealer.bundle({ lines: [line(1), line(2)] }))).lines) verifyLine(proof, chain);
  assert.equal(chain.get(0n)?.signatures.length, 1);
});

test("a key with many entries gets each of their addresses once", () => {
  const addresses = Array.from({ length: 5000 }, (_, number) => `<${number}@example.org>`);
  const names = ["", "ada <open", ...addresses, "<0@EXAMPLE.org>"];
  const [merged] = parseKeys(cat(names.map((name) => `${key.text} ${name}\n`).join("")));
  assert.equal(merged?.name, `ada <open> ${addresses.join(" ")}`);
});
