/** What a cluster on this machine uses at one moment, as Linux tells it. */

import { readdirSync, readFileSync } from "node:fs";
import { bytesOfFiles } from "../../harness/cluster.ts";
import type { Supervised } from "../supervised.ts";

export interface Sample {
  readonly atMs: number;
  /** The coordinator, and then the nodes. */
  readonly processes: readonly { readonly rssBytes: number; readonly files: number; readonly cpuMs: number }[];
  readonly diskBytes: number;
}

const MS_PER_TICK = 10;

export function sample({ cluster, folder }: Supervised): Sample {
  const processes = cluster.processes.map(({ pid }) => {
    const [, kilobytes] = /VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8")) ?? [];
    const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 13);
    return {
      rssBytes: 1024 * Number(kilobytes),
      files: readdirSync(`/proc/${pid}/fd`).length,
      cpuMs: MS_PER_TICK * (Number(user) + Number(system)),
    };
  });
  return { atMs: performance.now(), processes, diskBytes: bytesOfFiles(folder) };
}
