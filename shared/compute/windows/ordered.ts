import type { Stepwise } from "../../base/runtime/stepwise.ts";
import { type Frame, frameOf } from "../../data/columns/frame.ts";
import { KeyTable } from "../../data/columns/key-table.ts";
import { compareRows, type SortKey, sortedRows, withAllColumns } from "../../data/columns/order.ts";
import { allRows, countByLabel } from "../../data/columns/rows.ts";
import { firstColumns, type Table } from "../../data/columns/table.ts";

/** For each row, the first row of a stretch that belongs to it, and the row after the last. */
export interface Stretches {
  readonly starts: Int32Array;
  readonly ends: Int32Array;
}

/** Some rows, partition after partition, and in order within each. */
export class Ordered {
  readonly rows: Frame;
  private knownPeers?: Stretches;

  private constructor(
    private readonly table: Table,
    /** Where each row was in the table. */
    readonly origins: Int32Array,
    readonly partitions: Stretches,
    readonly order: readonly SortKey[],
  ) {
    this.rows = frameOf(table, origins);
  }

  /** The first `keys` columns tell partitions apart. With `breaksTies`, peers are in the order of their other columns. */
  static *of(table: Table, keys: number, order: readonly SortKey[], breaksTies = false): Stepwise<Ordered> {
    const distinct = new KeyTable();
    const labels = distinct.intern(firstColumns(table, keys));
    yield;
    const by = breaksTies ? withAllColumns(order, table.columns.length) : order;
    const sorted = by.length > 0 ? yield* sortedRows(table, by) : allRows(table.length);
    let end = 0;
    const next = countByLabel(labels, distinct.size).map((count) => (end += count) - count);
    const origins = new Int32Array(table.length);
    for (let i = 0; i < sorted.length; i++) origins[next[labels[sorted[i]]]++] = sorted[i];
    const partitions = stretchesOf(table.length, (row) => labels[origins[row]] !== labels[origins[row - 1]]);
    return new Ordered(table, origins, partitions, order);
  }

  get length(): number {
    return this.origins.length;
  }

  get peers(): Stretches {
    const { table, origins, order, partitions } = this;
    return (this.knownPeers ??= stretchesOf(
      this.length,
      (row) => partitions.starts[row] === row || compareRows(order, table, origins[row - 1], table, origins[row]) !== 0,
    ));
  }
}

/** `begins` says whether a row, which is not the first, begins a new stretch. */
function stretchesOf(length: number, begins: (row: number) => boolean): Stretches {
  const [starts, ends] = [new Int32Array(length), new Int32Array(length)];
  for (let row = 1; row < length; row++) starts[row] = begins(row) ? row : starts[row - 1];
  for (let row = length - 1; row >= 0; row--) ends[row] = starts[row + 1] === starts[row] ? ends[row + 1] : row + 1;
  return { starts, ends };
}
