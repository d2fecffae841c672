import { createWriteStream } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { sumOf } from "../shared/collections.ts";
import { toArrowStream } from "../shared/columns/to-arrow.ts";
import { DuckDbPeer } from "./duckdb.ts";
import { onCluster, SEED, timed } from "./harness.ts";
import type { Workload } from "./workloads.ts";

export interface Size {
  readonly rows: number;
  readonly batches: number;
  readonly batchRows: number;
}

export interface Timings {
  readonly buildMs: number;
  readonly batchMs: readonly number[];
}

export interface Measurement {
  readonly arrayview: Timings;
  readonly duckdb: Timings;
  /** A row's matches, itself included, before the batches. */
  readonly neighbours: number;
  readonly viewRowsPerBatch: number;
  /** The largest peak resident memory among arrayview's processes. NaN where the system does not tell. */
  readonly peakBytes: number;
  readonly differences: number;
}

/** Runs one workload on each system in turn, with batches back to back, so that background work delays the next batch and is counted. */
export async function measure(
  workload: Workload,
  { rows, batches, batchRows }: Size,
  folder: string,
): Promise<Measurement> {
  const dataset = workload.dataset(SEED);
  const base = dataset.next(rows);
  const tables = Array.from({ length: batches }, () => dataset.next(batchRows));
  const peer = await DuckDbPeer.open(join(folder, "peer.duckdb"), workload, dataset.fields);
  const answers = join(folder, "answers.csv");

  const ours = await onCluster(async (session, cluster) => {
    await session.sql(dataset.createArray);
    await session.batch(dataset.array, [toArrowStream(dataset.fields, base)]);
    const buildMs = await timed(() => session.sql(workload.createView ?? dataset.createView));
    const [[neighbours]] = (await session.sql(`SELECT AVG(cnt) FROM ${workload.view}`)).rows;
    const batchMs: number[] = [];
    for (const bytes of tables.map((table) => toArrowStream(dataset.fields, table)))
      batchMs.push(await timed(() => session.batch(dataset.array, [bytes])));
    const reports = (await session.status()).batches.slice(1).slice(-batches);
    await pipeline(
      await session.stream(`SELECT ${peer.answerColumns} FROM ${workload.view}`, "text/csv"),
      createWriteStream(answers),
    );
    const peakBytes = Math.max(...(await Promise.all(cluster.processes.map(({ pid }) => peakBytesOf(pid)))));
    const viewRowsPerBatch = sumOf(reports, (report) => report.viewRowsUpdated) / reports.length;
    return { arrayview: { buildMs, batchMs }, neighbours: Number(neighbours), viewRowsPerBatch, peakBytes };
  });

  try {
    for (const [i, table] of [base, ...tables].entries()) await peer.stage(`staged${i}`, table);
    const buildMs = await timed(() => peer.build("staged0"));
    const batchMs: number[] = [];
    for (let i = 1; i <= batches; i++) batchMs.push(await timed(() => peer.applyBatch(`staged${i}`)));
    return { ...ours, duckdb: { buildMs, batchMs }, differences: await peer.differencesFrom(answers) };
  } finally {
    peer.close();
  }
}

/** From Linux's own record of the process. */
async function peakBytesOf(pid: number | undefined): Promise<number> {
  const status = await readFile(`/proc/${pid}/status`, "utf8").catch(() => "");
  return Number(/VmHWM:\s*(\d+) kB/.exec(status)?.[1]) * 1024;
}
