/** What the benchmarks share. */
import { mkdtemp, rm } from "node:fs/promises";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { print } from "../cli/terminal.ts";
import { Session } from "../client/session.ts";
import type { Dataset } from "../datasets/dataset.ts";
import { LocalCluster } from "../launcher/local-cluster.ts";
import { sumOf } from "../shared/collections.ts";
import { toArrowStream } from "../shared/columns/to-arrow.ts";

/** The sizes of the largest towns decide how dense GEO is. With this seed a row has about 33 others within L2(10). */
export const SEED = 9;
export const MACHINE = `${cpus().length} × ${cpus()[0].model}, Node.js ${process.version}`;

export async function inScratchFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), "arrayview-bench-"));
  return work(folder).finally(() => rm(folder, { recursive: true }));
}

/** Runs `work` against a new cluster of node processes. */
export function onCluster<T>(work: (session: Session, cluster: LocalCluster) => Promise<T>, nodes = 2): Promise<T> {
  return inScratchFolder(async (folder) => {
    const cluster = await LocalCluster.start(folder, { nodes, logLevel: "warn" });
    const session = new Session(cluster.url, cluster);
    return work(session, cluster).finally(() => session.close());
  });
}

/** Makes the dataset's array, with its next `rows` rows. */
export async function loadDataset(session: Session, dataset: Dataset, rows: number): Promise<void> {
  await session.sql(dataset.createArray);
  await session.batch(dataset.array, [toArrowStream(dataset.fields, dataset.next(rows))]);
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const startMs = performance.now();
  await work();
  return performance.now() - startMs;
}

export function mean(times: readonly number[]): number {
  return sumOf(times, (ms) => ms) / times.length;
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
