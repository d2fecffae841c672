/**
 * The order of a run.
 *
 * Rows are sorted along one axis and cut into strips of equal count, and each strip is sorted along a second axis.
 * Strips so follow the density of the data and not any view's shape, and their borders follow from the row count alone.
 * The sort is stable, so every node that sorts the same rows gets the same run.
 */
import { takeNumbers } from "../columns/column.ts";

/** Part of the stored format. */
export function stripRows(runRows: number): number {
  return Math.min(8192, Math.max(64, Math.ceil(4 * Math.sqrt(runRows))));
}

/** Few enough that few rows of another run are near two parts, and enough to even out a density that varies across the strips. */
const BANDS_PER_PART = 3;

/** Which of `count` equal parts of a run holds a row. The parts take turns at bands of consecutive rows. */
export function partOfRow(row: number, runRows: number, count: number): number {
  return Math.floor((row * count * BANDS_PER_PART) / runRows) % count;
}

/** Puts `rows` into run order, in place. */
export function sortIntoStrips(stripValues: Float64Array, sweepValues: Float64Array, rows: Int32Array): void {
  if (rows.length < 2) return;
  const keys = takeNumbers(stripValues, rows);
  sortRange(keys, rows, 0, rows.length);
  if (sweepValues === stripValues) return;
  for (let i = 0; i < rows.length; i++) keys[i] = sweepValues[rows[i]];
  const step = stripRows(rows.length);
  for (let from = 0; from < rows.length; from += step) sortRange(keys, rows, from, Math.min(from + step, rows.length));
}

const INSERTION_SORT_ROWS = 24;

function spareFor(length: number): { keys: Float64Array; rows: Int32Array; buckets: Int32Array; starts: Int32Array } {
  return {
    keys: new Float64Array(length),
    rows: new Int32Array(length),
    buckets: new Int32Array(length),
    starts: new Int32Array(length + 1),
  };
}

let spare = spareFor(0);

/** Sorts `keys` and moves `rows` with them. */
function sortRange(keys: Float64Array, rows: Int32Array, from: number, to: number): void {
  if (to - from > INSERTION_SORT_ROWS) distribute(keys, rows, from, to);
  for (let i = from + 1; i < to; i++) {
    const key = keys[i];
    if (keys[i - 1] <= key) continue;
    const row = rows[i];
    let at = i;
    for (; at > from && keys[at - 1] > key; at--) {
      keys[at] = keys[at - 1];
      rows[at] = rows[at - 1];
    }
    keys[at] = key;
    rows[at] = row;
  }
}

/**
 * Leaves every row near its place, for the insertion sort to finish: deals the range into as many buckets
 * as it has rows, by interpolation, and does so again within each bucket that is crowded.
 */
function distribute(keys: Float64Array, rows: Int32Array, from: number, to: number): void {
  const length = to - from;
  let least = keys[from];
  let most = least;
  for (let i = from + 1; i < to; i++) {
    const key = keys[i];
    if (key < least) least = key;
    if (key > most) most = key;
  }
  if (least === most) return;
  const scale = (length - 1) / (most - least);
  if (!(scale > 0 && scale < Infinity)) {
    sortByComparing(keys, rows, from, to);
    return;
  }
  if (spare.rows.length < length) spare = spareFor(2 * length);
  const { keys: movedKeys, rows: movedRows, buckets, starts } = spare;
  starts.fill(0, 0, length + 1);
  for (let i = 0; i < length; i++) {
    const key = keys[from + i];
    const bucket = ((key - least) * scale) | 0;
    movedKeys[i] = key;
    movedRows[i] = rows[from + i];
    buckets[i] = bucket;
    starts[bucket + 1]++;
  }
  const crowded: number[] = [];
  for (let bucket = 0, start = from; bucket < length; bucket++) {
    const count = starts[bucket + 1];
    if (count > INSERTION_SORT_ROWS) crowded.push(start, start + count);
    starts[bucket + 1] = start;
    start += count;
  }
  for (let i = 0; i < length; i++) {
    const at = starts[buckets[i] + 1]++;
    keys[at] = movedKeys[i];
    rows[at] = movedRows[i];
  }
  for (let i = 0; i < crowded.length; i += 2) distribute(keys, rows, crowded[i], crowded[i + 1]);
}

/** For ranges so wide or so narrow that interpolation overflows. */
function sortByComparing(keys: Float64Array, rows: Int32Array, from: number, to: number): void {
  const entries = Array.from(keys.subarray(from, to), (key, i) => ({ key, row: rows[from + i] }));
  entries.sort((a, b) => a.key - b.key);
  entries.forEach(({ key, row }, i) => {
    keys[from + i] = key;
    rows[from + i] = row;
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
