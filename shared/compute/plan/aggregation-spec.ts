/** An *aggregation* is the part of a view that nodes keep as aggregate states. Its chunks are the view chunks. */
import { type AggregateCall, functionOf } from "../aggregates/aggregator.ts";
import type { Expression } from "../expressions/expression.ts";
import { canFail } from "../expressions/registry.ts";
import type { Side } from "../shapes/shape.ts";
import type { JoinSpec } from "./join-spec.ts";
import type { Computing } from "./pace.ts";

/** A `GROUP BY`. The columns of its result are the keys, then the aggregates. */
export interface Grouping {
  readonly keys: readonly Expression[];
  readonly aggregates: readonly AggregateCall[];
}

export function expressionsOf({ keys, aggregates }: Grouping): Expression[] {
  return [...keys, ...aggregates.flatMap(({ args, filter }) => (filter ? [...args, filter] : args))];
}

/** Which factor of a join measures its distances, and the size of their unit in the terms of that factor's axes. */
export interface Measure {
  readonly factor: number;
  readonly unit: number;
}

/**
 * An aggregation of a join whose groups follow the rows of one side, the *anchor*. It keeps one state for each of that
 * array's rows, in the order of its runs, so a partial result is addressed by (run, offset) and needs no key.
 */
export interface AnchoredSpec {
  readonly kind: "anchored";
  readonly join: JoinSpec;
  readonly side: Side;
  /** Whether a row with no match is read all the same, as paired with NULLs. */
  readonly outer: boolean;
  /**
   * The condition that an anchor's row must meet to be read at all. It is also part of that side's filter in the join.
   */
  readonly keep?: Expression;
  /** If set, a row's state is its nearest matches. A pair is then the row and, on the right, this call's arguments. */
  readonly nearest?: AggregateCall;
  /** Set if those are ranked by distance, in a shape of constant size. */
  readonly measure?: Measure;
  /**
   * The keys read the anchor's row, and the aggregates a pair. Unless it is `unique`, rows at one position can share
   * a group, and their states are combined when they are read. With no grouping, the rows are the nearest pairs.
   */
  readonly grouping?: Grouping & { readonly unique: boolean };
}

/** An aggregation of any rows. Groups are found by hashing their keys, and spread over buckets. */
export interface GroupedSpec extends Grouping {
  readonly kind: "grouped";
}

export type AggregationSpec = AnchoredSpec | GroupedSpec;

/** The aggregates that make up a state. */
export function callsKeptBy(spec: AggregationSpec): readonly AggregateCall[] {
  if (spec.kind === "grouped") return spec.aggregates;
  return spec.nearest ? [spec.nearest] : (spec.grouping?.aggregates ?? []);
}

/**
 * Whether reading the aggregation's rows from its states can fail: a sum may overflow, and an anchored aggregation
 * evaluates some expressions only then.
 */
export function canFailToRead(spec: AggregationSpec): boolean {
  const grouping = spec.kind === "grouped" ? spec : spec.grouping;
  const mayOverflow = grouping?.aggregates.some((call) => functionOf(call).canFail?.(call.type));
  return mayOverflow || evaluatedOnStates(spec).some(canFail);
}

/** What is computed to read the aggregation's rows from its states, and `then` of those rows. */
export function computingOnStates(spec: AggregationSpec, then: Computing): Computing {
  const keep = spec.kind === "anchored" ? spec.keep : undefined;
  return { all: then.all.concat(evaluatedOnStates(spec), keep ?? []), read: [] };
}

/** The expressions of a grouping that are evaluated only when its rows are read. */
function evaluatedOnStates(spec: AggregationSpec): readonly Expression[] {
  if (spec.kind === "grouped" || !spec.grouping) return [];
  return spec.outer || spec.nearest ? expressionsOf(spec.grouping) : spec.grouping.keys;
}
