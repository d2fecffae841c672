/**
 * Answers a query's aggregation from a view's states. If the query has the shape q and the view the shape s, the query
 * copies the states, adds the join over q \ s, and subtracts the join over s \ q.
 *
 * With a view that counts the neighbours from 0 to 10 cells ahead, a query for 1 to 11 cells ahead adds the pairs that
 * are 11 apart, and subtracts those that are 0 apart.
 */
import { isDeepStrictEqual } from "node:util";
import { Aggregator, functionOf } from "../../../shared/compute/aggregates/aggregator.ts";
import type { Expression } from "../../../shared/compute/expressions/expression.ts";
import { callsKeptBy } from "../../../shared/compute/plan/aggregation-spec.ts";
import { type Aggregation, feedsOf, type Join } from "../../sql/index.ts";
import { beyond, overDifference, pairsOf, type SchemaOf, type Shortcut } from "./compare-joins.ts";

export interface AggregationShortcut extends Shortcut {
  readonly kept: Aggregation;
  /** For each lane of the query's states, the view's. */
  readonly lanes: readonly number[];
}

/** Undefined unless the two aggregations differ in nothing but their shapes, and in what the query leaves out. */
export function aggregationShortcutOf(
  query: Aggregation,
  kept: Aggregation,
  schemaOf: SchemaOf,
): AggregationShortcut | undefined {
  const [own, other] = [pairsOf(feedsOf(query)), pairsOf(feedsOf(kept))];
  if (!own || !other || !groupsAlike(query, kept) || !isDeepStrictEqual(own.steps, other.steps)) return undefined;
  const { join } = own.source;
  const keep = query.kind === "anchored" ? query.spec.keep : undefined;
  const lanes = lanesOf(query, kept);
  if (!lanes || !joinsAlike(join, other.source.join, keep)) return undefined;

  const [q, s] = [join.spec.factors, other.source.join.spec.factors];
  const subtracted = overDifference(own, s, q, schemaOf);
  const added = overDifference(own, q, s, schemaOf);
  const calls = callsKeptBy(query.spec);
  if (subtracted && !calls.every((call) => functionOf(call).subtracts)) return undefined;
  // A state that forgets may need all its pairs again, and a search for the nearest needs few of them.
  const isOutward = query.kind === "anchored" && query.spec.measure !== undefined;
  if ((added || subtracted) && (isOutward || calls.some(({ forgets }) => forgets))) return undefined;
  return { kept, lanes, added, subtracted };
}

/** An anchored aggregation has a state for each row whatever its keys are. */
function groupsAlike({ spec: own }: Aggregation, { spec: other }: Aggregation): boolean {
  if (own.kind === "grouped" && other.kind === "grouped") return isDeepStrictEqual(own.keys, other.keys);
  return own.kind === other.kind;
}

/**
 * The query may narrow its leading side further, by conditions in `keep`, as the states of the rows that fail those are
 * not read.
 */
function joinsAlike(own: Join, other: Join, keep: Expression | undefined): boolean {
  const filtersAlike = own.spec.inputs.every(({ filter }, side) => {
    const others = other.spec.inputs[side].filter;
    return [...beyond(others, filter), ...beyond(filter, others, side === own.lead ? keep : undefined)].length === 0;
  });
  const [condition, others] = [own.spec.condition, other.spec.condition];
  return (
    isDeepStrictEqual([own.arrays, own.lead], [other.arrays, other.lead]) &&
    filtersAlike &&
    [...beyond(condition, others), ...beyond(others, condition)].length === 0
  );
}

function lanesOf(query: Aggregation, kept: Aggregation): number[] | undefined {
  const calls = callsKeptBy(kept.spec);
  const aggregator = new Aggregator(calls);
  const lanes = [0];
  for (const { call } of new Aggregator(callsKeptBy(query.spec)).accumulating) {
    const index = calls.findIndex((other) => isDeepStrictEqual(other, call));
    if (index < 0) return undefined;
    for (const lane of aggregator.lanesOf(index)) lanes.push(lane);
  }
  return lanes;
}
