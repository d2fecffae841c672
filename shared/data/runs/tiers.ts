/**
 * Strips tell rows apart along two axes. Where many rows share a place and differ only along a third, as the readings of
 * a sensor do in time, they are first cut into *tiers* along that one. With a thickness of 10:
 *
 *     times   0 3 9 10 | 12 15 | 40 41 44
 */
import { takeNumbers } from "../columns/column.ts";
import { allRows, pickRows, rowsByLabel } from "../columns/rows.ts";
import { sortKeys } from "../columns/sort-keys.ts";

/** Fewer rows are searched sooner than told apart. */
const LEAST_ROWS = 128;

/** What is made of some rows, and their least and greatest values along the tiers' axis. */
export interface Tier<T> {
  readonly low: number;
  readonly high: number;
  readonly content: T;
}

/** In rising order. `make` gets each tier's rows in their order. */
export function tiersOf<T>(
  values: Float64Array,
  given: Int32Array,
  thickness: number,
  make: (rows: Int32Array) => T,
): Tier<T>[] {
  const [keys, order] = [takeNumbers(values, given), allRows(given.length)];
  sortKeys(keys, order);
  const labels = new Int32Array(given.length);
  const ranges: { low: number; high: number }[] = [];
  for (let from = 0, to = 0; from < keys.length; from = to) {
    const most = Math.max(keys[Math.min(keys.length, from + LEAST_ROWS) - 1], keys[from] + thickness);
    while (to < keys.length && keys[to] <= most) labels[order[to++]] = ranges.length;
    ranges.push({ low: keys[from], high: keys[to - 1] });
  }
  return rowsByLabel(labels, ranges.length).map((own, i) => ({ ...ranges[i], content: make(pickRows(given, own)) }));
}
