import { readFile, rename } from "node:fs/promises";
import type { Profiler } from "node:inspector";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Session } from "../../client/session.ts";
import type { LocalCluster } from "../../launcher/local-cluster.ts";
import { must } from "../../shared/base/errors.ts";
import { onCluster } from "./cluster.ts";
import { timed } from "./timing.ts";

/** How long a process is given to start its profiler, or to write its file. */
const SIGNAL_MS = 2000;

type Work = (session: Session) => Promise<unknown>;

/**
 * Times `work` on a new cluster, with a profile of the coordinator and then of each node. Their files are left in
 * `out`.
 */
export async function profiled(
  out: string,
  prepare: Work,
  work: Work,
): Promise<{ ms: number; profiles: Profiler.Profile[] }> {
  const { NODE_OPTIONS = "" } = process.env;
  process.env.PROFILE_FOLDER = resolve(out);
  process.env.NODE_OPTIONS = `${NODE_OPTIONS} --import=${new URL("profiler-agent.js", import.meta.url)}`;
  return onCluster(async (session, cluster) => {
    process.env.NODE_OPTIONS = NODE_OPTIONS;
    await prepare(session);
    await signal(cluster);
    const ms = await timed(() => work(session));
    await signal(cluster);
    return { ms, profiles: await Promise.all(cluster.processes.map((each) => takeProfile(out, each))) };
  });
}

async function signal({ processes }: LocalCluster): Promise<void> {
  for (const { pid } of processes) process.kill(must(pid, "a process id"), "SIGUSR2");
  await sleep(SIGNAL_MS);
}

async function takeProfile(out: string, { name, pid }: { name: string; pid?: number }): Promise<Profiler.Profile> {
  const file = join(out, `${name.split(" ").at(-1)}.cpuprofile`);
  await rename(join(out, `${pid}.cpuprofile`), file);
  return JSON.parse(await readFile(file, "utf8"));
}
