// A signature by an evolving key, for any purpose (docs/formats.md, "Signature").

import { concat, equal, fromHex, tag, taggedHash, toHex, u32, u64, u8, utf8 } from "../encoding/bytes.ts";
import { Reader } from "../encoding/reader.ts";
import { CannotCheck, Invalid } from "../errors.ts";
import type { PublicKey } from "../types.ts";
import { parseScheme, partsOf, type Scheme } from "./expression.ts";
import { type Certificate, resolveProof } from "./proof.ts";

export type Purpose = "message" | "file" | "log";

export interface Signature {
  period: bigint;
  proof: Uint8Array;
  leafSignature: Uint8Array;
}

/** Only `Verifier.verify` makes one of these, so holding one shows that the signature is sound. */
export interface Verified {
  period: bigint;
  /** The signed string and then the signature, which is what a witnessed key's tree commits to. */
  record: Uint8Array;
}

export function readSignature(reader: Reader): Signature {
  reader.version();
  return { period: reader.u64(), proof: reader.sized(), leafSignature: reader.sized() };
}

export const parseSignature = (encoded: Uint8Array): Signature =>
  Reader.whole(encoded, "the signature", readSignature);

/** Verifies signatures by one key, and remembers the base signatures that held, since seals share most. */
export class Verifier {
  readonly #key: PublicKey;
  readonly #scheme: Scheme;
  readonly #held = new Set<string>();

  /** Throws `CannotCheck` if the key's scheme has a base that this package lacks, in any of its periods. */
  constructor(key: PublicKey) {
    this.#key = key;
    this.#scheme = parseScheme(key.scheme);
    const absent = partsOf(this.#scheme).find((part) => part.kind === "absent");
    if (absent) throw new CannotCheck(`the base ${absent.name} cannot be checked here; use evosign itself`);
  }

  /** What to tell the user about this key, whatever the verdict. */
  get warnings(): string[] {
    const isWeak = partsOf(this.#scheme).some((part) => part.kind === "base" && part.base.isWeak);
    return isWeak ? [`the scheme ${this.#key.scheme} is weak, so its signatures may be forged`] : [];
  }

  /** Throws `Invalid` unless the signature is sound. Thefts are for the caller to apply. */
  verify(purpose: Purpose, content: Uint8Array, signature: Signature): Verified {
    const { period, proof, leafSignature } = signature;
    if (period >= this.#scheme.periods) throw new Invalid(`the key has no period ${period}`);
    const message = this.#signedString(purpose, period, content);
    const { root, base, key, certificates } = resolveProof(this.#scheme, period, proof);

    // Every check runs, so that neither the answer nor its timing tells which link failed.
    const results = [
      equal(root, this.#key.root),
      ...certificates.map((certificate) => this.#holds(certificate)),
      this.#holds({ base, key, message, signature: leafSignature }),
    ];
    if (results.includes(false)) throw new Invalid("the signature does not verify: it was changed or forged");

    const framed = [u8(1), u64(period), u32(proof.length), proof, u32(leafSignature.length), leafSignature];
    return { period, record: concat(message, ...framed) };
  }

  #signedString(purpose: Purpose, period: bigint, content: Uint8Array): Uint8Array {
    if (this.#scheme.kind === "cardano" || this.#scheme.kind === "cardano-compact") {
      if (purpose !== "message") throw new CannotCheck("a Cardano key signs only raw messages");
      return content;
    }
    return concat(tag(purpose), fromHex(this.#key.fingerprint), u64(period), taggedHash("content", content));
  }

  #holds({ base, key, message, signature }: Certificate): boolean {
    if (signature.length !== base.signatureLength) return false;
    // The base fixes the lengths of the key and the signature, so these bytes split in one way only.
    const id = toHex(taggedHash("held", utf8(base.name), u8(0), key, signature, message));
    if (!this.#held.has(id) && base.verify(key, message, signature)) this.#held.add(id);
    return this.#held.has(id);
  }
}
