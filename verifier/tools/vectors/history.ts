// The chain of seals that the vectors for proofs, bundles and checkpoints share.

import { Key } from "../signer/key.ts";
import { ED25519, isum } from "../signer/schemes.ts";
import { Log, minute, type Seal, Sealer } from "../signer/sealer.ts";
import { nth } from "../signer/wire.ts";

export const ABOUT =
  "Seal n is dated 10n minutes after 2025-01-01T00:00Z. Line 4 of auth.log is `pay 100000`, " +
  "in pieces in seals 1 to 3, and its line 7, in seal 6, has no end.";

export const key = new Key("log", isum(3, ED25519), [0, 1, 2, 3, 4, 5, 6, 7]);

/** `change` goes into seal 1, so that a second call gives a chain that parts from the first one there. */
export function history(change = "") {
  const sealer = new Sealer(key);
  const [auth, mail] = [new Log(0, "/var/log/auth.log"), new Log(1, "/var/log/mail.log")];
  const texts = ["boot\nalice logged in\n", `${change || "bob"} logged in\npay 10`, "00", "00\nidle\n", "bye\n", "", "pay 10", ""];
  for (const [period, text] of texts.entries()) {
    const chunks = [text && auth.append(text), period % 2 === 0 && mail.append(`sent ${period}\n`)];
    sealer.seal(minute(10 * period), chunks.flatMap((chunk) => chunk || []));
  }
  return {
    sealer,
    auth,
    mail,
    seal: (period: number): Seal => nth(sealer.seals, period),
    /** From the one period to the other, with both. */
    seals: (first: number, last: number) => sealer.seals.slice(first, last + 1),
    line: (number: number) => sealer.line(auth, number),
  };
}
