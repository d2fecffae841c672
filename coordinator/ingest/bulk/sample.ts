import { GOLDEN_RATIO } from "../../../shared/data/columns/buckets.ts";
import { takeFew } from "../../../shared/data/columns/deferred.ts";
import { allRows } from "../../../shared/data/columns/rows.ts";
import { concatTables, type Table, takeRows } from "../../../shared/data/columns/table.ts";

/** A full sample has between half of its limit and all of it. The highest is some dozens for each chunk of a billion rows. */
const [LEAST_LIMIT, MOST_LIMIT] = [2 ** 13, 2 ** 18];
const ROWS_PER_CHUNK = 512;

/** An even sample of any number of rows. Whenever it is full, it keeps every other one. */
export class Sample {
  /** How many rows each one stands for. */
  weight = 1;
  private parts: Table[] = [];
  private length = 0;
  private picks = 0;

  /** All rows so far will fill about `chunkCount` chunks. `columnsOf` makes what is kept of those that are picked. */
  add(table: Table, chunkCount: number, columnsOf: (picked: Table) => Table): void {
    const limit = Math.min(MOST_LIMIT, Math.max(LEAST_LIMIT, ROWS_PER_CHUNK * chunkCount));
    for (; this.length + table.length / this.weight > limit; this.weight *= 2) if (this.length > 0) this.halve();
    const rows = this.oneIn(this.weight, table.length);
    this.keep(columnsOf({ columns: table.columns.map((column) => takeFew(column, rows)), length: rows.length }));
  }

  get rows(): Table {
    return concatTables(this.parts);
  }

  private halve(): void {
    const all = this.rows;
    [this.parts, this.length] = [[], 0];
    this.keep(takeRows(all, this.oneIn(2, all.length)));
  }

  private keep(table: Table): void {
    this.parts.push(table);
    this.length += table.length;
  }

  /** Picks one row from somewhere in each stride, and at least one. */
  private oneIn(stride: number, length: number): Int32Array {
    const rows = allRows(Math.ceil(length / stride));
    for (let i = 0; i < rows.length; i++)
      rows[i] = Math.min(length - 1, (i + ((this.picks++ * GOLDEN_RATIO) % 1)) * stride);
    return rows;
  }
}
