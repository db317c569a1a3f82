// Vectors for proofs of one line, and for checkpoints.

import { Key } from "../signer/key.ts";
import { ED25519, mmm } from "../signer/schemes.ts";
import { type Chunk, Log, minute, Sealer } from "../signer/sealer.ts";
import { armor, type Bytes, cat, flip, nth, seeded, short, u8 } from "../signer/wire.ts";
import { ABOUT, history, key } from "./history.ts";
import { Suite, utf16 } from "./suite.ts";

const { sealer, auth, mail, seal, seals, line } = history();
const MALFORMED = "it is malformed";

export function lineProofs(): Suite {
  const suite = new Suite(`Proofs of one line. ${ABOUT}`, "log check -p key.pub proof", { "key.pub": `${key.text}\n` });
  const of = (bytes: Uint8Array) => ({ proof: sealer.proof(bytes) });
  const parts = sealer.parts(auth, 4);
  const payment = (...chosen: number[]) => of(sealer.line(auth, 4, chosen.map((index) => nth(parts, index))));
  const [NO_END, APART] = ["the line does not end in a newline", "the parts do not follow each other"];

  suite.valid("a line", of(line(2)));
  suite.valid("a line in three seals", payment(0, 1, 2));
  suite.valid("a line after one that began earlier", of(line(5)));
  suite.valid("UTF-16 with CRLF", { proof: utf16(sealer.proof(line(2)).replaceAll("\n", "\r\n")) });
  suite.valid("a theft after the line", of(line(4)), "--stolen-at 4");
  suite.incomplete("a line without its newline", NO_END, of(line(7)));
  suite.incomplete("a line without its last part", NO_END, payment(0, 1));
  suite.rejected("a line without its first part", "the first piece does not start its line", payment(1, 2));
  suite.rejected("a line without its middle", APART, payment(0, 2));
  suite.rejected("a part twice", APART, payment(0, 1, 1, 2));
  suite.rejected("two lines as one", APART, of(sealer.line(auth, 2, [...sealer.parts(auth, 2), ...sealer.parts(auth, 3)])));
  suite.rejected("a whole line before the next chunk's piece", APART, of(sealer.line(auth, 3, [...sealer.parts(auth, 3), ...parts.slice(1)])));
  suite.rejected("no part", MALFORMED, payment());
  const copy = history("eve");
  const spliced = of(sealer.line(auth, 4, [nth(copy.sealer.parts(copy.auth, 4), 0), ...parts.slice(1)]));
  suite.rejected("parts from two chains", "seal 2 does not name this seal 1", spliced);

  const [part, PIECE] = [nth(sealer.parts(auth, 2), 0), short("alice logged in\n").length];
  const edited = (...bytes: Bytes[]) => of(sealer.line(auth, 2, [cat(...bytes)]));
  suite.rejected("a changed line", "it leads to another root", edited(flip(part, 1)));
  suite.rejected("a changed salt", "it leads to another root", edited(flip(part, PIECE)));
  suite.rejected("another line number", "it leads to another root", edited(flip(part, PIECE + 16)));
  suite.rejected("a byte of the line in the salt", "it leads to another root", edited(short("lice logged in\n"), part.subarray(PIECE + 1, PIECE + 16), "a", part.subarray(PIECE + 16)));
  suite.rejected("a changed date", "the signature does not verify", edited(flip(part, part.indexOf(seal(0).header) + 39)));
  suite.rejected("a changed signature", "it does not verify", edited(flip(part, -1)));
  suite.rejected("a length in more bytes than it needs", MALFORMED, edited(u8(0x80 + PIECE - 1), u8(0), part.subarray(1)));
  suite.rejected("another log's name", "the chunk has another file id", of(sealer.line(mail, 2, [part])));
  suite.rejected("another serial", "the chunk has another file id", of(sealer.line(new Log(1, auth.path), 2, [part])));
  suite.rejected("a byte left over", MALFORMED, of(cat(line(2), u8(0))));
  suite.rejected("another key", "it is not trusted", { proof: armor("LOG PROOF", cat(u8(1), seeded("id"), line(2))) });
  suite.notChecked("version 2", "it is a newer format", { proof: armor("LOG PROOF", cat(u8(2), key.id, line(2))) });
  suite.rejected("a theft before the last part", "a piece is from a stolen period", of(line(4)), "--stolen-at 3");
  suite.rejected("a retirement before the last part", "a piece is from a retired period", { ...of(line(4)), "key.pub": `${key.text} retired-at=3\n` });
  suite.notChecked("a theft as a time", "it needs a policy or checkpoints", of(line(2)), "--stolen-at 2025-06-01");
  suite.rejected("a stolen line without its newline", "a piece is from a stolen period", of(line(7)), "--stolen-at 6");

  addOddSeals(suite);
  return suite;
}

/** Seals that are soundly signed, and that no honest sealer makes. */
function addOddSeals(suite: Suite): void {
  function sealed(append: (log: Log) => Chunk, { time = minute(0), purpose = "log", signer = key, period = 0n } = {}) {
    const [own, log] = [new Sealer(signer, period), new Log(0, "/a.log")];
    const chunk = append(log);
    own.seal(time, [chunk], { purpose });
    return { "key.pub": `${signer.text}\n`, proof: own.proof(own.line(log, chunk.firstLine)) };
  }
  const plain = (log: Log) => log.append("a\n");
  const RANGE = "a number is out of range";

  suite.valid("a line that is not UTF-8", sealed((log) => log.append(Uint8Array.of(0xff, 0, 0x1b, 10))));
  suite.valid("a chunk of 1,024 lines", sealed((log) => log.append("a\n".repeat(1024))));
  suite.valid("line 2^62", sealed((log) => log.append("a\n", { line: 2n ** 62n, offset: 2n ** 62n })));
  const period = 2n ** 53n + 1n;
  const late = sealed(plain, { signer: new Key("log", mmm(64, ED25519), [period]), period });
  suite.valid("period 2^53 + 1", late, `--stolen-at ${period + 1n}`);
  suite.rejected("period 2^53 + 1, with a theft then", "it is stolen", late, `--stolen-at ${period}`);
  suite.valid("the last date", sealed(plain, { time: 253402207200999 }));
  suite.rejected("a millisecond after the last date", RANGE, sealed(plain, { time: 253402207201000 }));
  suite.rejected("a millisecond before the first date", RANGE, sealed(plain, { time: -377705023201001 }));
  suite.rejected("the purpose message", "it must be log", sealed(plain, { purpose: "message" }));
  suite.rejected("a chunk of 1,025 lines", RANGE, sealed((log) => log.append("a\n".repeat(1025))));
  suite.rejected("a chunk of over 1 MiB", RANGE, sealed((log) => log.append("a\n", { bytes: 2 ** 20 + 1 })));
  suite.rejected("line 0", RANGE, sealed((log) => log.append("a\n", { line: 0 })));
  suite.rejected("line 2^62 + 1", RANGE, sealed((log) => log.append("a\n", { line: 2n ** 62n + 1n })));
  suite.rejected("more pieces than leaves", "they must be as many", sealed((log) => log.append("a\n", { pieces: 2 })));
  suite.rejected("the flag 2", MALFORMED, sealed((log) => log.append("a\n", { late: 2 })));
  suite.incomplete("no newline in a chunk that is not open", "the line does not end in a newline", sealed((log) => log.append("a", { open: 0 })));
}

export function checkpoints(): Suite {
  const suite = new Suite(
    `Checkpoints, against a bundle with line 3, from seal 1, and links up to seal 4. ${ABOUT}`,
    "log check -p key.pub --checkpoint kept bundle",
    { "key.pub": `${key.text}\n`, bundle: sealer.bundle({ lines: [line(3)], links: seals(2, 4) }) },
  );
  const at = (period: number, received?: number) => sealer.checkpoint(seal(period), received && minute(received));
  const copy = history("eve");
  const foreign = at(1).replace(key.fingerprint, "0".repeat(64));
  const [OTHER_SEAL, UNANCHORED] = ["it names another seal", "the bundle does not lead to a later checkpoint"];

  suite.valid("of the seal", { kept: at(1) });
  suite.valid("of a link", { kept: at(4) });
  suite.valid("of the seal before", { kept: at(0) });
  suite.valid("one within reach and one beyond", { kept: at(3) + at(7) });
  suite.valid("beside another key's", { kept: foreign + at(1) });
  suite.valid("comments, CRLF and rewrapping", { kept: `# host\r\n${at(1, 11).replace(/.{40}/g, "$&\n").replaceAll("\n", " # x\r\n")}` });
  suite.valid("the same time with an offset", { kept: at(1).replace("00:10:00.000Z", "01:10:00+01:00") });
  suite.incomplete("beyond the links", UNANCHORED, { kept: at(5) });
  suite.valid("beyond the links, with a later theft stated", { kept: at(5) }, "--stolen-at 8");
  suite.incomplete("beyond the links, with a later retirement", UNANCHORED, { kept: at(5), "key.pub": `${key.text} retired-at=8\n` });
  suite.incomplete("past a gap in the links", UNANCHORED, { kept: at(4), bundle: sealer.bundle({ lines: [line(3)], links: seals(3, 4) }) });
  suite.incomplete("of one of two seals", UNANCHORED, { kept: at(4), bundle: sealer.bundle({ lines: [line(1), line(6)] }) });

  suite.rejected("of a copy's seal", OTHER_SEAL, { kept: sealer.checkpoint(copy.seal(1)) });
  suite.rejected("of a copy's later seal", OTHER_SEAL, { kept: at(1) + sealer.checkpoint(copy.seal(4)) });
  suite.rejected("of another seal before", "seal 1 names another", { kept: sealer.checkpoint({ ...seal(0), hash: seeded("seal") }) });
  suite.rejected("with another period", OTHER_SEAL, { kept: at(1).replace("period 1", "period 2") });
  suite.rejected("a year off", "its time is not the seal's", { kept: at(1).replace("time 2025", "time 2024") });
  suite.rejected("only another key's", "none is of this key", { kept: foreign });

  const [THEFT, LATE] = ["--stolen-at 2025-01-01T01:00:00Z", "no checkpoint of the seal was received before the theft"];
  suite.valid("received before the theft", { kept: at(1, 59) }, THEFT);
  suite.valid("one beyond the links, received before the theft", { kept: at(5, 59) }, THEFT);
  suite.valid("a link's, received before the theft", { kept: at(4, 59) }, THEFT);
  suite.rejected("received at the theft", LATE, { kept: at(1, 60) }, THEFT);
  suite.rejected("dated before the theft, and never received", LATE, { kept: at(1) }, THEFT);
  suite.rejected("only an earlier one was received in time", LATE, { kept: at(0, 1) + at(1, 61) }, THEFT);
  suite.rejected("only another key's was received in time", LATE, { kept: `${foreign}received 2025-01-01T00:11:00Z\n${at(1)}` }, THEFT);

  suite.notChecked("an empty file", "it has no checkpoint", { kept: "# none\n" });
  suite.notChecked("no seal line", MALFORMED, { kept: at(1).replace(/seal .*\n/, "") });
  suite.notChecked("a short hash", MALFORMED, { kept: at(1).replace(/.\n$/, "\n") });
  suite.notChecked("a time without an offset", MALFORMED, { kept: at(1).replace("Z", "") });
  suite.notChecked("a month of one digit", MALFORMED, { kept: at(1).replace("2025-01", "2025-1") });
  suite.notChecked("text after it", MALFORMED, { kept: `${at(1)}ok\n` });
  suite.notChecked("version 2", "it is a newer format", { kept: at(1).replace("checkpoint 1", "checkpoint 2") });
  return suite;
}
