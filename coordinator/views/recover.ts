/** Recomputing the view chunks that were lost with a node. */

import { asArrayViewError } from "../../shared/base/errors.ts";
import { Interruption } from "../cluster/interruption.ts";
import { partsOf } from "../execution/scan/parts.ts";
import { type Fold, feedsOf, isFold, isOnNodes } from "../sql/stages.ts";
import type { Write } from "../storage/database.ts";
import type { Context } from "../storage/transaction/context.ts";
import { canLag } from "../storage/transaction/lost-views.ts";
import { rebuildChunks } from "./maintenance/build.ts";
import { Steps } from "./steps.ts";

/** What must be done before the next write: drops the views whose builds were abandoned, and makes whole the folds that cannot lag. */
export async function readyViews(context: Context, transact: Write): Promise<void> {
  const { catalog, builds } = context;
  const abandoned = [...catalog.views.values()].filter(({ id, building }) => building && !builds.views.has(id));
  if (abandoned.length > 0) {
    await transact(async (transaction) => {
      for (const view of abandoned) transaction.writes.dropView(view);
    });
  }
  for (const fold of foldsToRecover(context).filter((each) => !canLag(each, builds.stagesIn(catalog))))
    await attempt(fold, context, () =>
      transact((own) => rebuildChunks(own, fold, own.snapshot.lostChunksOf(fold) ?? new Set())),
    );
}

/** Makes the other folds whole, a few chunks at a time, between batches. */
export async function recoverViews(context: Context, write: Write): Promise<void> {
  const steps = new Steps();
  for (let [fold] = foldsToRecover(context); fold; [fold] = foldsToRecover(context)) {
    await attempt(fold, context, () =>
      write(async (transaction) => {
        const lost = transaction.snapshot.lostChunksOf(fold);
        const [feed] = feedsOf(fold);
        if (!lost || context.lostViews.isGivenUp(fold) || !isOnNodes(feed)) return;
        const left = partsOf(transaction.snapshot, feed.source).filter(({ id }) => lost.has(id));
        await steps.take(transaction, left, (ids) => rebuildChunks(transaction, fold, ids));
      }),
    );
  }
}

/** Each comes after those that it reads. */
function foldsToRecover({ catalog, builds, lostViews }: Context): Fold[] {
  if (![...catalog.folds.values()].some(({ lost }) => lost.size > 0)) return [];
  const isLost = (fold: Fold): boolean => Boolean(catalog.folds.get(fold.id)?.lost.size) && !lostViews.isGivenUp(fold);
  return builds.stagesIn(catalog).filter(isFold).filter(isLost);
}

async function attempt(fold: Fold, { lostViews, log }: Context, recompute: () => Promise<unknown>): Promise<void> {
  try {
    await recompute();
  } catch (thrown) {
    const error = asArrayViewError(thrown);
    if (error instanceof Interruption) throw error;
    // Even a full disk is given up on, or the view would hold up the statement that drops it.
    log[error.code === "unavailable" ? "warn" : "error"]({ err: thrown }, `${fold.owner} could not be recomputed`);
    lostViews.giveUp(fold, error);
  }
}
