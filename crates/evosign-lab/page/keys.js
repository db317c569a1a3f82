// Benchmarking key generation, by the preset comparison or by groups of one's own.

import { box, el, fill } from "./dom.js";
import { checkbox, field, numberInput, select, shortcut, textInput } from "./fields.js";
import { form } from "./form.js";
import { follow, held, hold, shelf } from "./held.js";
import { showResults, showTable } from "./report.js";

const COMPARISON = [
  ["standard", "1/2, 1/2", "full"],
  ["standard", "1/4, 1/4, 1/2", "full"],
  ["provable", "1/2, 1/2", "quarter"],
  ["provable", "1/4, 1/4, 1/2", "quarter"],
];
const PRESETS = {
  "Standard against provable": COMPARISON,
  "The same, and the exponent 65537": [...COMPARISON, ["provable with 65537", "1/2, 1/2", "65537"], ["provable with 65537", "1/4, 1/4, 1/2", "65537"]],
  "Groups of my own": [["mine", "1/2, 1/2", "65537"]],
};

export function keysView() {
  const [preset, sizes, trials, weak, lines] = [shortcut(select(Object.keys(PRESETS))), textInput("2048, 3072"), numberInput(10), checkbox(), box("")];
  const reset = () => fill(lines, ...Object.values(PRESETS)[preset.selectedIndex].map(configurationLine));
  preset.onchange = reset;
  reset();
  const table = box("");
  follow(() => fill(table, held.keys && keyTable(held.keys)));
  const add = el("button", { type: "button", onclick: () => lines.append(configurationLine(["mine", "1/3, 1/3, 1/3", "65537"])) }, "Add a configuration");
  const rows = [box("row", field("Comparison", preset), field("Key sizes in bits", sizes), field("Trials", trials), field("Allow weak keys", weak)), lines, box("actions", add), shelf("keys"), table];
  const about = "Every configuration is made at every size. The keys of the last trial carry over to signing. An exponent is a number, or a random one of quarter or full length. The preset is Asare's, whose long exponents earn only the loose proof; 65537 earns the tight one.";

  /** @returns {[string, object]} */
  const request = () => {
    const entries = [...lines.children].map((line) => [...line.querySelectorAll("input")].map(({ value }) => value.trim()));
    const groups = [...new Set(entries.map(([name]) => name))].map((name) => ({
      name,
      configurations: entries.filter(([group]) => group === name).map(([, primes, exponent]) => ({ primes, exponent })),
    }));
    const bits = sizes.value.split(/[\s,;]+/).filter(Boolean).map(Number);
    if (!bits.every((size) => Number.isInteger(size) && size > 0)) throw new Error("key sizes are whole numbers, such as 2048, 3072");
    return ["keygen", { sizes: [...new Set(bits)], groups, trials: trials.valueAsNumber, allow_weak: weak.checked }];
  };
  const show = (/** @type {{ keys: Keys, shown: Shown }} */ { keys, shown }) => {
    hold({ keys });
    return [showResults(shown)];
  };
  const makeRows = (/** @type {ControlValue[]} */ values) => fill(lines, ...values.filter(([label]) => label === "Group").map(() => configurationLine(["", "", ""])));
  return form({ title: "Benchmark key generation", about, rows, verb: "Generate keys", request, show, makeRows, makes: () => [held.keys] });
}

/** @param {Keys} keys */
export function keyTable({ list }) {
  return showTable({
    title: "Keys, and the proof that each earns with a half-length hash",
    columns: ["group", "configuration", "bits", "proof", "fingerprint", "warning"],
    rows: list.map((key) => [key.group, key.label, String(key.bits), key.proof, key.fingerprint.slice(0, 16), key.weaknesses.join("; ") || null]),
  });
}

/** @param {string[]} values */
function configurationLine(values) {
  const fields = ["Group", "Primes, as shares of the modulus", "Exponent"].map((label, at) => field(label, textInput(values[at])));
  const line = box("row configuration", ...fields, el("button", { type: "button", onclick: () => line.remove() }, "Remove"));
  return line;
}
