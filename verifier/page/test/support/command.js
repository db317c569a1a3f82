// Makes the tests' files with the real command, which the variable EVOSIGN names.

import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../../..", import.meta.url));
export const FIXTURES = join(ROOT, "crates/evosign/tests/fixtures");
export const BUILT_PAGE = join(ROOT, "crates/evosign-cli/page/verify.html");

/** How many milliseconds a test waits for a condition before it fails. Only a fault should ever use them up. */
export const PATIENCE = 170_000;

const EMBEDDED = /<script type="application\/json" id="embedded">.*?<\/script>/s;

/** A temporary folder in which the command runs. Names are relative to it. */
export class Workshop {
  folder = mkdtempSync(join(tmpdir(), "evosign-page-"));

  /** @param {string} name */
  path(name) {
    return resolve(this.folder, name);
  }

  /**
   * Runs the command, and throws unless it exits with 0. An argument with blanks goes in `more`.
   * @param {string} words
   * @param {string[]} more
   */
  run(words, ...more) {
    return execFileSync(command(), [...words.split(" "), ...more], { cwd: this.folder, encoding: "utf8", stdio: "pipe", maxBuffer: Infinity });
  }

  /**
   * Runs the command, and gives its exit status.
   * @param {string} words
   */
  exitStatus(words) {
    const { status, error } = spawnSync(command(), words.split(" "), { cwd: this.folder, stdio: "ignore" });
    if (status === null) throw error ?? new Error(`evosign ${words} was killed`);
    return status;
  }

  /**
   * Makes a page with `verify-page`, and puts what that has embedded into the page as it was last built.
   * The command has the page of the day on which it was compiled, and need not be compiled again for a test.
   * @param {string} name
   */
  makePage(name, flags = "") {
    this.run(`verify-page -o ${name} ${flags}`.trim());
    const embedded = this.read(name).match(EMBEDDED)?.[0];
    if (!embedded) throw new Error("the command's page has no place for keys");
    this.write(name, readFileSync(BUILT_PAGE, "utf8").replace(EMBEDDED, () => embedded));
  }

  /** @param {string} name */
  read(name) {
    return readFileSync(this.path(name), "utf8");
  }

  /**
   * @param {string} name
   * @param {string | Uint8Array} content
   */
  write(name, content) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), content);
  }

  /**
   * A file of zero bytes that takes no room on the disk.
   * @param {string} name
   * @param {number} size
   */
  writeSparse(name, size) {
    this.write(name, "");
    truncateSync(this.path(name), size);
  }

  /**
   * Writes a key file with the key of `from`, and `rest` after its name.
   * @param {string} from
   * @param {string} to
   * @param {string} rest
   */
  amendKey(from, to, rest) {
    this.write(to, `${this.read(from).trim()} ${rest}\n`);
  }

  /**
   * @param {string} keyFile
   * @returns {string}
   */
  fingerprint(keyFile) {
    return JSON.parse(this.run("inspect --json", keyFile)).fingerprint;
  }

  /**
   * Copies an armoured file, with its bytes changed in place by `change`.
   * @param {string} from
   * @param {string} to
   * @param {(bytes: Buffer) => unknown} change
   */
  tamper(from, to, change) {
    const [begin, ...rest] = this.read(from).trim().split("\n");
    const end = rest.pop();
    const bytes = Buffer.from(rest.join(""), "base64");
    change(bytes);
    this.write(to, `${begin}\n${bytes.toString("base64")}\n${end}\n`);
  }

  /**
   * Runs `work` while a witness serves on loopback. Its policy is `witness.policy`, and its token `witness.token`.
   * @param {() => void} work
   */
  async withWitness(work) {
    const [port, pagePort] = await freePorts(2);
    this.run(`witness init -o witness --url http://127.0.0.1:${port}`);
    const flags = ["--listen", `127.0.0.1:${port}`, "--admin", `127.0.0.1:${pagePort}`];
    const server = spawn(command(), ["witness", "serve", "witness", ...flags], { cwd: this.folder, stdio: "ignore" });
    const exit = once(server, "exit");
    try {
      await untilListening(port, server);
      work();
    } finally {
      server.kill();
      await exit;
    }
  }

  remove() {
    rmSync(this.folder, { recursive: true, force: true });
  }
}

/** @param {import("node:net").Server} server */
export function portOf(server) {
  return /** @type {import("node:net").AddressInfo} */ (server.address()).port;
}

function command() {
  if (!process.env.EVOSIGN) throw new Error("set EVOSIGN to the path of the evosign command");
  return resolve(process.env.EVOSIGN);
}

/** @param {number} count */
async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map(portOf);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

/**
 * @param {number} port
 * @param {import("node:child_process").ChildProcess} server
 */
async function untilListening(port, server) {
  const deadline = Date.now() + PATIENCE;
  while (server.exitCode === null && Date.now() < deadline) {
    const socket = connect(port, "127.0.0.1");
    const isOpen = await once(socket, "connect").then(() => true, () => false);
    socket.destroy();
    if (isOpen) return;
    await sleep(100);
  }
  throw new Error("the witness did not start");
}
