// As much of DER and X.509 as the certificates of server-aided signatures need (docs/sas-formats.md).

import { type BaseKey, edKey } from "./bases.ts";
import { EPOCH } from "./key.ts";
import { type Bytes, cat, nth, seeded, sha256, toBytes, u8 } from "./wire.ts";

export function der(tag: number, ...parts: Bytes[]): Buffer {
  const content = cat(...parts);
  const { length } = content;
  const prefix = length < 128 ? u8(length) : length < 256 ? cat(u8(0x81), u8(length)) : cat(u8(0x82), toBytes(length, 2));
  return cat(u8(tag), prefix, content);
}

export const sequence = (...parts: Bytes[]) => der(0x30, ...parts);
export const octets = (bytes: Bytes) => der(0x04, bytes);
export const utf8 = (text: string) => der(0x0c, text);
/** For numbers that are not negative. */
export const integer = (value: number) => der(0x02, toBytes(value, (value.toString(2).length >> 3) + 1));

export function oid(dotted: string): Buffer {
  const arcs = dotted.split(".").map(Number);
  const digits = (arc: number, more = 0): Buffer => cat(arc < 128 ? "" : digits(arc >> 7, 128), u8((arc % 128) + more));
  return der(0x06, ...[40 * nth(arcs, 0) + nth(arcs, 1), ...arcs.slice(2)].map((arc) => digits(arc)));
}

const TRUE = der(0x01, u8(0xff));
export const ED25519 = sequence(oid("1.3.101.112"));
export const bits = (bytes: Bytes, unused = 0) => der(0x03, u8(unused), bytes);
export const nameOf = (name: string) => sequence(der(0x31, sequence(oid("2.5.4.3"), utf8(name))));
/** UTCTime, which is right until 2049. */
export const timeOf = (seconds: number) => der(0x17, new Date(seconds * 1000).toISOString().slice(2).replace(/[-:T]|\.000/g, ""));

export const extension = (id: string, value: Bytes, isCritical = false) => sequence(oid(id), isCritical ? TRUE : "", octets(value));

/** The standard extensions of a certificate that is not a CA's. */
export const endEntity = (alternativeNames: Buffer[], usage: "client" | "server") => ({
  names: extension("2.5.29.17", sequence(...alternativeNames)),
  usage: extension("2.5.29.15", bits(u8(0x80), 7), true),
  extendedUsage: extension("2.5.29.37", sequence(oid(`1.3.6.1.5.5.7.3.${usage === "server" ? 1 : 2}`))),
  constraints: extension("2.5.29.19", sequence(), true),
});

export interface Certificate {
  der: Buffer;
  /** The identity fingerprint of its key. */
  identity: Buffer;
}

/** The first and the last second. */
export type Validity = [number, number];

/** Everything expired long ago, so no verdict changes with the date, and a verifier that reads its clock fails. */
export const VALIDITY: Validity = [EPOCH - 86400, EPOCH + 86400];

/** The extensions of a CA's own certificate. */
export const ROOT_EXTENSIONS = [
  extension("2.5.29.15", bits(u8(6), 1), true),
  extension("2.5.29.19", sequence(TRUE, integer(0)), true),
];

export const pem = (label: string, bytes: Buffer): string =>
  `-----BEGIN ${label}-----\n${bytes.toString("base64").replace(/.{1,64}/g, "$&\n")}-----END ${label}-----\n`;

export const edKeyInfo = (label: string) => sequence(ED25519, bits(edKey(label).publicKey));

interface CertificateFields {
  /** The serial number follows from it. */
  label: string;
  algorithm: Bytes;
  issuer: string;
  validity: Validity;
  subject: string;
  keyInfo: Bytes;
  extensions: Bytes[];
}

/** The part of a certificate that its issuer signs. */
export const toBeSigned = ({ label, algorithm, issuer, validity, subject, keyInfo, extensions }: CertificateFields): Buffer =>
  sequence(
    der(0xa0, integer(2)),
    der(0x02, u8(1), seeded(`serial of ${label}`, 7)),
    algorithm,
    nameOf(issuer),
    sequence(...validity.map(timeOf)),
    nameOf(subject),
    keyInfo,
    der(0xa3, sequence(...extensions)),
  );

export interface Issuer {
  /** The subject's key follows from `label`. */
  issue(subject: string, label: string, extensions: Bytes[], validity?: Validity): Certificate;
}

/** A CA with an Ed25519 key. */
export class Authority implements Issuer {
  readonly certificate: Certificate;
  readonly pem: string;
  readonly #name: string;
  readonly #key: BaseKey;

  /** The key follows from `label`. */
  constructor(label: string, name = label, validity = VALIDITY) {
    this.#name = name;
    this.#key = edKey(label);
    this.certificate = this.issue(name, label, ROOT_EXTENSIONS, validity);
    this.pem = pem("CERTIFICATE", this.certificate.der);
  }

  issue(subject: string, label: string, extensions: Bytes[], validity = VALIDITY): Certificate {
    const keyInfo = edKeyInfo(label);
    const signed = toBeSigned({ label, algorithm: ED25519, issuer: this.#name, validity, subject, keyInfo, extensions });
    return { der: sequence(signed, ED25519, bits(this.#key.sign(signed))), identity: sha256(keyInfo) };
  }
}
