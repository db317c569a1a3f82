// One file of vectors, in the layout that docs/formats.md describes under "Vectors".
//
// Each case states its exit status from the specification. No verifier is run to find it.

import { isUtf8 } from "node:buffer";
import { type Bytes, cat } from "../signer/wire.ts";

export type Files = Record<string, Bytes>;
export type EncodedFiles = Record<string, { text: string } | { base64: string }>;

export interface Case {
  name: string;
  cause?: string;
  /** Set if a verifier that lacks what the case needs may answer 2. */
  optional?: boolean;
  files: EncodedFiles;
  arguments: string[];
  exit: number;
}

export interface VectorFile {
  about: string;
  files: EncodedFiles;
  cases: Case[];
}

export class Suite {
  readonly vectors: VectorFile;
  readonly #command: string[];

  /** Each case runs `command` with its own flags after it. */
  constructor(about: string, command: string, shared: Files) {
    this.vectors = { about, files: encode(shared), cases: [] };
    this.#command = command.split(" ");
  }

  valid(name: string, files: Files = {}, flags = ""): Case {
    return this.#add({ name }, 0, files, flags);
  }

  rejected(name: string, cause: string, files: Files = {}, flags = ""): Case {
    return this.#add({ name, cause }, 1, files, flags);
  }

  notChecked(name: string, cause: string, files: Files = {}, flags = ""): Case {
    return this.#add({ name, cause }, 2, files, flags);
  }

  incomplete(name: string, cause: string, files: Files = {}, flags = ""): Case {
    return this.#add({ name, cause }, 3, files, flags);
  }

  #add(label: Pick<Case, "name" | "cause">, exit: number, files: Files, flags: string): Case {
    if (this.vectors.cases.some(({ name }) => name === label.name)) throw new Error(`two cases are "${label.name}"`);
    const words = [...this.#command, ...flags.split(" ").filter((word) => word !== "")];
    const added = { ...label, files: encode(files), arguments: words, exit };
    this.vectors.cases.push(added);
    return added;
  }
}

export const utf16 = (text: string): Buffer => Buffer.from(`\ufeff${text}`, "utf16le");

function encode(files: Files): EncodedFiles {
  const entries = Object.entries(files).map(([name, content]) => {
    const bytes = cat(content);
    return [name, isUtf8(bytes) ? { text: bytes.toString() } : { base64: bytes.toString("base64") }];
  });
  return Object.fromEntries(entries);
}
