/**
 * Changes an array's grid in place, in short transactions between which batches commit. Views' states follow their
 * rows, as in any split, so nothing is joined again. After each step the array is whole, under one grid or the other:
 *
 *     old grid        1. cut           2. switch         3. unite
 *     ┌─────┬─────┐   ┌───┬─┬─┬───┐    the same chunks   ┌───┬───┬───┐
 *     └─────┴─────┘   └───┴─┴─┴───┘    in the new grid   └───┴───┴───┘
 */

import { inGroups, sumOf } from "../../../shared/base/collections.ts";
import type { Dimension } from "../../../shared/data/schema.ts";
import type { Chunk } from "../../catalog/index.ts";
import { sizeOf } from "../../execution/index.ts";
import {
  type ChunkSet,
  checkCopies,
  nearlyFull,
  RewriteQuota,
  type Snapshot,
  seal,
  splitNearlyFull,
  type Transaction,
  type Write,
} from "../../storage/index.ts";
import { crossesGrid, mostCellsIn } from "./cells.ts";
import { cutAlong } from "./cut.ts";
import { groupsToUnite, unite } from "./unite.ts";

/** A batch that arrives meanwhile waits for one step, in which each node rewrites about so many rows. */
const STEP_ROWS = 100_000;
/** Making a chunk takes as long as rewriting so many rows. */
const NEW_CHUNK_ROWS = 100;

/** Steps 1 and 2. Returns the version of the switch. The caller must not let it overlap the build of a view. */
export async function switchGrid(array: number, grid: readonly Dimension[], write: Write): Promise<number> {
  for (let stepsLeft: number | undefined; ; ) {
    const version = await step(array, write, async (transaction, chunks) => {
      const crossing = [...chunks.all()].filter((chunk) => crossesGrid(chunk, grid));
      const costOf = (chunk: Chunk): number => sizeOf(chunk) + NEW_CHUNK_ROWS * mostCellsIn(chunk, grid);
      const steps = [...inGroups(crossing, stepRowsOf(transaction.snapshot), costOf)];
      // Batches can make chunks cross the grid again as fast as they are cut, so in the end one step cuts them all.
      stepsLeft = (stepsLeft ?? 2 * steps.length) - 1;
      const isLast = steps.length <= 1 || stepsLeft <= 0;
      await cutAlong(transaction, chunks, isLast ? crossing : steps[0], grid);
      if (!isLast) return undefined;
      recordGrid(transaction, array, grid, true);
      await seal(transaction);
      return transaction.writes.makeVersion();
    });
    if (version !== undefined) return version;
  }
}

/** Step 3: unites and splits chunks until they have the sizes that the new grid asks for. Only speed depends on it. */
export async function settleGrid(array: number, write: Write): Promise<void> {
  for (let isDone = false; !isDone; ) {
    isDone = await step(array, write, async (transaction, chunks) => {
      const { snapshot } = transaction;
      const [groups] = inGroups(groupsToUnite(snapshot, chunks), stepRowsOf(snapshot), (group) => sumOf(group, sizeOf));
      if (groups) await unite(transaction, chunks, groups);
      return !groups;
    });
  }
  for (let isDone = false; !isDone; ) {
    isDone = await step(array, write, async (transaction, chunks) => {
      const ids = (): number[] => [...chunks.all()].map(({ id }) => id);
      const [quota, before] = [new RewriteQuota(), ids().length];
      await splitNearlyFull(transaction, chunks, ids(), quota);
      if (ids().length > before && nearlyFull(transaction.snapshot, chunks, ids()).length > 0) return false;
      recordGrid(transaction, array, chunks.schema.dimensions, false);
      return true;
    });
  }
}

function recordGrid({ writes }: Transaction, array: number, grid: readonly Dimension[], isUnsettled: boolean): void {
  writes.record({ kind: "grid", array, lengths: grid.map(({ chunkLength }) => chunkLength), isUnsettled });
}

function stepRowsOf({ roundRows, nodeCount }: Snapshot): number {
  return Math.min(roundRows, STEP_ROWS * nodeCount);
}

function step<T>(
  array: number,
  write: Write,
  work: (transaction: Transaction, chunks: ChunkSet) => Promise<T>,
): Promise<T> {
  return write((transaction) => {
    checkCopies(transaction.snapshot);
    // The router knows nothing of these steps, and is made anew from the chunks' bounds.
    transaction.writes.onCommit(() => transaction.context.workspaces.delete(array));
    return work(transaction, transaction.snapshot.chunksOf(array));
  });
}
