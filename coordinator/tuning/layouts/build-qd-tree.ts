/**
 * Builds a Qd-tree, which divides rows into blocks by comparisons taken from the queries. It is greedy: each node takes
 * the cut that lets the queries skip the most rows.
 *
 * Say x is spread evenly from 0 to 100, and the queries are `x < 10` and `x >= 60`. A cut at 10 lets them skip 90% and
 * 10% of the rows, and a cut at 60 lets them skip 40% and 60%. These gain alike, so the root takes the first. Only `x
 * >= 60` still reads the rows above it, so those are then cut at 60, which makes three blocks.
 */
import { sumOf } from "../../../shared/base/collections.ts";
import { columnsIn, type Expression } from "../../../shared/compute/expressions/expression.ts";
import { type Bound, type KeyRange, soughtBy } from "../../../shared/compute/indexes/sought.ts";
import { markOf } from "../../../shared/compute/indexes/summary.ts";
import { MOST_BLOCKS } from "../../../shared/compute/layouts/layout.ts";
import { type Cut, type Split, sidesOf } from "../../../shared/compute/layouts/qd-tree.ts";
import { compareValues } from "../../../shared/data/columns/order.ts";
import { allRows } from "../../../shared/data/columns/rows.ts";
import type { Table } from "../../../shared/data/columns/table.ts";

const MOST_CUTS = 128;
/** Of one query's list of values, only the first few give cuts. */
const MOST_RANGES = 8;

/** What one query allows of one column. */
interface Limit {
  readonly query: number;
  readonly column: number;
  readonly ranges: readonly KeyRange[];
  readonly nulls: boolean;
}

interface Option {
  readonly cut: Cut;
  /** For each row of the sample, 1 if it lies below the cut. */
  readonly sides: Uint8Array;
  /** The queries that can skip what lies above, and those that can skip what lies below. */
  readonly skippers: readonly [above: ReadonlySet<number>, below: ReadonlySet<number>];
}

/** The root of a tree for queries with these conditions. Undefined if no cut helps. */
export function buildQdTree(sample: Table, conditions: readonly Expression[]): Split | undefined {
  const limits = conditions.flatMap((condition, query) => limitsOf(condition, query, sample.columns.length));
  const cuts = new Map(limits.flatMap(cutsOf).map((cut) => [JSON.stringify(cut), cut]));
  const all = allRows(sample.length);
  const options = [...cuts.values()].slice(-MOST_CUTS).map((cut): Option => {
    const skippersOf = (isBelow: boolean): Set<number> =>
      new Set(limits.flatMap((limit) => (avoids(limit, cut, isBelow) ? limit.query : [])));
    const sides = sidesOf(cut, sample.columns[cut.column], all);
    return { cut, sides, skippers: [skippersOf(false), skippersOf(true)] };
  });
  return split(all, [...conditions.keys()], options, Math.max(1, sample.length / MOST_BLOCKS));
}

/** `queries` are those that cannot skip these rows yet. */
function split(
  rows: Int32Array,
  queries: readonly number[],
  options: readonly Option[],
  leastRows: number,
): Split | undefined {
  const gains = options.map(({ sides, skippers }) => {
    let below = 0;
    for (let i = 0; i < rows.length; i++) below += sides[rows[i]];
    const counts = [rows.length - below, below];
    if (Math.min(...counts) < leastRows) return undefined;
    return sumOf(queries, (query) => +skippers[0].has(query) * counts[0] + +skippers[1].has(query) * counts[1]);
  });
  const most = Math.max(0, ...gains.map((gain) => gain ?? 0));
  if (most === 0) return undefined;
  const { cut, sides, skippers } = options[gains.indexOf(most)];
  const left = options.filter((_, i) => gains[i]);
  const [above, below] = [0, 1].map((side) =>
    split(
      rows.filter((row) => sides[row] === side),
      queries.filter((query) => !skippers[side].has(query)),
      left,
      leastRows,
    ),
  );
  return { ...cut, ...(below && { below }), ...(above && { above }) };
}

function limitsOf(condition: Expression, query: number, width: number): Limit[] {
  return [...new Set(columnsIn(condition))].flatMap((column) => {
    const sought = column < width ? soughtBy(condition, column) : undefined;
    const points = sought?.keys.map((key) => ({ low: { key, isOpen: false }, high: { key, isOpen: false } })) ?? [];
    return sought ? { query, column, ranges: [...sought.ranges, ...points], nulls: sought.nulls } : [];
  });
}

/** A tree is stored as JSON, so its keys are short texts and finite doubles. */
function cutsOf({ column, ranges }: Limit): Cut[] {
  const cutAt = (bound: Bound | undefined, isLow: boolean): Cut[] => {
    const key = typeof bound?.key === "string" ? String(markOf(bound.key)) : Number(bound?.key);
    return bound && (typeof key === "string" || Number.isFinite(key))
      ? [{ column, key, takesKey: bound.isOpen === isLow }]
      : [];
  };
  return ranges.slice(0, MOST_RANGES).flatMap(({ low, high }) => [...cutAt(low, true), ...cutAt(high, false)]);
}

/** Whether a query wants nothing on one side of a cut. */
function avoids({ column, ranges, nulls }: Limit, cut: Cut, isBelow: boolean): boolean {
  if (column !== cut.column || (nulls && !isBelow)) return false;
  return ranges.every((range) => {
    const bound = isBelow ? range.low : range.high;
    const order = bound ? (isBelow ? 1 : -1) * compareValues(bound.key, cut.key) : -1;
    return order > 0 || (order === 0 && (bound?.isOpen === true || cut.takesKey !== isBelow));
  });
}
