import { sumOf } from "../../../shared/base/collections.ts";
import { blaming } from "../../../shared/base/errors.ts";
import type { Sign } from "../../../shared/wire/protocol/messages.ts";
import { mergeAggregations, type PartFilter, scanFeed } from "../../execution/index.ts";
import { type Aggregation, type Feed, isOnNodes } from "../../sql/index.ts";
import type { Transaction } from "../../storage/index.ts";
import { joinAnchored } from "./anchored.ts";
import { aggregationEnd } from "./outlets.ts";

/** Which of a feed's rows go into an aggregation, and how. */
interface Aggregating {
  readonly parts?: PartFilter;
  /** The buckets that take their results. */
  readonly buckets?: PartFilter;
  readonly sign?: Sign;
  /** If set, only the buckets' groups that the last merge left stale take their results. */
  readonly repairing?: boolean;
}

/** Reads a feed, or some parts of it, into an aggregation's states. Returns how often a group got rows. */
export async function aggregateInto(
  transaction: Transaction,
  aggregation: Aggregation,
  feed: Feed,
  aggregating: Aggregating,
): Promise<number> {
  const { parts, buckets: isWanted = () => true, sign, repairing } = aggregating;
  if (aggregation.kind === "anchored")
    return feed.source.kind === "pairs" ? joinAnchored(transaction, aggregation, feed.source.join, parts, sign) : 0;
  const merges = [{ aggregation, how: repairing ? "repairing" : "plain" } as const];
  let updated = 0;
  if (isOnNodes(feed)) {
    const end = aggregationEnd(transaction.snapshot, aggregation, sign);
    const buckets = end.buckets.map((bucket, id) => (isWanted(id) ? bucket : null));
    try {
      for await (const _ of scanFeed(transaction, feed, { ...end, buckets, repairing }, parts))
        updated += sumOf(await mergeAggregations(transaction, merges), (reply) => reply.rowsUpdated);
    } catch (error) {
      blaming(`in ${aggregation.owner}`)(error);
    }
  }
  return updated;
}

/**
 * Reads as much of its feeds as an aggregation has had so far, for some of its chunks alone. `feeds` may have further
 * filters.
 */
export async function aggregateAgain(
  transaction: Transaction,
  aggregation: Aggregation,
  feeds: readonly Feed[],
  chunks: PartFilter,
  repairing: boolean,
): Promise<void> {
  for (const [feedIndex, feed] of feeds.entries()) {
    const unbuilt = transaction.context.builds.unbuilt(aggregation, feedIndex);
    const parts = (id: number): boolean => !unbuilt?.has(id) && (aggregation.kind === "grouped" || chunks(id));
    await aggregateInto(transaction, aggregation, feed, { parts, buckets: chunks, repairing });
  }
}
