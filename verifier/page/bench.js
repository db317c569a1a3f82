// Times the verify page in Chromium and Firefox, beside the command on the same files in the same run.
//
//   EVOSIGN=target/release/evosign node verifier/page/bench.js [--gib 1] [--runs 3]
//
// The files are in the system's cache. The page is timed from the choice of the files to the verdict, and
// the stall is the longest that its own thread was kept from a timer meanwhile. Each figure is a median.

import { randomBytes } from "node:crypto";
import { appendFileSync } from "node:fs";
import { cpus, loadavg } from "node:os";
import { parseArgs } from "node:util";
import { BROWSERS, Visitor } from "./test/support/browser.js";
import { Workshop } from "./test/support/command.js";

/** @typedef {{ title: string, command: string, files: string[], bytes?: number }} Case */
/** @typedef {{ millis: number, stall: number }} Timing */

const { values: flags } = parseArgs({ options: { gib: { type: "string", default: "1" }, runs: { type: "string", default: "3" } } });
const shop = new Workshop();
try {
  shop.run("keygen -o release");
  const cases = [...largeFileCases(Number(flags.gib)), manifestCase(3000), bundleCase(100_000)];
  shop.write("all.pub", shop.read("release.pub") + shop.read("log.pub"));
  shop.makePage("verify.html", "-p all.pub");

  console.log(`${cpus().length} cores of ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}`);
  for (const each of cases) {
    console.log(each.title);
    await report("command", each, () => timeCommand(each));
    for (const name of BROWSERS) {
      const visitor = new Visitor(name, shop);
      await visitor.arrive();
      await report(name, each, () => timePage(visitor, each)).finally(() => visitor.leave());
    }
  }
} finally {
  shop.remove();
}

/** @param {number} gib */
function largeFileCases(gib) {
  const block = randomBytes(2 ** 26);
  const blocks = Math.ceil(gib * 16);
  for (let written = 0; written < blocks; written++) appendFileSync(shop.path("large.bin"), block);
  return ["blake3", "sha256"].map((hash) => {
    shop.run(`sign -k release.key --hash ${hash} -o ${hash}.evosig large.bin`);
    const command = `verify -p release.pub -s ${hash}.evosig large.bin`;
    return { title: `${gib} GiB, ${hash}`, bytes: blocks * block.length, command, files: ["large.bin", `${hash}.evosig`] };
  });
}

/** @param {number} count */
function manifestCase(count) {
  const names = Array.from({ length: count }, (_, number) => `dist/${number}.bin`);
  for (const name of names) shop.write(name, randomBytes(20_000));
  shop.run("sign -k release.key --manifest dist");
  const files = [...names, "dist/SHA256SUMS", "dist/SHA256SUMS.evosig"];
  return { title: `A manifest of ${count} files of 20 kB`, command: "verify -p release.pub --check dist/SHA256SUMS", files };
}

/** @param {number} count */
function bundleCase(count) {
  shop.write("logs/access.log", Array.from({ length: count }, (_, number) => `GET /items/${number} 200 ${randomBytes(36).toString("hex")}\n`).join(""));
  shop.run("log seal --create -k log.key --seals seals logs");
  shop.run("log export --seals seals logs -o all.evidence");
  return { title: `A bundle of ${count} lines`, command: "log check -p log.pub all.evidence", files: ["all.evidence"] };
}

/** @param {Case} each */
function timeCommand({ command }) {
  const start = performance.now();
  shop.run(command);
  return { millis: performance.now() - start, stall: 0 };
}

/**
 * @param {Visitor} visitor
 * @param {Case} each
 */
async function timePage(visitor, { files }) {
  await visitor.open("verify.html");
  const stopwatch = await visitor.page.evaluateHandle(() => {
    const timing = { millis: 0, stall: 0 };
    const start = () => {
      const begun = performance.now();
      let tick = begun;
      const timer = setInterval(() => {
        timing.stall = Math.max(timing.stall, performance.now() - tick);
        tick = performance.now();
        if (document.querySelector('#verdict[data-status="working"]')) return;
        timing.millis = tick - begun;
        clearInterval(timer);
      }, 10);
    };
    document.addEventListener("change", start, { capture: true, once: true });
    return timing;
  });
  await visitor.choose(...files);
  await visitor.page.waitForFunction((timing) => timing.millis > 0, { polling: 200 }, stopwatch);
  const { status, banner } = await visitor.verdict();
  if (status !== "valid") throw new Error(banner);
  return stopwatch.jsonValue();
}

/**
 * @param {string} name
 * @param {Case} each
 * @param {() => Timing | Promise<Timing>} time
 */
async function report(name, { bytes }, time) {
  /** @type {Timing[]} */
  const runs = [];
  while (runs.length < Number(flags.runs)) runs.push(await time());
  const median = (/** @type {keyof Timing} */ field) => runs.map((run) => run[field]).sort((one, other) => one - other)[Math.floor(runs.length / 2)];
  const speed = bytes ? `${(bytes / median("millis") / 1000).toFixed(0).padStart(6)} MB/s` : "";
  const stall = median("stall") ? `   stall ${median("stall").toFixed(0)} ms` : "";
  console.log(`  ${name.padEnd(9)}${(median("millis") / 1000).toFixed(2).padStart(6)} s${speed}${stall}`);
}
