/**
 * A large merge runs beside the batches. A reader has each chunk's home merge the runs into a *draft*, and only the
 * *swap* takes a turn. That moves the views' states, and merges the few runs that batches have added meanwhile:
 *
 *     when the draft begins    9000  7000  100  100
 *     when the swap begins     9000  7000  100  100  80  90
 *     after it                 16200                 170
 *
 * A draft is dropped if its chunk has been split, merged or moved meanwhile, or its array altered.
 */

import { groupBy, sumOf } from "../../../shared/base/collections.ts";
import type { ArraySchema } from "../../../shared/data/schema.ts";
import type { Rewrite, Rewritten } from "../../../shared/wire/protocol/messages.ts";
import { type Catalog, type Chunk, NO_NODE, refOf, settingsOf } from "../../catalog/index.ts";
import type { Snapshot } from "../transaction/snapshot.ts";
import type { Transaction } from "../transaction/transaction.ts";
import { type ChunkIds, firstRunToMerge, needsMerge, planMerge, rowsFrom } from "./merge.ts";
import { type RewriteQuota, SMALL_ROWS } from "./quota.ts";
import { rewriteChunks } from "./rewrite.ts";

/** Where chunks are kept small, a merge of this share of a full one counts as large. */
const LARGE_SHARE = 1 / 8;

/** The merge of a chunk's runs from the one at `from` on. */
interface Merge {
  readonly array: number;
  readonly chunk: Chunk;
  readonly from: number;
}

export type Draft = Merge & Rewritten & { readonly schema: ArraySchema; readonly job: number };

/** The large merges that are due among some chunks. */
export function largeMergesIn(catalog: Catalog, ids: ChunkIds): Merge[] {
  const leastRows = Math.min(SMALL_ROWS, LARGE_SHARE * settingsOf(catalog)["chunk.max_rows"]);
  return [...ids].flatMap(([array, own]) =>
    [...own].flatMap((id) => {
      const chunk = catalog.arrays.get(array)?.chunks.get(id);
      const from = chunk && needsMerge(chunk) ? firstRunToMerge(chunk) : undefined;
      return chunk && from !== undefined && rowsFrom(chunk, from) > leastRows ? { array, chunk, from } : [];
    }),
  );
}

/** Has the homes draft as many of the merges as the quota allows. The reader must stay open until the swap. */
export async function draft(
  { job, snapshot }: Transaction,
  merges: readonly Merge[],
  quota: RewriteQuota,
): Promise<Draft[]> {
  const allowed = merges.filter(
    ({ array, chunk, from }) => hasItsStates(snapshot, array, chunk) && quota.take(chunk, rowsFrom(chunk, from)),
  );
  const rewriteOf = ({ chunk, from }: Merge): Rewrite => ({
    chunks: [refOf(chunk)],
    from,
    start: rowsFrom(chunk, 0) - rowsFrom(chunk, from),
    bytes: sumOf(chunk.runs.slice(from), (run) => run.bytes),
    cuts: planMerge(chunk, from).cuts,
    outputs: [{ chunk: chunk.id, run: job.nextId(), durable: true, copies: [] }],
  });
  const drafting = [...groupBy(allowed, ({ array, chunk }) => `${array} ${chunk.home}`).values()].map(async (own) => {
    const { runOrder, width, schema } = snapshot.chunksOf(own[0].array);
    const request = { runOrder, width, rewrites: own.map(rewriteOf), areDrafts: true };
    const made = await job.call(own[0].chunk.home, "rewrite", request);
    return own.map((merge, i) => ({ ...merge, ...made[i], schema, job: job.id }));
  });
  return (await Promise.all(drafting)).flat();
}

/** Puts each draft that still suits its chunk in the place of the runs that it was made of. */
export async function swap(transaction: Transaction, drafts: readonly Draft[]): Promise<void> {
  const { job, snapshot, writes, context } = transaction;
  const byHome = groupBy(drafts, ({ chunk }) => chunk.home);
  await job.callEach("takeDrafts", byHome, ([first]) => first.job);
  for (const [array, own] of groupBy(drafts, (each) => each.array)) {
    const plans = own.flatMap((draft) => {
      const { id, home, runs } = draft.chunk;
      const entry = context.catalog.arrays.get(array);
      const chunk = entry?.schema === draft.schema ? entry.chunks.get(id) : undefined;
      // A run's id is never used again, so the runs before the draft's last one are the same too.
      const isUnchanged = chunk?.home === home && chunk.runs[runs.length - 1]?.id === runs.at(-1)?.id;
      if (isUnchanged && hasItsStates(snapshot, array, chunk)) return { ...planMerge(chunk, runs.length), draft };
      writes.garbage.runs.push(draft.run.id);
      return [];
    });
    if (plans.length > 0) await rewriteChunks(transaction, snapshot.chunksOf(array), plans);
  }
}

/** Whether no view chunk lives apart from the chunk. Only its home knows how a draft has moved the rows. */
function hasItsStates(snapshot: Snapshot, array: number, { id, home }: Chunk): boolean {
  return snapshot
    .aggregationsAnchoredTo(array)
    .every((aggregation) => [home, NO_NODE].includes(snapshot.viewChunksOf(aggregation.id).find(id)?.home ?? home));
}
