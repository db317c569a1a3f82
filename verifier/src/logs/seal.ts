// A seal's header and content, and the chain that the seals of a bundle form (docs/log-formats.md).

import { concat, equal, fromHex, taggedHash, toHex, u64, varint } from "../encoding/bytes.ts";
import type { Reader } from "../encoding/reader.ts";
import { Invalid } from "../errors.ts";
import { type Signature, type Verified, Verifier } from "../schemes/signature.ts";
import type { PublicKey } from "../types.ts";

export interface Header {
  /** The hash of the seal before, in hexadecimal. */
  previous: string;
  /** Only the sealer's claim. */
  time: number;
  encoded: Uint8Array;
}

/** What a seal signs. */
export interface Content {
  header: Header;
  entries: bigint;
  root: Uint8Array;
}

/** What a bundle shows of one period. */
export interface Seal {
  period: bigint;
  time: number;
  hash: string;
  previous: string;
  /** Its different verified signatures. A link has none, and is only as good as a checkpoint that it leads to. */
  signatures: Verified[];
}

export function readHeader(reader: Reader): Header {
  const [fields, encoded] = reader.capture(() => {
    const previous = toHex(reader.hash());
    const time = reader.millis();
    reader.millis(); // When the next seal is due, and the hash of the details, matter only to an audit.
    reader.hash();
    return { previous, time };
  });
  return { ...fields, encoded };
}

/** The seals and links of one bundle, by period. There may be gaps between them. */
export class Chain {
  readonly #key: PublicKey;
  readonly #verifier: Verifier;
  readonly #seals = new Map<bigint, Seal>();

  constructor(key: PublicKey) {
    this.#key = key;
    this.#verifier = new Verifier(key);
  }

  get warnings(): string[] {
    return this.#verifier.warnings;
  }

  get(period: bigint): Seal | undefined {
    return this.#seals.get(period);
  }

  /** All that were added, the oldest first. */
  all(): Seal[] {
    return [...this.#seals.values()].sort((first, second) => Number(first.period - second.period));
  }

  /** Throws `Invalid` unless the signature is sound and the seal fits those that are here. */
  addSeal(content: Content, signature: Signature): Seal {
    const verified = this.#verifier.verify("log", encodeContent(content), signature);
    const seal = this.addLink(verified.period, content);
    // Each line of a selection brings the signature again, and each path to a checkpoint tries all that are kept.
    if (!seal.signatures.some(({ record }) => equal(record, verified.record))) seal.signatures.push(verified);
    return seal;
  }

  /** Throws `Invalid` unless the link fits the seals that are here. */
  addLink(period: bigint, content: Content): Seal {
    const hash = toHex(taggedHash("seal", fromHex(this.#key.fingerprint), u64(period), encodeContent(content)));
    const { time, previous } = content.header;
    const seal = this.get(period) ?? { period, time, hash, previous, signatures: [] };
    if (seal.hash !== hash) throw new Invalid(`it has two different seals of period ${period}`);

    const [before, after] = [this.get(period - 1n), this.get(period + 1n)];
    if ((before && before.hash !== previous) || (after && after.previous !== hash)) {
      throw new Invalid(`seal ${period} is of another chain than the seals beside it`);
    }
    this.#seals.set(period, seal);
    return seal;
  }
}

const encodeContent = ({ header, entries, root }: Content) => concat(header.encoded, varint(entries), root);
