/**
 * An *excerpt* is as much of a run as a join on another node needs: the rows near a border, and the columns that it
 * reads.
 */
import { upTo } from "../../base/collections.ts";
import { LEFT_OUT } from "../columns/column.ts";
import { decodeTable, encodeTables, type TableBytes } from "../columns/encoding.ts";
import { distinctRows } from "../columns/marks.ts";
import { concatRows, RowList } from "../columns/rows.ts";
import { pickColumns, sliceRows, type Table, takeRows } from "../columns/table.ts";
import type { Box } from "../geometry/box.ts";
import type { Strips } from "./strips.ts";

/** Where an excerpt's rows come from, which is how results for them are addressed. */
export interface Origin {
  /** Each row's offset in the run, which has `rows` in all. */
  readonly offsets: Int32Array;
  readonly rows: number;
}

/** Excerpts of some runs of one array, as they travel. */
export interface Excerpts {
  /** The array's columns that `rows` has. */
  readonly columns: readonly number[];
  readonly rows: TableBytes;
  readonly offsets: Int32Array;
  readonly runs: readonly (readonly [id: number, rows: number, taken: number])[];
}

/** Finds the rows of a run that lie in boxes. `strips` are those that it is sorted into. */
export class BoxSearch {
  constructor(
    private readonly coordinates: readonly Float64Array[],
    private readonly strips: Strips,
  ) {}

  /** Counts the rows in a box, and adds each to `found`. */
  count({ low, high }: Box, found?: RowList): number {
    const { coordinates, strips } = this;
    const { axes, xs, rowsEach } = strips;
    const y = axes[0];
    const x = axes[1];
    let count = 0;
    for (let [strip, last] = strips.crossing(low[y], high[y]); strip < last; strip++) {
      const end = Math.min((strip + 1) * rowsEach, xs.length);
      for (let row = strips.placeFrom(low[x], strip * rowsEach, end); row < end && xs[row] <= high[x]; row++) {
        let axis = 0;
        while (axis < low.length && coordinates[axis][row] >= low[axis] && coordinates[axis][row] <= high[axis]) axis++;
        if (axis < low.length) continue;
        count++;
        found?.push(row);
      }
    }
    return count;
  }

  /** The rows that lie in any of `boxes`, in order. */
  rows(boxes: readonly Box[]): Int32Array {
    const found = new RowList();
    for (const box of boxes) this.count(box, found);
    return boxes.length > 1 ? distinctRows([found.rows], this.strips.xs.length).sort() : found.rows;
  }
}

/** One run's excerpt, ready to be packed. It holds nothing of the run. */
export interface Excerpt {
  readonly id: number;
  readonly table: Table;
  readonly origin: Origin;
}

export function excerptOf(id: number, run: Table, columns: readonly number[], rows: Int32Array): Excerpt {
  return { id, table: takeRows(pickColumns(run, columns), rows), origin: { offsets: rows, rows: run.length } };
}

/** `parts` must not be empty. */
export function packExcerpts(columns: readonly number[], parts: readonly Excerpt[]): Excerpts {
  return {
    columns,
    rows: encodeTables(parts.map(({ table }) => table)),
    offsets: concatRows(parts.map(({ origin }) => origin.offsets)),
    runs: parts.map(({ id, table, origin }) => [id, origin.rows, table.length]),
  };
}

/**
 * The reverse of `packExcerpts`. Columns keep the numbers that they have in the array, and reading one that was left
 * out fails.
 */
export function unpackExcerpts({ columns, rows, offsets, runs }: Excerpts): Excerpt[] {
  const all = decodeTable(rows);
  const places = upTo(Math.max(...columns) + 1).map((column) => columns.indexOf(column));
  let end = 0;
  return runs.map(([id, whole, length]) => {
    const start = end;
    end += length;
    const own = sliceRows(all, start, end).columns;
    return {
      id,
      table: { columns: places.map((place) => (place < 0 ? LEFT_OUT : own[place])), length },
      origin: { offsets: offsets.subarray(start, end), rows: whole },
    };
  });
}
