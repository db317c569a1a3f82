// Builds the verify page into one file, which the command embeds. The same sources and lock file always
// give the same bytes. With `--check` it writes nothing, and fails if the committed page is not current.

import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { build, transform } from "esbuild";

const HERE = dirname(fileURLToPath(import.meta.url));
const ROOT = join(HERE, "../..");
const PAGE = "crates/evosign-cli/page/verify.html";

/** `evosign verify-page` replaces this text, and knows its own pages by the generator. */
const PLACE_FOR_KEYS = '<script type="application/json" id="embedded">null</script>';
const GENERATOR = '<meta name="generator" content="evosign verify-page">';

/** @type {import("esbuild").CommonOptions} */
const OUTPUT_STYLE = { minify: true, lineLimit: 200, legalComments: "none", target: ["chrome123", "firefox120", "safari17.5"] };

const { values: flags } = parseArgs({ options: { check: { type: "boolean" } } });
const page = await buildPage();
const path = join(ROOT, PAGE);
if (!flags.check) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, page);
  console.log(`${PAGE}: ${Buffer.byteLength(page)} bytes`);
} else if (!existsSync(path) || readText(path) !== page) {
  console.error(`${PAGE} is not current: run \`npm run page\` and commit it`);
  process.exitCode = 1;
}

async function buildPage() {
  // A page on disk can start a worker only from a blob, so the worker's code is a string in the page's.
  const worker = await bundle("src/worker/main.ts", {});
  const main = await bundle("src/ui/main.ts", { WORKER_SOURCE: JSON.stringify(worker.code) });
  const style = (await transform(readText(join(HERE, "style.css")), { ...OUTPUT_STYLE, loader: "css" })).code;
  /** @type {Record<string, string>} */
  const parts = {
    policy: securityPolicy(main.code, style),
    style,
    script: main.code,
    licences: licences([...worker.sources, ...main.sources]).replaceAll("&", "&amp;").replaceAll("<", "&lt;"),
  };
  const html = readText(join(HERE, "template.html")).replace(/\{\{(\w+)\}\}/g, (_, name) => parts[name]);

  demand(!/<\/?script|<!--/i.test(main.code), "the script has text that could end its element");
  demand(html.split(PLACE_FOR_KEYS).length === 2, "the place for the keys must stand exactly once");
  demand(html.startsWith("<!doctype html>") && Buffer.from(html).subarray(0, 1000).includes(GENERATOR), "the page must start with its generator");
  return html;
}

/**
 * @param {string} entry
 * @param {Record<string, string>} define
 */
async function bundle(entry, define) {
  const { outputFiles, metafile } = await build({
    ...OUTPUT_STYLE,
    entryPoints: [join(HERE, entry)],
    absWorkingDir: ROOT,
    bundle: true,
    format: "iife",
    define,
    metafile: true,
    write: false,
  });
  return { code: outputFiles[0].text, sources: Object.keys(metafile.inputs) };
}

/**
 * Allows the page's own script and style, its worker, and the WebAssembly of the hashes. The worker inherits it.
 * @param {string} script
 * @param {string} style
 */
function securityPolicy(script, style) {
  const hash = (/** @type {string} */ text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  return [
    "default-src 'none'",
    `script-src ${hash(script)} 'wasm-unsafe-eval'`,
    `style-src ${hash(style)}`,
    "worker-src blob:",
    "base-uri 'none'",
    "form-action 'none'",
  ].join("; ");
}

/**
 * The licence of each package that one of these source files belongs to.
 * @param {string[]} sources
 */
function licences(sources) {
  const folders = new Set(sources.flatMap((source) => source.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
  const notices = [...folders].sort().map((folder) => {
    const { name, version } = JSON.parse(readText(join(ROOT, folder, "package.json")));
    const file = readdirSync(join(ROOT, folder)).find((entry) => /^licen[cs]e/i.test(entry));
    demand(file, `${name} has no licence file`);
    return `${name} ${version}\n\n${readText(join(ROOT, folder, file)).trim()}`;
  });
  return ["evosign is under the MIT licence or Apache 2.0, as you choose. This page includes these libraries.", ...notices].join("\n\n\n");
}

/**
 * A checkout on Windows may have other line ends.
 * @param {string} file
 */
function readText(file) {
  return readFileSync(file, "utf8").replaceAll("\r\n", "\n");
}

/**
 * @param {unknown} condition
 * @param {string} problem
 * @returns {asserts condition}
 */
function demand(condition, problem) {
  if (!condition) throw new Error(problem);
}
