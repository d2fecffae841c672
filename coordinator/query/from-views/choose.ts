import { sumOf } from "../../../shared/base/collections.ts";
import { liveRowsOf } from "../../catalog/index.ts";
import { probingChunks } from "../../execution/index.ts";
import { type Aggregation, feedsOf, isAggregation, type Stage } from "../../sql/index.ts";
import type { Transaction } from "../../storage/index.ts";
import { type AggregationShortcut, aggregationShortcutOf } from "./aggregation-shortcut.ts";
import { type PairsFeed, pairsOf, type SchemaOf, type Shortcut } from "./compare-joins.ts";
import { copyMs, joinMs, readMs } from "./cost.ts";
import { type PairsShortcut, pairsShortcutOf } from "./pairs-shortcut.ts";

/** One way to compute something: from a view, or else by the plain join. */
export interface Way<Own = Shortcut> {
  readonly shortcut?: Own;
  /** Absent if it was not worth estimating. */
  readonly ms?: number;
}

export interface Choice<Own = Shortcut> {
  /** The plain join comes first. */
  readonly ways: readonly Way<Own>[];
  readonly chosen: Way<Own>;
}

/**
 * Picks the cheapest way to compute a query's joins, or with `preferViews` the cheapest that uses one of the stages
 * `kept`. A choice is undefined if none of those can help. Estimates take time, so without `withCosts` a plain choice has none.
 */
export class Chooser {
  private readonly schemaOf: SchemaOf = (array) => this.transaction.snapshot.chunksOf(array).schema;

  constructor(
    private readonly transaction: Transaction,
    private readonly kept: readonly Stage[],
    private readonly preferViews: boolean,
  ) {}

  async forAggregation(aggregation: Aggregation, withCosts: boolean): Promise<Choice<AggregationShortcut> | undefined> {
    const { transaction } = this;
    const pairs = pairsOf(feedsOf(aggregation));
    if (!pairs) return undefined;
    const shortcuts = this.kept
      .filter(isAggregation)
      .flatMap((view) => aggregationShortcutOf(aggregation, view, this.schemaOf) ?? []);
    const startMs = ({ lanes }: AggregationShortcut): number =>
      copyMs(transaction, aggregation, sumOf(probingChunks(transaction, pairs.source.join), liveRowsOf), lanes.length);
    return this.choose(pairs, shortcuts, startMs, withCosts, aggregation);
  }

  forPairs(pairs: PairsFeed, withCosts: boolean): Promise<Choice<PairsShortcut> | undefined> {
    const shortcuts = this.kept.flatMap(
      (stage) => (stage.kind === "materialisation" && pairsShortcutOf(pairs, stage, this.schemaOf)) || [],
    );
    return this.choose(pairs, shortcuts, (shortcut) => readMs(this.transaction, shortcut), withCosts);
  }

  /** `startMs` is what a shortcut costs before its joins. */
  private async choose<Own extends Shortcut>(
    pairs: PairsFeed,
    shortcuts: readonly Own[],
    startMs: (shortcut: Own) => number,
    withCosts: boolean,
    aggregation?: Aggregation,
  ): Promise<Choice<Own> | undefined> {
    const { transaction, preferViews } = this;
    if (shortcuts.length === 0) return undefined;
    const obvious = shortcuts.find((shortcut) => isSame(shortcut) || (preferViews && shortcuts.length === 1));
    if (obvious && !withCosts) return { ways: [], chosen: { shortcut: obvious } };

    const ways: Way<Own>[] = [{ ms: await joinMs(transaction, pairs.source.join, aggregation) }];
    for (const shortcut of shortcuts) {
      let ms = startMs(shortcut);
      for (const feed of [shortcut.added, shortcut.subtracted])
        if (feed) ms += await joinMs(transaction, feed.source.join, aggregation);
      ways.push({ shortcut, ms });
    }
    const [cheapest] = ways.slice(Number(preferViews)).sort((a, b) => Number(a.ms) - Number(b.ms));
    return { ways, chosen: ways.find(({ shortcut }) => obvious && shortcut === obvious) ?? cheapest };
  }
}

function isSame({ added, subtracted, isFiltered }: Shortcut): boolean {
  return !added && !subtracted && !isFiltered;
}
