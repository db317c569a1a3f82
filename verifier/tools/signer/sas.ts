// A user and a mediator's replica in one, for the test signer (docs/sas-formats.md).

import { encodeSignature, EPOCH, Key, statementOf } from "./key.ts";
import { ED25519, isum } from "./schemes.ts";
import { type Bytes, cat, H, leaf, pathOf, rootOf, seeded, sha256, short, u64, u8 } from "./wire.ts";
import { Authority, type Certificate, der, endEntity, extension, integer, type Issuer, octets, sequence, utf8, type Validity } from "./x509.ts";

export const DATA = "pay 10\n";
export const REPLICA_URL = "https://mediator.example:8443";
/** Of the user's chain. */
export const LENGTH = 10;

export const CA = new Authority("CA");
export const MEDIATOR_KEY = new Key("mediator", isum(2, ED25519), [1, 2]);

export const ownExtension = (arc: number, value: Bytes) =>
  extension(`1.2.840.113556.1.8000.2554.36828.9073.5593.20191.37531.4853353.1604940.${arc}`, value);
export const urlsExtension = (...urls: string[]) => ownExtension(3, sequence(...urls.map(utf8)));
export const email = (address: string) => der(0x81, address);
export const host = (name: string) => der(0x82, name);

export const linkAt = (index: number, label = "alice"): Buffer =>
  index <= 0 ? H("sas-seed", seeded(label)) : H("sas-chain", linkAt(index - 1, label));

interface Issue {
  by?: Issuer;
  validity?: Validity;
  /** Extensions to add or replace, by name. An empty one is left out. */
  extensions?: Record<string, Bytes>;
}

export function userCertificate({ by = CA, validity, extensions }: Issue = {}): Certificate {
  const all = {
    ...endEntity([email("alice@example.org")], "client"),
    root: ownExtension(1, octets(linkAt(LENGTH))),
    length: ownExtension(2, integer(LENGTH)),
    urls: urlsExtension(REPLICA_URL),
    suicide: ownExtension(4, octets(H("sas-suicide", seeded("suicide")))),
    ...extensions,
  };
  return by.issue("alice@example.org", "alice", Object.values(all), validity);
}

export function replicaCertificate({ by = CA, validity, extensions }: Issue = {}, key = MEDIATOR_KEY): Certificate {
  const all = {
    ...endEntity([host("mediator.example")], "server"),
    urls: urlsExtension(REPLICA_URL),
    key: ownExtension(5, octets(key.encoded)),
    ...extensions,
  };
  return by.issue("mediator.example", "replica", Object.values(all), validity);
}

/** The hash and the digest are those of a signature file's statement. */
export const contentOf = (data: Bytes, purpose = 1, hash = 1) => cat(u8(purpose), statementOf(data, { hash }).subarray(8, 41));

/** What is signed. Nothing is checked, so a vector can have the mediator sign what no honest one would. */
export interface SasClaims {
  content?: Buffer;
  user?: Buffer;
  replica?: Buffer;
  index?: number | bigint;
  /** The link that the signature reveals. That of the request is its hash. */
  revealed?: Buffer;
  requestVersion?: number;
  /** The request's place in its batch, and the batch's size. */
  place?: [number, number];
  millis?: number | bigint;
  key?: Key;
  period?: number | bigint;
  leafOf?: number;
  /** That of the mediator's signature. */
  purpose?: string;
}

/** A signature's encoded fields, any of which a vector may replace after it was signed. */
export type SasFields = Record<
  "version" | "content" | "user" | "request" | "salt" | "path" | "batch" | "millis" | "replica" | "signature" | "revealed",
  Bytes
>;

export function signSas(claims: SasClaims = {}): SasFields {
  const { content = contentOf(DATA), user = userCertificate().der, replica = replicaCertificate().der, index = 7 } = claims;
  const { revealed = linkAt(Number(index) - 1), place: [at, count] = [0, 1], key = MEDIATOR_KEY } = claims;
  const request = cat(u8(claims.requestVersion ?? 1), sha256(user), H("sas-content", content), u64(index), H("sas-chain", revealed));
  const [salt, batch, millis] = [seeded("salt", 16), u64(5), u64(claims.millis ?? EPOCH * 1000)];
  const leaves = Array.from({ length: count }, (_, other) => (other === at ? leaf(salt, request) : seeded(`leaf ${other}`)));
  const statement = cat(batch, millis, sha256(replica), u64(count), rootOf(leaves));
  const signature = encodeSignature(key.sign(claims.purpose ?? "sas", claims.period ?? 1, statement, claims.leafOf));
  return { version: u8(1), content, user, request, salt, path: pathOf(leaves, at), batch, millis, replica, signature, revealed };
}

export const halfOf = ({ request, salt, path, batch, millis, replica, signature }: SasFields): Buffer =>
  cat(request, salt, path, batch, millis, short(replica), short(signature));

export const wholeOf = (fields: SasFields, half = halfOf(fields)): Buffer =>
  cat(fields.version, fields.content, short(fields.user), short(half), fields.revealed);
