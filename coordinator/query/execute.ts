import type { Table } from "../../shared/columns/table.ts";
import { roundMs } from "../../shared/runtime/clock.ts";
import type { Settings } from "../catalog/settings.ts";
import type { Reader } from "../database.ts";
import { Lowering } from "../dataflow/lowering.ts";
import { type Feed, feedsOf, isFold, type Stage } from "../dataflow/stages.ts";
import { buildPast } from "../history/rewind.ts";
import { buildFromView } from "../integration/build-from-view.ts";
import { type Choice, chooseWay } from "../integration/choose.ts";
import { beginStage, buildFrom } from "../maintenance/build.ts";
import { compileView } from "../sql/compile-view.ts";
import type { Plan } from "../sql/plan.ts";
import type { Transaction } from "../transaction.ts";
import { readFeed } from "./read.ts";

/** What building one stage took. */
interface Spent {
  readonly ms: number;
  readonly rowsScanned: number;
}

/**
 * Runs plans at one version. A query has the stages that it would have as a view, less those that some view keeps
 * already. They are built in a transaction that never commits, and go when the reader closes.
 */
export class Execution {
  readonly lowering: Lowering;
  readonly transaction: Transaction;
  /** By stage. */
  readonly spent = new Map<number, Spent>();
  private readonly choices = new Map<number, Choice | undefined>();
  private readonly useViews: Settings["query.use_views"];
  /** The stages of views that may serve, each with its view's name. */
  private readonly kept = new Map<Stage, string>();
  private readonly helping = new Set<Stage>();

  constructor({ scratch, catalog }: Reader, useViews?: Settings["query.use_views"]) {
    this.transaction = scratch;
    this.useViews = useViews ?? scratch.settings["query.use_views"];
    for (const view of this.useViews === "never" ? [] : catalog.namedViews) {
      const { stages } = compileView(view, catalog);
      if (!stages.every((stage) => scratch.context.lostViews.isWhole(stage))) continue;
      for (const stage of stages) this.kept.set(stage, view.name);
    }
    this.lowering = new Lowering("the query", scratch.job.nextId, true, [...this.kept.keys()]);
  }

  get rowsScanned(): number {
    return this.transaction.rowsScanned;
  }

  /** The views that were read: by name, or in place of a join. */
  get views(): string[] {
    const serving = [...this.lowering.reused, ...this.helping].flatMap((stage) => this.kept.get(stage) ?? []);
    return [...new Set([...this.lowering.views, ...serving])];
  }

  /** The work is done only as the result is read. */
  rows(plan: Plan): AsyncIterable<Table> {
    return this.read(this.lowering.lower(plan), plan.fields.length);
  }

  async *read(feeds: readonly Feed[], width: number): AsyncGenerator<Table> {
    for (const stage of this.lowering.stages) if (!this.spent.has(stage.id)) await this.build(stage);
    for (const feed of feeds) yield* readFeed(this.transaction, feed, width);
  }

  /** How a stage is best computed. Undefined if no view could help. Unless `withCosts`, it may have none where the choice is plain. */
  async choiceFor(stage: Stage, withCosts: boolean): Promise<Choice | undefined> {
    if (isFold(stage) && !this.choices.has(stage.id)) {
      const folds = [...this.kept.keys()].filter(isFold);
      this.choices.set(
        stage.id,
        await chooseWay(this.transaction, stage, folds, this.useViews === "always", withCosts),
      );
    }
    return this.choices.get(stage.id);
  }

  private async build(stage: Stage): Promise<void> {
    const { transaction } = this;
    const { clock } = transaction.context;
    const [startMs, startRows] = [clock.now(), transaction.rowsScanned];
    const { shortcut } = (await this.choiceFor(stage, false))?.chosen ?? {};
    if (stage.kind === "past") {
      await buildPast(transaction, stage);
    } else if (shortcut && isFold(stage)) {
      this.helping.add(shortcut.kept);
      await buildFromView(transaction, stage, shortcut);
    } else {
      if (stage.kind === "store") transaction.addArray(stage.id, stage.schema, []);
      await beginStage(transaction, stage);
      for (const feed of feedsOf(stage)) await buildFrom(transaction, stage, feed);
    }
    this.spent.set(stage.id, { ms: roundMs(clock.now() - startMs), rowsScanned: transaction.rowsScanned - startRows });
  }
}
