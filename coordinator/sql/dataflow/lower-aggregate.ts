/**
 * Lowers a `GROUP BY` to one of the two kinds of aggregation.
 *
 * In `a SIMILARITY JOIN b … GROUP BY a.id`, where `id` is the key of a, each group belongs to one row of a. Its states
 * can lie beside that row, so the aggregation is *anchored* to a. With `GROUP BY b.colour` a group gathers rows from
 * anywhere, so the aggregation is *grouped*: its states lie in buckets, by the hash of their keys.
 */
import { upTo } from "../../../shared/base/collections.ts";
import { type AggregateCall, COUNT_ALL, functionOf, mapCall } from "../../../shared/compute/aggregates/aggregator.ts";
import {
  allOf,
  call,
  columnAt,
  type Expression,
  literal,
  shiftColumns,
  substitute,
} from "../../../shared/compute/expressions/expression.ts";
import { expressionsOf, type Grouping } from "../../../shared/compute/plan/aggregation-spec.ts";
import { RIGHT, readsOnly } from "../../../shared/compute/plan/join-spec.ts";
import { inlined } from "../../../shared/compute/plan/steps.ts";
import type { Side } from "../../../shared/compute/shapes/shape.ts";
import { type PlanOf, peelSteps } from "../plan.ts";
import { type Feed, filterFeed, isOnNodes, joinsOf } from "../stages.ts";
import { traitsOf } from "../traits.ts";
import { type ArrayJoin, anchoredFeed, arrayJoinOf } from "./lower-join.ts";
import { partitionedFeed } from "./lower-window.ts";
import { type Lowerer, neededBy } from "./lowerer.ts";

export function lowerAggregate(plan: PlanOf<"aggregate">, lowering: Lowerer): Feed {
  const anchored = asAnchored(plan, lowering);
  if (anchored) return anchored;
  const rows = lowering.lower(plan.input, neededBy(expressionsOf(plan)));
  const { feeds, keys, aggregates } = withoutProjections(rows, plan);
  const body = { kind: "grouped", spec: { kind: "grouped", keys, aggregates }, feeds } as const;
  if (lowering.isQuery && !lowering.find(body)) {
    if (plan.byPartition && feeds.some(isOnNodes))
      return partitionedFeed(
        { kind: "groups", keys: plan.keys, aggregates: plan.aggregates },
        rows,
        plan.input.fields.length,
        lowering,
      );
    // With no join, a query has the nodes' partial results merged as they arrive, which saves it some round trips.
    if (joinsOf(feeds).length === 0 || !feeds.every(isOnNodes))
      return { source: { kind: "merged", feeds, keys, aggregates }, steps: [] };
  }
  return { source: { kind: "aggregation", aggregation: lowering.add(body) }, steps: [] };
}

/**
 * Has the grouping read its source's own columns where it can, so that two ways of writing one grouping compare equal.
 */
function withoutProjections(feeds: readonly Feed[], grouping: Grouping): Grouping & { feeds: readonly Feed[] } {
  const [{ source, steps }] = feeds;
  const isSimple = feeds.length === 1 && steps.every(({ kind }) => kind === "project");
  if (!isSimple || !expressionsOf(grouping).every((each) => inlined(each, steps))) return { ...grouping, feeds };
  const restate = (expression: Expression): Expression => inlined(expression, steps) ?? expression;
  return {
    feeds: [{ source, steps: [] }],
    keys: grouping.keys.map(restate),
    aggregates: grouping.aggregates.map((each) => mapCall(each, restate)),
  };
}

/** Undefined unless the groups follow the rows of one side of a join. */
function asAnchored(plan: PlanOf<"aggregate">, lowering: Lowerer): Feed | undefined {
  const { base, steps } = peelSteps(plan.input);
  const filters = steps.flatMap((step) => (step.kind === "filter" ? [step.condition] : []));
  if (
    base.kind !== "join" ||
    base.keeps === "unmatched" ||
    base.probing ||
    base.factors.length === 0 ||
    filters.length < steps.length
  )
    return undefined;
  const join = arrayJoinOf(base, neededBy([...expressionsOf(plan), ...filters]), lowering);
  const overPair = (expression: Expression): Expression => substitute(expression, (column) => join.columns[column]);
  const keys = plan.keys.map(overPair);
  const anchor = anchorSideOf(base, plan.keys, keys, join);
  if (!anchor) return undefined;

  // WHERE follows an outer join and NEAREST, so it must not change what a row's matches are. It filters each aggregate
  // instead.
  const where = allOf(filters);
  const calls = where ? [...plan.aggregates, COUNT_ALL].map((each) => onlyWhere(each, where)) : plan.aggregates;
  const grouping = {
    keys: keys.map((key) => shiftColumns(key, -anchor.side * RIGHT)),
    aggregates: calls.map((each) => mapCall(anchor.unique && !join.nearest ? forgetful(each) : each, overPair)),
    unique: anchor.unique,
  };
  const feed = anchoredFeed(join, { side: anchor.side, outer: base.keeps === "all", grouping }, lowering);
  const passing = columnAt(keys.length + plan.aggregates.length, "int64");
  return where ? filterFeed(feed, call(">", [passing, literal(0, "int64")], "bool")) : feed;
}

function forgetful(each: AggregateCall): AggregateCall {
  return each.args.length > 0 && functionOf(each).canForget?.(each.args[0].type) ? { ...each, forgets: "any" } : each;
}

function onlyWhere(each: AggregateCall, where: Expression): AggregateCall {
  const args = each.args.length > 0 ? each.args : [literal(1, "int64")];
  return { ...each, args, filter: allOf(each.filter ? [where, each.filter] : [where]) };
}

/** A side that the keys read alone, and whose identity or position they fix. `pairKeys` are `keys` over a pair. */
function anchorSideOf(
  { inputs, keeps, nearest }: PlanOf<"join">,
  keys: readonly Expression[],
  pairKeys: readonly Expression[],
  { sides }: ArrayJoin,
): { side: Side; unique: boolean } | undefined {
  const isAmong = (among: readonly Expression[], column: number): boolean =>
    among.some((key) => key.kind === "column" && key.index === column);
  for (const side of keeps === "matches" && !nearest ? ([0, 1] as const) : ([0] as const)) {
    if (keys.length === 0 || !pairKeys.every((key) => readsOnly(key, side))) continue;
    const offset = side * inputs[0].fields.length;
    if (traitsOf(inputs[side]).identity?.every((column) => isAmong(keys, column + offset)))
      return { side, unique: true };
    if (upTo(sides[side].runOrder.rank).every((column) => isAmong(pairKeys, column + side * RIGHT)))
      return { side, unique: false };
  }
  return undefined;
}
