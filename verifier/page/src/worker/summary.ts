// Makes one verdict of all the results.
//
// Invariant: the verdict is `valid` only if there is a result, all results are valid, and the ledger has every file.

import { byGravity, STATUSES, type Report, type Status, type Verdict } from "../protocol.ts";
import { count, quote, quoteSome, say, type Words } from "../words.ts";
import type { Ledger } from "./ledger.ts";
import { makeResult, type Outcome } from "./outcome.ts";
import { isData } from "./pairing.ts";
import { originalName, SIGNATURE_ENDING, type Item } from "./sort.ts";
import type { Trust } from "./trust.ts";

/** Each completes "2 of 5 results are". */
const PHRASES: Record<Status, string> = {
  rejected: "rejected",
  stolen: "from after a theft",
  retired: "from after a retirement",
  unchecked: "not checked",
  waiting: "waiting for a file",
  incomplete: "incomplete",
  uncovered: "not covered",
  valid: "valid",
};

const MOST_NAMED = 3;
const SECRET = "A secret key or token. No check needs it, so remove it, and never hand it to anyone";
const PAGES = {
  verify: "It looks like a verify page, which is opened in a browser and gives this page no keys. Remove it",
  report: "It looks like a report of evosign's, which proves nothing by itself. Remove it, and add the bundle that it describes",
};

export function summarise(outcomes: readonly Outcome[], items: readonly Item[], trust: Trust, ledger: Ledger): Report {
  const strays = items.filter((item) => !ledger.has(item));
  const ordered = outcomes.toSorted((one, other) => byGravity(one.status, other.status));
  let verdict = combine(ordered) ?? awaitSignature(strays, trust);
  const results = [...ordered];

  if (strays.length > 0 && outcomes.length > 0) {
    const uncovered = strayResult(strays, ledger);
    results.splice(results.filter(({ status }) => status !== "valid").length, 0, uncovered);
    if (verdict.status === "valid") {
      const hasPolicy = strays.some(({ kind }) => kind === "policy");
      verdict = { status: "uncovered", headline: uncovered.headline, detail: say`${uncovered.detail} ${hasPolicy ? "Without the policy, the" : "The"} rest is valid.`, notes: [] };
    } else if (verdict.status === "waiting") {
      verdict = warnOfUnmatched(verdict, strays, outcomes);
    }
  }

  verdict.notes = [...verdict.notes, ...trust.notes, ...secretNotes(items)];
  if (!trust.isPinned && outcomes.some(({ signedBy }) => signedBy.length > 0)) {
    verdict.notes.push(say`This rests on a key that you added, and anyone can give a key any name. Compare its fingerprint with one that you know to be the signer's.`);
  }
  if (verdict.status === "valid" && items.some(({ folder, isKept }) => folder !== "" && !isKept)) {
    verdict.notes.push(say`A browser does not show a page the symbolic links in a folder, so this says nothing of those.`);
  }
  const accounts = new Map(items.map((item) => [item.id, ledger.account(item, outcomes.length > 0 ? "uncovered" : "waiting")]));
  return { verdict, results, accounts, checkedAt: Date.now() };
}

/** `outcomes` has the gravest first. Gives null if it is empty. */
function combine(outcomes: readonly Outcome[]): Verdict | null {
  const [gravest] = outcomes;
  if (!gravest) return null;
  const { status, headline, detail, notes } = gravest;
  if (outcomes.length === 1) return { status, headline, detail, notes };

  if (status === "valid") {
    const isSameHand = outcomes.every(({ signedBy }) => JSON.stringify(signedBy) === JSON.stringify(gravest.signedBy));
    const signers = isSameHand ? say`by ${quoteSome(gravest.signedBy)}` : say`with trusted keys`;
    const subjects = quoteSome(outcomes.map(({ subject }) => subject));
    return { status, headline: say`Valid: ${subjects} are signed ${signers}`, detail: say`The result of each, below, says what it proves.`, notes: [] };
  }

  const number = (wanted: Status) => outcomes.filter((outcome) => outcome.status === wanted).length;
  const tally = STATUSES.filter(number).map((each) => `${count(number(each))} ${PHRASES[each]}`);
  const overview = say`There are ${count(outcomes.length)} results: ${tally.join(", ")}.`;
  const isOneMatter = outcomes.every((outcome) => outcome.status !== status || JSON.stringify(outcome.headline) === JSON.stringify(headline));
  if (isOneMatter) return { status, headline, detail, notes: [overview] };

  const subjects = quoteSome(outcomes.filter((outcome) => outcome.status === status).map(({ subject }) => subject));
  const share = say`${count(number(status))} of ${count(outcomes.length)} results are ${PHRASES[status]}`;
  return { status, headline: share, detail: say`These are ${subjects}. The result of each says why.`, notes: tally.length > 1 ? [overview] : [] };
}

/** A loose file that has an awaited name, but for a browser's number, was meant to be that file. Any other may just lack its signature. */
function warnOfUnmatched(waiting: Verdict, strays: readonly Item[], outcomes: readonly Outcome[]): Verdict {
  const names = new Set(outcomes.flatMap(({ awaited }) => awaited ?? []).map((name) => originalName({ name })));
  const unmatched = strays.filter((item) => isData(item) && item.folder === "" && names.has(originalName(item)));
  if (unmatched.length === 0) return waiting;
  const isOne = unmatched.length === 1;
  const headline = say`${quoteSome(unmatched.map(({ path }) => path))} ${isOne ? "matches" : "match"} nothing that was signed`;
  const detail = say`${isOne ? "It" : "Each"} may be damaged, or may not have downloaded in full. Do not use it, unless another signature covers it.`;
  return { status: "uncovered", headline, detail, notes: [say`${waiting.headline}.`, ...waiting.notes] };
}

/** There is nothing to check yet. */
function awaitSignature(strays: readonly Item[], trust: Trust): Verdict {
  const data = strays.filter((item) => isData(item) && !item.page);
  const notes = strays.flatMap((item) => (item.page ? [say`${quote(item.path)}: ${PAGES[item.page]}.`] : []));
  const wanted = data.find(({ kind }) => kind === "manifest") ?? (data.length === 1 ? data[0] : undefined);
  const key = trust.keys.length === 0 ? " The signer's public key file is needed too." : "";
  const waiting = (headline: Words, detail: Words): Verdict => ({ status: "waiting", headline, detail: say`${detail}${key}`, notes });

  if (wanted) {
    const otherwise = wanted.kind === "manifest" ? "" : ` If it has no signature of its own, add the release's SHA256SUMS and SHA256SUMS${SIGNATURE_ENDING}.`;
    return waiting(say`Add the signature ${quote(wanted.name + SIGNATURE_ENDING)}`, say`Nothing here vouches for ${quote(wanted.path)} yet.${otherwise}`);
  }
  if (data.length > 0) return waiting(say`Add the signatures`, say`Nothing here vouches for these files yet. Each needs its own signature, or a signed manifest that lists it.`);
  return waiting(say`Add what you want checked`, say`That is a file with its signature, a bundle of evidence, or the proof of a line.`);
}

function strayResult(strays: readonly Item[], ledger: Ledger): Outcome {
  const entries = strays.map((item) => {
    const remark = natureOf(item, ledger) ?? ledger.reasonFor(item) ?? "No valid signature or manifest here covers it";
    return { name: item.path, status: "uncovered" as const, remark: [remark] };
  });
  const isOne = strays.length === 1;
  const headline = say`Nothing here vouches for ${isOne ? quote(strays[0]?.path ?? "") : `${count(strays.length)} of the files`}`;
  const known = strays.flatMap((item) => {
    const nature = natureOf(item, ledger);
    return nature ? [say`${quote(item.path)}: ${nature}.`] : [];
  });
  const advice = known.slice(0, MOST_NAMED);
  if (known.length === 0) advice.push(isOne ? say`Add a signature for it, or remove it.` : say`Add signatures for them, or remove them.`);
  else if (advice.length < strays.length) advice.push(say`The list below has the others.`);
  const detail = advice.flatMap((words, place) => (place === 0 ? words : say` ${words}`));
  return makeResult("Other files", "uncovered", headline, detail, { entries });
}

/** What a stray file is and what to do about it, if a signature is not what it lacks. */
function natureOf(item: Item, ledger: Ledger): string | undefined {
  if (item.kind === "secret") return SECRET;
  if (item.kind === "policy") return ledger.reasonFor(item);
  return item.page ? PAGES[item.page] : undefined;
}

function secretNotes(items: readonly Item[]): Words[] {
  const secrets = items.filter(({ kind }) => kind === "secret").map(({ path }) => path);
  return secrets.length === 0 ? [] : [say`Keep ${quoteSome(secrets)} secret. A check needs only the public key, and nothing has left this device.`];
}
