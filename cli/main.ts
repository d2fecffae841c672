#!/usr/bin/env node
import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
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
  // Ctrl-C reaches the child by itself.
  process.on("SIGINT", () => undefined).on("SIGTERM", () => child.kill());
  child.on("exit", (status) => process.exit(status ?? 1));
}
