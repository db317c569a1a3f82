// What the command prints. Text from the inputs is escaped here, before it can reach a terminal.

import { strictUtf8, utf8Or } from "../encoding/text.ts";
import { formatTime } from "../encoding/time.ts";
import { exitStatus, type Status } from "../index.ts";

export type Json = string | number | bigint | boolean | null | undefined | Json[] | { [field: string]: Json };

/** Controls, and the characters that break lines or change the direction of text. */
const UNSAFE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/** Where the command's text goes. A test that runs the command in its own process replaces these. */
export const streams = {
  data: (text: string): unknown => process.stdout.write(text),
  messages: (text: string): unknown => process.stderr.write(text),
};

export const HEADINGS: Record<Status, string> = {
  valid: "valid",
  invalid: "REJECTED",
  stolen: "REJECTED",
  retired: "REJECTED",
  incomplete: "INCOMPLETE",
  error: "NOT CHECKED",
};

export const escape = (text: string): string =>
  text.replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** Text in which each byte that is not UTF-8 is written as in `\xff`. It still needs `escape`. */
export const spellBytes = (bytes: Uint8Array): string =>
  strictUtf8(bytes) ?? utf8Or(bytes, (stray) => Array.from(stray, (byte) => `\\x${byte.charCodeAt(0).toString(16)}`).join(""));

/** Prints text that is the command's own, or has been escaped. */
export function print(text: string): void {
  streams.data(`${text}\n`);
}

export function complain(level: "error" | "warning", message: string): void {
  streams.messages(`evosign-verify: ${level}: ${escape(message)}\n`);
}

/** Labelled values, one a line, without those that are not known. */
export function table(rows: [string, string | bigint | null | undefined][]): string[] {
  const known = rows.filter(([, value]) => value !== null && value !== undefined && value !== "");
  return known.map(([label, value]) => `  ${label.padEnd(12)} ${escape(String(value))}`);
}

export const timeOrNull = (time: number | null | undefined): string | null =>
  typeof time === "number" ? formatTime(time) : null;

/** Like `JSON.stringify`, which cannot write a period above 2^53 as a number. */
export function toJson(value: Json): string {
  if (typeof value === "bigint") return String(value);
  if (Array.isArray(value)) return `[${value.map(toJson).join(",")}]`;
  if (typeof value !== "object" || value === null) return escape(JSON.stringify(value ?? null));
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return `{${fields.map(([name, field]) => `"${name}":${toJson(field)}`).join(",")}}`;
}

/** The gravest of several verdicts. A rejection outweighs a failure to check, and no verdict is no success. */
export function gravest(statuses: Status[]): Status {
  const withExit = (exit: number) => statuses.find((status) => exitStatus(status) === exit);
  return withExit(1) ?? withExit(2) ?? withExit(3) ?? withExit(0) ?? "error";
}
