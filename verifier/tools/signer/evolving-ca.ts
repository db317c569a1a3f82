// A CA whose key evolves, for the test signer (docs/formats.md, "X.509").

import { encodeSignature, type Key } from "./key.ts";
import { type Bytes, sha256 } from "./wire.ts";
import { bits, type Certificate, der, edKeyInfo, extension, integer, type Issuer, nameOf, oid, pem } from "./x509.ts";
import { ROOT_EXTENSIONS, sequence, timeOf, toBeSigned, VALIDITY } from "./x509.ts";

export const ID_EVOSIGN = oid("1.2.840.113556.1.8000.2554.36828.9073.5593.20191.37531.4853353.1604940.100.1");
export const ALGORITHM = sequence(ID_EVOSIGN);

/** Ways to depart from the specification in signing a document. */
export interface Faults {
  purpose?: string;
  /** The period whose secret signs. */
  leafOf?: number;
  /** The algorithm identifier, both in the to-be-signed part and after it. */
  algorithm?: Buffer;
  /** Rewrites the to-be-signed part before it is signed. */
  rewrite?: (part: Buffer) => Buffer;
  /** Gives what is signed in place of the to-be-signed part. */
  content?: (part: Buffer) => Bytes;
  /** Puts the document together. */
  assemble?: (part: Buffer, signature: Buffer) => Buffer;
}

export const documentOf = (part: Bytes, signature: Bytes, algorithm: Bytes = ALGORITHM) => sequence(part, algorithm, bits(signature));

export class EvolvingAuthority {
  readonly key: Key;
  /** The root, which has period 0. */
  readonly certificate: Certificate;
  readonly pem: string;
  readonly keyInfo: Buffer;
  readonly #name: string;

  /** `keyInfo` is the root's SubjectPublicKeyInfo, which a vector may get wrong. */
  constructor(key: Key, { name = "CA", keyInfo = sequence(ALGORITHM, bits(key.encoded)) } = {}) {
    this.key = key;
    this.keyInfo = keyInfo;
    this.#name = name;
    const fields = { label: name, issuer: name, validity: VALIDITY, subject: name, keyInfo, extensions: ROOT_EXTENSIONS };
    this.certificate = { der: this.#sign(toBeSigned({ ...fields, algorithm: ALGORITHM }), 0), identity: sha256(keyInfo) };
    this.pem = pem("CERTIFICATE", this.certificate.der);
  }

  /** The CA as it issues in this period. */
  at(period: number | bigint, faults: Faults = {}): Issuer {
    const { algorithm = ALGORITHM } = faults;
    return {
      issue: (subject, label, extensions, validity = VALIDITY) => {
        const keyInfo = edKeyInfo(label);
        const part = toBeSigned({ label, algorithm, issuer: this.#name, validity, subject, keyInfo, extensions });
        return { der: this.#sign(part, period, faults), identity: sha256(keyInfo) };
      },
    };
  }

  /** The first CRL, which revokes nothing. */
  crl(period: number): Buffer {
    const number = der(0xa0, sequence(extension("2.5.29.20", integer(1))));
    return this.#sign(sequence(integer(1), ALGORITHM, nameOf(this.#name), ...VALIDITY.map(timeOf), number), period);
  }

  #sign(original: Buffer, period: number | bigint, faults: Faults = {}): Buffer {
    const part = faults.rewrite?.(original) ?? original;
    const signature = encodeSignature(this.key.sign(faults.purpose ?? "x509", period, faults.content?.(part) ?? part, faults.leafOf));
    return faults.assemble?.(part, signature) ?? documentOf(part, signature, faults.algorithm);
  }
}
