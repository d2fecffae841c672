/**
 * The order of a run.
 *
 * Rows are sorted along one axis and cut into strips of equal count, and each strip is sorted along a second axis.
 * Strips so follow the density of the data and not any view's shape, and their borders follow from the row count alone.
 * The sort is stable, so every node that sorts the same rows gets the same run.
 *
 * With strips of three rows (real ones have at least 64), rows (y, x) are ordered like this:
 *
 *     (1, 2) (0, 5) (2, 8)  |  (7, 1) (4, 3) (5, 9)
 */
import { briefly } from "../../base/workspace.ts";
import { takeNumbers } from "../columns/column.ts";
import { sortKeys } from "../columns/sort-keys.ts";

/** How many rows each strip of a run holds. Part of the stored format. */
export function stripRows(runRows: number): number {
  return Math.min(8192, Math.max(64, Math.ceil(4 * Math.sqrt(runRows))));
}

/**
 * When a run's rows are shared out, each part gets this many bands. With more, many rows of another run would be near
 * two parts. With fewer, a density that varies across the strips would make the parts' work uneven.
 */
const BANDS_PER_PART = 3;

/** Which of `count` equal parts of a run holds a row. The parts take turns at bands of consecutive rows. */
export function partOfRow(row: number, runRows: number, count: number): number {
  return Math.floor((row * count * BANDS_PER_PART) / runRows) % count;
}

/** Those of `rows` that one of `count` parts holds. */
export function rowsOfPart(rows: Int32Array, runRows: number, part: number, count: number): Int32Array {
  const own = new Int32Array(rows.length);
  let found = 0;
  for (let i = 0; i < rows.length; i++) if (partOfRow(rows[i], runRows, count) === part) own[found++] = rows[i];
  return own.subarray(0, found);
}

/** Puts `rows` into run order, in place. */
export function sortIntoStrips(stripValues: Float64Array, sweepValues: Float64Array, rows: Int32Array): void {
  if (rows.length < 2) return;
  briefly(() => {
    sortKeys(takeNumbers(stripValues, rows), rows);
    if (sweepValues !== stripValues) sortKeys(takeNumbers(sweepValues, rows), rows, stripRows(rows.length));
  });
}

/** Sorts each of the consecutive stretches of `rows` that have these lengths into strips, in place. */
export function sortEachIntoStrips(
  ys: Float64Array,
  xs: Float64Array,
  rows: Int32Array,
  lengths: readonly number[],
): void {
  let start = 0;
  for (const length of lengths) sortIntoStrips(ys, xs, rows.subarray(start, (start += length)));
}
