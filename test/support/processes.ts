import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const MAIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** A new folder, removed by the callback that `onDone` is given. */
export function scratch(onDone) {
  const folder = mkdtempSync(join(tmpdir(), "arrayview-test-"));
  onDone(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/** Runs the built command line. */
export function arrayview(args, { input = "", cwd, env } = {}) {
  return new Promise((resolve) => {
    const done = (error, stdout, stderr) => resolve({ status: error?.code ?? 0, stdout, stderr });
    execFile(process.execPath, [MAIN, ...args], { cwd, env: { ...process.env, ...env } }, done).stdin.end(input);
  });
}

/** Runs a line of the shell, in which `arrayview` is the built command line. */
export function shell(line, { cwd, env } = {}) {
  const script = `arrayview() { "${process.execPath}" "${MAIN}" "$@"; }; ${line}`;
  return new Promise((resolve) => {
    const done = (error, stdout, stderr) => resolve({ status: error?.code ?? 0, stdout, stderr });
    execFile("bash", ["-c", script], { cwd, env: { ...process.env, ...env } }, done).stdin.end();
  });
}

/** Starts a server command. `stop` ends it, if it still runs, and gives its exit status. */
export function server(args) {
  const child = spawn(process.execPath, [MAIN, ...args], {
    stdio: ["ignore", "pipe", "pipe"],
    env: { ...process.env, ARRAYVIEW_LOG: "info" },
  });
  const exited = once(child, "exit");
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  const firstLine = Promise.race([once(child.stdout, "data"), exited]);
  return {
    pid: child.pid,
    log: () => log,
    url: async () => /^ready (\S+)\n$/.exec((await firstLine)[0])?.[1] ?? Promise.reject(new Error(log)),
    async stop(signal = "SIGTERM") {
      child.kill(signal);
      return (await exited)[0];
    },
  };
}

export async function up(folder, args = []) {
  const running = server(["up", "--dir", folder, "--port", "0", ...args]);
  return { ...running, url: await running.url() };
}
