import { sumOf } from "../../../shared/base/collections.ts";
import { blaming } from "../../../shared/base/errors.ts";
import type { MergeReply, Sign } from "../../../shared/wire/protocol/messages.ts";
import { mergeAggregations, type PartFilter, roundsOf, runAndMerge, scanFeed } from "../../execution/index.ts";
import { type Aggregation, type Feed, isOnNodes } from "../../sql/index.ts";
import type { Transaction } from "../../storage/index.ts";
import { aggregationEnd, anchoredEnd } from "./outlets.ts";

/** Which of a feed's rows go into an aggregation, and how. */
interface Aggregating {
  readonly parts?: PartFilter;
  /** The buckets that take their results. */
  readonly buckets?: PartFilter;
  readonly sign?: Sign;
  /** If set, only the groups that the last merge left stale take their results. */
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
  const merges = [{ aggregation, how: repairing ? "repairing" : "plain" } as const];
  const { source } = feed;
  let updated = 0;
  const count = (replies: readonly MergeReply[]): number => (updated += sumOf(replies, (reply) => reply.rowsUpdated));
  if (aggregation.kind === "anchored" && source.kind === "pairs") {
    const how = { probing: repairing ? "stale" : "all", into: anchoredEnd(aggregation, sign) } as const;
    for (const round of roundsOf(transaction, source.join, how, parts)) {
      // A repair mostly ends its batch, and writes nothing, so a seal that comes too early costs little.
      count(await runAndMerge(round, merges, repairing ?? false));
    }
  } else if (aggregation.kind === "grouped" && isOnNodes(feed)) {
    const end = aggregationEnd(transaction.snapshot, aggregation, sign);
    const buckets = end.buckets.map((bucket, id) => (isWanted(id) ? bucket : null));
    try {
      for await (const _ of scanFeed(transaction, feed, { ...end, buckets, repairing }, parts))
        count(await mergeAggregations(transaction, merges));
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
