// One RSA key, one message and one signature at a time, as `evosign rsa` has them.

import { uploadOf } from "./api.js";
import { fileSlot, textOrFile } from "./bytes.js";
import { box, el, fill, saveButton } from "./dom.js";
import { FIXED_HASHES, LONG_HASHES, PADDINGS, checkbox, countFailedImports, field, importButton, inputsChanged, needed, onInputsChange, select, textInput, verdict } from "./fields.js";
import { form } from "./form.js";
import { run } from "./jobs.js";
import { keyTable } from "./keys.js";

/** Hashes that the command verifies, beside those that the page signs with. */
const OTHER_HASHES = ["sha224", "sha512-256", "sha512-224", "whirlpool", "sha1", "ripemd160", "ripemd128", "md5"];
const TRAILERS = ["implicit", "explicit"];

/** @type {Keys | undefined} */
let singleKey;

export function singleView() {
  const view = box("");
  const [weak, verifying] = [checkbox(), singleVerifyForm(countFailedImports(view))];
  return fill(view, singleKeyForm(weak), singleSignForm(weak, verifying), verifying.element);
}

/** @param {HTMLInputElement} weak */
function singleKeyForm(weak) {
  const [bits, primes, exponent, shown] = [textInput("3072"), textInput("1/2, 1/2"), textInput("65537"), box("")];
  const keep = (/** @type {Keys} */ keys) => {
    singleKey = keys;
    fill(shown, keyTable(keys), box("actions", saveButton("Export private key", "key.pem", keys.private), saveButton("Export public key", "key.pub.pem", keys.public)));
    inputsChanged();
  };
  return form({
    title: "1. Make a key",
    about: "The exponent 65537 and a half-length hash earn the tight proof. With primes of 1/4, 1/4, 1/2 it needs one assumption less.",
    rows: [
      box("row", field("Bits", bits), field("Primes, as shares of the modulus", primes), field("Exponent", exponent), field("Allow weak keys", weak)),
      box("actions", importButton("Import a key", async (file) => keep(await run("read-key", { file }, { title: "Import a key" })))),
      shown,
    ],
    verb: "Generate a key",
    request: () => {
      if (!/^\s*\d+\s*$/.test(bits.value)) throw new Error("the bits are a whole number, such as 3072");
      const groups = [{ name: "single", configurations: [{ primes: primes.value, exponent: exponent.value }] }];
      return ["keygen", { sizes: [Number(bits.value)], groups, trials: 1, allow_weak: weak.checked }];
    },
    show: ({ keys }) => {
      keep(keys);
      return [];
    },
  });
}

/** @param {HTMLInputElement} weak @param {ReturnType<typeof singleVerifyForm>} verifying */
function singleSignForm(weak, verifying) {
  const [padding, hash, hashBits, trailer] = [select(PADDINGS), select([...FIXED_HASHES, ...LONG_HASHES]), textInput("half"), select(TRAILERS)];
  const message = textOrFile("Message to sign", "Message to sign, from a file", "the message to sign");
  const chosenWay = () => ({ padding: padding.value, hash: hash.value, bits: LONG_HASHES.includes(hash.value) && hashBits.value.trim() !== "half" ? hashBits.value : "" });
  for (const choice of [padding, hash]) choice.onchange = () => verifying.setWay(chosenWay());
  const snapshot = () => ({ way: chosenWay(), text: message.text(), file: message.file() });
  /** What went to the server. The form may be edited before the signature is back. */
  let signed = snapshot();
  return form({
    title: "2. Sign",
    about: "The signature, its standard and its hash are filled in below, ready to verify.",
    rows: [box("row", field("Standard", padding), field("Hash", hash), field("Bits of a hash of any length", hashBits), onlyForIso(padding, field("Trailer", trailer))), message.rows],
    verb: "Sign",
    uses: () => [singleKey, message.file(), weak.checked],
    isFleeting: true,
    insteadOfStale: "The key, the message or an option has changed since the last signature. Sign again.",
    request: () => {
      const keys = needed(singleKey?.private, "generate or import a private key first");
      const hashes = Object.fromEntries([[singleKey?.list[0].group, [hash.value]]]);
      const way = { padding: padding.value, hash_bits: hashBits.value, trailer: padding.value === "iso9796" ? trailer.value : null };
      signed = snapshot();
      return ["sign", { keys, messages: message.upload(), hashes, allow_weak: weak.checked, ...way }];
    },
    show: ({ first: [signature, restInHex] }) => {
      const rest = restInHex ? fromHex(restInHex) : undefined;
      verifying.setWay(signed.way);
      verifying.setSigned(signature, signed, rest && uploadOf(rest, "the non-recoverable part"));
      const saves = box("actions", saveButton("Export signature", "signature.bin", fromHex(signature)), rest && saveButton("Export non-recoverable part", "rest.bin", rest));
      return [box("card", el("h2", {}, "Signature"), el("pre", {}, signature), saves)];
    },
  });
}

/** @param {() => number} failedImports */
function singleVerifyForm(failedImports) {
  const detectable = (/** @type {string[]} */ names) => select({ "": "detect", ...Object.fromEntries(names.map((name) => [name, name])) });
  const [padding, hash, trailer] = [select(PADDINGS), detectable([...FIXED_HASHES, ...LONG_HASHES, ...OTHER_HASHES]), detectable(TRAILERS)];
  const hashBits = el("input", { placeholder: "detect", spellcheck: false });
  const message = textOrFile("Message to verify", "Message to verify, from a file", "the message to verify");
  const rest = fileSlot("Import a non-recoverable part", "the non-recoverable part");
  /** The part that came with the last signature made above. It goes when that signature does. @type {Upload | undefined} */
  let ownRest;
  const signature = textOrFile("Signature, in hexadecimal or base64", "Import a signature", "the signature", () => {
    if (rest.file === ownRest) rest.set(undefined);
  });

  const ways = [field("Standard to verify", padding), field("Hash to verify", hash), field("Bits of the hash", hashBits), onlyForIso(padding, field("Trailer to verify", trailer))];
  const element = form({
    title: "3. Verify",
    about: "The verdict is that of “evosign rsa verify”. With ISO/IEC 9796-2, leave the message empty to recover it. Its implicit trailer names no hash: choose one unless it is SHA-1, SHA-2 or RIPEMD-160.",
    rows: [box("row", ...ways), message.rows, signature.rows, onlyForIso(padding, rest.row)],
    verb: "Verify",
    uses: () => [singleKey, message.file(), signature.file(), rest.file, failedImports()],
    isFleeting: true,
    insteadOfStale: "An input has changed, or an import has failed, since the last verdict. Verify again.",
    request: () => {
      const keys = needed(singleKey?.public, "generate or import a key first");
      const way = { padding: padding.value, hash: hash.value || null, hash_bits: hashBits.value.trim() || null };
      const parts = padding.value === "iso9796" ? { message: message.isGiven() ? message.upload() : null, rest: rest.file, trailer: trailer.value || null } : { message: message.upload() };
      return ["judge-one", { keys, signature: signature.upload(), ...way, ...parts }];
    },
    show: (judged) => [box("card", ...showSingleVerdict(judged), el("p", { className: "note" }, `The key's fingerprint is ${judged.fingerprint}.`))],
  });
  return {
    element,
    /** @param {{ padding: string, hash: string, bits: string }} way */
    setWay: (way) => {
      [padding.value, hash.value, hashBits.value, trailer.value] = [way.padding, way.hash, way.bits, ""];
    },
    /** @param {string} hex @param {{ text: string, file?: Upload }} signed @param {Upload | undefined} part */
    setSigned: (hex, signed, part) => {
      signature.set(hex);
      message.set(signed.text, signed.file);
      rest.set((ownRest = part));
      inputsChanged();
    },
  };
}

/** @param {SingleVerdict} judged @returns {Child[]} */
function showSingleVerdict(judged) {
  if (judged.outcome === "rejected") return [verdict("bad", `Rejected: ${judged.reason}`)];
  if (judged.outcome === "unchecked") return [verdict("open", `Could not check: ${judged.reason}`)];
  const { hash, hash_bits, trailer, weaknesses, recovered } = judged;
  return [
    verdict("good", "The signature is valid"),
    el("p", { className: "note" }, `It was made with ${hash} of ${hash_bits} bits${trailer ? ` and the ${trailer} trailer` : ""}.`),
    ...weaknesses.map((weakness) => el("p", {}, `Warning: ${weakness}`)),
    recovered !== null && field("Recovered message", el("textarea", { readOnly: true, value: recovered })),
  ];
}

/** Shows `part` only while ISO/IEC 9796-2 is chosen. @param {HTMLSelectElement} padding @param {HTMLElement} part */
function onlyForIso(padding, part) {
  const update = () => (part.hidden = padding.value !== "iso9796");
  onInputsChange(update);
  update();
  return part;
}

/** @param {string} hex */
function fromHex(hex) {
  return Uint8Array.from(hex.match(/../g) ?? [], (pair) => parseInt(pair, 16));
}
