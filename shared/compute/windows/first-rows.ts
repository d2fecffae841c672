import { atOnce } from "../../base/runtime/stepwise.ts";
import { type Frame, materialize } from "../../data/columns/frame.ts";
import { KeyTable } from "../../data/columns/key-table.ts";
import { compareRows, type SortKey } from "../../data/columns/order.ts";
import { pickRows, rowsThat } from "../../data/columns/rows.ts";
import { firstColumns, type Table } from "../../data/columns/table.ts";
import { Ordered } from "./ordered.ts";
import type { WindowSpec } from "./window.ts";

/** The rows that are among the first `count` of their partitions. It reads only the columns that decide that. */
export function firstRowsOf(frame: Frame, { keys, order }: WindowSpec, count: number): Int32Array {
  const width = Math.max(keys, ...order.map(({ column }) => column + 1));
  const table = materialize(frame, width);
  if (count === 1) return leastRowsOf(table, keys, order);
  const { origins, partitions } = atOnce(Ordered.of(table, keys, order));
  return pickRows(
    origins,
    rowsThat(origins.length, (row) => row - partitions.starts[row] < count),
  );
}

function leastRowsOf(table: Table, keys: number, order: readonly SortKey[]): Int32Array {
  const distinct = new KeyTable();
  const labels = distinct.intern(firstColumns(table, keys));
  const least = new Int32Array(distinct.size).fill(-1);
  const first = table.columns[order[0]?.column];
  const values = first?.kind === "number" && !first.nulls ? first.values : undefined;
  const sign = order[0]?.descending ? -1 : 1;
  for (let row = 0; row < labels.length; row++) {
    const best = least[labels[row]];
    // The first column mostly decides. Its difference is 0 or NaN if it may not.
    const difference = best < 0 ? -1 : values ? sign * (values[row] - values[best]) : 0;
    if (difference < 0 || (!(difference > 0) && compareRows(order, table, row, table, best) < 0))
      least[labels[row]] = row;
  }
  return least;
}
