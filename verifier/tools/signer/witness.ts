// Witnesses, their cosigned checkpoints and receipts, for the test signer.

import { type BaseKey, edKey, mlDsaKey } from "./bases.ts";
import { encodeSignature, type Key, type Signed } from "./key.ts";
import { cat, leaf, pathOf, rootOf, sha256, short, siblingsOf, tag, u64, u8 } from "./wire.ts";

/** A checkpoint, without signatures. */
export interface Head {
  origin: string;
  size: number | bigint;
  root: Buffer;
}

export const originOf = (key: Key) => `evosign/key/${key.fingerprint}`;
const textOf = ({ origin, size, root }: Head) => `${origin}\n${size}\n${root.toString("base64")}\n`;

export class NoteSigner {
  readonly name: string;
  /** As a policy has it. */
  readonly text: string;
  readonly #type: number;
  readonly #id: Buffer;
  readonly #key: BaseKey;

  /** The type is 1 for a log's own key, 4 for a witness with Ed25519, and 6 for one with ML-DSA-44. */
  constructor(name: string, type: 1 | 4 | 6 = 4, key = (type === 6 ? mlDsaKey(44) : edKey)(name)) {
    this.name = name;
    this.#type = type;
    this.#key = key;
    this.#id = sha256(name, "\n", u8(type), key.publicKey).subarray(0, 4);
    this.text = `${name}+${this.#id.toString("hex")}+${cat(u8(type), key.publicKey).toString("base64")}`;
  }

  /** A signature line. The time is in seconds, and `stated` is the one that the line claims. */
  sign(head: Head, time: number | bigint = 0, stated = time): string {
    const fields = [short(this.name), u64(time), short(head.origin), u64(0), u64(head.size), head.root];
    const prefix = this.#type === 4 ? `cosignature/v1\ntime ${time}\n` : "";
    const message = this.#type === 6 ? cat("subtree/v1\n\0", ...fields) : cat(prefix, textOf(head));
    const signature = cat(this.#id, this.#type === 1 ? "" : u64(stated), this.#key.sign(message));
    return `— ${this.name} ${signature.toString("base64")}\n`;
  }
}

export const noteOf = (head: Head, lines: string[]) => `${textOf(head)}\n${lines.join("")}`;

/** A key's tree, as far as `size` periods. */
export class WitnessedTree {
  readonly head: Head;
  readonly leaves: Buffer[];
  readonly #signatures: Signed[];

  constructor(key: Key, size: number, signatures: Signed[]) {
    this.#signatures = signatures;
    this.leaves = Array.from({ length: size }, (_, period) => {
      const own = this.#leavesOf(BigInt(period));
      if (own.length === 0) return leaf(tag("witness-empty"));
      return leaf(tag("witness-period"), key.id, u64(period), u64(own.length), rootOf(own));
    });
    this.head = { origin: originOf(key), size, root: rootOf(this.leaves) };
  }

  receipt(signed: Signed, lines: string[], head = this.head): string {
    const position = this.#signatures.filter(({ period }) => period === signed.period).indexOf(signed);
    const extra = cat(u8(1), pathOf(this.#leavesOf(signed.period), position)).toString("base64");
    const hashes = siblingsOf(this.leaves, Number(signed.period)).map((hash) => `${hash.toString("base64")}\n`);
    return `c2sp.org/tlog-proof@v1\nextra ${extra}\nindex ${signed.period}\n${hashes.join("")}\n${noteOf(head, lines)}`;
  }

  #leavesOf(period: bigint): Buffer[] {
    const own = this.#signatures.filter((signed) => signed.period === period);
    return own.map((signed) => leaf(signed.signedString, encodeSignature(signed)));
  }
}
