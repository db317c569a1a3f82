// The real inputs that are mutated. evosign makes them on each run, except those that need a witness,
// which it made once and which are among its fixtures.

import assert from "node:assert/strict";
import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { FIXTURES, peer, writeFiles } from "../support/commands.ts";
import type { Kind, Sample } from "./kinds.ts";

const SCHEMES: [Kind, string][] = [
  ["signature, sum", "sum(ed25519, isum(2, ecdsa-p256))"],
  ["signature, sum", "sum(sum(ml-dsa-44, ed25519), sum(rsa-2048, ecdsa-p384))"],
  ["signature, isum", "isum(4, ed25519)"],
  ["signature, isum", "isum(2, rsa-2048(sha512))"],
  ["signature, isum", "isum(2, ml-dsa-65)"],
  ["signature, product", "product(isum(2, ed25519), isum(1, ed25519))"],
  ["signature, product", "product(isum(1, rsa-2048), isum(1, ecdsa-p256(rfc6979)))"],
  ["signature, bmtree", "bmtree(3, ed25519)"],
  ["signature, bmtree", "bmtree(2, ecdsa-p256)"],
  ["signature, mmm", "mmm(32, ed25519)"],
  ["signature, mmm", "mmm(4, ml-dsa-44)"],
];

/** Makes the samples in an empty folder. It leaves `anew.key` there, for signing mutated manifests. */
export async function makeCorpus(folder: string): Promise<Sample[]> {
  return [...(await signatures(folder)), ...(await manifests(folder)), ...(await logs(folder)), ...witnessed()];
}

async function signatures(folder: string): Promise<Sample[]> {
  const samples = [];
  writeFiles(folder, { file: "data\n" });
  for (const [index, [kind, scheme]] of SCHEMES.entries()) {
    await evosign(folder, `keygen -o k${index} --scheme`, scheme);
    for (const [period, hash] of ["blake3", "sha256", "blake3"].entries()) {
      await evosign(folder, `sign -k k${index}.key --force --hash ${hash} --comment v${period} file`);
      samples.push(sample(kind, folder, `verify -p @k${index}.pub @file`, "file.evosig"));
    }
  }

  await evosign(folder, "keygen -o daily --every 1d");
  await evosign(folder, "sign -k daily.key --force file");
  samples.push(sample("signature, product", folder, "verify -p @daily.pub @file", "file.evosig"));
  samples.push(sample("key file", folder, "verify -p @daily.pub @file", "daily.pub", "file.evosig"));

  await evosign(folder, "trust add team.pub daily.pub");
  for (const [name, key] of [["Ada", "k9"], ["Bob", "k0"], ["Cy", "k3"]] as const) {
    await evosign(folder, `trust add team.pub ${key}.pub --name`, `${name} <${name.toLowerCase()}@example.org>`);
    await evosign(folder, `sign -k ${key}.key --add file`);
  }
  await evosign(folder, "trust stolen team.pub Ada 7");
  await evosign(folder, "trust retire team.pub Bob 4");
  for (const needed of [1, 3, 4]) {
    const command = `verify -p @team.pub --require ${needed} @file`;
    samples.push(sample("several signers", folder, command, "file.evosig"));
    samples.push(sample("key file", folder, command, "team.pub", "file.evosig"));
  }
  return samples;
}

async function manifests(folder: string): Promise<Sample[]> {
  const listed = { "dist/app": "app\n", "dist/docs/read me": "notes\n", "dist/back\\slash": "app\n" };
  writeFiles(folder, listed);
  await evosign(folder, "keygen -o anew");
  await evosign(folder, "sign -k anew.key --manifest dist");
  const others = ["dist/SHA256SUMS.evosig", ...Object.keys(listed)];
  return ["", " --strict", " --ignore-missing"].flatMap((flag) => {
    const command = `verify -p @anew.pub --check @dist/SHA256SUMS${flag}`;
    return [
      sample("manifest", folder, command, "dist/SHA256SUMS", ...others),
      sample("manifest", folder, command, "dist/SHA256SUMS.evosig", ...others),
      sample("manifest, signed anew", folder, command, "dist/SHA256SUMS", ...others),
    ];
  });
}

/** A chain of four seals, in which line 3 of `auth.log` is sealed in two pieces. */
async function logs(folder: string): Promise<Sample[]> {
  writeFiles(folder, { "logs/auth.log": "", "logs/mail.log": "" });
  const times = [];
  for (const text of ["boot\nalice logged in\n", "pay 10", "0000\nmallory logged in\n", "halt\n"]) {
    appendFileSync(join(folder, "logs/auth.log"), text);
    appendFileSync(join(folder, "logs/mail.log"), "sent\n");
    times.push(new Date().toISOString());
    await evosign(folder, "log seal -k log.key --create --seals seals logs");
    appendFileSync(join(folder, "kept.txt"), await evosign(folder, "log checkpoint --seals seals"));
  }

  const samples = [];
  for (const line of [1, 3, 4]) {
    await evosign(folder, `log prove --seals seals --line ${line} logs/auth.log -o ${line}.proof`);
    samples.push(sample("line proof", folder, `log check -p @log.pub @${line}.proof`, `${line}.proof`));
  }
  const choices = ["--match logged|pay", "--only auth.log", `--from ${times[2]} --to ${times[3]}`];
  for (const [index, choice] of choices.entries()) {
    const bundle = `${index}.evidence`;
    await evosign(folder, `log export --seals seals ${choice} logs -o ${bundle}`);
    const anchored = `log check -p @log.pub --checkpoint @kept.txt @${bundle}`;
    samples.push(sample("bundle", folder, `log check -p @log.pub @${bundle}`, bundle));
    samples.push(sample("bundle", folder, anchored, bundle), sample("checkpoint", folder, anchored, "kept.txt"));
  }
  return samples;
}

function witnessed(): Sample[] {
  const at = (name: string) => join(FIXTURES, name);
  const single = "verify -p @my.pub --policy @w.policy @b";
  const several = "verify -p @team.pub --policy @w.policy --require 2 @dist/SHA256SUMS";
  const dist = readdirSync(at("release-1/dist")).map((name) => `dist/${name}`);
  const signed = dist.filter((name) => name.includes(".evosig"));
  const receipts = signed.filter((name) => name.endsWith(".tlog-proof"));
  return [
    sample("receipt", at("witness-1"), single, "b.evosig.tlog-proof", "b.evosig"),
    withTwoWitnesses(sample("policy", at("witness-1"), single, "w.policy", "b.evosig", "b.evosig.tlog-proof")),
    ...receipts.map((receipt) => sample("receipt", at("release-1"), several, receipt, ...signed)),
    sample("policy", at("release-1"), several, "w.policy", ...signed),
    sample("several signers", at("release-1"), several, "dist/SHA256SUMS.evosig", ...signed),
    sample("line proof", at("v1/log"), "log check -p @log.pub @line.proof", "line.proof"),
    ...["selection.evidence", "span.evidence", "whole.evidence"].flatMap((bundle) => [
      sample("bundle", at("evidence-1"), `log check -p @log.pub @${bundle}`, bundle),
      sample("bundle", at("evidence-1"), `log check -p @log.pub --policy @w.policy @${bundle}`, bundle),
    ]),
  ];
}

/** The sample under a policy that takes either its own witness, or one that has not cosigned it. */
function withTwoWitnesses(original: Sample): Sample {
  const keyOf = (fixture: string) => readFileSync(join(FIXTURES, fixture, "w.policy"), "utf8").split(" ")[2];
  const witnesses = `witness first ${keyOf("witness-1")}\nwitness second ${keyOf("release-1")} https://second.example\n`;
  const policy = Buffer.from(`# ours\n${witnesses}group both any first second\nquorum both\n`);
  return { ...original, files: { ...original.files, "w.policy": policy.toString("base64") } };
}

/** Takes a copy of the target, of the files that the command names, and of the `others` that it finds by itself. */
function sample(kind: Kind, folder: string, command: string, target: string, ...others: string[]): Sample {
  const words = command.split(" ");
  const names = [target, ...others, ...words.filter((word) => word.startsWith("@")).map((word) => word.slice(1))];
  const files = Object.fromEntries(names.map((name) => [name, readFileSync(join(folder, name), "base64")]));
  return { kind, files, target, words };
}

async function evosign(folder: string, command: string, ...more: string[]): Promise<string> {
  const { exit, stdout, stderr } = await peer(folder, [...command.split(" "), ...more]);
  assert.equal(exit, 0, `evosign ${command}: ${stderr}`);
  return stdout;
}
