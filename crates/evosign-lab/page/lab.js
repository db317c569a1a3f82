// The start of the lab: its views, which keep their state while another is shown.

import { byId } from "./dom.js";
import { attempt } from "./fields.js";
import { adoptEarlierJobs } from "./form.js";
import { cancelJobs } from "./jobs.js";
import { keysView } from "./keys.js";
import { adviceView, flowsView, papersView, schemesView } from "./measuring.js";
import { signingView, verifyingView } from "./signing.js";
import { singleView } from "./single.js";

const views = Object.entries({
  advice: adviceView(),
  schemes: schemesView(),
  flows: flowsView(),
  papers: papersView(),
  single: singleView(),
  keys: keysView(),
  signing: signingView(),
  verifying: verifyingView(),
});

function showView() {
  const [chosen] = views.find(([name]) => `#${name}` === location.hash) ?? views[0];
  for (const [name, view] of views) view.hidden = name !== chosen;
  for (const link of byId("menu").querySelectorAll("a")) link.ariaCurrent = link.hash === `#${chosen}` ? "page" : null;
  byId("alert").hidden = true;
}

byId("views").append(...views.map(([, view]) => view));
byId("cancel").onclick = cancelJobs;
// An alert stays until the user goes on to something else, which may then raise its own.
for (const event of ["input", "click"]) byId("views").addEventListener(event, ({ isTrusted }) => (byId("alert").hidden ||= isTrusted), { capture: true });
addEventListener("hashchange", showView);
showView();
attempt(adoptEarlierJobs);
