// Ways to damage a text file: as an editor or a mail program would, as a typist would, and inside its base64.

import { keyText } from "../../tools/signer/key.ts";
import { BINARY_EDITS, cut, type Edit, flipBit, splice } from "./binary-edits.ts";
import type { Random } from "./random.ts";

const BLANKS = [" ", "  ", "\t", "\n", "\n\n", "\r\n", "\r", "\v", "\f", "\u0085", "\u00a0", "\u2028", "\u200b", "\ufeff"];
const MARKS = ["#", "\n# note\n", "=", "-", "+", "0", "\0", "\x1a", "\\", "*", "/", "./", "../", '"', "<", ">", "—", "é"];
const NUMBERS = ["0", "1", "2", "3", "01", "+1", "-1", "4294967296", "9007199254740993", "18446744073709551616"];
const WORDS = [
  ...["stolen-at=0", "stolen-at=1", "stolen-at=3", 'STOLEN-AT="2"', "stolen-at=2020-01-01", "stolen-at=2999-01-01T00:00:00Z"],
  ...["retired-at=0", "retired-at=1", "retired-at=3", "stolen", "stoln 3", "Stoltenberg", "name=x", "<ada@example.org>"],
  ...["witness", "group", "quorum", "log", "none", "all", "any", "index", "extra", "received", "SHA256"],
];

/** Edits of the text as it stands. */
export const TEXT_EDITS: Edit[] = [
  flipBit,
  cut,
  splice,
  reencode,
  onText((text, random) => insertAnywhere(text, random, random.pick(BLANKS))),
  onText((text, random) => insertAnywhere(text, random, random.pick(MARKS))),
  onText((text, random) => replaceOne(text, /\s/g, random, () => random.pick(["", ...BLANKS]))),
  onText((text, random) => replaceOne(text, /\s/g, random, (blank) => ` ${random.pick(WORDS)}${blank}`)),
  onText((text, random) => replaceOne(text, /\b\d+\b/g, random, () => random.pick(NUMBERS))),
  onText((text, random) => replaceOne(text, /\S+/g, random, (word) => editWord(word, text, random))),
  onText((text, random, donor) => replaceOne(text, /.*\n/g, random, (line) => editLine(line, donor, random))),
];

/** Damages the bytes between the BEGIN and END lines, and leaves the armour sound. */
export const insideArmour: Edit = onText((text, random, donor) => {
  const BODY = /(?<=-----\n)[^-]+(?=-----END)/;
  const decode = (armoured: string) => Buffer.from(BODY.exec(armoured)?.[0] ?? "", "base64");
  const edited = random.pick(BINARY_EDITS)(decode(text), random, decode(donor));
  return text.replace(BODY, edited.toString("base64").replace(/.{1,64}/g, "$&\n"));
});

/** Damages the bytes of one word of base64, such as a receipt's hash or a cosignature. */
export const insideBase64: Edit = onText((text, random) =>
  replaceOne(text, /(?<=^|[ ]|\+[0-9a-f]{8}\+)[A-Za-z0-9+/]{4,}=*(?=$| )/gm, random, (word) => {
    const bytes = Buffer.from(word, "base64");
    return random.pick(BINARY_EDITS)(bytes, random, bytes).toString("base64");
  }),
);

/** Damages the bytes of one public key, and gives it a sound checksum again. */
export const insideKey: Edit = onText((text, random) =>
  replaceOne(text, /evosign-pub:[\w-]+/g, random, (key) => {
    const bytes = Buffer.from(key.slice("evosign-pub:".length), "base64url").subarray(0, -4);
    return keyText(random.pick(BINARY_EDITS)(bytes, random, bytes));
  }),
);

/** Changes one digit of a hash. */
export const insideHash: Edit = onText((text, random) =>
  replaceOne(text, /\b[0-9a-f]{64}\b/g, random, (hash) => {
    const at = random.below(hash.length);
    return hash.slice(0, at) + random.below(16).toString(16) + hash.slice(at + 1);
  }),
);

/** Changes whom a policy demands. */
export const insideQuorum: Edit = onText((text, random) => {
  const threshold = random.pick(["all", "0", "1", "2", "3"]);
  const quorum = random.pick(["first", "second", "none"]);
  return random.pick([text.replace(" any ", ` ${threshold} `), text.replace("quorum both", `quorum ${quorum}`)]);
});

function onText(edit: (text: string, random: Random, donor: string) => string): Edit {
  return (input, random, donor) => Buffer.from(edit(input.toString(), random, donor.toString()));
}

function reencode(input: Buffer, random: Random): Buffer {
  const text = random.pick(["", "\ufeff"]) + input.toString().replaceAll("\n", random.pick(["\n", "\r\n", "\r", " \n"]));
  const utf16 = Buffer.from(text, "utf16le");
  return random.pick([Buffer.from(text), utf16, Buffer.from(utf16).swap16(), Buffer.concat([input, utf16])]);
}

function insertAnywhere(text: string, random: Random, inserted: string): string {
  const at = random.offset(text.length + 1);
  return text.slice(0, at) + inserted + text.slice(at);
}

function replaceOne(text: string, pattern: RegExp, random: Random, edit: (found: string) => string): string {
  const matches = [...text.matchAll(pattern)];
  if (matches.length === 0) return text;
  const { 0: found, index } = random.pick(matches);
  return text.slice(0, index) + edit(found) + text.slice(index + found.length);
}

function editWord(word: string, text: string, random: Random): string {
  return random.pick(["", `${word} ${word}`, word.toUpperCase(), random.pick(WORDS), random.pick(text.split(/\s+/))]);
}

function editLine(line: string, donor: string, random: Random): string {
  const other = `${random.pick(donor.split("\n"))}\n`;
  return random.pick(["", line + line, `# ${line}`, other, other + line, line + other]);
}
