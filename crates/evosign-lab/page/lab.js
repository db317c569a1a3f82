// The start of the lab: its views, which keep their state while another is shown.

import { byId } from "./dom.js";
import { attempt } from "./fields.js";
import { adoptUnfinishedJob } from "./form.js";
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
addEventListener("hashchange", showView);
showView();
attempt(adoptUnfinishedJob);
