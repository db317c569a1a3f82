// Benchmarking signing and verifying, over the batches that are held.

import { box, el, fill, saveButton } from "./dom.js";
import { FIXED_HASHES, LONG_HASHES, PADDINGS, attempt, checkbox, countFailedImports, field, needed, numberInput, select, textInput, verdict } from "./fields.js";
import { form } from "./form.js";
import { follow, held, hold, restsInUse, shelf } from "./held.js";
import { showResults } from "./report.js";

const MOST_MESSAGES = 100_000;

export function signingView() {
  const [padding, hashBits, weak, hashes, numbered] = [select(PADDINGS), textInput("half"), checkbox(), hashChoices(), numberedMessages()];
  return form({
    title: "Benchmark signing",
    about: "Every key signs every message with each of its group's hashes. A list has one message a line, or is a CSV file with a column “message”.",
    rows: [
      shelf("keys", "messages"),
      numbered.row,
      box("row", field("Standard", padding), field("Bits of a hash of any length", hashBits), field("Allow weak keys", weak)),
      hashes.rows,
      shelf("signatures", "rests"),
    ],
    verb: "Sign the batch",
    uses: () => [held.keys, held.messages],
    request: () => {
      const keys = needed(held.keys?.private, "generate or import private keys first");
      needed(Object.values(hashes.chosen()).flat()[0], "choose at least one hash");
      numbered.settle();
      const messages = needed(held.messages?.list, "import messages, or give a number of them");
      return ["sign", { keys, messages, padding: padding.value, hashes: hashes.chosen(), hash_bits: hashBits.value, allow_weak: weak.checked }];
    },
    show: ({ signatures, rests, made_from: madeFrom, shown }) => {
      hold({ signatures: { ...signatures, madeFrom }, rests: rests ? { ...rests, signatures: signatures.text } : undefined });
      return [showResults(shown)];
    },
  });
}

export function verifyingView() {
  const batches = shelf("keys", "messages", "signatures", "rests");
  const failedImports = countFailedImports(batches);
  return form({
    title: "Benchmark verifying",
    about: "Each signature names its key, its message and its hash. ISO/IEC 9796-2 needs no messages: it recovers them, with the non-recoverable parts.",
    rows: [batches],
    verb: "Verify the batch",
    uses: () => [held.keys, held.messages, held.signatures, held.rests, failedImports()],
    insteadOfStale: "A batch has changed, or an import has failed, since the last verdicts. Verify again.",
    request: () => {
      const keys = needed(held.keys?.public, "generate or import keys first");
      const signatures = needed(held.signatures?.text, "make or import signatures first");
      return ["verify", { keys, signatures, messages: held.messages?.list, rests: restsInUse()?.text }];
    },
    show: ({ valid, unchecked, count, csv, shown }) => {
      const failed = count - valid - unchecked;
      const faults = [failed > 0 && `${failed} failed`, unchecked > 0 && `${unchecked} could not be checked`].filter(Boolean).join(", ");
      const tally = `${valid} of ${count} signatures are valid`;
      const headline = faults ? verdict(failed > 0 ? "bad" : "open", `${faults}: ${tally}`) : verdict("good", tally);
      return [box("card heading", headline, saveButton("Export verdicts and recovered messages", "verdicts.csv", csv)), showResults(shown)];
    },
  });
}

/** A line of hashes to tick for each group of the keys that are held. */
function hashChoices() {
  /** Ticks outlive their keys, for the next keys of the same group. @type {Map<string, HTMLInputElement[]>} */
  const ticks = new Map();
  const groups = () => [...new Set(held.keys?.list.map(({ group }) => group))];
  const line = (/** @type {string} */ group) => {
    const usual = group.includes("provable") ? ["mgf1-sha256", "shake256"] : ["sha256"];
    const boxes = ticks.get(group) ?? [...FIXED_HASHES, ...LONG_HASHES].map((value) => Object.assign(checkbox(usual.includes(value)), { value }));
    ticks.set(group, boxes);
    return el("fieldset", {}, el("legend", {}, `Hashes for ${group}`), ...boxes.map((tick) => field(tick.value, tick)));
  };
  const rows = box("");
  follow(() => fill(rows, ...groups().map(line)));
  const chosen = () => Object.fromEntries(groups().map((group) => [group, ticks.get(group)?.filter(({ checked }) => checked).map(({ value }) => value)]));
  return { rows, chosen };
}

/**
 * Numbered messages follow their number as it is typed. An import empties the number, and only the
 * button replaces imported messages.
 */
function numberedMessages() {
  const count = Object.assign(numberInput(100), { required: false, max: String(MOST_MESSAGES) });
  /** @type {Messages | undefined} */
  let own;
  const make = () => {
    if (!count.value || !count.validity.valid) return;
    const list = Array.from({ length: count.valueAsNumber }, (_, at) => `Message ${at}`);
    own = { list, csv: `${["message", ...list].join("\r\n")}\r\n`, remarks: [] };
    hold({ messages: own });
  };
  const areImported = () => Boolean(held.messages && held.messages !== own);
  count.oninput = () => areImported() || make();
  follow(() => {
    if (areImported()) count.value = "";
  });
  const onclick = () =>
    attempt(async () => {
      needed(count.value || null, "give the number of messages to make");
      if (count.reportValidity()) make();
    });
  /** Makes the messages agree with the number before signing, or throws. */
  const settle = () => {
    if (areImported() && count.value) throw new Error("there are both imported messages and a number: press “Make messages” to replace them, or empty the number");
    if (!held.messages) make();
  };
  return { row: box("row", field("Or this many numbered messages", count), el("button", { type: "button", onclick }, "Make messages")), settle };
}
