import type { AggregateCall } from "../aggregates/aggregation.ts";
import type { Expression } from "../expressions/expression.ts";
import type { Layout } from "../schema.ts";
import type { Factor } from "../shapes/neighbourhood.ts";
import type { Side } from "../shapes/shape.ts";

export interface JoinInput {
  readonly layout: Layout;
  /** How many columns its rows have. */
  readonly width: number;
  /** A condition on this side's own columns that cannot fail, so rows may be dropped by it before they are probed. */
  readonly filter?: Expression;
}

/** A similarity join. A pair's columns are the left row's, then the right row's. */
export interface JoinSpec {
  readonly inputs: readonly [left: JoinInput, right: JoinInput];
  readonly factors: readonly Factor[];
  /** What a pair must meet besides the shape and the inputs' filters. */
  readonly condition?: Expression;
}

/**
 * A view whose groups follow the rows of one side is *anchored* to that side. It keeps one state for each of
 * that array's rows, in the order of its runs, so a partial result is addressed by (run, offset) and needs no key.
 */
export interface Anchor {
  readonly side: Side;
  /** False if several rows at one position can share a group. Their states are then combined when they are read. */
  readonly unique: boolean;
}

/** What the nodes keep current for a view: the aggregates of a join's pairs. Its rows are the keys, then the aggregates. */
export interface ViewSpec {
  readonly join: JoinSpec;
  readonly keys: readonly Expression[];
  readonly aggregates: readonly AggregateCall[];
  /** Absent if groups are found by hashing their keys, and spread over buckets. */
  readonly anchor?: Anchor;
}

/** The side whose new rows probe the other side as it is *after* a batch. Its own kept rows meet the other's changes. */
export function leadingSide(spec: ViewSpec): Side {
  return spec.anchor?.side ?? 0;
}
