import { isDeepStrictEqual } from "node:util";
import { upTo } from "../../../shared/base/collections.ts";
import { mapCall } from "../../../shared/compute/aggregates/aggregator.ts";
import { columnAt, type Expression, literal, substitute } from "../../../shared/compute/expressions/expression.ts";
import { expressionsOf } from "../../../shared/compute/plan/aggregation-spec.ts";
import type { Partitioning } from "../../../shared/compute/plan/partitioning.ts";
import type { PlanOf } from "../plan.ts";
import { columnsLike, type Feed, projectFeed } from "../stages.ts";
import { type Lowerer, type Needed, neededBy } from "./lowerer.ts";

/** The rows that are dealt have the partition's keys, then what orders them, and then the other columns that are read. */
export function lowerWindow(plan: PlanOf<"window">, needed: Needed, lowering: Lowerer): Feed {
  const columns = [...plan.partition];
  const placeOf = (expression: Expression): number => {
    const place = columns.findIndex((other) => isDeepStrictEqual(other, expression));
    return place >= 0 ? place : columns.push(expression) - 1;
  };
  const order = plan.order.map(({ expression, ...direction }) => ({ column: placeOf(expression), ...direction }));
  const read = neededByWindow(plan, needed);
  const own = columnsLike(plan.input.fields).map((column, i) =>
    read.has(i) ? columnAt(placeOf(column), column.type) : literal(null, column.type),
  );
  const calls = plan.calls.map((call) => ({
    ...call,
    ...mapCall(call, (each) => substitute(each, (column) => own[column])),
  }));

  const { length: width } = columns;
  const feeds = lowering.lower(plan.input, neededBy(columns)).map((feed) => projectFeed(feed, columns));
  const window = { keys: plan.partition.length, order, calls, breaksTies: plan.isShared };
  const results = calls.map(({ type }, i) => columnAt(width + i, type));
  return projectFeed(partitionedFeed({ kind: "window", width, window, firsts: plan.firsts }, feeds, width, lowering), [
    ...own,
    ...results,
  ]);
}

/** The columns of its input that a window hands on, or that its calls read. */
export function neededByWindow({ input, calls, isShared }: PlanOf<"window">, needed: Needed): Needed {
  const kept = upTo(input.fields.length).filter((column) => isShared || needed.has(column));
  return neededBy(expressionsOf({ keys: [], aggregates: calls }), kept);
}

/** Makes a stage that deals the first `width` columns of the feeds. */
export function partitionedFeed(
  partitioning: Partitioning,
  feeds: readonly Feed[],
  width: number,
  lowering: Lowerer,
): Feed {
  const { id } = lowering.add({ kind: "partitioned", partitioning, width, feeds });
  return { source: { kind: "partitions", stage: id, partitioning }, steps: [] };
}
