import { blaming } from "../../../shared/base/errors.ts";
import type { Sign } from "../../../shared/wire/protocol/messages.ts";
import { mergeFolds, runRound } from "../../execution/round/run-round.ts";
import { type PartFilter, roundsOf } from "../../execution/scan/parts.ts";
import { scanFeed } from "../../execution/scan/scan.ts";
import { type Feed, type Fold, isOnNodes } from "../../sql/stages.ts";
import type { Transaction } from "../../storage/transaction/transaction.ts";
import { anchoredEnd, foldEnd } from "./outlets.ts";

/** Which of a feed's rows go into a fold, and how. */
interface Folding {
  readonly parts?: PartFilter;
  /** The buckets that take their results. */
  readonly buckets?: PartFilter;
  readonly sign?: Sign;
  /** Whether only the groups that the last merge left stale take theirs. */
  readonly repairing?: boolean;
}

/** Reads a feed, or some parts of it, into a fold's states. */
export async function foldIn(transaction: Transaction, fold: Fold, feed: Feed, folding: Folding): Promise<void> {
  const { parts, buckets: isWanted = () => true, sign, repairing } = folding;
  const merges = [{ fold, how: repairing ? "repairing" : "plain" } as const];
  const { source } = feed;
  if (fold.kind === "anchored" && source.kind === "pairs") {
    const how = { probing: repairing ? "stale" : "all", into: anchoredEnd(fold, sign) } as const;
    for (const round of roundsOf(transaction, source.join, how, parts)) {
      await runRound(round);
      await mergeFolds(transaction, merges, round);
    }
  } else if (fold.kind === "grouped" && isOnNodes(feed)) {
    const end = foldEnd(transaction.snapshot, fold, sign);
    const buckets = end.buckets.map((bucket, id) => (isWanted(id) ? bucket : null));
    try {
      for await (const _ of scanFeed(transaction, feed, { ...end, buckets, repairing }, parts))
        await mergeFolds(transaction, merges);
    } catch (error) {
      blaming(`in ${fold.owner}`)(error);
    }
  }
}

/** Reads as much of its feeds as a fold has had so far, for some of its chunks alone. `feeds` may have further filters. */
export async function foldAgain(
  transaction: Transaction,
  fold: Fold,
  feeds: readonly Feed[],
  chunks: PartFilter,
  repairing: boolean,
): Promise<void> {
  for (const [feedIndex, feed] of feeds.entries()) {
    const unbuilt = transaction.context.builds.unbuilt(fold, feedIndex);
    const parts = (id: number): boolean => !unbuilt?.has(id) && (fold.kind === "grouped" || chunks(id));
    await foldIn(transaction, fold, feed, { parts, buckets: chunks, repairing });
  }
}
