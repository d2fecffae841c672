import { ArrayViewError } from "../../shared/errors.ts";
import type { KeySummary } from "../../shared/indexes/summary.ts";
import type { IndexReply, IndexRequest } from "../../shared/protocol/indexes.ts";
import { inTurns, type Turn } from "../courtesy.ts";
import type { Stores } from "../query/reading.ts";
import { snapshotOf } from "../query/snapshots.ts";
import type { Run } from "../store/run.ts";
import { INDEXES, RunIndex } from "./run-index.ts";

/** Indexes a column of each piece, until `turn` says to stop. */
export async function indexPieces({ column, source }: IndexRequest, stores: Stores, turn: Turn): Promise<IndexReply> {
  const summaries = new Map<number, KeySummary | null>();
  for await (const [id, run] of piecesOf(source, stores)) {
    const index =
      run &&
      (await inTurns(
        INDEXES.making(run, column, () => RunIndex.of(run.table.columns[column])),
        turn,
      ));
    if (run && !index) break;
    summaries.set(id, index?.summary() ?? null);
  }
  return summaries;
}

async function* piecesOf(source: IndexRequest["source"], stores: Stores): AsyncGenerator<[number, Run | undefined]> {
  if (source.kind === "runs") {
    for await (const run of stores.runs.eachOf(source.chunks, stores.job)) yield [run.id, run];
    return;
  }
  for (const part of source.fold.parts) {
    const id = source.ids.get(part.id);
    if (id !== undefined) yield [id, await snapshotOf(id, part, source, stores).catch(unlessRowsFail)];
  }
}

/** A column of a view may fail for some row. Queries that do not read it must go on working, from the states. */
function unlessRowsFail(error: unknown): undefined {
  if (error instanceof ArrayViewError && error.code === "bad_input") return undefined;
  throw error;
}
