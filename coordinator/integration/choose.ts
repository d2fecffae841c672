import { sumOf } from "../../shared/collections.ts";
import { liveRowsOf } from "../catalog/model.ts";
import type { Fold } from "../dataflow/stages.ts";
import { probingChunks } from "../maintenance/parts.ts";
import type { Transaction } from "../transaction.ts";
import { copyMs, joinMs } from "./cost.ts";
import { pairsOf, type Shortcut, shortcutOf } from "./shortcut.ts";

/** One way to compute a fold: from a view, or else by the plain join. */
export interface Way {
  readonly shortcut?: Shortcut;
  /** Absent if it was not worth estimating. */
  readonly ms?: number;
}

export interface Choice {
  /** The plain join comes first. */
  readonly ways: readonly Way[];
  readonly chosen: Way;
}

/**
 * Picks the cheapest way to compute a query's fold, or with `preferViews` the cheapest that uses one of `views`.
 * Undefined if none of those can help. Estimates take a little time, so without `withCosts` a plain choice has none.
 */
export async function chooseWay(
  transaction: Transaction,
  fold: Fold,
  views: readonly Fold[],
  preferViews: boolean,
  withCosts: boolean,
): Promise<Choice | undefined> {
  const pairs = pairsOf(fold);
  const shortcuts = views.flatMap((view) => shortcutOf(fold, view, (id) => transaction.chunksOf(id).schema) ?? []);
  if (!pairs || shortcuts.length === 0) return undefined;
  const obvious = shortcuts.find(
    ({ added, subtracted }) => (!added && !subtracted) || (preferViews && shortcuts.length === 1),
  );
  if (obvious && !withCosts) return { ways: [], chosen: { shortcut: obvious } };

  const rows = sumOf(probingChunks(transaction, pairs.source.join), liveRowsOf);
  const ways: Way[] = [{ ms: await joinMs(transaction, fold, pairs.source.join) }];
  for (const shortcut of shortcuts) {
    let ms = copyMs(transaction, fold, rows, shortcut.lanes.length);
    for (const feed of [shortcut.added, shortcut.subtracted])
      if (feed) ms += await joinMs(transaction, fold, feed.source.join);
    ways.push({ shortcut, ms });
  }
  const [cheapest] = ways.slice(Number(preferViews)).sort((a, b) => Number(a.ms) - Number(b.ms));
  return { ways, chosen: ways.find(({ shortcut }) => obvious && shortcut === obvious) ?? cheapest };
}
