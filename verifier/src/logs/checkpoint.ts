// A file of checkpoints, which name seals that someone noted down off the host (docs/log-formats.md).

import { decodeText, linesOf, parseDecimal, withoutBlanks } from "../encoding/text.ts";
import { parseTime } from "../encoding/time.ts";
import { CannotCheck, Invalid } from "../errors.ts";
import type { Checkpoint } from "../types.ts";

const MAX_BYTES = 256 * 2 ** 20;
const HEADING = "evosignlogcheckpoint";
const HEX = "[0-9a-fA-F]{64}";
const RFC_3339 = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/i;
const FIELDS = new RegExp(`^1key(${HEX})period(\\d+)time([^s]+)seal(${HEX})(?:received(.+))?$`);

export function parseCheckpoints(file: Uint8Array): Checkpoint[] {
  const lines = linesOf(decodeText(file, MAX_BYTES)).map((line) => line.replace(/#.*/s, ""));
  const [before, ...texts] = withoutBlanks(lines.join("")).split(HEADING);
  if (before !== "" || texts.length === 0) throw new Invalid("it does not start with `evosign log checkpoint`");
  return texts.map(parseCheckpoint);
}

function parseCheckpoint(text: string, index: number): Checkpoint {
  if (parseInt(text) > 1) throw new CannotCheck(`checkpoint ${index + 1} has the newer format ${parseInt(text)}`);
  const refuse = (): never => {
    throw new Invalid(`checkpoint ${index + 1} is damaged or cut short`);
  };
  const [, key = "", period = "", time = "", seal = "", received] = FIELDS.exec(text) ?? refuse();
  return {
    fingerprint: key.toLowerCase(),
    period: parseDecimal(period) ?? refuse(),
    time: parseStamp(time) ?? refuse(),
    seal: seal.toLowerCase(),
    received: received === undefined ? null : (parseStamp(received) ?? refuse()),
  };
}

/** A checkpoint is written by a program, so a time in another spelling is a damaged one. */
const parseStamp = (text: string) => (RFC_3339.test(text) ? parseTime(text) : null);
