// One RSA key, one message and one signature at a time.

import { run, upload } from "./api.js";
import { box, el, fill, saveButton } from "./dom.js";
import { FIXED_HASHES, LONG_HASHES, PADDINGS, checkbox, clearResults, field, form, importButton, needed, select, textInput, verdict } from "./fields.js";
import { keyTable } from "./keys.js";

/** @type {Keys | undefined} */
let singleKey;

export function singleView() {
  const [padding, hash, hashBits, weak] = [select(PADDINGS), select([...FIXED_HASHES, ...LONG_HASHES]), textInput("half"), checkbox()];
  const way = () => ({ padding: padding.value, hash_bits: hashBits.value });
  const [signed, checked] = [messageField("Message to sign"), messageField("Message to verify")];
  const signature = el("textarea", { rows: 3, spellcheck: false });
  /** @type {Upload | undefined} */
  let rest;
  const restNote = el("span", { className: "note" });
  const setRest = (/** @type {Upload | undefined} */ part) => ([rest, restNote.textContent] = [part, part ? `with ${part.name}` : ""]);

  const ways = box("row", field("Standard", padding), field("Hash", hash), field("Bits of a hash of any length", hashBits));
  const signing = form("2. Sign", "Verifying below goes by the same standard and hash.", [ways, signed.rows], "Sign", async () => {
    const keys = needed(singleKey?.private, "generate or import a private key first");
    const message = await signed.read();
    const hashes = Object.fromEntries([[singleKey?.list[0].group, [hash.value]]]);
    const { first } = await run("sign", { keys, messages: message, hashes, allow_weak: weak.checked, ...way() });
    const [bytes, left] = first.map((/** @type {string | null} */ hex) => hex && fromHex(hex));
    signature.value = first[0];
    checked.copy(signed);
    setRest(left ? await upload(new Blob([left]), "the non-recoverable part") : undefined);
    return [box("card", el("h2", {}, "Signature"), el("pre", {}, first[0]), box("actions", saveButton("Export signature", "signature.bin", bytes), left && saveButton("Export non-recoverable part", "rest.bin", left)))];
  });

  const takeSignature = (/** @type {Upload} */ file) => {
    const text = atob(file.base64);
    signature.value = /^[\s -~]*$/.test(text) ? text : file.base64;
  };
  const imports = box("actions", importButton("Import a signature", takeSignature), importButton("Import a non-recoverable part", setRest), restNote);
  const rows = [checked.rows, field("Signature, in hexadecimal or base64", signature), imports];
  const verifying = form("3. Verify", "With ISO/IEC 9796-2, leave the message empty to recover it.", rows, "Verify", async () => {
    const [keys, message] = [needed(singleKey?.public, "generate or import a key first"), await checked.read()];
    const recovers = padding.value === "iso9796" && !message.base64;
    const given = await upload(new Blob([signature.value]), "the signature");
    const { first } = await run("verify-one", { keys, signature: given, hash: hash.value, ...way(), ...(recovers ? { rest } : { message }) });
    const recovered = typeof first.recovered === "string" && field("Recovered message", el("textarea", { readOnly: true, value: first.recovered }));
    const warning = first.warning && el("p", { textContent: `Warning: ${first.warning}` });
    return [box("card", verdict(!first.error, first.error ?? "The signature is valid"), warning, recovered)];
  });
  const view = box("", singleKeyForm(weak), signing, verifying);
  for (const event of ["input", "submit"]) view.addEventListener(event, () => clearResults(verifying));
  return view;
}

/** @param {HTMLInputElement} weak */
function singleKeyForm(weak) {
  const [bits, primes, exponent, shown] = [textInput("3072"), textInput("1/2, 1/2"), textInput("65537"), box("")];
  const keep = (/** @type {Keys} */ keys) => {
    if (keys.list.length > 1) throw new Error("this is a batch of keys: import it under Keys");
    singleKey = keys;
    fill(shown, keyTable(keys), box("actions", saveButton("Export private key", "key.pem", keys.private), saveButton("Export public key", "key.pub.pem", keys.public)));
  };
  const rows = [
    box("row", field("Bits", bits), field("Primes, as shares of the modulus", primes), field("Exponent", exponent), field("Allow weak keys", weak)),
    box("actions", importButton("Import a key", async (file) => keep(await run("read-keys", { file })))),
    shown,
  ];
  return form("1. Make a key", "The exponent 65537 and a half-length hash earn the tight proof. With primes of 1/4, 1/4, 1/2 it needs one assumption less.", rows, "Generate a key", async () => {
    if (!/^\s*\d+\s*$/.test(bits.value)) throw new Error("the bits are a whole number, such as 3072");
    const groups = [{ name: "single", configurations: [{ primes: primes.value, exponent: exponent.value }] }];
    keep((await run("keygen", { sizes: [Number(bits.value)], groups, trials: 1, allow_weak: weak.checked })).keys);
    return [];
  });
}

/** Typed text, or a file's exact bytes until something is typed. @param {string} label */
function messageField(label) {
  const text = el("textarea", { rows: 2 });
  /** @type {{ file?: Upload, text: HTMLTextAreaElement }} */
  const state = { text };
  const set = (/** @type {Upload | undefined} */ file, value = "") => {
    state.file = file;
    Object.assign(text, { value, placeholder: file ? `the file ${file.name}` : "" });
  };
  text.oninput = () => set(undefined, text.value);
  return {
    state,
    rows: box("", field(label, text), box("actions", importButton(`${label}, from a file`, set))),
    read: async () => state.file ?? upload(new Blob([text.value]), "the message"),
    copy: (/** @type {{ state: typeof state }} */ other) => set(other.state.file, other.state.text.value),
  };
}

/** @param {string} hex */
function fromHex(hex) {
  return Uint8Array.from(hex.match(/../g) ?? [], (pair) => parseInt(pair, 16));
}
