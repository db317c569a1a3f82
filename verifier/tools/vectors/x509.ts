// Vectors for the certificates of a CA whose key evolves, each inside an otherwise sound server-aided signature.
// Unless a case says otherwise, the root has period 0, the CRL 1, the replica's certificate 2 and the user's 3.

import { ecdsaKey, mlDsaKey } from "../signer/bases.ts";
import { ALGORITHM, documentOf, EvolvingAuthority, type Faults, ID_EVOSIGN } from "../signer/evolving-ca.ts";
import { EPOCH, Key } from "../signer/key.ts";
import { CA as PLAIN_CA, DATA, replicaCertificate, signSas, userCertificate, wholeOf } from "../signer/sas.ts";
import { base, bmtree, cardano, ED25519, isum, mmm, product, type Scheme } from "../signer/schemes.ts";
import { armor, type Bytes, cat, flip, sha256, toBytes, u64, u8 } from "../signer/wire.ts";
import { bits, der, ED25519 as ED25519_ALGORITHM, type Issuer, octets, pem, sequence, type Validity } from "../signer/x509.ts";
import { type Files, Suite } from "./suite.ts";

const SCHEME = mmm(32, ED25519);
const authority = (scheme: Scheme, label = "CA") => new EvolvingAuthority(new Key(label, scheme, [0, 1, 2, 3, 4]));
const CA = authority(SCHEME);

const [LIGHT, THEFTS] = ["--light", "--thefts thefts"];
const [STOLEN, NOT_ISSUED, NOT_DER] = ["the CA's key is stolen", "the CA did not issue it", "it is not strict DER"];
const WITH_PARAMETERS = sequence(ID_EVOSIGN, der(0x05));

/** A signature under the certificates of these issuers. */
function issued({ user = CA.at(3), replica = CA.at(2), validity }: { user?: Issuer; replica?: Issuer; validity?: Validity }): Files {
  const certificates = { user: userCertificate({ by: user, validity }).der, replica: replicaCertificate({ by: replica }).der };
  return { "file.sas": armor("SAS SIGNATURE", wholeOf(signSas(certificates))) };
}

/** The root of another CA, and a signature under it. */
const under = (ca: EvolvingAuthority, user = ca.at(3)): Files => ({ "ca.crt": ca.pem, ...issued({ user, replica: ca.at(2) }) });
const listing = (...lines: string[]) => ({ thefts: `${lines.join("\n")}\n` });

// These two take an element whose length is written in two bytes.
const contentsOf = (element: Buffer) => element.subarray(4);
const withLongLength = (element: Buffer) => cat(element.subarray(0, 1), u8(0x83), u8(0), element.subarray(2));

export function evolvingCa(): Suite {
  const about =
    "Server-aided signatures under a CA whose key evolves. ca.pub, ca.spki.pem and ca.crt hold the same key. " +
    "ca.crt has period 0, ca.crl 1, and in file.sas the replica's certificate 2 and the user's 3. All expired in 2025.";
  const suite = new Suite(about, "sas verify --ca ca.crt file", {
    file: DATA,
    "ca.pub": `${CA.key.text}\n`,
    "ca.spki.pem": pem("PUBLIC KEY", CA.keyInfo),
    "ca.crt": CA.pem,
    "ca.crl": pem("X509 CRL", CA.crl(1)),
    ...issued({}),
  });
  for (const add of [schemes, statedThefts, listedThefts, plainCa, signatures, periods, encodings, roots]) add(suite);
  suite.vectors.cases.push(...disputes().vectors.cases, ...inspections().vectors.cases);
  return suite;
}

function schemes(suite: Suite): void {
  suite.valid(SCHEME.expression);
  suite.valid("light", {}, LIGHT);
  const others = [
    product(isum(3, ED25519), isum(1, base("ecdsa-p256", ecdsaKey(256)))),
    bmtree(4, ED25519),
    isum(4, base("ml-dsa-44", mlDsaKey(44))),
    isum(2, cardano(2, true)),
  ];
  for (const scheme of others) suite.valid(scheme.expression, under(authority(scheme)));
}

function statedThefts(suite: Suite): void {
  const lastIssued = { user: {}, replica: issued({ user: CA.at(2), replica: CA.at(3) }) };
  for (const [party, files] of Object.entries(lastIssued)) {
    for (const [mode, flag] of [["", ""], [", light", LIGHT]]) {
      suite.valid(`a theft just after the ${party}'s certificate${mode}`, files, `--ca-stolen-at 4 ${flag}`);
      suite.rejected(`a theft in the period of the ${party}'s certificate${mode}`, STOLEN, files, `--ca-stolen-at 3 ${flag}`);
    }
  }
  suite.rejected("a theft in period 0", STOLEN, {}, "--ca-stolen-at 0");

  const backdated = issued({ user: CA.at(4), validity: [EPOCH - 10 * 365 * 86400, EPOCH + 86400] });
  suite.valid("a backdated certificate, with no theft known", backdated);
  suite.rejected("a backdated certificate from after the theft", "its period counts, and not its dates", backdated, "--ca-stolen-at 4");

  const claimsEarlier = issued({ user: CA.at(3, { leafOf: 4 }) });
  suite.valid("a user's certificate that only claims its period, light", claimsEarlier, LIGHT);
  suite.rejected(
    "a user's certificate that only claims its period, light, with a theft known",
    "after a theft, light verification checks her certificate too",
    claimsEarlier,
    `--ca-stolen-at 4 ${LIGHT}`,
  );
}

function listedThefts(suite: Suite): void {
  const ids = {
    "public key": CA.key.text,
    fingerprint: CA.key.fingerprint,
    "identity fingerprint": CA.certificate.identity.toString("hex"),
    "certificate id": sha256(CA.certificate.der).toString("hex"),
  };
  for (const [name, id] of Object.entries(ids)) {
    suite.valid(`the CA's ${name}, stolen later`, listing(`${id} ca stolen-at=4`), THEFTS);
    suite.rejected(`the CA's ${name}, stolen then`, STOLEN, listing(`${id} ca stolen-at=3`), THEFTS);
    suite.rejected(`the CA's ${name}, stolen then, light`, STOLEN, listing(`${id} ca stolen-at=3`), `${THEFTS} ${LIGHT}`);
  }
  const line = (rest: string) => listing(`${CA.key.text} ${rest}`);
  const lateReplica = issued({ replica: CA.at(4) });
  suite.rejected("a listed theft in the period of the replica's certificate", STOLEN, { ...lateReplica, ...line("stolen-at=4") }, THEFTS);
  suite.valid("another CA's theft", listing(`${authority(SCHEME, "twin").key.text} stolen-at=0`), THEFTS);
  suite.rejected("two lines, of which the earlier counts", STOLEN, listing(`${ids.fingerprint} stolen-at=3`, `${CA.key.text} stolen-at=9`), THEFTS);
  suite.rejected("a listed theft before the stated one", STOLEN, line("stolen-at=3"), `${THEFTS} --ca-stolen-at 9`);
  suite.rejected("a stated theft before the listed one", STOLEN, line("stolen-at=9"), `${THEFTS} --ca-stolen-at 3`);
  suite.notChecked("a theft that is a time", "only a scheduled key takes one", line("stolen-at=2025-01-01T00:00:00Z"), THEFTS);

  const RETIRED = "the CA's key is retired";
  suite.valid("a retirement just after both certificates", line("retired-at=4"), THEFTS);
  suite.rejected("a retirement in the period of the user's certificate", RETIRED, line("retired-at=3"), THEFTS);
  suite.rejected("a retirement in the period of the user's certificate, light", RETIRED, line("retired-at=3"), `${THEFTS} ${LIGHT}`);
  suite.rejected("a retirement in the period of the replica's certificate", RETIRED, { ...lateReplica, ...line("retired-at=4") }, THEFTS);
  suite.rejected("a retirement before a theft", RETIRED, line("stolen-at=9 retired-at=3"), THEFTS);
}

/** The Ed25519 CA has the same name as the evolving one. */
function plainCa(suite: Suite): void {
  const ALL = "nothing passes after the theft of an Ed25519 CA's key";
  const plain = { "ca.crt": PLAIN_CA.pem, ...issued({ user: PLAIN_CA, replica: PLAIN_CA }) };
  suite.valid("a plain CA", plain);
  suite.valid("a plain CA, with an evolving one's theft", { ...plain, ...listing(`${CA.key.text} stolen-at=0`) }, THEFTS);
  suite.rejected("a plain CA's theft", ALL, plain, "--ca-stolen-at 1000");
  suite.rejected("a plain CA's theft, light", ALL, plain, `--ca-stolen-at 1000 ${LIGHT}`);
  const ids = { "certificate id": sha256(PLAIN_CA.certificate.der), "identity fingerprint": PLAIN_CA.certificate.identity };
  for (const [name, id] of Object.entries(ids)) {
    suite.rejected(`a plain CA's theft, by its ${name}`, ALL, { ...plain, ...listing(`${id.toString("hex")} stolen-at=1000`) }, THEFTS);
  }
  for (const party of ["user", "replica"]) {
    suite.rejected(`the ${party}'s certificate signed with Ed25519`, NOT_ISSUED, issued({ [party]: PLAIN_CA }));
    const mixed = issued({ user: PLAIN_CA, replica: PLAIN_CA, [party]: CA.at(3) });
    suite.rejected(`the ${party}'s certificate signed with an evolving key, under a plain CA`, NOT_ISSUED, { ...plain, ...mixed });
  }
}

/** Two cases: the issuer makes the user's certificate, and then the replica's, which light verification must check too. */
function rejectBoth(suite: Suite, name: string, cause: string, issuer: Issuer): void {
  suite.rejected(`the user's certificate: ${name}`, cause, issued({ user: issuer }));
  suite.rejected(`the replica's certificate, light: ${name}`, cause, issued({ replica: issuer }), LIGHT);
}

/** Changes the signature once it is made. */
const edited = (edit: (signature: Buffer) => Bytes): Faults => ({ assemble: (part, signature) => documentOf(part, edit(signature)) });

function signatures(suite: Suite): void {
  const [FORGED, CONTENT] = ["the CA's signature does not verify", "the content is the to-be-signed part, tag and length included"];
  const faulty = (name: string, cause: string, faults: Faults) => rejectBoth(suite, name, cause, CA.at(3, faults));
  for (const purpose of ["message", "file", "sas"]) faulty(`the purpose ${purpose}`, "it must be x509", { purpose });
  rejectBoth(suite, "another key", FORGED, authority(SCHEME, "twin").at(3));
  rejectBoth(suite, "another issuer's name", NOT_ISSUED, new EvolvingAuthority(CA.key, { name: "other" }).at(3));
  faulty("signed without tag and length", CONTENT, { content: contentsOf });
  faulty("its hash signed", CONTENT, { content: sha256 });
  // Byte 15 is in the serial number.
  faulty("a changed serial number", FORGED, { assemble: (part, signature) => documentOf(flip(part, 15), signature) });
  faulty("a changed leaf signature", FORGED, edited((signature) => flip(signature, -2)));
  faulty("an empty signature", "it is malformed", edited(() => ""));
  faulty("a signature of version 0", "it is malformed", edited((signature) => cat(u8(0), signature.subarray(1))));
  const newer = CA.at(3, edited((signature) => cat(u8(2), signature.subarray(1))));
  for (const party of ["user", "replica"]) {
    suite.notChecked(`the ${party}'s certificate: a signature of version 2`, "it is a newer format", issued({ [party]: newer }));
  }
}

function periods(suite: Suite): void {
  const [WRONG, RANGE] = ["the proof is not that of the period", "the period must be below the key's number of periods"];
  rejectBoth(suite, "a later secret signs for an earlier period", WRONG, CA.at(3, { leafOf: 4 }));
  rejectBoth(suite, "a changed period", WRONG, CA.at(4, edited((signature) => cat(u8(1), u64(3), signature.subarray(9)))));

  const small = new EvolvingAuthority(new Key("CA", isum(4, ED25519), [0, 2, 15]));
  suite.valid("the last of 16 periods", under(small, small.at(15)));
  suite.rejected("period 16 of 16, with the proof of 0", RANGE, under(small, small.at(16, { leafOf: 0 })));
  suite.rejected("period 2^32 + 2, with the proof of 2", RANGE, under(small, small.at(2n ** 32n + 2n, { leafOf: 2 })));
  suite.rejected("period 2^64 - 1, with the proof of 15", RANGE, under(small, small.at(2n ** 64n - 1n, { leafOf: 15 })));

  // A double cannot tell 2^53 from the next number.
  const edge = 2n ** 53n;
  const large = new EvolvingAuthority(new Key("CA", mmm(64, ED25519), [0, 2, edge, edge + 1n]));
  const issuedIn = (period: bigint) => ({ ...under(large, large.at(period)), ...listing(`${large.key.text} stolen-at=${edge + 1n}`) });
  suite.valid("period 2^53, with a theft one later", issuedIn(edge), THEFTS);
  suite.rejected("period 2^53 + 1, with a theft then", STOLEN, issuedIn(edge + 1n), THEFTS);
}

/** In each of these the CA's signature is sound, so only the encoding is at fault. */
function encodings(suite: Suite): void {
  const [PARAMETERS, LEFT_OVER] = ["the parameters must be absent", "bytes are left over"];
  const faulty = (name: string, cause: string, faults: Faults) => rejectBoth(suite, name, cause, CA.at(3, faults));
  const assembled = (name: string, cause: string, assemble: Faults["assemble"]) => faulty(name, cause, { assemble });
  faulty("NULL parameters", PARAMETERS, { algorithm: WITH_PARAMETERS });
  assembled("NULL parameters outside the signed part", PARAMETERS, (part, signature) => documentOf(part, signature, WITH_PARAMETERS));
  faulty("Ed25519's identifier", "the algorithm must be id-evosign", { algorithm: ED25519_ALGORITHM });
  assembled("an unused bit", "there must be none", (part, signature) => sequence(part, ALGORITHM, bits(signature, 1)));
  assembled("an OCTET STRING", "the signature is a BIT STRING", (part, signature) => sequence(part, ALGORITHM, octets(signature)));

  assembled("a long length of the whole", NOT_DER, (part, signature) => withLongLength(documentOf(part, signature)));
  faulty("a long length of the signed part", NOT_DER, { rewrite: withLongLength });
  const longAlgorithm = cat(toBytes(0x3081, 2), ALGORITHM.subarray(1));
  assembled("a long length of the algorithm", NOT_DER, (part, signature) => documentOf(part, signature, longAlgorithm));
  assembled("a long length of the signature", NOT_DER, (part, signature) => sequence(part, ALGORITHM, withLongLength(bits(signature))));
  assembled("an indefinite length", NOT_DER, (part, signature) => cat(toBytes(0x3080, 2), part, ALGORITHM, bits(signature), toBytes(0, 2)));

  faulty("a byte after the signature, in its bit string", LEFT_OVER, edited((signature) => cat(signature, u8(0))));
  assembled("an element after the signature", LEFT_OVER, (part, signature) => sequence(part, ALGORITHM, bits(signature), der(0x05)));
  assembled("a byte after it", LEFT_OVER, (part, signature) => cat(documentOf(part, signature), u8(0)));
}

function roots(suite: Suite): void {
  const COUNTER = "the key must be a counter key, and not Cardano's";
  const scheduled = new EvolvingAuthority(new Key("CA", SCHEME, [0, 2, 3], [EPOCH - 3 * 3600, 3600]));
  suite.notChecked("a scheduled key as the CA's", COUNTER, under(scheduled));
  for (const scheme of [cardano(6, false), cardano(6, true)]) {
    suite.notChecked(`${scheme.expression} as the CA's key`, COUNTER, under(authority(scheme)));
  }
  suite.rejected("another CA of the same name", NOT_ISSUED, { "ca.crt": authority(SCHEME, "twin").pem });

  const { encoded, text } = CA.key;
  const root = (...parts: Bytes[]) => ({ "ca.crt": new EvolvingAuthority(CA.key, { keyInfo: sequence(...parts) }).pem });
  const malformed = {
    "NULL parameters": root(WITH_PARAMETERS, bits(encoded)),
    "an unused bit": root(ALGORITHM, bits(encoded, 1)),
    "a long length": root(ALGORITHM, toBytes(0x0381, 2), bits(encoded).subarray(1)),
    "a byte after it, in its bit string": root(ALGORITHM, bits(cat(encoded, u8(0)))),
    "an element after it": root(ALGORITHM, bits(encoded), der(0x05)),
    "its text": root(ALGORITHM, bits(text)),
    "Ed25519's identifier": root(ED25519_ALGORITHM, bits(encoded)),
  };
  for (const [name, files] of Object.entries(malformed)) suite.notChecked(`the CA's key: ${name}`, "the key is malformed", files);
  suite.notChecked("the CA's key: version 2", "it is a newer format", root(ALGORITHM, bits(cat(u8(2), encoded.subarray(1)))));
}

function disputes(): Suite {
  const NOBODY = "nobody is bound, since the CA's key is stolen";
  const suite = new Suite("", "sas arbitrate --ca ca.crt file.sas", {});
  suite.valid("a dispute");
  suite.valid("a dispute, with a theft after both certificates", {}, "--ca-stolen-at 4");
  suite.rejected("a dispute over a thief's user", NOBODY, {}, "--ca-stolen-at 3");
  suite.rejected("a dispute over a thief's replica", NOBODY, issued({ replica: CA.at(4) }), "--ca-stolen-at 4");
  suite.rejected("a dispute, with a listed theft", NOBODY, listing(`${CA.key.text} stolen-at=3`), THEFTS);
  return suite;
}

/** `inspect` verifies nothing: these say only that the shared files can be read. */
function inspections(): Suite {
  const suite = new Suite("", "inspect", {});
  for (const name of ["ca.pub", "ca.crt", "ca.crl"]) suite.valid(`reading ${name}`, {}, name);
  return suite;
}
