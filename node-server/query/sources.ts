import { upTo } from "../../shared/base/collections.ts";
import type { ScanSource } from "../../shared/wire/protocol/scans.ts";
import { ChunkJoin, Operands, pairsInto } from "../join/index.ts";
import { chunkOf } from "../storage/index.ts";
import { pendingOf } from "../views/index.ts";
import { aggregationRows } from "./aggregation-rows.ts";
import { partitionRows } from "./partitions.ts";
import { type Reading, untilFull } from "./reading.ts";
import { readRuns } from "./run-rows.ts";
import { snapshotRows } from "./snapshots.ts";

/**
 * Gives `take` the source's rows. Yields whenever that is full, and the caller may then wait for as long as it likes.
 */
export function readSource(source: ScanSource, reading: Reading): AsyncGenerator<void> {
  if (source.kind === "array") return arrayRows(source, reading);
  if (source.kind === "partitions") return partitionRows(source, reading);
  if (source.kind === "snapshots") return snapshotRows(source, reading);
  return source.kind === "aggregation" ? aggregationRows(source, reading) : pairRows(source, reading);
}

async function* arrayRows(source: ScanSource & { kind: "array" }, reading: Reading): AsyncGenerator<void> {
  const { chunks, skipping, seeking } = source;
  const { runs, job } = reading;
  const searched = [...upTo(skipping?.runOrder.rank ?? 0), ...(seeking ? [seeking.column] : [])];
  const pace = job.paceFor(reading.computing);
  for await (const [group, loaded] of runs.inSteps(chunks, (chunk) => chunk, job, [...reading.columns, ...searched])) {
    const lives = group.flatMap((chunk) => chunkOf(chunk.runs.map(loaded)));
    yield* untilFull(readRuns(lives, source, reading, pace), reading);
  }
}

async function* pairRows({ work, supplies }: ScanSource & { kind: "pairs" }, reading: Reading): AsyncGenerator<void> {
  const { runs, job, effort, computing, take } = reading;
  const operands = new Operands([work], supplies, [], runs, job);
  const results = pairsInto(computing, (pairs) => take(pairs));
  const join = new ChunkJoin(work, operands, results, job, pendingOf(job).stale, effort);
  for (const searches of operands.steps()) {
    await operands.bring(searches);
    yield* untilFull(join.steps(searches), reading);
  }
}
