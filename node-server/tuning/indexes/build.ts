import type { KeySummary } from "../../../shared/compute/indexes/summary.ts";
import type { IndexReply, IndexRequest } from "../../../shared/wire/protocol/tuning.ts";
import { type Stores, snapshotOf } from "../../query/index.ts";
import type { Run } from "../../storage/index.ts";
import { inTurns, type Turn } from "../preemption.ts";
import { INDEXES, RunIndex } from "./run-index.ts";

/** Indexes a column of each run, until `turn` says to stop. */
export async function indexRuns(request: IndexRequest, stores: Stores, turn: Turn): Promise<IndexReply> {
  const { column } = request;
  const summaries = new Map<number, KeySummary>();
  for await (const run of runsOf(request, stores)) {
    const making = INDEXES.making(run, column, () => RunIndex.of(run.table.columns[column]));
    const index = await inTurns(making, turn);
    if (!index) break;
    summaries.set(run.id, index.summary());
  }
  return summaries;
}

async function* runsOf({ source, column }: IndexRequest, stores: Stores): AsyncGenerator<Run> {
  if (source.kind === "runs") return yield* stores.runs.eachOf(source.chunks, stores.job, [column]);
  for (const part of source.aggregation.parts) {
    const id = source.ids.get(part.id);
    if (id !== undefined) yield await snapshotOf(id, part, source, stores);
  }
}
