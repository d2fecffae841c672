import type { Table } from "../../shared/data/columns/table.ts";
import { dealFeed, readFeed } from "../execution/index.ts";
import {
  compileView,
  type Feed,
  isAggregation,
  Lowering,
  type Plan,
  type Stage,
  withTunedWindows,
} from "../sql/index.ts";
import type { Reader, Transaction } from "../storage/index.ts";
import { beginStage, buildFrom, buildPast } from "../views/index.ts";
import { buildFromView } from "./from-views/build-from-view.ts";
import { Chooser } from "./from-views/choose.ts";
import { hasEquiJoin, Prober } from "./probe-joins.ts";

/**
 * Runs plans at one version. A query has the stages that it would have as a view, less those that some view keeps
 * already. They are built in a transaction that never commits, and go when the reader closes.
 */
export class Execution {
  readonly lowering: Lowering;
  readonly transaction: Transaction;
  readonly chooser: Chooser;
  /** The stages of views that may serve, each with its view's name. */
  private readonly kept = new Map<Stage, string>();

  constructor({ transaction, catalog }: Reader, useViews = transaction.snapshot.settings["query.use_views"]) {
    this.transaction = transaction;
    for (const view of useViews === "never" ? [] : catalog.namedViews) {
      const { stages } = compileView(view, catalog);
      if (view.upgrade === "build" || stages.some((stage) => transaction.snapshot.lostChunksOf(stage))) continue;
      for (const stage of stages) this.kept.set(stage, view.name);
    }
    this.lowering = this.newLowering();
    this.chooser = new Chooser(transaction, [...this.kept.keys()], useViews === "always");
  }

  /** The views that were read: by name, or in place of a join. */
  get views(): string[] {
    const serving = [...this.lowering.reused, ...this.chooser.helping].flatMap((stage) => this.kept.get(stage) ?? []);
    return [...new Set([...this.lowering.views, ...serving])];
  }

  /** One query, from its bound plan to its rows. The work is done only as those are read. `isRepeated` if other plans share parts of it. */
  async *rows(plan: Plan, isRepeated = false): AsyncGenerator<Table> {
    yield* this.read(await this.feedsOf(plan, isRepeated), plan.fields.length);
  }

  async feedsOf(plan: Plan, isRepeated = false): Promise<Feed[]> {
    return this.lowering.lower(await this.probeSmallInputs(withTunedWindows(plan, isRepeated)));
  }

  async *read(feeds: readonly Feed[], width: number): AsyncGenerator<Table> {
    await this.buildStages();
    for (const feed of await this.chooser.bestFeeds(feeds)) yield* readFeed(this.transaction, feed, width);
  }

  /**
   * Reads the small inputs of the plan's equi-joins, and has their keys narrow the other inputs. Only a client's
   * statement does so, and only if no view keeps any of the plan's stages, which probing would pass by.
   */
  private async probeSmallInputs(plan: Plan): Promise<Plan> {
    if (!this.transaction.isForClient || !hasEquiJoin(plan)) return plan;
    const trial = this.newLowering();
    if (this.kept.size > 0) trial.lower(plan);
    if (trial.reused.size > 0) return plan;
    const prober = new Prober(this.transaction, (input) => this.read(this.lowering.lower(input), input.fields.length));
    return prober.withProbes(plan);
  }

  private newLowering(): Lowering {
    return new Lowering("the query", this.transaction.job.nextId, true, [...this.kept.keys()]);
  }

  /** Builds the stages that lowering has asked for, less those that an earlier plan has built. */
  private async buildStages(): Promise<void> {
    const { profile } = this.transaction;
    for (const stage of this.lowering.stages)
      if (!profile.stages.has(stage.id)) await profile.measureStage(stage.id, () => this.build(stage));
  }

  private async build(stage: Stage): Promise<void> {
    const { transaction, chooser } = this;
    if (stage.kind === "past") return buildPast(transaction, stage.id, stage.array, stage.version);
    if (stage.kind === "partitioned") {
      for (const feed of await chooser.feedsFor(stage)) await dealFeed(transaction, stage, feed);
      return;
    }
    const shortcut = await chooser.shortcutFor(stage);
    if (shortcut && isAggregation(stage)) {
      chooser.helping.add(shortcut.kept);
      return buildFromView(transaction, stage, shortcut);
    }
    if (stage.kind === "materialisation") transaction.writes.addArray(stage.id, stage.schema, []);
    await beginStage(transaction, stage);
    for (const feed of await chooser.feedsFor(stage)) await buildFrom(transaction, stage, feed);
  }
}
