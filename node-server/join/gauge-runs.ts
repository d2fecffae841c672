import { columnsIn } from "../../shared/compute/expressions/expression.ts";
import type { Span } from "../../shared/compute/expressions/spans.ts";
import { type Gauge, rowsGauged, spansIn } from "../../shared/compute/plan/sizing.ts";
import type { SizedChunk } from "../../shared/wire/protocol/messages.ts";
import type { Job } from "../jobs/index.ts";
import type { RunStore } from "../storage/index.ts";

/** The spans of a gauge's parts in each run, by which the coordinator pairs chunks. */
export async function gaugeRuns(
  gauge: Gauge,
  chunks: readonly SizedChunk[],
  runs: RunStore,
  job: Job,
): Promise<Span[][]> {
  const columns = gauge.parts.concat(gauge.filter ?? []).flatMap(columnsIn);
  const spans: Span[][] = [];
  for await (const { table } of runs.eachOf(chunks, job, columns)) {
    spans.push(spansIn(gauge, table, rowsGauged(gauge, table)));
    if (job.turnIsOver) await job.pause();
  }
  return spans;
}
