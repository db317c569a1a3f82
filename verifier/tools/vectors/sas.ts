// Vectors for server-aided signatures. Unless a case says otherwise, the chain has 10 links, the index is 7,
// so the counter is 3, and the mediator signs in its period 1.

import { EPOCH, Key } from "../signer/key.ts";
import { CA, contentOf, DATA, email, halfOf, host, LENGTH, linkAt, MEDIATOR_KEY, ownExtension, REPLICA_URL } from "../signer/sas.ts";
import { replicaCertificate, type SasClaims, type SasFields, signSas, urlsExtension, userCertificate, wholeOf } from "../signer/sas.ts";
import { ED25519, isum, mmm } from "../signer/schemes.ts";
import { armor, type Bytes, cat, flip, seeded, sha256, u64, u8, varint } from "../signer/wire.ts";
import { Authority, endEntity, extension, integer, octets, sequence, type Validity } from "../signer/x509.ts";
import { Suite, utf16 } from "./suite.ts";

const own = signSas();
const armored = (...parts: Bytes[]) => armor("SAS SIGNATURE", cat(...parts));
const asText = (text: Bytes) => ({ "file.sas": text });
const asBytes = (...parts: Bytes[]) => asText(armored(...parts));
/** The mediator signed these claims. */
const signed = (claims: SasClaims) => asBytes(wholeOf(signSas(claims)));
/** These fields were replaced afterwards. */
const changed = (changes: Partial<SasFields>, fields = own) => asBytes(wholeOf({ ...fields, ...changes }));
const userWith = (extensions: Record<string, Bytes>) => userCertificate({ extensions }).der;
const replicaWith = (extensions: Record<string, Bytes>) => replicaCertificate({ extensions }).der;

const [MALFORMED, FORGED, LIGHT] = ["it is malformed", "the mediator's signature does not verify", "--light"];

export function serverAided(): Suite {
  const suite = new Suite("Server-aided signatures. Their certificates expired in 2025.", "sas verify --ca ca.crt file", {
    file: DATA,
    "ca.crt": CA.pem,
    ...signed({}),
  });
  for (const add of [contents, halves, chains, certificates, times, thefts, framing]) add(suite);
  return suite;
}

function contents(suite: Suite): void {
  const [PURPOSE, OTHER] = ["the purpose must be file", "the request is for another content"];
  const [mail, renewal] = [contentOf(DATA, 2, 2), contentOf(DATA, 3, 2)];
  suite.valid("BLAKE3");
  suite.valid("SHA-256", signed({ content: contentOf(DATA, 1, 2) }));
  suite.valid("light", {}, LIGHT);
  suite.rejected("a changed file", "the digest differs", { file: "pay 100\n" });
  suite.rejected("a changed file and digest", OTHER, { file: "pay 100\n", ...changed({ content: contentOf("pay 100\n") }) });
  suite.rejected("a mail's signature", PURPOSE, signed({ content: mail }));
  suite.rejected("a mail's signature, light", PURPOSE, signed({ content: mail }), LIGHT);
  suite.rejected("a renewal's signature", PURPOSE, signed({ content: renewal }));
  suite.rejected(
    "a mail's signature, relabelled as a file's",
    OTHER,
    changed({ content: contentOf(DATA, 1, 2) }, signSas({ content: mail })),
  );
  for (const purpose of [0, 4]) suite.rejected(`the purpose ${purpose}`, MALFORMED, signed({ content: contentOf(DATA, purpose) }));
  for (const hash of [0, 3]) suite.rejected(`the hash ${hash}`, MALFORMED, signed({ content: contentOf(DATA, 1, hash) }));
}

function halves(suite: Suite): void {
  const batched = signSas({ place: [2, 5] });
  const siblings = cat(batched.path).subarray(2);
  const withPath = (...parts: Bytes[]) => changed({ path: cat(...parts) }, batched);
  suite.valid("the third of a batch of 5", changed({}, batched));
  suite.valid("the last of a batch of 5", signed({ place: [4, 5] }));
  suite.valid("a batch of 200", signed({ place: [130, 200] }));
  for (const purpose of ["message", "file", "flow"]) {
    suite.rejected(`the mediator's purpose ${purpose}`, "it must be sas", signed({ purpose }));
  }
  suite.rejected("a changed salt", FORGED, changed({ salt: flip(own.salt, 0) }));
  suite.rejected("a changed batch", FORGED, changed({ batch: u64(6) }));
  suite.rejected("a changed time", FORGED, changed({ millis: u64(EPOCH * 1000 + 1) }));
  suite.rejected("a changed leaf signature", FORGED, changed({ signature: flip(own.signature, -2) }));
  suite.rejected("a changed leaf signature, light", FORGED, changed({ signature: flip(own.signature, -2) }), LIGHT);
  suite.rejected("a changed sibling", FORGED, withPath(flip(batched.path, -1)));
  suite.rejected("a changed place", FORGED, withPath(varint(3), varint(5), siblings));
  suite.rejected("a changed size that gives the same root", FORGED, withPath(varint(2), varint(6), siblings));
  suite.rejected("a place equal to the size", MALFORMED, changed({ path: cat(varint(1), varint(1)) }));
  suite.rejected("a batch of none", MALFORMED, changed({ path: cat(varint(0), varint(0)) }));
  suite.rejected("a sibling too many", MALFORMED, withPath(batched.path, seeded("sibling")));
  suite.rejected("another key than the certificate's", FORGED, signed({ key: new Key("thief", isum(2, ED25519), [1]) }));
  suite.rejected("a later secret signs for an earlier period", FORGED, signed({ period: 1, leafOf: 2 }));
  suite.rejected(
    "another certificate of the same replica key",
    FORGED,
    changed({ replica: replicaWith({ epoch: ownExtension(7, integer(1)) }) }),
  );
}

function chains(suite: Suite): void {
  const [RANGE, REVEALED, ROOT] = ["the index must be from 1 to n - 1", "the last link does not hash to the request's", "the link does not lead to the root"];
  suite.valid("the first signature", signed({ index: LENGTH - 1 }));
  suite.valid("index 1", signed({ index: 1 }));
  suite.rejected("index n, whose link is the public root", RANGE, signed({ index: LENGTH }));
  suite.rejected("index n + 1, which anyone can complete with the root", RANGE, signed({ index: LENGTH + 1 }));
  suite.rejected("index n + 1, light", RANGE, signed({ index: LENGTH + 1 }), LIGHT);
  const fromZero = userWith({ root: ownExtension(1, octets(linkAt(LENGTH + 1))) });
  suite.rejected("index 0, with links that fit", RANGE, signed({ index: 0, revealed: linkAt(0), user: fromZero }));
  suite.rejected("index 2^32 + 7", RANGE, signed({ index: 2n ** 32n + 7n, revealed: linkAt(6) }));
  suite.rejected("index 2^64 - 1", RANGE, signed({ index: 2n ** 64n - 1n, revealed: linkAt(6) }));

  suite.rejected("a changed last link", REVEALED, changed({ revealed: flip(own.revealed, 0) }));
  suite.rejected("a half, completed with its own link", REVEALED, changed({ revealed: linkAt(7) }));
  suite.rejected("a half, completed with its own link, light", REVEALED, changed({ revealed: linkAt(7) }), LIGHT);
  suite.rejected("the link two before", REVEALED, changed({ revealed: linkAt(5) }));

  const invented = signed({ revealed: linkAt(6, "mediator") });
  suite.rejected("a chain that the mediator made up", ROOT, invented);
  suite.valid("a chain that the mediator made up, light", invented, LIGHT);
  suite.rejected("a link that reaches the root too soon", ROOT, signed({ index: 7, revealed: linkAt(7) }));
  suite.rejected("a link that reaches the root too late", ROOT, signed({ index: 7, revealed: linkAt(5) }));
}

function certificates(suite: Suite): void {
  const [twin, renamed] = [new Authority("twin", "CA"), new Authority("CA", "other")];
  const [NOT_ISSUED, NOT_NAMED] = ["the CA did not issue it", "the user's certificate does not name the replica"];
  const [NO_USER, NO_REPLICA] = ["it is not a user's certificate", "it is not a replica's certificate"];
  const selfMade = signed({ user: userCertificate({ by: twin }).der });
  suite.rejected("another CA of the same name", NOT_ISSUED, { "ca.crt": twin.pem });
  suite.rejected("a replica of another CA", NOT_ISSUED, signed({ replica: replicaCertificate({ by: twin }).der }));
  suite.rejected("a replica of another CA, light", NOT_ISSUED, signed({ replica: replicaCertificate({ by: twin }).der }), LIGHT);
  suite.rejected("a user of another CA", NOT_ISSUED, selfMade);
  suite.valid("a user of another CA, light", selfMade, LIGHT);
  suite.rejected("the CA's key under another issuer's name", NOT_ISSUED, signed({ user: userCertificate({ by: renamed }).der }));
  suite.rejected("a replica's certificate with a changed signature", NOT_ISSUED, signed({ replica: flip(own.replica, -2) }));

  const bob = userWith(endEntity([email("bob@example.org"), email("alice@example.org")], "client"));
  suite.rejected("another user's certificate for the same chain", "the request has another id", changed({ user: bob }));
  suite.valid("the wanted signer", {}, "--signer alice@example.org");
  suite.rejected("another signer", "it is not the wanted one", {}, "--signer bob@example.org");
  suite.rejected(
    "the wanted signer as the subject and the second name",
    "only the first name counts",
    signed({ user: bob }),
    "--signer alice@example.org",
  );

  const naming = (...urls: string[]) => signed({ user: userWith({ urls: urlsExtension(...urls) }) });
  suite.valid("the user's second replica", naming("https://other.example:8443", REPLICA_URL));
  suite.valid("the host in capitals", naming("https://MEDIATOR.example:8443"));
  suite.rejected("a second URL that is none", NO_USER, naming(REPLICA_URL, "junk"));
  suite.rejected(
    "a replica with two URLs",
    NO_REPLICA,
    signed({ replica: replicaWith({ urls: urlsExtension(REPLICA_URL, "https://other.example:1") }) }),
  );
  suite.rejected("another host", NOT_NAMED, naming("https://other.example:8443"));
  suite.rejected("another port, light", NOT_NAMED, naming("https://mediator.example:844"), LIGHT);

  suite.rejected("a user's certificate as the replica's", NO_REPLICA, signed({ replica: cat(own.user) }));
  suite.rejected("a replica's certificate as the user's", NO_USER, signed({ user: cat(own.replica) }));
  suite.rejected("the CA's certificate as the replica's", NO_REPLICA, signed({ replica: CA.certificate.der }));
  for (const name of ["names", "root", "length", "urls", "suicide"]) {
    suite.rejected(`a user without her extension: ${name}`, NO_USER, signed({ user: userWith({ [name]: "" }) }));
  }
  for (const name of ["urls", "key"]) {
    suite.rejected(`a replica without its extension: ${name}`, NO_REPLICA, signed({ replica: replicaWith({ [name]: "" }) }));
  }
  suite.rejected(
    "a first name that is no address",
    NO_USER,
    signed({ user: userWith(endEntity([host("alice.example"), email("alice@example.org")], "client")) }),
  );
  suite.rejected("a root of 31 bytes", NO_USER, signed({ user: userWith({ root: ownExtension(1, octets(seeded("root", 31))) }) }), LIGHT);
  const ofLength = (length: number) => signed({ index: 1, user: userWith({ length: ownExtension(2, integer(length)) }) });
  suite.valid("a length of 3, light", ofLength(3), LIGHT);
  suite.valid("a length of 2^24, light", ofLength(2 ** 24), LIGHT);
  suite.rejected("a length of 2, light", NO_USER, ofLength(2), LIGHT);
  suite.rejected("a length of 2^24 + 1, light", NO_USER, ofLength(2 ** 24 + 1), LIGHT);
  suite.rejected("a byte after the user's certificate", MALFORMED, signed({ user: cat(own.user, u8(0)) }));
  suite.rejected("a byte after the replica's certificate", MALFORMED, signed({ replica: cat(own.replica, u8(0)) }));
  suite.valid("an unknown extension", signed({ user: userWith({ unknown: extension("1.2.3", sequence()) }) }));
  const replacements = ownExtension(8, sequence(octets(cat(seeded("newer replica"), REPLICA_URL))));
  suite.valid("a user who knows a newer replica", signed({ user: userWith({ epoch: ownExtension(7, integer(1)), replacements }) }));
}

function times(suite: Suite): void {
  const OUTSIDE = "a certificate was not valid then";
  const hour: Validity = [EPOCH, EPOCH + 3600];
  const parties = { user: userCertificate({ validity: hour }).der, replica: replicaCertificate({ validity: hour }).der };
  for (const [party, certificate] of Object.entries(parties)) {
    const at = (millis: number) => signed({ [party]: certificate, millis: EPOCH * 1000 + millis });
    suite.valid(`as the ${party}'s certificate begins`, at(0));
    suite.valid(`as the ${party}'s certificate ends`, at(3600_000));
    suite.rejected(`a millisecond before the ${party}'s certificate`, OUTSIDE, at(-1));
    suite.rejected(`a millisecond after the ${party}'s certificate`, OUTSIDE, at(3600_001));
    suite.rejected(`a second after the ${party}'s certificate, light`, OUTSIDE, at(3601_000), LIGHT);
  }
  suite.valid("after the CA's own certificate", { "ca.crt": new Authority("CA", "CA", [EPOCH - 2, EPOCH - 1]).pem });
  suite.rejected("a time before 1970", OUTSIDE, signed({ millis: -1 }));
  suite.rejected("a time of 2^63 - 1", MALFORMED, signed({ millis: 2n ** 63n - 1n }));
}

function thefts(suite: Suite): void {
  const [USER, MEDIATOR] = ["the user's key is stolen", "the mediator's key is stolen"];
  const [THEFTS, KEYS] = ["--thefts thefts", "--mediator-keys mediator.pub"];
  const listing = (...lines: string[]) => ({ thefts: `${lines.join("\n")}\n` });
  const keyFile = (line: string) => ({ "mediator.pub": `${line}\n` });
  const [user, replica] = [userCertificate(), replicaCertificate()];
  const userId = sha256(user.der).toString("hex");
  const listed: [string, string, number, string][] = [
    ["the user's certificate id", userId, 3, USER],
    ["the user's identity fingerprint", user.identity.toString("hex"), 3, USER],
    ["the replica's certificate id", sha256(replica.der).toString("hex"), 1, MEDIATOR],
    ["the replica's identity fingerprint", replica.identity.toString("hex"), 1, MEDIATOR],
    ["the replica's fingerprint", MEDIATOR_KEY.fingerprint, 1, MEDIATOR],
    ["the replica's public key", MEDIATOR_KEY.text, 1, MEDIATOR],
  ];
  for (const [name, id, now, cause] of listed) {
    suite.valid(`${name}, stolen later`, listing(`${id} stolen-at=${now + 1}`), THEFTS);
    suite.rejected(`${name}, stolen then`, cause, listing(`${id} stolen-at=${now}`), THEFTS);
  }
  suite.valid("somebody else's theft", listing(`${seeded("bob").toString("hex")} bob stolen-at=1`), THEFTS);
  suite.rejected("two thefts, of which the earlier counts", USER, listing(`${userId} stolen-at=2`, `${userId} stolen-at=9`), THEFTS);
  suite.notChecked("a line without a theft", "it cannot be understood", listing(`${userId} stolen=1`), THEFTS);
  suite.valid("a stated theft at the next counter", {}, "--stolen-at 4");
  suite.rejected("a stated theft at the counter", USER, {}, "--stolen-at 3");
  suite.rejected("a stated theft, light", USER, {}, `--stolen-at 3 ${LIGHT}`);

  suite.valid("before the mediator's theft and retirement", keyFile(`${MEDIATOR_KEY.text} stolen-at=2 retired-at=2`), KEYS);
  suite.rejected("the period of the mediator's theft", MEDIATOR, keyFile(`${MEDIATOR_KEY.text} stolen-at=1`), KEYS);
  suite.rejected("the period of the mediator's theft, light", MEDIATOR, keyFile(`${MEDIATOR_KEY.text} stolen-at=1`), `${KEYS} ${LIGHT}`);
  suite.rejected(
    "the period of the mediator's retirement",
    "the mediator's key is retired",
    keyFile(`${MEDIATOR_KEY.text} retired-at=1`),
    KEYS,
  );

  // A double cannot tell 2^53 from the next number.
  const edge = 2n ** 53n;
  const key = new Key("mediator", mmm(64, ED25519), [edge, edge + 1n]);
  const signedIn = (period: bigint) => ({
    ...signed({ key, period, replica: replicaCertificate({}, key).der }),
    ...keyFile(`${key.text} stolen-at=${edge + 1n}`),
  });
  suite.valid("period 2^53, with a theft one later", signedIn(edge), KEYS);
  suite.rejected("period 2^53 + 1, with a theft then", MEDIATOR, signedIn(edge + 1n), KEYS);
}

function framing(suite: Suite): void {
  const bytes = wholeOf(own);
  const text = armored(bytes);
  const NEWER = "it is a newer format";
  suite.valid("CRLF, a BOM and blanks", asText(`\ufeff \n${text.replaceAll("\n", " \r\n\t")}`));
  suite.valid("UTF-16", asText(utf16(text)));
  suite.rejected("an empty signature file", MALFORMED, asText(""));
  suite.rejected("text after the armour", MALFORMED, asText(`${text}Signed by alice\n`));
  suite.rejected("the armour of a signature file", MALFORMED, asText(armor("SIGNATURE", bytes)));
  suite.rejected("a byte left over", MALFORMED, asBytes(bytes, u8(0)));
  suite.rejected("a byte left over in the half", MALFORMED, asBytes(wholeOf(own, cat(halfOf(own), u8(0)))));
  suite.rejected("a byte left over in the mediator's signature", MALFORMED, changed({ signature: cat(own.signature, u8(0)) }));
  suite.rejected("no last link", MALFORMED, changed({ revealed: "" }));
  suite.rejected("a varint with a byte too many", MALFORMED, changed({ path: Uint8Array.of(0x80, 0, 1) }));
  suite.rejected("version 0", MALFORMED, changed({ version: u8(0) }));
  suite.rejected("a request of version 0", MALFORMED, signed({ requestVersion: 0 }));
  suite.notChecked("version 2", NEWER, changed({ version: u8(2) }));
  suite.notChecked("a request of version 2", NEWER, signed({ requestVersion: 2 }));
  suite.notChecked("a CA's file without a certificate", "there is nothing to trust", { "ca.crt": "junk\n" });
}
