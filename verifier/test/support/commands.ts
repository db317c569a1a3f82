// Runs the two commands, in folders of their own.

import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { runCommand } from "../../src/cli/command.ts";
import { streams } from "../../src/cli/output.ts";
import type { Files } from "../../tools/vectors/suite.ts";

export interface Outcome {
  exit: number;
  stdout: string;
  stderr: string;
}

export type Command = (folder: string, words: string[], stdin?: string) => Promise<Outcome>;

const MAIN = fileURLToPath(new URL("../../src/cli/main.js", import.meta.url));
export const REPOSITORY = fileURLToPath(new URL("../../../../", import.meta.url));
export const FIXTURES = join(REPOSITORY, "crates/evosign/tests/fixtures");

/** The variable EVOSIGN names evosign's own command. A relative path starts at the repository. */
export const PEER = process.env.EVOSIGN ? resolve(REPOSITORY, process.env.EVOSIGN) : null;
export const NEEDS_PEER = { skip: PEER === null && "set EVOSIGN to evosign's command" };

export const ours: Command = (folder, words, stdin) => run(process.execPath, [MAIN, ...words], folder, stdin);
export const peer: Command = (folder, words, stdin) => run(PEER ?? "evosign", words, folder, stdin);

/** Like `ours`, without the time that Node takes to start. Calls must not overlap, since they share a working folder. */
export const oursInProcess: Command = async (folder, words) => {
  const printed = { stdout: "", stderr: "" };
  streams.data = (text) => (printed.stdout += text);
  streams.messages = (text) => (printed.stderr += text);
  const before = process.cwd();
  process.chdir(folder);
  const exit = await runCommand(words);
  process.chdir(before);
  return { exit, ...printed };
};

export function run(program: string, words: string[], cwd: string, stdin = ""): Promise<Outcome> {
  return new Promise((done, fail) => {
    const child = execFile(program, words, { cwd, maxBuffer: 2 ** 28, timeout: 300_000 }, (error, stdout, stderr) => {
      if (child.exitCode === null || child.exitCode < 0) fail(error);
      else done({ exit: child.exitCode, stdout, stderr });
    });
    // A command that exits without reading its input has done nothing wrong.
    child.stdin?.on("error", () => {}).end(stdin);
  });
}

export function writeFiles(folder: string, files: Files): void {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

/** Runs `work` in a new folder with these files, and removes that afterwards. */
export async function inFolder<T>(files: Files, work: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "evosign-verify-"));
  try {
    writeFiles(folder, files);
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
