// Vectors for bundles of evidence: selections, spans, and their cosignatures.

import { type BundleParts, Log, minute, Sealer, type SpanParts } from "../signer/sealer.ts";
import { cat, flip, list, nth, seeded, short, u8, varint } from "../signer/wire.ts";
import { noteOf, NoteSigner, originOf } from "../signer/witness.ts";
import { ABOUT, history, key } from "./history.ts";
import { Suite } from "./suite.ts";

const { sealer, auth, mail, seal, seals, line } = history();
const copy = history("eve");
const witness = new NoteSigner("witness.example");

const of = (parts: BundleParts) => ({ bundle: sealer.bundle(parts) });
const span = (claim: Partial<SpanParts> & Pick<SpanParts, "seals">, rest: BundleParts = {}) =>
  of({ span: { paths: [auth.path], names: [auth, mail], ...claim }, ...rest });
const [MALFORMED, NO_END] = ["it is malformed", "a line does not end in a newline"];

export function bundles(): Suite {
  const suite = new Suite(`Bundles of evidence. ${ABOUT}`, "log check -p key.pub bundle", {
    "key.pub": `${key.text}\n`,
    policy: `witness w ${witness.text}\nquorum w\n`,
  });
  addSelections(suite);
  addBounds(suite);
  addContents(suite);
  addLinesOverBounds(suite);
  addOddChains(suite);
  addCosignatures(suite);
  return suite;
}

function addSelections(suite: Suite): void {
  const two = of({ lines: [line(4), sealer.line(mail, 1)] });
  suite.valid("a selection", two);
  suite.valid("a link from past the theft", of({ lines: [line(1)], links: seals(1, 2) }), "--stolen-at 1");
  suite.incomplete("an empty selection", "it proves no line", of({}));
  suite.incomplete("a selected line without its newline", NO_END, of({ lines: [line(1), line(7)] }));
  suite.rejected("a line with two proofs", "it would be shown twice", of({ lines: [line(1), line(1)] }));
  suite.rejected("a changed line among sound ones", "its proof fails", of({ lines: [line(1), flip(line(2), auth.name.length + 2)] }));
  suite.rejected("two seals of one period", "their hashes differ", of({ lines: [line(5), copy.line(4)] }));
  suite.rejected("seals of two chains", "one does not name the other", of({ lines: [line(5), copy.line(6)] }));
  suite.rejected("a link of another chain", "it does not name the seal before", of({ lines: [line(3)], links: copy.seals(2, 2) }));
  suite.rejected("a link that contradicts its seal", "their hashes differ", of({ lines: [line(3)], links: copy.seals(1, 1) }));
  suite.rejected("a selected line from past the theft", "a piece is from a stolen period", two, "--stolen-at 3");
  suite.rejected("a selected line from past the retirement", "a piece is from a retired period", { ...two, "key.pub": `${key.text} retired-at=3\n` });
  suite.rejected("a theft as a time, with nothing to date it by", "no seal is known to precede it", two, "--stolen-at 2025-06-01");
}

function addBounds(suite: Suite): void {
  const closed = span({ from: minute(35), to: minute(45), seals: seals(3, 5) });
  const [START, END] = ["no seal opens the span", "no seal closes the span"];
  suite.valid("a span from seal 0", span({ seals: seals(0, 5) }));
  suite.valid("a span between two seals", closed);
  suite.valid("a seal at each bound", span({ from: minute(40), to: minute(50), seals: seals(3, 5) }));
  suite.valid("bodies that share nothing", span({ seals: seals(0, 3), shares: false }));
  suite.incomplete("a first seal that is dated at the bound", START, span({ from: minute(40), seals: seals(4, 5) }));
  suite.incomplete("no bound, and no seal 0", START, span({ seals: seals(4, 5) }));
  suite.incomplete("a last seal before the bound", END, span({ from: minute(35), to: minute(50) + 1, seals: seals(3, 5) }));
  suite.incomplete("a span without a line", "it proves no line", span({ from: minute(45), to: minute(55), seals: seals(4, 6) }));
  suite.incomplete("a closing seal from past the theft", "the thief could have dated it", closed, "--stolen-at 5");
  suite.incomplete("a closing seal from past the retirement", "it does not count", { ...closed, "key.pub": `${key.text} retired-at=5\n` });
  suite.rejected("a span's line from past the theft", "a piece is from a stolen period", closed, "--stolen-at 4");
  suite.rejected("a seal that is left out", "the periods are not contiguous", span({ seals: [seal(0), seal(4)] }));
  suite.rejected("a seal twice", "the periods are not contiguous", span({ from: minute(35), seals: [...seals(3, 5), seal(5)] }));
  suite.rejected("a span of two chains", "a seal does not name the one before", span({ from: minute(35), seals: [...seals(3, 4), copy.seal(5)] }));
  suite.rejected("a span without a seal", MALFORMED, span({ seals: [] }));
  const forged = { ...seal(5), signed: { ...seal(5).signed, leafSignature: flip(seal(5).signed.leafSignature, -1) } };
  suite.rejected("a forged closing seal", "its signature fails", span({ from: minute(35), to: minute(45), seals: [...seals(3, 4), forged] }));
}

function addContents(suite: Suite): void {
  const [own, others] = [nth(seal(0).chunks, 0), nth(seal(0).chunks, 1)];
  const first = (claim: Partial<SpanParts>) => span({ seals: seals(0, 0), ...claim });
  const ALTERED = "the bytes are not the chunk's";
  suite.valid("two logs", first({ paths: [auth.path, mail.path] }));
  suite.valid("a log that has no line in the span", first({ paths: [auth.path, "/var/log/quiet.log"] }));
  suite.valid("a path with a repeated slash", first({ paths: ["/var//log/auth.log"], chunks: [own] }));
  suite.incomplete("a log that is not named", "its lines could be of any log", first({ names: [auth] }));
  suite.incomplete("a log under a false name", "its lines could be of any log", first({ names: [auth, new Log(1, "/x")] }));
  suite.rejected("a changed line", ALTERED, first({ chunks: [{ ...own, pieces: [cat("boot\nmallory was here\n")] }] }));
  suite.rejected("a dropped line", ALTERED, first({ chunks: [{ ...own, pieces: own.pieces.slice(1) }] }));
  suite.rejected("lines in another order", ALTERED, first({ chunks: [{ ...own, pieces: own.pieces.toReversed() }] }));
  suite.rejected("another seed", ALTERED, first({ chunks: [{ ...own, seed: seeded("seed", 16) }] }));
  suite.rejected("a chunk that is left out", "it has no bytes", first({ paths: [auth.path, mail.path], chunks: [own] }));
  suite.rejected("a chunk too many", "its bytes are left over", first({ chunks: [own, others] }));
  suite.rejected("an entry that is left out", "the signature fails", first({ seals: [{ ...seal(0), entries: seal(0).entries.slice(0, 1) }] }));
}

function addLinesOverBounds(suite: Suite): void {
  const parts = sealer.parts(auth, 4);
  const payment = (count: number) => sealer.line(auth, 4, parts.slice(0, count));
  const before = (...lines: Buffer[]) => span({ to: minute(15), seals: seals(0, 2) }, { lines });
  const after = (...lines: Buffer[]) => span({ from: minute(25), seals: seals(2, 5) }, { lines });
  const STRAY = "it is of no line that reaches over a bound";
  suite.valid("a line over the end, with its proof", before(payment(3)));
  suite.valid("a line over the start, with its proof", after(payment(3)));
  suite.incomplete("a line over the end", NO_END, before());
  suite.incomplete("a line over the end, with a part of its proof", NO_END, before(payment(2)));
  suite.incomplete("a line over the start", "its start is not proven", after());
  suite.incomplete("a span's last line without its newline", NO_END, span({ from: minute(55), seals: seals(5, 7) }));
  suite.rejected("a proof without the closing seal's piece", "it hides what the span has", before(payment(1)));
  suite.rejected("a proof without the run's piece", "it hides what the span has", after(payment(2)));
  suite.rejected("a proof of a line inside the span", STRAY, before(payment(3), line(1)));
  suite.rejected("a proof of a line outside the span", STRAY, after(payment(3), line(1)));
  suite.rejected("a line whose end is from past the theft", "a piece is from a stolen period", before(payment(3)), "--stolen-at 3");
}

/** Chains of their own: with rotations, a clock that stepped, or entries that no honest sealer writes. */
function addOddChains(suite: Suite): void {
  function chain(fill: (own: Sealer, log: Log) => Partial<SpanParts> & BundleParts, path = "/l/app.log") {
    const [own, log] = [new Sealer(key), new Log(0, path)];
    own.seal(minute(0), [log.append("a\n")]);
    const { links, ...claim } = fill(own, log);
    return { bundle: own.bundle({ span: { paths: [path], names: [log], seals: own.seals, ...claim }, links }) };
  }
  const leavingOut = (other: string, path?: string) =>
    chain((own, log) => {
      const omitted = new Log(1, other);
      own.seal(minute(1), [omitted.append("b\n")]);
      return { names: [log, omitted] };
    }, path);
  const withEntry = (...entry: Uint8Array[]) => chain((own) => ({ seals: [...own.seals, own.seal(minute(1), [cat(...entry)])] }));

  for (const name of ["app.log.1", "app.log-20250101.gz", "app.log.old", "app.1.log", "app-2025-01-01T12:00:00.log"]) {
    suite.incomplete(`without ${name}`, "it is a rotation of app.log", leavingOut(`/l/${name}`));
  }
  for (const name of ["app-1.log", "app.log.bak", "old/app.log.1"]) suite.valid(`without ${name}`, leavingOut(`/l/${name}`));
  const journal = (name: string, digit: string) => `/j/${name}.journal/${digit.repeat(32)}.journal`;
  suite.incomplete("without an archived journal", "it is a rotation", leavingOut(journal("system@1", "b"), journal("system", "a")));
  suite.valid("without another journal", leavingOut(journal("user-1000", "b"), journal("system", "a")));
  suite.rejected("without a second file at the same path", "its chunk has no bytes", chain((own, log) => {
    const next = new Log(1, log.path);
    own.seal(minute(1), [next.append("b\n")]);
    return { names: [log, next], chunks: nth(own.seals, 0).chunks };
  }));

  suite.incomplete("a closing seal in the future", "it is over five minutes ahead", chain((own) => {
    own.seal(Date.UTC(2999, 0));
    return { to: minute(10) };
  }));
  suite.incomplete("a later link inside the span", "the clock stepped back", chain((own) => {
    own.seal(minute(20));
    return { to: minute(10), seals: [...own.seals], links: [own.seal(minute(5))] };
  }));
  suite.rejected("a chunk that skips bytes", "it does not start where the last ended", chain((own, log) => {
    own.seal(minute(1), [log.append("b\n", { offset: 3 })]);
    return {};
  }));
  suite.rejected("a piece with a newline inside", "the bytes are cut otherwise", chain((own, log) => {
    own.seal(minute(1), [log.append(["b\nc\n"])]);
    return {};
  }));

  const policy = (...logs: string[]) => cat(u8(4), short("host"), u8(0), list(logs.map(short)), ...Array(6).fill(varint(0)));
  suite.valid("an alarm", withEntry(u8(10), u8(1), u8(0), short("a log was cut")));
  suite.valid("a policy", withEntry(policy("/a/b", "/a.b")));
  suite.rejected("a policy that is sorted by bytes", MALFORMED, withEntry(policy("/a.b", "/a/b")));
  suite.rejected("entry 13", MALFORMED, withEntry(u8(13)));
}

function addCosignatures(suite: Suite): void {
  const POLICY = "--policy policy";
  const cosigned = (periods: number[], by = witness, time = minute(55)) => sealer.cosigned(6, periods, [by], time);
  const sound = cosigned([1]);
  const third = (rest: BundleParts) => of({ lines: [line(3)], ...rest });
  const UNWITNESSED = "no quorum has cosigned a seal";

  suite.valid("a cosigned selection", third(sound), POLICY);
  suite.valid("links up to a cosigned seal", of({ lines: [line(1), line(6)], links: seals(1, 3), ...cosigned([4]) }), POLICY);
  suite.valid("a cosigned span", span({ seals: seals(0, 5) }, cosigned([5])), POLICY);
  suite.incomplete("no cosignature", UNWITNESSED, third({}), POLICY);
  suite.incomplete("no cosignature, with a theft stated", UNWITNESSED, third({}), `${POLICY} --stolen-at 8`);
  suite.incomplete("another witness", UNWITNESSED, third(cosigned([1], new NoteSigner("other.example"))), POLICY);
  suite.incomplete("a cosignature with the time 0", UNWITNESSED, third(cosigned([1], witness, 0)), POLICY);
  suite.incomplete("a checkpoint without a path", UNWITNESSED, third({ notes: sound.notes }), POLICY);
  suite.incomplete("a gap before the cosigned seal", UNWITNESSED, of({ lines: [line(1), line(6)], ...cosigned([4]) }), POLICY);
  suite.incomplete("a closing seal that is not cosigned", UNWITNESSED, span({ from: minute(35), to: minute(45), seals: seals(3, 5) }, cosigned([4])), POLICY);

  const ofCopy = third(copy.sealer.cosigned(6, [1], [witness], minute(55)));
  const note = nth(sound.notes, 0);
  suite.valid("a copy's cosignature, without a policy", ofCopy);
  suite.rejected("a copy's cosignature", "the path leads to another root", ofCopy, POLICY);
  suite.rejected("a path from a link", "only a seal has a leaf", third({ links: seals(2, 2), ...cosigned([2]) }), POLICY);
  suite.rejected("a checkpoint of another size", "the cosignature is wrong", third({ ...sound, notes: [note.replace("\n6\n", "\n7\n")] }), POLICY);
  suite.rejected("a path to no checkpoint", MALFORMED, third({ inclusions: sound.inclusions }));
  suite.rejected("a checkpoint with CRLF", MALFORMED, third({ ...sound, notes: [note.replaceAll("\n", "\r\n")] }));

  const stolenAt = (time: string) => `${POLICY} --stolen-at 2025-01-01T${time}Z`;
  const LATE = "the seal was not cosigned in a second wholly before the theft";
  const foreign = { origin: originOf(key).replace(/.$/, "x"), size: 8, root: seeded("root") };
  suite.valid("cosigned before the theft", third(sound), stolenAt("00:55:01"));
  suite.rejected("cosigned in the second of the theft", LATE, third(sound), stolenAt("00:55:00.999"));
  suite.rejected("another key was cosigned before the theft", LATE, third({ ...sound, notes: [note, noteOf(foreign, [witness.sign(foreign, 1)])] }), stolenAt("00:30:00"));
  suite.notChecked("a theft in the future", "that time has not come", third(sound), `${POLICY} --stolen-at 2999-01-01`);
}
