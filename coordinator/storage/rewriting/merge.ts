/**
 * Merges a chunk's runs. Each batch adds a run, and the newest runs are merged once there are too many.
 *
 * A merge begins with the last two runs, and takes in older ones for as long as they are not much larger:
 *
 *     rows of each run    9000  2000  100  100  100  100  100  100  100
 *     after the merge     9000  2000  700
 *
 * A chunk with many deleted rows is merged whole, which drops those rows and their tombstones.
 */

import { inGroups, sumOf } from "../../../shared/base/collections.ts";
import { type Chunk, liveRowsOf } from "../../catalog/index.ts";
import type { Transaction } from "../transaction/transaction.ts";
import type { RewriteQuota } from "./quota.ts";
import { type RewritePlan, rewriteChunks } from "./rewrite.ts";

/** Every run costs a join one more search for each row, and every merge costs a copy of its rows. */
const MOST_RUNS = 8;
/** Once some chunk must be merged, so are those with more runs than this, as a transaction has a cost of its own. */
const FEW_RUNS = 6;
/** A chunk whose newest runs are tiny may have this many while it waits. */
const MOST_WAITING_RUNS = 2 * MOST_RUNS;
const TINY_RUN_ROWS = 64;
/** A run joins a merge unless it is this many times as large as all the newer runs together. */
const SIZE_RATIO = 2;
const MOST_DEAD_SHARE = 0.25;
/** A chunk is scattered if so much of it lies outside its first run. */
const SCATTERED_SHARE = 0.2;
const LEAST_SCATTERED_ROWS = 64;
const ROWS_PER_ROUND = 1_000_000;

/** By array. */
export type ChunkIds = Map<number, Set<number>>;

export function needsMerge(chunk: Chunk): boolean {
  return chunk.runs.length > MOST_RUNS || hasManyDead(chunk);
}

/**
 * Whether a chunk that needs a merge gains so little by it that it should wait for others. A stream of tiny batches
 * would otherwise pay for a second transaction after each.
 */
export function canWaitForMerge(chunk: Chunk): boolean {
  const { length } = chunk.runs;
  return (
    length <= MOST_WAITING_RUNS &&
    !hasManyDead(chunk) &&
    chunk.runs.slice(FEW_RUNS).every(({ rows }) => rows <= TINY_RUN_ROWS)
  );
}

/** Merges runs in the given chunks, if any of them needs it. */
export async function mergeRuns(
  transaction: Transaction,
  idsByArray: ReadonlyMap<number, Iterable<number>>,
  quota?: RewriteQuota,
): Promise<void> {
  const merges = [...idsByArray].map(async ([array, ids]) => {
    const chunks = transaction.snapshot.chunksOf(array);
    const own = [...ids].flatMap((id) => chunks.find(id) ?? []);
    if (!own.some(needsMerge)) return;
    const plans = own.flatMap((chunk) => {
      const from = firstRunToMerge(chunk, quota);
      return from === undefined ? [] : planMerge(chunk, from);
    });
    for (const round of inGroups(plans, ROWS_PER_ROUND, ({ chunk, from }) => rowsFrom(chunk, from)))
      await rewriteChunks(transaction, chunks, round);
  });
  await Promise.all(merges);
}

/** Whether joining all of a chunk's rows would cost more for its several runs than making them one. */
export function isScattered(chunk: Chunk): boolean {
  return rowsFrom(chunk, 1) > Math.max(LEAST_SCATTERED_ROWS, SCATTERED_SHARE * rowsFrom(chunk, 0));
}

export function planMerge(chunk: Chunk, from: number): RewritePlan {
  const { id, home } = chunk;
  return { chunk, from, cuts: { kind: "leaf", chunk: id }, parts: [{ id, home }] };
}

/** The first of the chunk's runs that should be merged with all after it, if any should. */
export function firstRunToMerge(chunk: Chunk, quota?: RewriteQuota): number | undefined {
  const { runs } = chunk;
  const isAllowed = (from: number): boolean => quota?.take(chunk, rowsFrom(chunk, from)) ?? true;
  if (hasManyDead(chunk) && isAllowed(0)) return 0;
  if (runs.length <= FEW_RUNS) return undefined;
  const sizeOf = (index: number): number => runs[index].rows + runs[index].tombstones;
  let from = runs.length - 2;
  let size = sizeOf(from) + sizeOf(from + 1);
  while (from > 0 && sizeOf(from - 1) < SIZE_RATIO * size) size += sizeOf(--from);
  // A chunk that has waited this long for its turn goes ahead without one.
  if (runs.length > MOST_WAITING_RUNS) return from;
  for (; from < runs.length - 1; from++) if (isAllowed(from)) return from;
  return undefined;
}

function hasManyDead(chunk: Chunk): boolean {
  return liveRowsOf(chunk) < (1 - MOST_DEAD_SHARE) * rowsFrom(chunk, 0);
}

export function rowsFrom({ runs }: Chunk, from: number): number {
  return sumOf(runs.slice(from), (run) => run.rows);
}

/** Keeps a large change from piling up runs in the given arrays, and frees the runs that no version will ever hold. */
export async function mergeOwnRuns(transaction: Transaction, arrays: Iterable<number>): Promise<void> {
  const { touched } = transaction.writes;
  await mergeRuns(transaction, new Map([...arrays].map((array) => [array, [...(touched.get(array) ?? [])]])));
  await releaseOwnGarbage(transaction);
  transaction.profile.stopwatch.lap("split");
}

/** Frees at once the runs and copies that a transaction has both made and replaced, as no reader can have seen them. */
export async function releaseOwnGarbage({ job, context, writes: { garbage } }: Transaction): Promise<void> {
  const [runs, copies] = [garbage.runs, garbage.copies].map((ids) => {
    const all = ids.splice(0);
    for (const id of all) if (id < job.id) ids.push(id);
    return all.filter((id) => id > job.id);
  });
  context.replicas.remove(runs);
  if (runs.length + copies.length > 0)
    await job.callAll("release", { jobs: [], runs, copies, disowned: [], checkpoints: [] });
}
