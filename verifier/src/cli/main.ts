#!/usr/bin/env node
// Runs the command `evosign-verify` as a process.

import { runCommand } from "./command.ts";

// A reader that goes away must not leave a status that looks like a verdict.
process.stdout.on("error", () => process.exit(2));
process.stderr.on("error", () => process.exit(2));

process.exitCode = await runCommand(process.argv.slice(2));
