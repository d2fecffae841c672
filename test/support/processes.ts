import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const MAIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** A new folder, removed by the callback that `onDone` is given. */
export function scratch(onDone) {
  const folder = mkdtempSync(join(tmpdir(), "arrayview-test-"));
  onDone(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/** Runs the built command line. */
export function arrayview(args, { input = "", cwd } = {}) {
  return new Promise((resolve) => {
    const done = (error, stdout, stderr) => resolve({ status: error?.code ?? 0, stdout, stderr });
    execFile(process.execPath, [MAIN, ...args], { cwd }, done).stdin.end(input);
  });
}

export async function up(folder) {
  const child = spawn(process.execPath, [MAIN, "up", "--dir", folder, "--port", "0"], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  const exited = once(child, "exit");
  const [line] = await Promise.race([once(child.stdout, "data"), exited]);
  const stop = async (signal = "SIGTERM") => child.kill(signal) && (await exited)[0];
  return { url: /^ready (\S+)\n$/.exec(line)[1], stop };
}
