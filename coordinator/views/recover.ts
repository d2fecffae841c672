/** Recomputing the view chunks that were lost with a node. */

import { asArrayViewError, must } from "../../shared/base/errors.ts";
import { Interruption } from "../cluster/index.ts";
import { partsOf } from "../execution/index.ts";
import { type Aggregation, feedsOf, isAggregation, isOnNodes } from "../sql/index.ts";
import { Claim, type Context, canLag, type Database, type Write } from "../storage/index.ts";
import { rebuildChunks } from "./maintenance/build.ts";
import { Steps } from "./steps.ts";

/**
 * What must be done before the next write, within its claim: drops the views whose builds were abandoned, and makes
 * whole the aggregations that cannot lag.
 */
export async function readyViews(context: Context, claim: Claim, transact: Write): Promise<void> {
  const { catalog, builds } = context;
  const abandoned = builds.abandonedIn(catalog).filter(({ name }) => claim.has(name));
  if (abandoned.length > 0) {
    await transact(async (transaction) => {
      for (const view of abandoned) transaction.writes.dropView(view);
    });
  }
  const isUrgent = (aggregation: Aggregation): boolean => !canLag(aggregation, builds.stagesIn(catalog, claim));
  for (const aggregation of aggregationsToRecover(context, claim).filter(isUrgent))
    await attempt(aggregation, context, () =>
      transact((own) => rebuildChunks(own, aggregation, own.snapshot.lostChunksOf(aggregation) ?? new Set())),
    );
}

/** Makes the other aggregations whole, a few chunks at a time, between batches. */
export async function recoverViews(context: Context, write: Database["write"]): Promise<void> {
  const steps = new Steps();
  for (;;) {
    const [aggregation] = aggregationsToRecover(context, Claim.ALL);
    if (!aggregation) return;
    await attempt(aggregation, context, () =>
      write(
        async (transaction) => {
          const lost = transaction.snapshot.lostChunksOf(aggregation);
          const [feed] = feedsOf(aggregation);
          if (!lost || context.lostViews.isGivenUp(aggregation) || !isOnNodes(feed)) return;
          // Buckets are all rebuilt at once, by `readyViews` in the next write.
          if (aggregation.kind === "grouped") return;
          const left = partsOf(transaction.snapshot, feed.source).filter(({ id }) => lost.has(id));
          await steps.take(transaction, steps.next(transaction, left), (ids) =>
            rebuildChunks(transaction, aggregation, ids),
          );
        },
        [must(context.catalog.ownerOf(aggregation.id), "an aggregation's view")],
      ),
    );
  }
}

/** Each comes after those that it reads. */
function aggregationsToRecover({ catalog, builds, lostViews }: Context, claim: Claim): Aggregation[] {
  if (![...catalog.aggregations.values()].some(({ lost }) => lost.size > 0)) return [];
  const isLost = (aggregation: Aggregation): boolean =>
    Boolean(catalog.aggregations.get(aggregation.id)?.lost.size) && !lostViews.isGivenUp(aggregation);
  return builds.stagesIn(catalog, claim).filter(isAggregation).filter(isLost);
}

/** Runs `recompute`. If it fails for any reason but an interruption, the aggregation is given up on. */
async function attempt(aggregation: Aggregation, context: Context, recompute: () => Promise<void>): Promise<void> {
  try {
    await recompute();
  } catch (thrown) {
    const error = asArrayViewError(thrown);
    if (error instanceof Interruption) throw error;
    // Even a full disk is given up on, or the view would hold up the statement that drops it.
    const level = error.code === "unavailable" ? "warn" : "error";
    context.log[level]({ err: thrown }, `${aggregation.owner} could not be recomputed`);
    context.lostViews.giveUp(aggregation, error);
  }
}
