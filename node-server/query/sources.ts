import { upTo } from "../../shared/base/collections.ts";
import type { ScanSource } from "../../shared/wire/protocol/scans.ts";
import { ChunkJoin, Operands, pairsInto } from "../join/index.ts";
import { chunkOf } from "../storage/index.ts";
import { pendingOf } from "../views/index.ts";
import { aggregationRows } from "./aggregation-rows.ts";
import type { Reading } from "./reading.ts";
import { vectorsToRead } from "./run-rows.ts";
import { snapshotRows } from "./snapshots.ts";

/**
 * Gives `take` the source's rows. Yields whenever that is full, and the caller may then wait for as long as it likes.
 */
export function readSource(source: ScanSource, reading: Reading): AsyncGenerator<void> {
  if (source.kind === "array") return arrayRows(source, reading);
  if (source.kind === "snapshots") return snapshotRows(source, reading);
  return source.kind === "aggregation" ? aggregationRows(source, reading) : pairRows(source, reading);
}

async function* arrayRows(source: ScanSource & { kind: "array" }, reading: Reading): AsyncGenerator<void> {
  const { chunks, skipping, seeking } = source;
  const { runs, job, take, isFull } = reading;
  const searched = [...upTo(skipping?.runOrder.rank ?? 0), ...(seeking ? [seeking.column] : [])];
  for await (const [group, loaded] of runs.inSteps(chunks, (chunk) => chunk, job, [...reading.columns, ...searched])) {
    for (const live of group.flatMap((chunk) => chunkOf(chunk.runs.map(loaded)))) {
      for (const vector of vectorsToRead(live, source, reading)) {
        if (isFull()) yield;
        take(vector);
        if (job.turnIsOver) await job.pause();
      }
    }
  }
}

async function* pairRows(
  { work, supplies }: ScanSource & { kind: "pairs" },
  { runs, job, effort, take, isFull }: Reading,
): AsyncGenerator<void> {
  const operands = new Operands([work], supplies, [], runs, job);
  const join = new ChunkJoin(work, operands, pairsInto(take), job, pendingOf(job).stale, effort);
  for (const searches of operands.steps()) {
    await operands.bring(searches);
    for (const _ of join.steps(searches)) {
      if (job.turnIsOver) await job.pause();
      if (isFull()) yield;
    }
  }
}
