// Describes the trusted keys and witnesses for the panel that always shows them.

import { periodStart, type Policy, type TrustedKey } from "../../../src/index.ts";
import type { Fact, TrustSummary } from "../protocol.ts";
import { formatTime, quote, quoteSome, say, type Words } from "../words.ts";
import { fact, fingerprintFact, keyName } from "./outcome.ts";
import type { Trust } from "./trust.ts";

export function describeTrust(trust: Trust): TrustSummary {
  return {
    isPinned: trust.isPinned,
    embeddedAt: trust.embeddedAt,
    version: trust.version,
    worthKeeping: trust.worthKeeping,
    keys: trust.keys.map((key) => ({ name: keyName(key), warning: warningFor(key), facts: keyFacts(key, trust) })),
    policy: trust.policy ? policyFacts(trust.policy, trust) : [],
  };
}

function warningFor(key: TrustedKey): string | null {
  if (key.stolenAt !== null) return "Stolen";
  return key.retiredAt === null ? null : "Retired";
}

function keyFacts(key: TrustedKey, trust: Trust): Fact[] {
  const facts = [fingerprintFact(key.fingerprint), fact("Scheme", key.scheme)];
  facts.push(fact("Theft", key.stolenAt === null ? "None known here" : describeEnd(key, key.stolenAt)));
  if (key.stolenTime !== null && trust.policy) facts.push(fact("Receipts", `Only those from before ${formatTime(key.stolenTime)} count`));
  if (key.retiredAt !== null) facts.push(fact("Retirement", describeEnd(key, key.retiredAt)));
  if (!trust.isPinned) {
    const sources = trust.keyFiles.filter(({ content }) => content.some((other) => other.fingerprint === key.fingerprint));
    facts.push(fact("From", quoteSome(sources.map(({ item }) => item.path))));
  }
  return facts;
}

function describeEnd(key: TrustedKey, period: bigint): string {
  const start = periodStart(key, period);
  return `Period ${period}${start === null ? "" : ` (from ${formatTime(start)})`} and all later ones are rejected`;
}

function policyFacts(policy: Policy, { policyFile, embeddedAt }: Trust): Fact[] {
  const embedded = `Embedded in this page${embeddedAt === null ? "" : ` on ${formatTime(embeddedAt)}`}`;
  return [
    fact("Demanded", quorum(policy)),
    ...policy.witnesses.map(({ name, key }) => fact("Witness", say`${quote(name)}, with the key ${quote(`${key.name}+${key.id}`)}`)),
    ...policy.groups.filter(({ name }) => name !== policy.quorum).map((group) => fact("Group", say`${quote(group.name)}: ${members(group)}`)),
    fact("From", policyFile ? quote(policyFile.path) : embedded),
  ];
}

function quorum(policy: Policy): Words {
  const group = policy.groups.find(({ name }) => name === policy.quorum);
  return group ? say`Cosignatures by ${members(group)}` : say`A cosignature by ${quote(policy.quorum)}`;
}

function members(group: Policy["groups"][number]): Words {
  return say`${String(group.needed)} of ${quoteSome(group.members)}`;
}
