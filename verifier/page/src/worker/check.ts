// One check of all the files, step by step. Start reading the worker here.
//
// The rules of verifying are the library's. This side decides which files belong together, and finds the words.

import type { Job, Message, Progress, Report, Result } from "../protocol.ts";
import { quote, say, sentence } from "../words.ts";
import { checkEvidence } from "./evidence.ts";
import { Ledger } from "./ledger.ts";
import { makeResult, unreadableResult, type Context, type Outcome } from "./outcome.ts";
import { Reader } from "./reader.ts";
import { checkSignedFiles } from "./signed-files.ts";
import { sortInputs, type Item } from "./sort.ts";
import { summarise } from "./summary.ts";
import { describeTrust } from "./trust-facts.ts";
import { gatherTrust, type Obstacle, type Trust } from "./trust.ts";

export async function check(job: Job, send: (message: Message) => void): Promise<Report> {
  const reader = new Reader((progress: Progress) => send({ type: "progress", progress }));
  const ledger = new Ledger();
  const items = await sortInputs(job.inputs, reader);
  const trust = await gatherTrust(job.embedded, items, reader, ledger);
  send({ type: "trust", trust: describeTrust(trust) });

  const certain = trust.obstacles.filter((obstacle) => !obstacle.mayBeData);
  if (certain.length > 0) return refuse(certain, items, trust);

  const context: Context = { items: items.filter(({ isKept }) => !isKept), trust, reader, ledger };
  const outcomes = [...(await checkSignedFiles(context)), ...(await checkEvidence(context))];
  for (const item of items) {
    if (item.problem !== null && !ledger.has(item)) outcomes.push(unreadableResult(item, item.problem, ledger));
  }

  const standing = trust.obstacles.filter((obstacle) => !isExcused(obstacle, outcomes, ledger));
  return standing.length > 0 ? refuse(standing, items, trust) : summarise(outcomes, items, trust, ledger);
}

/**
 * A file that only resembles a key file, such as an SSH key in a release, is data if it is validly signed.
 * While nothing at all is accepted, it is enough that a signature names it.
 */
function isExcused({ item }: Obstacle, outcomes: readonly Outcome[], ledger: Ledger): boolean {
  if (!item) return false;
  const acceptsNothing = outcomes.every((outcome) => outcome.signedBy.length === 0);
  return ledger.statusOf(item) === "valid" || (acceptsNothing && ledger.has(item));
}

/** Gives no verdict on anything, because it is not known whom to trust. */
function refuse(obstacles: readonly Obstacle[], items: readonly Item[], trust: Trust): Report {
  const ledger = new Ledger();
  for (const item of items) ledger.record(item, "unchecked");
  return summarise(obstacles.map(obstacleResult), items, { ...trust, notes: [] }, ledger);
}

function obstacleResult({ item, problem, advice }: Obstacle): Outcome {
  const subject = item?.path ?? "This page";
  const headline: Result["headline"] = item ? say`Nothing was checked, because of ${quote(subject)}` : say`This page's own keys cannot be read`;
  return makeResult(subject, "unchecked", headline, say`${sentence(problem)} ${advice}`);
}
