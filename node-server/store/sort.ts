/**
 * The order of a run.
 *
 * Rows are sorted along one axis and cut into strips of equal count, and each strip is sorted along a second axis.
 * Strips so follow the density of the data and not any view's shape, and their borders follow from the row count alone.
 * The sort is stable, so every node that sorts the same rows gets the same run.
 */
import { takeNumbers } from "../../shared/columns/column.ts";

/** Part of the stored format. */
export function stripRows(runRows: number): number {
  return Math.min(8192, Math.max(32, Math.ceil(2 * Math.sqrt(runRows))));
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

let spareKeys = new Float64Array(0);
let spareRows = new Int32Array(0);
let bucketStarts = new Int32Array(0);

/** Sorts `keys` and moves `rows` with them: a bucket sort by interpolation, again within each crowded bucket. */
function sortRange(keys: Float64Array, rows: Int32Array, from: number, to: number): void {
  if (to - from > INSERTION_SORT_ROWS) {
    const crowded = distribute(keys, rows, from, to);
    for (let i = 0; i < crowded.length; i += 2) sortRange(keys, rows, crowded[i], crowded[i + 1]);
  }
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

/** Deals a range into as many buckets as it has rows. Returns the from and to of each that is too full for an insertion sort. */
function distribute(keys: Float64Array, rows: Int32Array, from: number, to: number): number[] {
  const length = to - from;
  let least = keys[from];
  let most = least;
  for (let i = from + 1; i < to; i++) {
    if (keys[i] < least) least = keys[i];
    if (keys[i] > most) most = keys[i];
  }
  if (least === most) return [];
  const scale = (length - 1) / (most - least);
  if (!(scale > 0 && scale < Infinity)) return sortByComparing(keys, rows, from, to);
  if (spareKeys.length < length) {
    spareKeys = new Float64Array(length * 2);
    spareRows = new Int32Array(length * 2);
    bucketStarts = new Int32Array(length * 2 + 1);
  }
  const starts = bucketStarts.fill(0, 0, length + 1);
  const movedKeys = spareKeys;
  const movedRows = spareRows;
  for (let i = 0; i < length; i++) {
    movedKeys[i] = keys[from + i];
    movedRows[i] = rows[from + i];
    starts[(((movedKeys[i] - least) * scale) | 0) + 1]++;
  }
  const crowded: number[] = [];
  starts[0] = from;
  for (let bucket = 0; bucket < length; bucket++) {
    if (starts[bucket + 1] > INSERTION_SORT_ROWS) crowded.push(starts[bucket], starts[bucket] + starts[bucket + 1]);
    starts[bucket + 1] += starts[bucket];
  }
  for (let i = 0; i < length; i++) {
    const at = starts[((movedKeys[i] - least) * scale) | 0]++;
    keys[at] = movedKeys[i];
    rows[at] = movedRows[i];
  }
  return crowded;
}

/** For ranges so wide or so narrow that interpolation overflows. */
function sortByComparing(keys: Float64Array, rows: Int32Array, from: number, to: number): number[] {
  const entries = Array.from(keys.subarray(from, to), (key, i) => ({ key, row: rows[from + i] }));
  entries.sort((a, b) => a.key - b.key);
  entries.forEach(({ key, row }, i) => {
    keys[from + i] = key;
    rows[from + i] = row;
  });
  return [];
}
