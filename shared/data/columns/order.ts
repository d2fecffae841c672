import type { Value } from "../types.ts";
import { type Column, isNull } from "./column.ts";
import { allRows } from "./rows.ts";
import type { Table } from "./table.ts";

/** As in PostgreSQL, NaN equals itself and is greater than every other number. */
export function compareNumbers(a: number, b: number): number {
  if (a < b) return -1;
  if (a > b) return 1;
  return a === b ? 0 : Number(Number.isNaN(a)) - Number(Number.isNaN(b));
}

/** By code point, which is also the order of the UTF-8 bytes. */
export function compareStrings(a: string, b: string): number {
  if (a === b) return 0;
  let at = 0;
  while (a.charCodeAt(at) === b.charCodeAt(at)) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}

/** Compares two texts, or two numbers of any width. */
export function compareValues(a: Exclude<Value, null>, b: Exclude<Value, null>): number {
  if (typeof a === "string" || typeof b === "string") return compareStrings(String(a), String(b));
  return a < b ? -1 : a > b ? 1 : Number(Number.isNaN(a)) - Number(Number.isNaN(b));
}

/** Compares two cells that are not NULL. */
export function compareCells(a: Column, i: number, b: Column, j: number): number {
  if (a.kind === "number" && b.kind === "number") {
    return compareNumbers(a.values[i], b.values[j]) || (a.low ? a.low[i] : 0) - (b.low ? b.low[j] : 0);
  }
  return compareStrings(String(a.values[i]), String(b.values[j]));
}

export interface SortKey {
  readonly column: number;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

/** The first `limit` rows of `table` in the order of `keys`. Ties keep the order that they had. */
export function sortedRows(table: Table, keys: readonly SortKey[], limit: number): Int32Array {
  const compare = (i: number, j: number): number => {
    for (const { column: index, descending, nullsFirst } of keys) {
      const column = table.columns[index];
      const nulls = Number(isNull(column, i)) - Number(isNull(column, j));
      if (nulls !== 0) return nullsFirst ? -nulls : nulls;
      const order = compareCells(column, i, column, j);
      if (order !== 0) return descending ? -order : order;
    }
    return i - j;
  };
  if (limit * 4 >= table.length) return allRows(table.length).sort(compare).subarray(0, limit);

  // Few of many are wanted: most rows lose one comparison with the worst row kept so far.
  let kept: number[] = [];
  let worst: number | undefined;
  for (let row = 0; row < table.length; row++) {
    if (worst === undefined || compare(row, worst) < 0) kept.push(row);
    if (kept.length <= 2 * limit) continue;
    kept = kept.sort(compare).slice(0, limit);
    worst = kept.at(-1);
  }
  return Int32Array.from(kept.sort(compare).slice(0, limit));
}
