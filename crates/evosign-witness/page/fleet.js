// The list of hosts. The server searches and sorts, so the page holds one screenful of any fleet.
// What is shown is kept in the address, so that a view can be passed on as a link.

import { showDetails } from "./details.js";
import { byId, make, update } from "./dom.js";
import { STATES, badge, count, relative, utc } from "./words.js";

/** @import { Fleet, Host, State } from "./types.d.ts" */

const REFRESH_MS = 1000;
const TIMEOUT_MS = 5000;

const search = /** @type {HTMLInputElement} */ (byId("search"));
const details = /** @type {HTMLDialogElement} */ (byId("details"));

/** @type {Fleet | undefined} */
let shown;
/** Counts refreshes, so that a slow answer cannot overwrite a newer one. */
let latest = 0;
let timer = 0;

const view = () => new URLSearchParams(location.hash.slice(1));

/** @param {Record<string, string | number>} changes An empty value or 0 takes its setting away. */
function change(changes) {
  const next = view();
  for (const [name, value] of Object.entries(changes)) {
    if (value) next.set(name, String(value));
    else next.delete(name);
  }
  history.replaceState(null, "", `#${next}`);
  refresh();
}

/**
 * Gives `null` for something that does not exist.
 * @param {string} path
 */
async function get(path) {
  const response = await fetch(path, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  return response.status === 404 ? null : response.json();
}

async function refresh() {
  const [own, id] = [++latest, view().get("host")];
  clearTimeout(timer);
  try {
    const [fleet, host] = await Promise.all([get(`api/hosts?${view()}`), id && get(`api/hosts/${encodeURIComponent(id)}`)]);
    if (own !== latest) return;
    showFleet(fleet);
    showLink(fleet.healthy, fleet.healthy ? "Live" : "The database is unavailable");
    if (host) showDetails(host, fleet);
    if (host && !details.open) details.showModal();
    if (!host && details.open) details.close();
  } catch {
    if (own !== latest) return;
    showLink(false, `No answer from the witness${shown ? ` since ${utc(shown.now)}` : ""}`);
  }
  timer = setTimeout(refresh, REFRESH_MS);
}

/**
 * @param {boolean} isLive
 * @param {string} text
 */
function showLink(isLive, text) {
  document.body.classList.toggle("stale", !isLive);
  update(byId("link"), [document.createTextNode(text)]);
}

/** @param {Fleet} fleet */
function showFleet(fleet) {
  shown = fleet;
  const { counts, matching, offset, hosts } = fleet;
  const total = Object.values(counts).reduce((sum, number) => sum + number);
  const troubled = total - counts.ok - counts.retired;
  document.title = `${troubled ? `(${count(troubled)}) ` : ""}Fleet · evosign witness`;
  byId("witness").textContent = fleet.witness;
  byId("headline").textContent = headline(troubled, total - counts.retired);

  const states = /** @type {State[]} */ (Object.keys(STATES));
  update(byId("states"), states.map((state) => tile(state, counts[state])));
  update(byId("hosts"), hosts.map((host) => row(host, fleet.now)));
  byId("range").textContent = matching ? `${count(offset + 1)}–${count(offset + hosts.length)} of ${count(matching)}` : "";
  byId("previous").toggleAttribute("disabled", offset === 0);
  byId("next").toggleAttribute("disabled", offset + hosts.length >= matching);
  byId("empty").hidden = matching > 0;
  byId("empty").textContent = total ? "No host matches." : "To add a host, run evosign witness enroll on it, with this witness's policy and token.";
}

/**
 * @param {number} troubled
 * @param {number} watched
 */
function headline(troubled, watched) {
  if (troubled) return `${count(troubled)} of ${count(watched)} ${watched > 1 ? "hosts" : "host"} ${troubled > 1 ? "need" : "needs"} attention`;
  if (!watched) return "No host is being watched";
  return watched > 1 ? `All ${count(watched)} hosts are in order` : "The one host is in order";
}

/**
 * @param {State} state
 * @param {number} number
 */
function tile(state, number) {
  const attributes = { type: "button", class: `tile ${number ? state : "none"}`, "data-state": state, "aria-pressed": String(view().get("state") === state) };
  return make("button", attributes, make("b", {}, count(number)), " ", make("span", {}, STATES[state].label));
}

/**
 * @param {Host} host
 * @param {string} now
 */
function row({ id, name, origin, state, size, seal, seen, alerts }, now) {
  const time = (/** @type {string | undefined} */ time) => (time ? make("td", { title: utc(time) }, relative(time, now)) : make("td", { class: "quiet" }, "–"));
  const remark = alerts.length ? make("small", {}, alerts[0].message) : make("small", { class: "code" }, origin.replace(/^evosign\/key\/(.{16}).*/, "$1"));
  return make(
    "tr",
    { "data-id": id },
    make("td", {}, badge(state)),
    make("td", { class: "host" }, make("button", { type: "button" }, name || "(no name)"), remark),
    make("td", { class: "number" }, count(size)),
    time(seal?.time),
    time(seal?.due),
    time(seen),
  );
}

/**
 * @param {Event} event
 * @param {string} name
 */
function dataAt(event, name) {
  return /** @type {Element} */ (event.target).closest(`[data-${name}]`)?.getAttribute(`data-${name}`) ?? "";
}

function followAddress() {
  search.value = view().get("search") ?? "";
  refresh();
}

search.addEventListener("input", () => change({ search: search.value, offset: 0 }));
byId("previous").addEventListener("click", () => shown && change({ offset: Math.max(0, shown.offset - shown.page_size) }));
byId("next").addEventListener("click", () => shown && change({ offset: shown.offset + shown.page_size }));
byId("states").addEventListener("click", (event) => {
  const state = dataAt(event, "state");
  change({ state: state === view().get("state") ? "" : state, offset: 0 });
});
byId("hosts").addEventListener("click", (event) => change({ host: dataAt(event, "id") }));
byId("close").addEventListener("click", () => details.close());
details.addEventListener("close", () => change({ host: "" }));
addEventListener("hashchange", followAddress);
followAddress();
