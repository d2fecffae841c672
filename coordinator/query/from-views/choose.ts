import { sumOf } from "../../../shared/base/collections.ts";
import { liveRowsOf } from "../../catalog/index.ts";
import { probingChunks } from "../../execution/index.ts";
import { type Aggregation, type Feed, feedsOf, isAggregation, type Lowering, type Stage } from "../../sql/index.ts";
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
 * `kept`. Each choice is made once and remembered. It is undefined if none of those stages can help.
 */
export class Chooser {
  readonly aggregationChoices = new Map<Stage, Choice<AggregationShortcut> | undefined>();
  readonly pairChoices = new Map<Feed, Choice<PairsShortcut> | undefined>();
  /** The stages of views that the query reads in place of a join. */
  readonly helping = new Set<Stage>();
  /** Estimates take time, so an obvious choice gets none, unless `EXPLAIN` is to show them. */
  private showsCosts = false;
  private readonly schemaOf: SchemaOf = (array) => this.transaction.snapshot.chunksOf(array).schema;

  constructor(
    private readonly transaction: Transaction,
    private readonly kept: readonly Stage[],
    private readonly preferViews: boolean,
  ) {}

  /** For `EXPLAIN`: makes all the choices that reading `feeds` will need, each with the costs of its ways. */
  async estimate({ reused, stages }: Lowering, feeds: readonly Feed[]): Promise<void> {
    this.showsCosts = true;
    for (const stage of reused) await this.shortcutFor(stage);
    for (const stage of stages) if (!(await this.shortcutFor(stage))) await this.feedsFor(stage);
    await this.bestFeeds(feeds);
  }

  /** The view's states from which a stage is best computed, if there are any. */
  async shortcutFor(stage: Stage): Promise<AggregationShortcut | undefined> {
    const choices = this.aggregationChoices;
    if (isAggregation(stage) && !choices.has(stage)) choices.set(stage, await this.forAggregation(stage));
    return choices.get(stage)?.chosen.shortcut;
  }

  /** An anchored aggregation needs its pairs' places in their runs, which only a join can give. */
  async feedsFor(stage: Stage): Promise<readonly Feed[]> {
    return stage.kind === "anchored" ? feedsOf(stage) : this.bestFeeds(feedsOf(stage));
  }

  /** Feeds with the same rows, which read views' pairs in place of a join where that is the better way. */
  async bestFeeds(feeds: readonly Feed[]): Promise<Feed[]> {
    const best: Feed[] = [];
    for (const feed of feeds) {
      const { source, steps } = feed;
      const pairs = pairsOf([feed]);
      if (pairs && !this.pairChoices.has(feed)) this.pairChoices.set(feed, await this.forPairs(pairs));
      const shortcut = this.pairChoices.get(feed)?.chosen.shortcut;
      if (shortcut) {
        this.helping.add(shortcut.kept);
        best.push(shortcut.stored, ...(shortcut.added ? [shortcut.added] : []));
      } else if ("feeds" in source) {
        best.push({ source: { ...source, feeds: await this.bestFeeds(source.feeds) }, steps });
      } else {
        best.push(feed);
      }
    }
    return best;
  }

  private async forAggregation(aggregation: Aggregation): Promise<Choice<AggregationShortcut> | undefined> {
    const { transaction } = this;
    const pairs = pairsOf(feedsOf(aggregation));
    if (!pairs) return undefined;
    const shortcuts = this.kept
      .filter(isAggregation)
      .flatMap((view) => aggregationShortcutOf(aggregation, view, this.schemaOf) ?? []);
    const startMs = ({ lanes }: AggregationShortcut): number =>
      copyMs(transaction, aggregation, sumOf(probingChunks(transaction, pairs.source.join), liveRowsOf), lanes.length);
    return this.choose(pairs, shortcuts, startMs, aggregation);
  }

  private forPairs(pairs: PairsFeed): Promise<Choice<PairsShortcut> | undefined> {
    const shortcuts = this.kept.flatMap(
      (stage) => (stage.kind === "materialisation" && pairsShortcutOf(pairs, stage, this.schemaOf)) || [],
    );
    return this.choose(pairs, shortcuts, (shortcut) => readMs(this.transaction, shortcut));
  }

  /** `startMs` is what a shortcut costs before its joins. */
  private async choose<Own extends Shortcut>(
    pairs: PairsFeed,
    shortcuts: readonly Own[],
    startMs: (shortcut: Own) => number,
    aggregation?: Aggregation,
  ): Promise<Choice<Own> | undefined> {
    const { transaction, preferViews } = this;
    if (shortcuts.length === 0) return undefined;
    const obvious = shortcuts.find((shortcut) => isSame(shortcut) || (preferViews && shortcuts.length === 1));
    if (obvious && !this.showsCosts) return { ways: [], chosen: { shortcut: obvious } };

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
