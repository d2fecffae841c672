/** Adds to an array the runs that a bulk load has written at its homes, and has the views follow from those. */

import { union } from "../../../shared/data/geometry/box.ts";
import type { HeldChange } from "../../../shared/wire/protocol/messages.ts";
import { heldSlicesOf } from "../../execution/index.ts";
import { schedule } from "../../sql/index.ts";
import { type ChunkSet, mergeOwnRuns, type Snapshot, type Transaction } from "../../storage/index.ts";
import { checkHeldLatitudes } from "./latitudes.ts";
import { outletsOf } from "./outlets.ts";
import { propagate } from "./propagate.ts";

export function isReadByViews(snapshot: Snapshot, array: number): boolean {
  const levels = schedule(snapshot.stages, [array]);
  return outletsOf(snapshot, array).length > 0 || levels.some(({ joins }) => joins.length > 0);
}

/** All removals go first, so that no new row meets an old one that the batch removes. */
export async function applyHeld(
  transaction: Transaction,
  chunks: ChunkSet,
  changes: readonly HeldChange[],
  sliceRows: number,
): Promise<void> {
  const { snapshot, writes } = transaction;
  const mergeAllBut = (array?: number): Promise<void> =>
    mergeOwnRuns(
      transaction,
      [...writes.touched.keys()].filter((other) => other !== array),
    );
  writes.keepsHomes = true;
  checkHeldLatitudes(changes, chunks, snapshot.stages);
  for (const removes of [true, false]) {
    const own = changes.filter(({ run }) => run.tombstones > 0 === removes);
    if (own.length === 0) continue;
    if (isReadByViews(snapshot, chunks.array)) {
      for (const slice of heldSlicesOf(chunks, own, sliceRows)) {
        await propagate(transaction, [slice], [chunks.array]);
        // A merge would change the places of the rows that later slices remove.
        await mergeAllBut(removes ? chunks.array : undefined);
      }
    } else {
      for (const change of own) append(transaction, chunks, change);
    }
    await mergeAllBut();
  }
}

function append({ writes }: Transaction, chunks: ChunkSet, { chunk: id, home, run, bounds }: HeldChange): void {
  const old = chunks.find(id);
  writes.putChunk(chunks, {
    ...old,
    id,
    home,
    bounds: union(old?.bounds ?? bounds, bounds),
    runs: [...(old?.runs ?? []), run],
  });
}
