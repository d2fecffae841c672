/** Throwaway clusters of real processes, and what they use of the machine. */

import { readdirSync, rmSync, statSync } from "node:fs";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { Session } from "../../client/session.ts";
import type { Dataset } from "../../datasets/dataset.ts";
import { toArrowStream } from "../../formats/arrow/to-arrow.ts";
import { type ClusterOptions, LocalCluster } from "../../launcher/local-cluster.ts";
import { sumOf } from "../../shared/base/collections.ts";

const scratchFolders = new Set<string>();

export async function inScratchFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), "arrayview-bench-"));
  const interrupted = (): never => {
    for (const each of scratchFolders) rmSync(each, { recursive: true, force: true, maxRetries: 5 });
    process.exit(130);
  };
  scratchFolders.add(folder);
  process.once("SIGINT", interrupted);
  return work(folder).finally(() => {
    process.off("SIGINT", interrupted);
    scratchFolders.delete(folder);
    return rm(folder, { recursive: true });
  });
}

/** Runs `work` against a new cluster, by default of two nodes, and then removes it. */
export function onCluster<T>(
  work: (session: Session, cluster: LocalCluster, folder: string) => Promise<T>,
  options: ClusterOptions = {},
): Promise<T> {
  return inScratchFolder(async (folder) => {
    const cluster = await LocalCluster.start(folder, { nodes: 2, logLevel: "warn", ...options });
    const session = new Session(cluster.url, cluster);
    return work(session, cluster, folder).finally(() => session.close());
  });
}

/** Makes the dataset's array, with its next `rows` rows. */
export async function loadDataset(session: Session, dataset: Dataset, rows: number): Promise<void> {
  await session.sql(dataset.createArray);
  await session.batch(dataset.array, [toArrowStream(dataset.fields, dataset.next(rows))]);
}

/** The peak resident size so far of the coordinator and then of each node, from Linux's own record. NaN elsewhere. */
export function peakBytesOf({ processes }: LocalCluster): Promise<number[]> {
  return Promise.all(
    processes.map(async ({ pid }) => {
      const status = await readFile(`/proc/${pid}/status`, "utf8").catch(() => "");
      return Number(/VmHWM:\s*(\d+) kB/.exec(status)?.[1]) * 1024;
    }),
  );
}

/** The size of all under `folder` whose name matches. A file that the cluster removes meanwhile counts as empty. */
export function bytesOfFiles(folder: string, name = /./): number {
  const paths = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((path) => name.test(basename(path)));
  return sumOf(paths, (path) => statSync(join(folder, path), { throwIfNoEntry: false })?.size ?? 0);
}
