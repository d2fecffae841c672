/** Computing an array's views again in place of maintaining them. That costs no more where they have no rows to read yet. */

import type { Read } from "../catalog/index.ts";
import { feedsOf, isAggregation, type Stage, schedule } from "../sql/index.ts";
import type { Transaction } from "../storage/index.ts";
import { beginStage, buildFrom } from "./maintenance/build.ts";

/** Whether the array has no views, not even one that is being built, or they are all whole and everything that they read is empty. */
export function hasNothingToMaintain({ context: { catalog }, snapshot }: Transaction, array: number): boolean {
  const views = catalog.viewsOn(array, [...catalog.views.values()]);
  const isEmpty = ({ id }: Read): boolean =>
    catalog.arrays.has(id) ? snapshot.chunksOf(id).rows === 0 : views.some((view) => view.id === id);
  return views.every(
    ({ building, upgrade, reads, stages }) =>
      !building && !upgrade && reads.every(isEmpty) && !stages.some((id) => snapshot.lostChunksOf({ id })),
  );
}

/** Empties each stage that depends on the array, and builds it again under its id, so that its watchers go on. */
export async function recomputeViews(transaction: Transaction, array: number): Promise<void> {
  const { snapshot, writes, profile } = transaction;
  const all = snapshot.stages;
  const stale = new Set<Stage>(
    schedule(all, [array]).flatMap((level) => [...level.materialisations, ...level.aggregations]),
  );
  for (const stage of stale) {
    if (isAggregation(stage)) {
      const chunks = writes.viewChunksOf(stage.id);
      for (const { id } of chunks.all()) chunks.remove(id);
    } else {
      const chunks = snapshot.chunksOf(stage.id);
      for (const { id } of [...chunks.all()]) writes.removeChunk(chunks, id, 0);
    }
  }
  for (const stage of all) {
    if (!stale.delete(stage)) continue;
    // What is added to a stage must not reach those that are yet to be built from it.
    snapshot.maintain(all.filter((other) => !stale.has(other)));
    await beginStage(transaction, stage);
    for (const feed of feedsOf(stage)) {
      const changed = await buildFrom(transaction, stage, feed);
      profile.viewRowsUpdated += changed;
    }
  }
  profile.stopwatch.lap("transfer");
}
