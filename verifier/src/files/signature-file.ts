// Parses a `.evosig` file, of one signer or several (docs/formats.md, "Signature file").

import { equal } from "../encoding/bytes.ts";
import { Reader } from "../encoding/reader.ts";
import { decodeText, lossyUtf8, unarmor, withoutBlanks } from "../encoding/text.ts";
import { Invalid } from "../errors.ts";
import { fingerprintOf } from "../keys/public-key.ts";
import { readSignature } from "../schemes/signature.ts";
import type { HashName, SignatureFile, Statement, UnverifiedSigner } from "../types.ts";

const WHAT = "the signature file";
const MAX_NAME_BYTES = 4096;
const MAX_COMMENT_BYTES = 65536;
const MAX_SIGNERS = 64;
const HASHES = new Map<number, HashName>([
  [1, "blake3"],
  [2, "sha256"],
]);

/** Parses a signature file, to learn which hash it needs. This verifies nothing. */
export function parseSignatureFile(file: Uint8Array): SignatureFile {
  const bytes = unarmor(withoutBlanks(decodeText(file)), "SIGNATURE", WHAT);
  if (bytes === null) throw new Invalid("it is not an evosign signature");

  return Reader.whole(bytes, WHAT, (reader) => {
    const signers = reader.version(2) === 1 ? [readSigner(reader)] : readSeveral(reader);
    const { hash, digest } = signers[0]?.statement ?? reader.fail("it has no signer");
    if (signers.some(({ statement }) => statement.hash !== hash || !equal(statement.digest, digest))) {
      reader.fail("its signers signed different files");
    }
    if (new Set(signers.map((signer) => signer.fingerprint)).size < signers.length) {
      reader.fail("one key stands in it twice");
    }
    return { hash, digest, signers };
  });
}

export function readStatement(reader: Reader): Statement {
  const time = reader.time();
  const hash = HASHES.get(reader.u8()) ?? reader.fail("it names an unknown hash");
  const digest = reader.hash();
  const name = reader.sized();
  const comment = reader.sized();
  if (name.length > MAX_NAME_BYTES) reader.fail(`its name has over ${MAX_NAME_BYTES} bytes`);
  if (comment.length > MAX_COMMENT_BYTES) reader.fail(`its comment has over ${MAX_COMMENT_BYTES} bytes`);
  return { time, hash, digest, name: lossyUtf8(name), comment: reader.text(comment) };
}

function readSeveral(reader: Reader): UnverifiedSigner[] {
  const count = reader.u8();
  if (count < 2 || count > MAX_SIGNERS) reader.fail(`several signers must be from 2 to ${MAX_SIGNERS}`);
  return Array.from({ length: count }, () =>
    Reader.whole(reader.sized(), WHAT, (inner) => {
      if (inner.u8() !== 1) inner.fail("a signer's part is not of version 1");
      return readSigner(inner);
    }),
  );
}

function readSigner(reader: Reader): UnverifiedSigner {
  // The key inside is never used to verify. It only says which of the trusted keys to look for.
  const fingerprint = fingerprintOf(reader.sized());
  const [statement, statementBytes] = reader.capture(() => readStatement(reader));
  const [{ period }, signatureBytes] = reader.capture(() => readSignature(reader));
  return { fingerprint, period, statement, encoded: { statement: statementBytes, signature: signatureBytes } };
}
