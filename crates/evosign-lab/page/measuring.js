// What `evosign bench` and `evosign advise` do.

import { box, el } from "./dom.js";
import { checkbox, field, importButton, numberInput, select, shortcut, textInput } from "./fields.js";
import { form } from "./form.js";
import { run } from "./jobs.js";
import { showResults } from "./report.js";

const SIZES = { usual: "Usual: up to five minutes", quick: "Quick: seconds, too small to judge by", full: "Full: as large as the paper's" };
/** @type {Record<string, [string, string]>} */
const USES = { ca: ["1000", "100"], checkbook: ["1", "1"], receipts: ["0.01", "1000"], tls: ["1", "100000"] };
const STUDIES = { fss: "Forward-secure signatures (Cronin and others)", effs: "eFFS (Wong and Lam)", flow: "Flows (Wong and Lam)", rsa: "Deterministic RSA (Asare)", sas: "Server-aided signatures (Ding and others)" };

export function schemesView() {
  const value = ["isum(8, ed25519)", "product(isum(4, ed25519), isum(4, ed25519))", "mmm(8, ed25519)", "bmtree(8, ed25519)"].join("\n");
  const [schemes, periods, trials, textbook] = [el("textarea", { rows: 5, value, spellcheck: false }), numberInput(255), numberInput(10), checkbox()];
  const rows = [field("Schemes, one a line", schemes), box("row", field("Periods", periods), field("Trials", trials), field("Textbook algorithms", textbook))];
  return form({
    title: "Measure schemes",
    about: "Each trial makes a key of each scheme and walks them through their periods in turn.",
    rows,
    verb: "Measure",
    request: () => ["bench", { schemes: schemes.value.split("\n"), periods: periods.valueAsNumber, trials: trials.valueAsNumber, textbook: textbook.checked }],
    show: (shown) => [showResults(shown)],
  });
}

export function adviceView() {
  const [r1, r2, periods, quantum] = [numberInput(1, "0", "any"), numberInput(1, "0", "any"), textInput("unknown"), checkbox()];
  const most = el("input", { type: "number", min: "1", placeholder: "any" });
  /** @type {Upload | undefined} */
  let costs;
  const source = el("span", { className: "note" });
  const measureHere = el("button", { type: "button", onclick: () => setCosts(undefined) }, "Measure here");
  const setCosts = (/** @type {Upload | undefined} */ file) => {
    [costs, measureHere.disabled] = [file, !file];
    source.textContent = file ? `Costs come from ${file.name}.` : "Costs are measured on this machine.";
  };
  const importCosts = (/** @type {Upload} */ file) => run("read-costs", { file }, { title: "Import costs" }).then(() => setCosts(file));
  setCosts(undefined);
  const example = shortcut(select({ "": "My own", ...Object.fromEntries(Object.keys(USES).map((name) => [name, name])) }));
  example.onchange = () => ([r1.value, r2.value] = USES[example.value] ?? [r1.value, r2.value]);
  for (const ratio of [r1, r2]) ratio.oninput = () => (example.value = Object.keys(USES).find((name) => USES[name].join() === [r1.value, r2.value].join()) ?? "");
  const rows = [
    box("row", field("Example use", example), field("Verifications a signature (R1)", r1), field("Signatures an update (R2)", r2), field("Periods, or unknown", periods), field("Most bytes a signature", most), field("Post-quantum", quantum)),
    box("actions", importButton("Import costs", importCosts), measureHere, source),
  ];
  return form({
    title: "Choose a scheme",
    about: "Ranks schemes by Cronin's metrics: the cost of a verification, with its share of signing and of the key.",
    rows,
    verb: "Advise",
    uses: () => [costs?.base64],
    request: () => {
      const demands = { periods: periods.value, post_quantum: quantum.checked, max_signature_bytes: most.value ? most.valueAsNumber : null };
      return ["advise", { r1: r1.valueAsNumber, r2: r2.valueAsNumber, costs, ...demands }];
    },
    show: (shown) => [showResults(shown)],
  });
}

export function flowsView() {
  const size = select({ ...SIZES, usual: "Usual: under a minute" });
  return form({
    title: "Measure flows",
    about: "Rates and overhead by the size of a block and the degree of its tree.",
    rows: [box("row", field("Size", size))],
    verb: "Measure",
    request: () => ["study", { study: "flow", size: size.value }],
    show: (shown) => [showResults({ ...shown, report: { ...shown.report, findings: [] } })],
  });
}

export function papersView() {
  const [study, size] = [select(STUDIES), select(SIZES)];
  return form({
    title: "Repeat a paper",
    about: "Runs its experiment on this machine, and tests each of its findings on the results.",
    rows: [box("row", field("Paper", study), field("Size", size))],
    verb: "Run the study",
    request: () => ["study", { study: study.value, size: size.value }],
    show: (shown) => [showResults(shown)],
  });
}
