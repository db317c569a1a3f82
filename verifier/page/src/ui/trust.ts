// Shows which keys and witnesses the verdicts rest on, and where they came from.

import type { TrustSummary } from "../protocol.ts";
import { formatTime } from "../words.ts";
import { byId, fill, make } from "./dom.ts";
import { factList } from "./parts.ts";

export function showTrust(trust: TrustSummary): void {
  const keys = trust.keys.map(({ name, warning, facts }) => {
    const title = [make("h3", {}, [{ quoted: name }])];
    const warnings = warning ? [make("span", { class: "badge", "data-status": "incomplete" }, [warning])] : [];
    return make("div", { class: "key" }, [make("div", { class: "top" }, [...title, ...warnings]), factList(facts)]);
  });
  const policy = trust.policy.length > 0 ? [make("div", { class: "key" }, [make("h3", {}, ["Witnesses"]), factList(trust.policy)])] : [];
  fill(byId("trusted"), [make("p", { class: "quiet" }, [origin(trust)]), ...keys, ...policy]);
  if (trust.version) fill(byId("version"), [`evosign ${trust.version}`]);
}

/** For the moment between a change of the files and the reading of their keys. */
export function showTrustUnknown(): void {
  fill(byId("trusted"), [make("p", { class: "quiet" }, ["The key files have not been read yet."])]);
}

function origin({ isPinned, embeddedAt, keys }: TrustSummary): string {
  if (isPinned) {
    const when = embeddedAt === null ? "" : ` on ${formatTime(embeddedAt)}`;
    return `Embedded in this page${when}. It trusts no other key, and learns of a later theft only from a key file that you add.`;
  }
  if (keys.length === 0) return "None yet. This page has no keys of its own, so add the signer's public key file. A key inside a signature or a bundle is never trusted.";
  return "This page has no keys of its own, and trusts those that you added. Compare each fingerprint with one that you know to be the signer's.";
}
