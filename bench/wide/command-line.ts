/** Runs the real command against a cluster, and measures what every process spends on it. */
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import type { LocalCluster } from "../../launcher/local-cluster.ts";
import { sumOf } from "../../shared/base/collections.ts";
import { timed } from "../harness/timing.ts";

const MAIN = fileURLToPath(new URL("../../cli/main.js", import.meta.url));

export interface Spent {
  readonly ms: number;
  /** Of the processor time of the command, the coordinator and the nodes together. NaN where there is no /proc. */
  readonly coordinatorShare: number;
}

export async function runCommand(cluster: LocalCluster, args: readonly string[]): Promise<Spent> {
  const ticks = (): number[] => [...cluster.processes.map(({ pid }) => ticksOf(`${pid}`, 11)), ticksOf("self", 13)];
  const before = ticks();
  const ms = await timed(() => promisify(execFile)(process.execPath, [MAIN, ...args, "--url", cluster.url]));
  const spent = ticks().map((after, i) => after - before[i]);
  return { ms, coordinatorShare: spent[0] / sumOf(spent, (each) => each) };
}

/** User and system time. Counted from after the name, a process's own begin at field 11, and its ended children's at 13. */
function ticksOf(pid: string, field: number): number {
  if (process.platform !== "linux") return Number.NaN;
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8")
    .replace(/^.*\) /s, "")
    .split(" ");
  return Number(fields[field]) + Number(fields[field + 1]);
}
