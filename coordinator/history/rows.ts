import type { Step } from "../../shared/compute/plan/steps.ts";
import { kindOf } from "../../shared/data/columns/column.ts";
import { decodeTable } from "../../shared/data/columns/encoding.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import { type ArraySchema, fieldsOf } from "../../shared/data/schema.ts";
import type { Sign, SizedChunk } from "../../shared/wire/protocol/messages.ts";
import type { HistoryEntry } from "../catalog/model.ts";
import type { Job } from "../cluster/job.ts";
import type { Leg } from "../query/access.ts";
import { scanLegs } from "../query/scan.ts";

/** The rows that some batches inserted, or those that they removed, as chunks of one run each. */
export function chunksOfHistory(entries: readonly HistoryEntry[], sign: Sign, schema: ArraySchema): SizedChunk[] {
  const columns = fieldsOf(schema).map(({ type }) => kindOf(type));
  return entries
    .flatMap(({ runs }) => runs.filter((each) => each.sign === sign))
    .map(({ run, home, bytes }) => ({ runs: [run], home, columns, bytes }));
}

/** The first `width` columns of the chunks' rows, a chunk at a time. */
export async function* readChunks(
  job: Job,
  chunks: readonly SizedChunk[],
  width: number,
  steps: readonly Step[] = [],
): AsyncGenerator<Table> {
  const legs = chunks.map((chunk): Leg => new Map([[chunk.home, { kind: "array", chunks: [chunk] }]]));
  for await (const { rows } of scanLegs(job, legs, steps, { kind: "rows", width, order: [], limit: Infinity }))
    if (rows) yield decodeTable(rows);
}
