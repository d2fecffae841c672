/**
 * Nothing records a view's changes, so a view that nobody watches pays nothing for them. They are worked out again
 * instead.
 *
 * A *rerun* is a reader with its own copy of the view's states. It undoes batches from the arrays' histories, and then
 * applies them one by one, with the same maintenance as the writer's. A last stage counts the view's rows
 * as they come and go, and so holds each version's net change:
 *
 *     history ──▶ the view's stages ──▶ (row, +1), (row, −1), (row, 0)
 */

import { upTo } from "../../../shared/base/collections.ts";
import { COUNT_ALL } from "../../../shared/compute/aggregates/aggregator.ts";
import { call, columnAt, literal } from "../../../shared/compute/expressions/expression.ts";
import { orNull } from "../../../shared/compute/expressions/registry.ts";
import type { Step } from "../../../shared/compute/plan/steps.ts";
import { allRows } from "../../../shared/data/columns/rows.ts";
import { firstColumns, numbersOf, type Table, takeRows } from "../../../shared/data/columns/table.ts";
import type { Sign } from "../../../shared/wire/protocol/messages.ts";
import type { Catalog, ViewDefinition } from "../../catalog/index.ts";
import { readFeed } from "../../execution/index.ts";
import { columnsLike, compileView, filterFeed, isAggregation, type Stage, type StageOf } from "../../sql/index.ts";
import { failOnFaults, lanesOf, type Reader, releaseOwnGarbage } from "../../storage/index.ts";
import { addViewChunks, beginStage, redo, undo } from "../../views/index.ts";
import { arraysUnder, type PastBatch, viewsUnder } from "./sources.ts";

/** One table holds at most this many repeats of a row. */
const MOST_REPEATS = 65_536;

/**
 * Wraps a step's expressions in `TRY`. No version has a row that fails, but the states between two versions may have
 * some, and those rows cancel out.
 */
function tolerant(step: Step): Step {
  if (step.kind === "filter") return { ...step, condition: orNull(step.condition) };
  return step.kind === "project" ? { ...step, expressions: step.expressions.map(orNull) } : step;
}

export class Rerun {
  private readonly stages: readonly Stage[];
  private readonly net: StageOf<"grouped">;

  constructor(
    private readonly reader: Reader,
    readonly view: ViewDefinition,
  ) {
    const { catalog, transaction } = reader;
    const { plan, output } = compileView(view, catalog);
    this.stages = viewsUnder(view, catalog).flatMap((each) => compileView(each, catalog).stages);
    const spec = { kind: "grouped", keys: columnsLike(plan.fields), aggregates: [COUNT_ALL] } as const;
    const feed = { source: output.source, steps: output.steps.map(tolerant) };
    this.net = { kind: "grouped", spec, feeds: [feed], id: transaction.job.nextId(), owner: `the view ${view.name}` };
  }

  /** The version at which it was opened. */
  get version(): number {
    return this.reader.version;
  }

  /** Makes its copy of the view as that was at `version`. */
  async startAt(version: number): Promise<void> {
    const { transaction, catalog } = this.reader;
    const { snapshot } = transaction;
    snapshot.maintain(this.stages);
    for (const aggregation of this.stages.filter(isAggregation)) {
      snapshot.checkWhole(aggregation);
      const part = { stamp: snapshot.stamp, lanes: upTo(lanesOf(aggregation)) };
      const sources = snapshot.viewChunksOf(aggregation.id).all();
      const copies = sources.map(({ id, home, copy }) => ({ id, home, source: { copy, home }, part }));
      await addViewChunks(transaction, aggregation, copies);
    }
    await undo(transaction, arraysUnder(this.view, catalog), version);
    snapshot.maintain([...this.stages, this.net]);
  }

  /** Whether it can reach the rows of a batch that `latest` lists. */
  canApply({ version, entries }: PastBatch, latest: Catalog): boolean {
    const isReachable = version <= this.version || entries.every(({ entry }) => !entry.wasEmpty);
    return isReachable && latest.nodes.length === this.reader.transaction.job.nodeCount;
  }

  /** Applies the next batch. */
  async apply({ entries }: PastBatch): Promise<void> {
    const { transaction } = this.reader;
    await beginStage(transaction, this.net);
    await redo(transaction, entries);
    failOnFaults(await transaction.job.callAll("faults", null));
    await releaseOwnGarbage(transaction);
  }

  /** The rows that the last batch added to the view, or those that it took away. */
  async *changes(sign: Sign): AsyncGenerator<Table> {
    const { net } = this;
    const width = net.spec.keys.length;
    const hasSign = call(sign === 1 ? ">" : "<", [columnAt(width, "int64"), literal(0, "int64")], "bool");
    const feed = filterFeed({ source: { kind: "aggregation", aggregation: net }, steps: [] }, hasSign);
    for await (const counted of readFeed(this.reader.transaction, feed, width + 1)) {
      const table = firstColumns(counted, width);
      const counts = numbersOf(counted, width);
      yield table;
      for (const row of allRows(table.length).filter((each) => sign * counts[each] > 1))
        for (let left = sign * counts[row] - 1; left > 0; left -= MOST_REPEATS)
          yield takeRows(table, new Int32Array(Math.min(left, MOST_REPEATS)).fill(row));
    }
  }

  close(): void {
    this.reader.close();
  }
}
