/**
 * Window functions. The rows of whole partitions are put in order, and each function then gives a column.
 *
 *     SUM(v) OVER (PARTITION BY k ORDER BY t)
 *
 *     k  a a a b b      a *partition* is the rows with one k
 *     t  1 2 2 1 5      *peers* are its rows with one t
 *     v  1 1 1 4 4
 *        1 3 3 4 8      a row's *frame* runs from the start of its partition to its last peer
 */
import type { Stepwise } from "../../base/runtime/stepwise.ts";
import type { Column } from "../../data/columns/column.ts";
import { type Frame, frameOf, sideBySide } from "../../data/columns/frame.ts";
import type { SortKey } from "../../data/columns/order.ts";
import type { Table } from "../../data/columns/table.ts";
import type { AggregateCall } from "../aggregates/aggregator.ts";
import { aggregateFrames, joinFrames } from "./aggregate-frames.ts";
import { type FrameSpec, framesOf } from "./frames.ts";
import { WINDOW_FUNCTIONS } from "./functions.ts";
import { Ordered } from "./ordered.ts";

/** A call of a window function, of an aggregate, or of `STRING_AGG`. */
export interface WindowCall extends AggregateCall {
  readonly frame: FrameSpec;
  /** For `STRING_AGG(DISTINCT …)`. */
  readonly isDistinct?: boolean;
}

/** Calls that share their partitions and their order. The first `keys` columns of a row say which partition it is in. */
export interface WindowSpec {
  readonly keys: number;
  readonly order: readonly SortKey[];
  readonly calls: readonly WindowCall[];
  /** Set if the results must not depend on the order in which rows arrive. */
  readonly breaksTies?: boolean;
}

export const STRING_AGG = "STRING_AGG";

/** The rows of `table`, each followed by the results of the calls. Texts that are made may take `mostBytes`. */
export function* windowed(
  table: Table,
  { keys, order, calls, breaksTies }: WindowSpec,
  mostBytes: number,
): Stepwise<Frame> {
  const ordered = yield* Ordered.of(table, keys, order, breaksTies);
  const columns: Column[] = [];
  for (const call of calls) {
    yield;
    const own = WINDOW_FUNCTIONS.get(call.name);
    if (own) columns.push(own.apply(ordered, call, () => framesOf(ordered, call.frame)));
    else if (call.name === STRING_AGG)
      columns.push(yield* joinFrames(ordered.rows, call, framesOf(ordered, call.frame), mostBytes));
    else columns.push(yield* aggregateFrames(ordered.rows, call, framesOf(ordered, call.frame)));
  }
  return sideBySide(ordered.rows, table.columns.length, frameOf({ columns, length: table.length }));
}
