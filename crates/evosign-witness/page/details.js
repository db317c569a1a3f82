// The panel of one host: its alerts and what to do, its facts, and its history.

import { chart } from "./chart.js";
import { byId, make, update } from "./dom.js";
import { STATES, badge, count, relative, utc } from "./words.js";

/** @import { Alert, Fleet, HostWithHistory, Point } from "./types.d.ts" */

const LISTED_CHECKPOINTS = 8;

/**
 * @param {HostWithHistory} host
 * @param {Fleet} fleet
 */
export function showDetails(host, fleet) {
  const when = (/** @type {string} */ time) => `${utc(time)} (${relative(time, fleet.now)})`;
  const facts = [["Origin", host.origin], ["Period", count(host.size)]];
  if (host.seal) facts.push(["Last seal", `${count(host.seal.period)}, of ${when(host.seal.time)}`], ["Next due", when(host.seal.due)]);
  facts.push(["Last report", when(host.seen)], ["Enrolled", when(host.enrolled)]);

  byId("details-name").textContent = host.name;
  update(byId("details-state"), [badge(host.state)]);
  update(byId("details-alerts"), host.alerts.map((alert) => describeAlert(alert, host.id, fleet)));
  update(
    byId("details-facts"),
    facts.flatMap(([label, text]) => [make("dt", {}, label), make("dd", { class: label === "Origin" ? "code" : "" }, text)]),
  );
  update(byId("details-history"), describeHistory(host.history, fleet.now));
}

/**
 * @param {Alert} alert
 * @param {string} id The command names the host by this, since a name could mean something to a shell.
 * @param {Fleet} fleet
 */
function describeAlert({ kind, since, times, message }, id, fleet) {
  const [verb, flag] = kind === "silent" ? ["If it is gone for good", " --retire"] : ["Once it is dealt with", ""];
  return make(
    "section",
    { class: `alert ${kind}` },
    make("h3", {}, `${STATES[kind].label}${times > 1 ? `, ${count(times)} times` : ""} since ${utc(since)}`),
    make("p", { class: "message" }, message),
    make("p", {}, `${STATES[kind].advice} ${verb}:`),
    make("code", {}, `evosign witness clear ${fleet.name}${flag} ${id}`),
  );
}

/**
 * @param {Point[] | null} history
 * @param {string} now
 */
function describeHistory(history, now) {
  if (!history?.length) {
    return [make("p", { class: "quiet" }, history ? "Nothing has been cosigned yet." : "The database is unavailable.")];
  }
  const row = (/** @type {Point} */ [second, size]) =>
    make("tr", {}, make("td", {}, utc(second * 1000)), make("td", { class: "number" }, count(size)));
  const head = make("tr", {}, make("th", {}, "Cosigned"), make("th", { class: "number" }, "Period"));
  const latest = history.slice(-LISTED_CHECKPOINTS).reverse().map(row);
  return [chart(history, Date.parse(now) / 1000), make("table", {}, make("thead", {}, head), make("tbody", {}, ...latest))];
}
