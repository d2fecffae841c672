/**
 * A large merge or a split runs beside the batches. A reader has each chunk's home rewrite the runs into *drafts*, and
 * only the *swap* takes a turn. That moves the views' states, and rewrites what batches have added meanwhile:
 *
 *     when the draft begins    9000  7000  100  100
 *     when the swap begins     9000  7000  100  100  80  90
 *     after it                 16200                 170
 *
 * A draft is dropped if its chunk has been split, merged or moved meanwhile, or its array altered.
 */

import { groupBy, sumOf } from "../../../shared/base/collections.ts";
import type { ArraySchema } from "../../../shared/data/schema.ts";
import type { Rewrite } from "../../../shared/wire/protocol/rewrites.ts";
import { type Chunk, NO_NODE, refOf } from "../../catalog/index.ts";
import type { ChunkSet } from "../chunks/chunk-set.ts";
import type { Snapshot } from "../transaction/snapshot.ts";
import type { Transaction } from "../transaction/transaction.ts";
import { type ChunkIds, firstRunToMerge, needsMerge, planMerge, rowsFrom } from "./merge.ts";
import type { RewriteQuota } from "./quota.ts";
import { type RewritePlan, rewriteChunks } from "./rewrite.ts";
import { enterSplit, nearlyFull, planSplit } from "./split.ts";

/** A smaller merge holds a batch up for less than its draft and its swap would cost. */
const LEAST_DRAFTED_ROWS = 32_768;
/** Where chunks are kept small, a merge of this share of a full one counts as large. */
const LARGE_SHARE = 1 / 8;
/** The swap reads all of a chunk's states for each part. */
const MOST_PARTS = 4;

export interface Drafted {
  readonly array: number;
  readonly schema: ArraySchema;
  readonly job: number;
  /** Of the chunk as it was. Each part has its draft. */
  readonly plan: RewritePlan;
}

/** The chunk's merge, if one is due that is worth drafting. */
export function largeMergeOf({ settings }: Snapshot, chunk: Chunk): RewritePlan | undefined {
  const from = needsMerge(chunk) ? firstRunToMerge(chunk) : undefined;
  const leastRows = Math.min(LEAST_DRAFTED_ROWS, LARGE_SHARE * settings["chunk.max_rows"]);
  return from !== undefined && rowsFrom(chunk, from) > leastRows ? planMerge(chunk, from) : undefined;
}

/** Has the homes draft what is due among some chunks, within the quota. The reader must stay open until the swap. */
export async function draft(reader: Transaction, ids: ChunkIds, quota: RewriteQuota): Promise<Drafted[]> {
  const { job, snapshot, context } = reader;
  const rewriteOf = ({ chunk, from, cuts, parts }: RewritePlan): Rewrite => ({
    chunks: [refOf(chunk)],
    from,
    start: rowsFrom(chunk, 0) - rowsFrom(chunk, from),
    bytes: sumOf(chunk.runs.slice(from), (run) => run.bytes),
    cuts,
    outputs: parts.map(({ id }) => ({ chunk: id, run: job.nextId(), durable: true, copies: [] })),
  });
  const existing = [...ids].filter(([array]) => context.catalog.arrays.has(array));
  const drafting = existing.flatMap(([array, own]) => {
    const chunks = snapshot.chunksOf(array);
    const { runOrder, width, schema } = chunks;
    const byHome = groupBy(plansFor(reader, chunks, own, quota), ({ chunk }) => chunk.home);
    return [...byHome].map(async ([home, plans]) => {
      const made = await job.call(home, "rewrite", {
        runOrder,
        width,
        rewrites: plans.map(rewriteOf),
        areDrafts: true,
      });
      return plans.map((plan): Drafted => {
        const parts = plan.parts.map((part) => ({ ...part, draft: made.shift() }));
        return { array, schema, job: job.id, plan: { ...plan, parts } };
      });
    });
  });
  return (await Promise.all(drafting)).flat();
}

function plansFor(reader: Transaction, chunks: ChunkSet, ids: ReadonlySet<number>, quota: RewriteQuota): RewritePlan[] {
  const { snapshot } = reader;
  const full = new Set(nearlyFull(snapshot, chunks, ids));
  const own = [...ids].flatMap((id) => chunks.find(id) ?? []);
  return [...full, ...own.filter((chunk) => !full.has(chunk))].flatMap((chunk) => {
    const plan = full.has(chunk) ? planSplit(reader, chunks, chunk) : largeMergeOf(snapshot, chunk);
    if (!plan || plan.parts.length > MOST_PARTS || plan.parts.some(({ home }) => home !== chunk.home)) return [];
    return hasItsStates(snapshot, chunks.array, chunk) && quota.take(chunk, rowsFrom(chunk, plan.from)) ? plan : [];
  });
}

/** Puts the drafts that still suit their chunks in the place of the runs that they were made of. */
export async function swap(transaction: Transaction, drafts: readonly Drafted[]): Promise<void> {
  const { job, snapshot, writes, context } = transaction;
  const byHome = groupBy(drafts, ({ plan }) => plan.chunk.home);
  await job.callEach("takeDrafts", byHome, ([first]) => first.job);
  for (const [array, own] of groupBy(drafts, (each) => each.array)) {
    const entry = context.catalog.arrays.get(array);
    const plans = own.flatMap(({ schema, plan }): RewritePlan[] => {
      const { id, home, runs } = plan.chunk;
      const chunk = entry?.schema === schema ? entry.chunks.get(id) : undefined;
      // The runs before a run never change, so it is enough to compare the last one.
      const isUnchanged = chunk?.home === home && chunk.runs[runs.length - 1]?.id === runs.at(-1)?.id;
      if (isUnchanged && hasItsStates(snapshot, array, chunk))
        return [{ ...plan, chunk, from: runs.length, draftedFrom: plan.from }];
      writes.garbage.runs.push(...plan.parts.flatMap(({ draft }) => draft?.run.id ?? []));
      return [];
    });
    if (plans.length === 0) continue;
    const chunks = snapshot.chunksOf(array);
    for (const plan of plans) if (plan.cuts.kind === "branch") enterSplit(transaction, chunks, plan.chunk.id, plan);
    await rewriteChunks(transaction, chunks, plans);
  }
}

/** Whether no view chunk lives apart from the chunk. Only its home knows how a draft has moved the rows. */
function hasItsStates(snapshot: Snapshot, array: number, { id, home }: Chunk): boolean {
  return snapshot
    .aggregationsAnchoredTo(array)
    .every((aggregation) => [home, NO_NODE].includes(snapshot.viewChunksOf(aggregation.id).find(id)?.home ?? home));
}
