import type { Table } from "../../shared/data/columns/table.ts";
import { readFeed } from "../execution/index.ts";
import { compileView, type Feed, feedsOf, isAggregation, Lowering, type Plan, type Stage } from "../sql/index.ts";
import type { Reader, Transaction } from "../storage/index.ts";
import { beginStage, buildFrom, buildPast } from "../views/index.ts";
import type { AggregationShortcut } from "./from-views/aggregation-shortcut.ts";
import { buildFromView } from "./from-views/build-from-view.ts";
import { type Choice, Chooser } from "./from-views/choose.ts";
import { pairsOf } from "./from-views/compare-joins.ts";
import type { PairsShortcut } from "./from-views/pairs-shortcut.ts";
import { hasEquiJoin, Prober } from "./probe-joins.ts";

/**
 * Runs plans at one version. A query has the stages that it would have as a view, less those that some view keeps
 * already. They are built in a transaction that never commits, and go when the reader closes.
 */
export class Execution {
  readonly lowering: Lowering;
  readonly transaction: Transaction;
  readonly aggregationChoices = new Map<Stage, Choice<AggregationShortcut> | undefined>();
  readonly pairChoices = new Map<Feed, Choice<PairsShortcut> | undefined>();
  private readonly chooser: Chooser;
  /** The stages of views that may serve, each with its view's name. */
  private readonly kept = new Map<Stage, string>();
  private readonly helping = new Set<Stage>();

  constructor({ transaction, catalog }: Reader, useViews = transaction.snapshot.settings["query.use_views"]) {
    this.transaction = transaction;
    for (const view of useViews === "never" ? [] : catalog.namedViews) {
      const { stages } = compileView(view, catalog);
      if (view.upgrade === "build" || stages.some((stage) => transaction.snapshot.lostChunksOf(stage))) continue;
      for (const stage of stages) this.kept.set(stage, view.name);
    }
    this.lowering = new Lowering("the query", transaction.job.nextId, true, [...this.kept.keys()]);
    this.chooser = new Chooser(transaction, [...this.kept.keys()], useViews === "always");
  }

  get rowsScanned(): number {
    return this.transaction.profile.rowsScanned;
  }

  /** The views that were read: by name, or in place of a join. */
  get views(): string[] {
    const serving = [...this.lowering.reused, ...this.helping].flatMap((stage) => this.kept.get(stage) ?? []);
    return [...new Set([...this.lowering.views, ...serving])];
  }

  /** One query, from its bound plan to its rows. The work is done only as those are read. */
  async *rows(plan: Plan): AsyncGenerator<Table> {
    const narrowed = await this.probeSmallInputs(plan);
    const feeds = this.lowering.lower(narrowed);
    yield* this.read(feeds, plan.fields.length);
  }

  /** Builds the stages that lowering has asked for, and reads the feeds in the cheapest way. */
  async *read(feeds: readonly Feed[], width: number): AsyncGenerator<Table> {
    await this.buildStages();
    for (const feed of await this.bestFeeds(feeds, false)) yield* readFeed(this.transaction, feed, width);
  }

  /** Reads the small inputs of the plan's equi-joins, and has their keys narrow the other inputs. */
  async probeSmallInputs(plan: Plan): Promise<Plan> {
    if (!this.mayProbe(plan)) return plan;
    return new Prober(this.transaction, (own) => this.read(this.lowering.lower(own), own.fields.length)).withProbes(
      plan,
    );
  }

  /** Makes all the choices that reading `feeds` will need, each with the costs of its ways. */
  async estimate(feeds: readonly Feed[]): Promise<void> {
    for (const stage of this.lowering.reused) await this.shortcutFor(stage, true);
    for (const stage of this.lowering.stages)
      if (!(await this.shortcutFor(stage, true))) await this.feedsFor(stage, true);
    await this.bestFeeds(feeds, true);
  }

  /** Not if a view keeps some of the plan's stages, which probing would pass by. */
  private mayProbe(plan: Plan): boolean {
    if (!this.transaction.profile.reads || !hasEquiJoin(plan)) return false;
    const trial = new Lowering("the query", this.transaction.job.nextId, true, [...this.kept.keys()]);
    if (this.kept.size > 0) trial.lower(plan);
    return trial.reused.size === 0;
  }

  private async shortcutFor(stage: Stage, withCosts: boolean): Promise<AggregationShortcut | undefined> {
    const { aggregationChoices } = this;
    if (isAggregation(stage) && !aggregationChoices.has(stage))
      aggregationChoices.set(stage, await this.chooser.forAggregation(stage, withCosts));
    return aggregationChoices.get(stage)?.chosen.shortcut;
  }

  /** An anchored aggregation needs its pairs' places in their runs, which only a join can give. */
  private async feedsFor(stage: Stage, withCosts: boolean): Promise<readonly Feed[]> {
    return stage.kind === "anchored" ? feedsOf(stage) : this.bestFeeds(feedsOf(stage), withCosts);
  }

  /** Feeds with the same rows, which read views' pairs in place of a join where that is the better way. */
  private async bestFeeds(feeds: readonly Feed[], withCosts: boolean): Promise<Feed[]> {
    const { pairChoices } = this;
    const best: Feed[] = [];
    for (const feed of feeds) {
      const { source, steps } = feed;
      const pairs = pairsOf([feed]);
      if (pairs && !pairChoices.has(feed)) pairChoices.set(feed, await this.chooser.forPairs(pairs, withCosts));
      const shortcut = pairChoices.get(feed)?.chosen.shortcut;
      if (shortcut) {
        this.helping.add(shortcut.kept);
        best.push(shortcut.stored, ...(shortcut.added ? [shortcut.added] : []));
      } else {
        best.push(
          "feeds" in source
            ? { source: { ...source, feeds: await this.bestFeeds(source.feeds, withCosts) }, steps }
            : feed,
        );
      }
    }
    return best;
  }

  private async buildStages(): Promise<void> {
    const { profile } = this.transaction;
    for (const stage of this.lowering.stages)
      if (!profile.stages.has(stage.id)) await profile.measureStage(stage.id, () => this.build(stage));
  }

  private async build(stage: Stage): Promise<void> {
    const { transaction } = this;
    const shortcut = await this.shortcutFor(stage, false);
    if (stage.kind === "past") {
      await buildPast(transaction, stage);
    } else if (shortcut && isAggregation(stage)) {
      this.helping.add(shortcut.kept);
      await buildFromView(transaction, stage, shortcut);
    } else {
      if (stage.kind === "materialisation") transaction.writes.addArray(stage.id, stage.schema, []);
      await beginStage(transaction, stage);
      for (const feed of await this.feedsFor(stage, false)) await buildFrom(transaction, stage, feed);
    }
  }
}
