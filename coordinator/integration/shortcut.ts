/**
 * Query integration. A query's fold with the shape q can start from the states of a view's fold with the shape s:
 * add the join over q \ s, and subtract the join over s \ q.
 */
import { isDeepStrictEqual } from "node:util";
import { Aggregation, functionOf } from "../../shared/aggregates/aggregation.ts";
import { conjunctsOf, type Expression } from "../../shared/expressions/expression.ts";
import { callsKeptBy } from "../../shared/plan/fold-spec.ts";
import type { ArraySchema } from "../../shared/schema.ts";
import { encloses } from "../../shared/shapes/encloses.ts";
import { type Feed, type Fold, feedsOf, type Join } from "../dataflow/stages.ts";

type PairsFeed = Feed<{ readonly kind: "pairs"; readonly join: Join }>;

export interface Shortcut {
  /** The view's fold. */
  readonly kept: Fold;
  /** For each lane of the query's states, the view's. */
  readonly lanes: readonly number[];
  /** Each is absent where it is known to have no pairs. */
  readonly added?: PairsFeed;
  readonly subtracted?: PairsFeed;
}

/** The one join that a fold sums up, if it has just that. */
export function pairsOf(fold: Fold): PairsFeed | undefined {
  const [{ source, steps }, other] = feedsOf(fold);
  return source.kind === "pairs" && !other ? { source, steps } : undefined;
}

/** Undefined unless the two folds differ in nothing but their shapes, and in what the query leaves out. */
export function shortcutOf(query: Fold, kept: Fold, schemaOf: (array: number) => ArraySchema): Shortcut | undefined {
  const [own, other] = [pairsOf(query), pairsOf(kept)];
  if (!own || !other || !groupsAlike(query, kept) || !isDeepStrictEqual(own.steps, other.steps)) return undefined;
  const { join } = own.source;
  const keep = query.kind === "anchored" ? query.spec.keep : undefined;
  const lanes = lanesOf(query, kept);
  if (!lanes || !joinsAlike(join, other.source.join, keep)) return undefined;

  const [q, s] = [join.spec.factors, other.source.join.spec.factors];
  const isWhole = ([left, right]: readonly number[]): boolean =>
    [left, right].every((dimension, side) => schemaOf(join.arrays[side]).dimensions[dimension].type !== "double");
  const over = (factors: typeof q, except: typeof q): PairsFeed | undefined =>
    encloses(except, factors, isWhole)
      ? undefined
      : { source: { kind: "pairs", join: { ...join, spec: { ...join.spec, factors, except } } }, steps: own.steps };
  const subtracted = over(s, q);
  if (subtracted && !callsKeptBy(query.spec).every((call) => functionOf(call).subtracts)) return undefined;
  return { kept, lanes, added: over(q, s), subtracted };
}

/** An anchored fold has a state for each row whatever its keys are. */
function groupsAlike({ spec: own }: Fold, { spec: other }: Fold): boolean {
  if (own.kind === "grouped" && other.kind === "grouped") return isDeepStrictEqual(own.keys, other.keys);
  return own.kind === other.kind;
}

/** The query may narrow its leading side further, by conditions in `keep`, as the states of the rows that fail those are not read. */
function joinsAlike(own: Join, other: Join, keep: Expression | undefined): boolean {
  const implies = (given: readonly (Expression | undefined)[], wanted: Expression | undefined): boolean =>
    conjunctsOf(wanted).every((part) => given.flatMap(conjunctsOf).some((each) => isDeepStrictEqual(each, part)));
  const filtersAlike = own.spec.inputs.every(({ filter }, side) => {
    const others = other.spec.inputs[side].filter;
    return implies([filter], others) && implies([others, side === own.lead ? keep : undefined], filter);
  });
  return (
    isDeepStrictEqual([own.arrays, own.lead], [other.arrays, other.lead]) &&
    filtersAlike &&
    implies([own.spec.condition], other.spec.condition) &&
    implies([other.spec.condition], own.spec.condition)
  );
}

function lanesOf(query: Fold, kept: Fold): number[] | undefined {
  const calls = callsKeptBy(kept.spec);
  const aggregation = new Aggregation(calls);
  const lanes = [0];
  for (const { call } of new Aggregation(callsKeptBy(query.spec)).accumulating) {
    const index = calls.findIndex((other) => isDeepStrictEqual(other, call));
    if (index < 0) return undefined;
    for (const lane of aggregation.lanesOf(index)) lanes.push(lane);
  }
  return lanes;
}
