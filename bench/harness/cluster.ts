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

/** Runs `work` in a new temporary folder, which is removed afterwards, even on Ctrl-C. */
export async function inScratchFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), "arrayview-bench-"));
  const remove = (): void => rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  const exit = (): never => process.exit(130);
  process.once("exit", remove).once("SIGINT", exit);
  return work(folder).finally(() => {
    process.off("exit", remove).off("SIGINT", exit);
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

/**
 * The total size of the files under `folder` whose names match. A file that the cluster removes meanwhile counts as
 * empty.
 */
export function bytesOfFiles(folder: string, name = /./): number {
  const paths = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((path) => name.test(basename(path)));
  return sumOf(paths, (path) => statSync(join(folder, path), { throwIfNoEntry: false })?.size ?? 0);
}
