import { ArrayViewError } from "../../shared/errors.ts";
import type { KeySummary } from "../../shared/indexes/summary.ts";
import type { IndexReply, IndexRequest } from "../../shared/protocol/indexes.ts";
import type { Turn } from "../courtesy.ts";
import type { Stores } from "../query/reading.ts";
import { snapshotOf } from "../query/snapshots.ts";
import type { Run } from "../store/run.ts";
import { buildIndex } from "./attached.ts";

/** Indexes a column of each piece, until `turn` says to stop. */
export async function indexPieces({ column, source }: IndexRequest, stores: Stores, turn: Turn): Promise<IndexReply> {
  const summaries = new Map<number, KeySummary | null>();
  for await (const [id, run] of piecesOf(source, stores)) {
    if (!run) summaries.set(id, null);
    for (const steps = run && buildIndex(run, column); steps && !summaries.has(id); ) {
      if (!(await turn())) return summaries;
      const step = steps.next();
      if (step.done) summaries.set(id, step.value.summary());
    }
  }
  return summaries;
}

async function* piecesOf(source: IndexRequest["source"], stores: Stores): AsyncGenerator<[number, Run | undefined]> {
  if (source.kind === "runs") {
    for await (const [chunks, loaded] of stores.runs.inSteps(source.chunks, (chunk) => chunk, stores.job))
      for (const id of chunks.flatMap(({ runs }) => runs)) yield [id, loaded(id)];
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
