// Shows which keys and witnesses the verdicts rest on, and where they came from.

import type { TrustSummary } from "../protocol.ts";
import { formatTime } from "../words.ts";
import { byId, fill, make } from "./dom.ts";
import { badge, factList } from "./parts.ts";

export function showTrust(trust: TrustSummary): void {
  const keys = trust.keys.map(({ name, warning, facts }) => {
    const title = make("div", { class: "top" }, [make("h3", {}, [{ quoted: name }])]);
    if (warning) title.append(badge("incomplete", warning));
    return make("div", { class: "key" }, [title, factList(facts)]);
  });
  const policy = trust.policy.length > 0 ? [make("div", { class: "key" }, [make("h3", {}, ["Witnesses"]), factList(trust.policy)])] : [];
  fill(byId("trusted"), [make("p", { class: "quiet" }, [origin(trust)]), ...keys, ...policy]);
  markTrustStale(false);
  if (trust.version) fill(byId("version"), [`evosign ${trust.version}`]);
}

/** The panel is stale from a change of the files until their keys have been read. No verdict is on show then. */
export function markTrustStale(isStale: boolean): void {
  byId("trusted").setAttribute("aria-busy", String(isStale));
  byId("stale").hidden = !isStale;
}

function origin({ isPinned, embeddedAt, keys }: TrustSummary): string {
  if (isPinned) {
    const when = embeddedAt === null ? "" : ` on ${formatTime(embeddedAt)}`;
    return `Embedded in this page${when}. It trusts no other key, and learns of a later theft only from a key file that you add.`;
  }
  if (keys.length === 0) return "None yet. This page has no keys of its own, so add the signer's public key file. A key inside a signature or a bundle is never trusted.";
  return "This page has no keys of its own, and trusts those that you added. Compare each fingerprint with one that you know to be the signer's.";
}
