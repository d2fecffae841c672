import { ArrayViewError, asArrayViewError } from "../../shared/errors.ts";
import { dropView } from "../catalog/drop.ts";
import type { Context } from "../context.ts";
import { isFold } from "../dataflow/stages.ts";
import { rebuildChunks } from "../maintenance/build.ts";
import type { Transaction } from "../transaction.ts";

/** Drops the views whose builds were abandoned, and recomputes the view chunks that nodes have lost. */
export async function recoverViews(
  { catalog, builds, lostViews }: Context,
  transact: (work: (transaction: Transaction) => Promise<void>) => Promise<void>,
): Promise<void> {
  const abandoned = [...catalog.views.values()].filter(({ id, building }) => building && !builds.views.has(id));
  if (abandoned.length > 0) {
    await transact(async (transaction) => {
      for (const view of abandoned) dropView(view, transaction);
    });
  }
  if (lostViews.chunks.size === 0) return;
  for (const fold of builds.stagesIn(catalog).filter(isFold)) {
    const chunks = lostViews.chunks.get(fold.id);
    try {
      if (chunks) await transact((transaction) => rebuildChunks(transaction, fold, chunks));
    } catch (error) {
      if (error instanceof ArrayViewError && error.code === "unavailable") throw error;
      lostViews.giveUp(fold, asArrayViewError(error));
    }
    lostViews.chunks.delete(fold.id);
  }
  lostViews.chunks.clear();
}
