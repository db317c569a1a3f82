// Shows a report: a tab for each section, with its tables and charts.

import { drawChart } from "./charts.js";
import { box, el, figure, fill, saveButton } from "./dom.js";

/** @param {Shown} shown */
export function showResults({ report, csv, samples }) {
  return showReport(report, saveButton("Export results", "results.csv", csv), samples !== undefined && saveButton("Export samples", "samples.csv", samples));
}

/** @param {LabReport} report @param {...Child} actions */
export function showReport({ title, notes, headline, sections, findings }, ...actions) {
  const pages = sections.map(({ title, tables, charts }) => ({
    title,
    show: () => {
      const parts = [...tables.map(showTable), box("charts", ...charts.flatMap(drawChart))];
      // A long table would push its charts out of sight.
      return tables.length > 1 || tables[0]?.rows.length > 12 ? [...parts.slice(-1), ...parts.slice(0, -1)] : parts;
    },
  }));
  if (findings.length > 0) pages.unshift({ title: "Findings", show: () => findings.map(showFinding) });

  const body = box("page");
  const tabs = pages.map(({ title, show }) => {
    const tab = el("button", { type: "button", role: "tab" }, title);
    tab.onclick = () => {
      for (const other of tabs) other.ariaSelected = String(other === tab);
      fill(body, ...show());
    };
    return tab;
  });
  tabs[0]?.click();
  const remarks = notes.map((note) => el("p", { className: "note" }, note));
  return box(
    "card report",
    box("heading", el("h2", {}, title), box("actions", ...actions)),
    headline ? showHeadline(headline, remarks) : box("", ...remarks),
    tabs.length > 1 && el("div", { className: "tabs", role: "tablist" }, ...tabs),
    body,
  );
}

/** @param {Table} table */
export function showTable({ title, columns, rows, failures = [], unchecked = [] }) {
  const classes = columns.map((_, at) => ({ className: classOfColumn(rows.map((row) => row[at])) }));
  const cell = (/** @type {Cell} */ value, /** @type {number} */ at) => el("td", classes[at], typeof value === "number" ? figure(value) : (value ?? "–"));
  const markOf = (/** @type {number} */ at) => (failures.includes(at) ? "bad" : unchecked.includes(at) ? "open" : "");
  const head = el("tr", {}, ...columns.map((name, at) => el("th", classes[at], name)));
  return box("table", el("table", {}, el("caption", {}, title), el("thead", {}, head), el("tbody", {}, ...rows.map((row, at) => el("tr", { className: markOf(at) }, ...row.map(cell))))));
}

/** A column of sentences keeps its width on a narrow screen. @param {Cell[]} cells */
function classOfColumn(cells) {
  const texts = cells.filter((cell) => typeof cell === "string");
  if (texts.length === 0) return "number";
  return texts.some((text) => text.length > 40) ? "long" : "";
}

/** @param {Headline} headline @param {Child[]} remarks */
function showHeadline({ answer, reason, command, caution, chart }, remarks) {
  const words = box("", el("h3", {}, answer), reason && el("p", {}, reason), command && el("pre", {}, command), caution && el("p", {}, caution), ...remarks);
  return box("headline", words, ...(chart ? drawChart(chart) : []));
}

/** @param {Finding} finding */
function showFinding({ paper, test, ours, holds }) {
  const [className, verdict] = holds === null ? ["open", "answered"] : holds ? ["good", "holds"] : ["bad", "does not hold"];
  const details = el("dl", {}, el("dt", {}, "Test"), el("dd", {}, test), el("dt", {}, "Ours"), el("dd", {}, ours));
  return box("finding", el("span", { className: `badge ${className}` }, verdict), box("", el("p", {}, paper), details));
}
