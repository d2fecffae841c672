import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { connect } from "../../../client/index.ts";
import { arrayview, MAIN, scratch, up } from "../../support/processes.ts";

/** Each test file that imports this gets a folder and a running cluster of its own. */
export let cluster;
export let db;
afterAll(async () => {
  await db?.close();
  await cluster?.stop();
});
export const folder = scratch((remove) => beforeAll(() => remove));
beforeAll(async () => {
  cluster = await up(join(folder, "data"), ["--nodes", "1"]);
  db = await connect(cluster.url);
});

export const cli = (args, input) => arrayview([...args, "--url", cluster.url], { cwd: folder, input });
export const rows = async (sql) => (await db.sql(sql)).rows;
export const exists = async (name) => (await rows("SHOW ARRAYS")).some(([each]) => each === name);
export const eventually = (probe) => expect.poll(probe, { timeout: 60_000, interval: 100 });

export function file(name, content) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

/** Begins a batch of CSV and leaves its body open. With several slices it holds the writer's turn until it is ended or destroyed. */
export async function openBatch(array, text) {
  const headers = { "content-type": "text/csv" };
  const sending = request(`${cluster.url}/v1/arrays/${array}/batches`, { method: "POST", headers, agent: false });
  sending.on("error", () => undefined);
  onTestFinished(() => void sending.destroy());
  await new Promise((resolve) => sending.write(text, resolve));
  return sending;
}

/** A command that runs until it is interrupted, in a process group of its own, as a terminal's job is. */
export function started(args) {
  const child = spawn(process.execPath, [MAIN, ...args], { cwd: folder, detached: true });
  const closed = once(child, "close");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  child.stdin.on("error", () => undefined);
  onTestFinished(() => void child.kill("SIGKILL"));
  return {
    stdin: child.stdin,
    output: () => output,
    async interrupt() {
      process.kill(-child.pid, "SIGINT");
      return (await closed)[0];
    },
  };
}
