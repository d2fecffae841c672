/** What the benchmarks share. */
import { rmSync } from "node:fs";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { print } from "../cli/terminal.ts";
import { Session } from "../client/session.ts";
import type { Dataset } from "../datasets/dataset.ts";
import { toArrowStream } from "../formats/arrow/to-arrow.ts";
import { type ClusterOptions, LocalCluster } from "../launcher/local-cluster.ts";
import { sumOf } from "../shared/base/collections.ts";

/** The sizes of the largest towns decide how dense GEO is. With this seed a row has about 33 others within L2(10). */
export const SEED = 9;
export const MACHINE = `${cpus().length} × ${cpus()[0].model}, Node.js ${process.version}`;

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

/** Runs `work` against a new cluster of node processes. */
export function onCluster<T>(
  work: (session: Session, cluster: LocalCluster) => Promise<T>,
  nodes = 2,
  options: ClusterOptions = {},
): Promise<T> {
  return inScratchFolder(async (folder) => {
    const cluster = await LocalCluster.start(folder, { nodes, logLevel: "warn", ...options });
    const session = new Session(cluster.url, cluster);
    return work(session, cluster).finally(() => session.close());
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

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const startMs = performance.now();
  await work();
  return performance.now() - startMs;
}

/** Times `work` on each item, back to back. */
export async function timedEach<T>(items: readonly T[], work: (item: T) => Promise<unknown>): Promise<number[]> {
  const times: number[] = [];
  for (const item of items) times.push(await timed(() => work(item)));
  return times;
}

export function mean(times: readonly number[]): number {
  return sumOf(times, (ms) => ms) / times.length;
}

export function geometricMean(ratios: readonly number[]): number {
  return Math.exp(mean(ratios.map(Math.log)));
}

export function quantile(times: readonly number[], share: number): number {
  return times.toSorted((a, b) => a - b)[Math.min(times.length - 1, Math.floor(times.length * share))];
}

export function median(times: readonly number[]): number {
  return quantile(times, 0.5);
}

export function rounded(figure: number, digits: number): number {
  return Number(figure.toFixed(digits));
}

/** Unless `isMet`, says so, and has the command exit with 1. */
export function target(isMet: boolean, otherwise: string): void {
  if (isMet) return;
  print(`MISSED: ${otherwise}`);
  process.exitCode = 1;
}
