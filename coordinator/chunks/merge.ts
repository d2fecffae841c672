import { inGroups, sumOf } from "../../shared/collections.ts";
import { type Chunk, liveRowsOf } from "../catalog/model.ts";
import type { Transaction } from "../transaction.ts";
import { rewriteChunks } from "./rewrite.ts";

/** Every run costs a join one more search for each row, and every merge costs a copy of its rows. */
const MOST_RUNS = 5;
/** A run joins a merge unless it is this many times as large as all the newer runs together. */
const SIZE_RATIO = 1.1;
const MOST_DEAD_SHARE = 0.25;
const ROWS_PER_ROUND = 1_000_000;

/** The first of the chunk's runs that should now be merged with all after it, if any should. */
export function firstRunToMerge(chunk: Chunk): number | undefined {
  const { runs } = chunk;
  if (liveRowsOf(chunk) < (1 - MOST_DEAD_SHARE) * sumOf(runs, (run) => run.rows)) return 0;
  // Chunks that grow in step would all merge after the same batch, so some wait for a run or two more.
  if (runs.length <= MOST_RUNS + (chunk.id % 3)) return undefined;
  const sizeOf = (index: number): number => runs[index].rows + runs[index].kills;
  let from = runs.length - 2;
  for (
    let size = sizeOf(from) + sizeOf(from + 1);
    from > 0 && sizeOf(from - 1) < SIZE_RATIO * size;
    size += sizeOf(from)
  )
    from--;
  return from;
}

/** Merges runs in those of the given chunks that need it. */
export async function mergeRuns(
  transaction: Transaction,
  idsByArray: ReadonlyMap<number, Iterable<number>>,
): Promise<void> {
  const merges = [...idsByArray].map(async ([array, ids]) => {
    const chunks = transaction.chunksOf(array);
    const plans = [...ids].flatMap((id) => {
      const chunk = chunks.find(id);
      const from = chunk && firstRunToMerge(chunk);
      return chunk && from !== undefined
        ? [{ chunk, from, cuts: { kind: "leaf", chunk: id } as const, parts: [{ id, home: chunk.home }] }]
        : [];
    });
    for (const round of inGroups(plans, ROWS_PER_ROUND, ({ chunk, from }) =>
      sumOf(chunk.runs.slice(from), (run) => run.rows),
    )) {
      await rewriteChunks(transaction, chunks, round);
    }
  });
  await Promise.all(merges);
}
