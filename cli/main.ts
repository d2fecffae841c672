#!/usr/bin/env node
import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { constants } from "node:os";
import { isatty } from "node:tty";
import { hideSecretArguments } from "./hide-secrets.ts";

/** These start from a bundle, as finding the libraries' hundreds of files would take longer than most of their runs. */
const BUNDLED = ["load", "stream", "sql"];
const SMALL_RESERVATIONS = "--disable-wasm-trap-handler";
const LIMITS = "/proc/self/limits";

const { NODE_OPTIONS = "" } = process.env;
const hasAddressLimit = existsSync(LIMITS) && /^Max address space +\d/m.test(readFileSync(LIMITS, "utf8"));

hideSecretArguments();
if (hasAddressLimit && !NODE_OPTIONS.includes(SMALL_RESERVATIONS) && !process.send) runAgainWith(SMALL_RESERVATIONS);
else await import(`../${BUNDLED.includes(process.argv[2]) ? "cli-bundle" : "cli"}/run.js`);

/** WebAssembly reserves 10 GB of addresses, more than `ulimit -v` may allow, unless Node.js starts with this option. */
function runAgainWith(option: string): void {
  const env = { ...process.env, NODE_OPTIONS: `${NODE_OPTIONS} ${option}` };
  const child = spawn(process.execPath, [...process.execArgv, ...process.argv.slice(1)], { env, stdio: "inherit" });
  for (const signal of ["SIGTERM", "SIGHUP"] as const) process.on(signal, () => child.kill(signal));
  // A terminal sends Ctrl-C to the child itself, and a second one would end it at once.
  process.on("SIGINT", () => [0, 1, 2].some(isatty) || child.kill("SIGINT"));
  child.on("exit", (status, signal) => process.exit(signal ? 128 + constants.signals[signal] : status));
}
