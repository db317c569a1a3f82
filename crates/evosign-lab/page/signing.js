// Benchmarking signing and verifying, over the batches that are held.

import { run, upload } from "./api.js";
import { box, el, fill, saveButton } from "./dom.js";
import { FIXED_HASHES, LONG_HASHES, PADDINGS, attempt, checkbox, clearResults, field, form, needed, numberInput, select, textInput, verdict } from "./fields.js";
import { follow, held, hold, shelf } from "./held.js";
import { showResults } from "./report.js";

export function signingView() {
  const [padding, hashBits, weak, count, choices] = [select(PADDINGS), textInput("half"), checkbox(), numberInput(100), box("")];
  /** @type {Map<string, HTMLInputElement[]>} */
  const ticks = new Map();
  const groups = () => [...new Set(held.keys?.list.map(({ group }) => group))];
  const hashLine = (/** @type {string} */ group) => {
    const usual = group.includes("provable") ? ["mgf1-sha256", "shake256"] : ["sha256"];
    const boxes = ticks.get(group) ?? [...FIXED_HASHES, ...LONG_HASHES].map((value) => Object.assign(checkbox(usual.includes(value)), { value }));
    ticks.set(group, boxes);
    return el("fieldset", {}, el("legend", {}, `Hashes for ${group}`), ...boxes.map((tick) => field(tick.value, tick)));
  };
  follow(() => fill(choices, ...groups().map(hashLine)));

  const makeUp = async () => {
    const lines = Array.from({ length: Math.min(count.valueAsNumber || 0, 100_001) }, (_, at) => `Message ${at}\n`);
    hold({ messages: await run("read-messages", { file: await upload(new Blob(lines), "the list") }) });
  };
  const rows = [
    shelf("keys", "messages"),
    box("row", field("Or this many numbered messages", count), el("button", { type: "button", onclick: () => attempt(makeUp) }, "Make messages")),
    box("row", field("Standard", padding), field("Bits of a hash of any length", hashBits), field("Allow weak keys", weak)),
    choices,
  ];
  const about = "Every key signs every message with each of its group's hashes. A list has one message a line, or is a CSV file with a column “message”.";

  return form("Benchmark signing", about, rows, "Sign the batch", async () => {
    const keys = needed(held.keys?.private, "generate or import private keys first");
    const hashes = Object.fromEntries(groups().map((group) => [group, ticks.get(group)?.filter(({ checked }) => checked).map(({ value }) => value)]));
    needed(Object.values(hashes).flat()[0], "choose at least one hash");
    if (!held.messages) await makeUp();
    const fields = { keys, messages: held.messages?.list, padding: padding.value, hashes, hash_bits: hashBits.value, allow_weak: weak.checked };
    const { signatures, rests, shown } = await run("sign", fields);
    hold({ signatures, rests: rests ?? undefined });
    return [box("card", shelf("signatures", "rests")), showResults(shown)];
  });
}

export function verifyingView() {
  const about = "Each signature names its key, its message and its hash. ISO/IEC 9796-2 needs no messages: it recovers them, with the non-recoverable parts.";
  const view = form("Benchmark verifying", about, [shelf("keys", "messages", "signatures", "rests")], "Verify the batch", async () => {
    const keys = needed(held.keys?.public, "generate or import keys first");
    const signatures = needed(held.signatures?.text, "make or import signatures first");
    const { valid, count, csv, shown } = await run("verify", { keys, signatures, messages: held.messages?.list, rests: held.rests?.text });
    const save = saveButton("Export verdicts and recovered messages", "verdicts.csv", csv);
    return [box("card heading", verdict(valid === count, `${valid} of ${count} signatures are valid`), save), showResults(shown)];
  });
  follow(() => clearResults(view));
  return view;
}
