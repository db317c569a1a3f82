// The command `evosign-verify`: its arguments, and which part of it they lead to.

import { createRequire } from "node:module";
import { parseArgs } from "node:util";
import { CannotCheck, Invalid } from "../errors.ts";
import { checkLog } from "./log-check.ts";
import { checkFolder } from "./manifest-check.ts";
import { complain, print } from "./output.ts";
import { verifyFiles } from "./verify.ts";

const USAGE = `Checks evosign's signatures and sealed log lines.

Usage:
  evosign-verify verify -p NAME.pub [OPTIONS] FILE...
  evosign-verify verify -p NAME.pub [OPTIONS] --check SHA256SUMS
  evosign-verify log check -p NAME.pub [OPTIONS] PROOF
  evosign-verify --version

For both:
  -p, --public-key FILE     The file of trusted public keys
  -P, --key-text KEY        A trusted key itself, as its line in such a file. May be repeated
      --stolen-at P|TIME    Reject this period and all later ones
      --policy FILE         Demand the quorum of witnesses that this policy names
      --json                Report as JSON, one line for each file
  -q, --quiet               Print only what is wrong

For verify:
  -s, --signature SIG       The signature of a single file [default: FILE.evosig]
      --require N           Demand N different signers [default: 1]
      --strict-name         Reject a file that was signed under another name
      --check SHA256SUMS    Verify this manifest, and then check the files that it lists
      --ignore-missing      With --check: pass over listed files that are not there
      --strict              With --check: reject files that are not listed

For log check:
      --checkpoint FILE     Checkpoints that the seals must lead up to. May be repeated

Exit status: 0 verified, 1 rejected, 2 could not check, 3 valid but incomplete.`;

const COMMON = {
  "public-key": { type: "string", short: "p" },
  "key-text": { type: "string", short: "P", multiple: true },
  "stolen-at": { type: "string" },
  policy: { type: "string" },
  json: { type: "boolean" },
  quiet: { type: "boolean", short: "q" },
} as const;

const VERIFY = {
  ...COMMON,
  signature: { type: "string", short: "s" },
  require: { type: "string" },
  "strict-name": { type: "boolean" },
  check: { type: "string" },
  "ignore-missing": { type: "boolean" },
  strict: { type: "boolean" },
} as const;

const LOG_CHECK = { ...COMMON, checkpoint: { type: "string", multiple: true } } as const;

type Flags<Options extends typeof COMMON> = ReturnType<typeof parseArgs<{ options: Options }>>["values"];
export type CommonFlags = Flags<typeof COMMON>;
export type VerifyFlags = Flags<typeof VERIFY>;
export type LogFlags = Flags<typeof LOG_CHECK>;

/** Runs the command with these arguments, and gives its exit status. It never throws. */
export async function runCommand(words: string[]): Promise<number> {
  try {
    return await run(words);
  } catch (error) {
    // Whatever went wrong, nothing was judged. Node's own status for an exception, 1, would mean forged.
    const isExpected = error instanceof Invalid || error instanceof CannotCheck;
    complain("error", isExpected ? error.message : String(error));
    return 2;
  }
}

async function run(words: string[]): Promise<number> {
  const isHelp = (word: string) => word === "--help" || word === "-h";
  if (words.slice(0, words.includes("--") ? words.indexOf("--") : undefined).some(isHelp)) {
    print(USAGE);
    // A file named --help must not make `verify -p KEY *` look like a success.
    return /^(verify |log |log check )?(--help|-h)$/.test(words.join(" ")) ? 0 : 2;
  }

  if (words.length === 1 && (words[0] === "--version" || words[0] === "-V")) {
    const { version } = createRequire(import.meta.url)("evosign-verify/package.json") as { version: string };
    print(`evosign-verify ${version}`);
    return 0;
  }
  if (words[0] === "verify") {
    const { values, positionals } = parse(words.slice(1), VERIFY);
    if ((values.check === undefined) === (positionals.length === 0)) {
      throw new CannotCheck("name either the files to verify, or a manifest with --check");
    }
    if (values.signature !== undefined && positionals.length > 1) throw new CannotCheck("-s is for a single file");
    if (values.check !== undefined) return checkFolder(values.check, values);
    if (values.strict || values["ignore-missing"]) throw new CannotCheck("--strict and --ignore-missing need --check");
    return verifyFiles(positionals, values);
  }
  if (words[0] === "log" && words[1] === "check") {
    const { values, positionals } = parse(words.slice(2), LOG_CHECK);
    const [file] = positionals;
    if (file === undefined || positionals.length > 1) throw new CannotCheck("name one proof or one bundle");
    return checkLog(file, values);
  }
  throw new CannotCheck("the commands are `verify` and `log check`; see --help");
}

function parse<Options extends typeof COMMON>(args: string[], options: Options) {
  let parsed;
  try {
    parsed = parseArgs({ args, options, allowPositionals: true, tokens: true });
  } catch (error) {
    throw new CannotCheck(error instanceof Error ? error.message : String(error));
  }
  // `parseArgs` keeps the last of a repeated flag, which could drop a theft without a word.
  const names: string[] = parsed.tokens.flatMap((token) => (token.kind === "option" ? [token.name] : []));
  const repeated = names.find((name, index) => !/^(checkpoint|key-text)$/.test(name) && names.indexOf(name) < index);
  if (repeated) throw new CannotCheck(`--${repeated} is given twice`);
  return parsed;
}
