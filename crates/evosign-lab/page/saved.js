// The start of a page that `--html` wrote.

import { byId, fill } from "./dom.js";
import { showReport } from "./report.js";

fill(byId("saved"), showReport(JSON.parse(byId("data").textContent ?? "")));
