/** The window functions that are no aggregates. */
import { fail } from "../../base/errors.ts";
import {
  asNumbers,
  type Column,
  concatColumns,
  constantColumn,
  isNull,
  numberColumn,
  takeColumn,
} from "../../data/columns/column.ts";
import { allRows } from "../../data/columns/rows.ts";
import type { DataType } from "../../data/types.ts";
import type { AggregateCall } from "../aggregates/aggregator.ts";
import { evaluate } from "../expressions/evaluate.ts";
import type { Ordered, Stretches } from "./ordered.ts";

export interface WindowFunction {
  /** Its arguments, of which the first `needs` must be given. A `value` is of any type, and gives the result its type. */
  readonly takes: readonly ("value" | "count")[];
  readonly needs: number;
  /** Absent if it takes a value. */
  readonly result?: DataType;
  apply(ordered: Ordered, call: AggregateCall, frames: () => Stretches): Column;
}

/** A number that follows from where a row stands. `ranker` gives a function that is called for each row in turn. */
function ranking(result: DataType, ranker: (ordered: Ordered) => (row: number) => number): WindowFunction {
  return {
    takes: [],
    needs: 0,
    result,
    apply(ordered) {
      const [rankOf, values] = [ranker(ordered), new Float64Array(ordered.length)];
      for (let row = 0; row < values.length; row++) values[row] = rankOf(row);
      return numberColumn(values);
    },
  };
}

/** Divides each partition into a number of tiles, of which the first ones take the rows that are left over. */
const tiles: WindowFunction = {
  takes: ["count"],
  needs: 1,
  result: "int64",
  apply({ rows, partitions: { starts, ends } }, { args }) {
    const { values, nulls } = asNumbers(evaluate(args[0], rows));
    const numbers = values.map((count, row) => {
      if (nulls?.[row]) return 0;
      if (count < 1) fail("bad_input", `NTILE cannot make ${count} tiles`);
      const [place, length] = [row - starts[row], ends[row] - starts[row]];
      const [size, larger] = [Math.floor(length / count), length % count];
      return 1 + Math.floor(place < larger * (size + 1) ? place / (size + 1) : (place - larger) / size);
    });
    return numberColumn(numbers, nulls);
  },
};

/**
 * The value in another row, which `pick` finds from the count that is given. Where that row is outside the stretch, it is
 * the third argument or NULL.
 */
function fetching(
  takes: WindowFunction["takes"],
  needs: number,
  within: "partition" | "frame",
  pick: (row: number, count: number, stretches: Stretches) => number,
): WindowFunction {
  return {
    takes,
    needs,
    apply({ rows, length, partitions }, { args, type }, frames) {
      const [values, given, fallback = constantColumn(type, length, null)] = args.map((arg) => evaluate(arg, rows));
      const counts = args.length > 1 ? asNumbers(given) : undefined;
      const stretches = within === "frame" ? frames() : partitions;
      const places = allRows(length).map((row) => {
        if (counts && isNull(counts, row)) return 2 * length;
        const other = pick(row, counts?.values[row] ?? 1, stretches);
        return other >= stretches.starts[row] && other < stretches.ends[row] ? other : length + row;
      });
      return takeColumn(concatColumns([values, fallback, constantColumn(type, 1, null)]), places);
    },
  };
}

export const WINDOW_FUNCTIONS = new Map<string, WindowFunction>(
  Object.entries({
    ROW_NUMBER: ranking(
      "int64",
      ({ partitions }) =>
        (row) =>
          row - partitions.starts[row] + 1,
    ),
    RANK: ranking(
      "int64",
      ({ partitions, peers }) =>
        (row) =>
          peers.starts[row] - partitions.starts[row] + 1,
    ),
    DENSE_RANK: ranking("int64", ({ partitions, peers }) => {
      let rank = 0;
      return (row) => (rank = partitions.starts[row] === row ? 1 : rank + Number(peers.starts[row] === row));
    }),
    PERCENT_RANK: ranking(
      "double",
      ({ partitions: { starts, ends }, peers }) =>
        (row) =>
          (peers.starts[row] - starts[row]) / Math.max(1, ends[row] - starts[row] - 1),
    ),
    CUME_DIST: ranking(
      "double",
      ({ partitions: { starts, ends }, peers }) =>
        (row) =>
          (peers.ends[row] - starts[row]) / (ends[row] - starts[row]),
    ),
    NTILE: tiles,
    LAG: fetching(["value", "count", "value"], 1, "partition", (row, count) => row - count),
    LEAD: fetching(["value", "count", "value"], 1, "partition", (row, count) => row + count),
    FIRST_VALUE: fetching(["value"], 1, "frame", (row, _, { starts }) => starts[row]),
    LAST_VALUE: fetching(["value"], 1, "frame", (row, _, { ends }) => ends[row] - 1),
    NTH_VALUE: fetching(["value", "count"], 2, "frame", (row, count, { starts }) =>
      count < 1 ? fail("bad_input", `NTH_VALUE counts from 1, and not from ${count}`) : starts[row] + count - 1,
    ),
  }),
);
