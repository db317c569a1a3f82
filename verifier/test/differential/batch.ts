// Gets both verifiers' exit statuses for a batch of inputs that differ in one file.

import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { runCommand } from "../../src/cli/command.ts";
import { exitStatus } from "../../src/index.ts";
import { inFolder, PEER, writeFiles } from "../support/commands.ts";
import type { Sample } from "./kinds.ts";

export interface Exits {
  ours: number;
  peer: number;
}

/** Runs a sample with each of `targets` in place of its own. `signingKey` is the path of `anew.key`. */
export function judgeBatch(sample: Sample, targets: Buffer[], signingKey: string): Promise<Exits[]> {
  const originals = Object.entries(sample.files).map(([name, text]) => [name, Buffer.from(text, "base64")] as const);
  // What follows the signed file's name is found by that name, so the peer can take all those files at once.
  const signed = sample.words.at(-1)?.slice(1) ?? "";
  const isOneCall = !sample.words.includes("--check") && sample.target.startsWith(`${signed}.evosig`);
  const isOwn = (name: string) => {
    if (sample.words.includes("--check")) return name.startsWith("dist/");
    return isOneCall ? name.startsWith(signed) : name === sample.target;
  };

  return inFolder(Object.fromEntries(originals), async (folder) => {
    const commands = targets.map((target, index) => {
      const pathOf = (name: string) => (isOwn(name) ? `${index}-${name}` : name);
      const own = originals.filter(([name]) => isOwn(name) && name !== sample.target);
      writeFiles(folder, Object.fromEntries([...own, [sample.target, target] as const].map(([n, c]) => [pathOf(n), c])));
      return sample.words.map((word) => (word.startsWith("@") ? join(folder, pathOf(word.slice(1))) : word));
    });
    if (sample.kind === "manifest, signed anew") {
      const manifests = targets.map((_, index) => join(folder, `${index}-${sample.target}`));
      const { exit, stderr } = runPeer(["sign", "-k", signingKey, "--force", ...manifests]);
      if (exit !== 0) throw new Error(stderr);
    }

    const peerExits = isOneCall ? exitsOfOneCall(commands) : commands.map((words) => runPeer(words).exit);
    const exits = [];
    for (const [index, words] of commands.entries()) {
      exits.push({ ours: await runCommand(words), peer: peerExits[index] ?? NaN });
    }
    return exits;
  });
}

/** The commands must differ only in their last word. */
function exitsOfOneCall(commands: string[][]): number[] {
  const files = commands.flatMap((words) => words.slice(-1));
  const { stdout, stderr } = runPeer([...(commands[0] ?? []).slice(0, -1), "--json", ...files]);
  const verdicts = stdout.split("\n").flatMap((line) => (line === "" ? [] : [JSON.parse(line)]));
  const statuses = new Map(verdicts.map(({ file, status }) => [file, status]));
  return files.map((file) => {
    if (!statuses.has(file)) throw new Error(`evosign gave no verdict on ${file}: ${stderr}`);
    return exitStatus(statuses.get(file));
  });
}

function runPeer(words: string[]) {
  const options = { encoding: "utf8", maxBuffer: 2 ** 28, timeout: 300_000 } as const;
  const { status, signal, error, stdout, stderr } = spawnSync(PEER ?? "evosign", words, options);
  if (status === null || status > 3) throw error ?? new Error(`evosign ended with ${status ?? signal}: ${stderr}`);
  return { exit: status, stdout, stderr };
}
