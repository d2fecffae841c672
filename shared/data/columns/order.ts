import { fail } from "../../base/errors.ts";
import type { Stepwise } from "../../base/runtime/stepwise.ts";
import type { Value } from "../types.ts";
import { type Column, isNull } from "./column.ts";
import { allRows } from "./rows.ts";
import { sortKeys } from "./sort-keys.ts";
import { concatTables, type Table, takeRows } from "./table.ts";
import { compareTexts } from "./texts.ts";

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
  return a.kind === "string" && b.kind === "string"
    ? compareTexts(a.texts, a.codes[i], b.texts, b.codes[j])
    : fail("internal", "a number is compared with a string");
}

export interface SortKey {
  readonly column: number;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

/** So many rows are sorted in one step, and eight times as many merged. */
const SORTED_PER_STEP = 1024;

/** The rows of `table` in the order of `keys`. Ties keep the order that they had. */
export function* sortedRows(table: Table, keys: readonly SortKey[]): Stepwise<Int32Array> {
  const compare = (i: number, j: number): number => compareRows(keys, table, i, table, j) || i - j;
  const rows = allRows(table.length);
  const first = table.columns[keys[0]?.column];
  if (first?.kind !== "number" || first.nulls || !first.values.every(Number.isFinite)) {
    yield* sort(rows, compare);
    return rows;
  }

  // A radix sort by the first key leaves only its ties to be compared.
  const numbers = first.values.map(keys[0].descending ? (value) => -value : (value) => value);
  sortKeys(numbers, rows);
  if (keys.length === 1 && !first.low) return rows;
  for (let from = 0, to = 1; from < rows.length; from = to++) {
    while (to < rows.length && numbers[to] === numbers[from]) to++;
    if (to - from > 1) yield* sort(rows.subarray(from, to), compare);
  }
  return rows;
}

/** One or more tables that are each in the order of `keys`, as one that is. Of tied rows, an earlier table's go first. */
export function* mergeSorted(parts: readonly Table[], keys: readonly SortKey[]): Stepwise<Table> {
  if (parts.length === 1) return parts[0];
  const all = concatTables(parts);
  const rows = allRows(all.length);
  let end = 0;
  yield* merge(
    rows,
    parts.map(({ length }) => (end += length)),
    (i, j) => compareRows(keys, all, i, all, j),
  );
  return takeRows(all, rows);
}

function* sort(rows: Int32Array, compare: (i: number, j: number) => number): Stepwise<void> {
  const ends: number[] = [];
  for (let from = 0; from < rows.length; from += SORTED_PER_STEP) {
    ends.push(from + rows.subarray(from, from + SORTED_PER_STEP).sort(compare).length);
    yield;
  }
  if (ends.length > 1) yield* merge(rows, ends, compare);
}

/** Merges, in place, the sorted stretches of `given` that have these ends. */
function* merge(
  given: Int32Array,
  allEnds: readonly number[],
  compare: (i: number, j: number) => number,
): Stepwise<void> {
  let [rows, spare]: Int32Array[] = [given, new Int32Array(given.length)];
  for (let ends = allEnds; ends.length > 1; [rows, spare] = [spare, rows]) {
    for (let pair = 0; pair < ends.length; pair += 2) {
      const [start, middle, stop] = [ends[pair - 1] ?? 0, ends[pair], ends[pair + 1] ?? ends[pair]];
      for (let at = start, i = start, j = middle; at < stop; at++) {
        const takesSecond = i === middle || (j < stop && compare(rows[j], rows[i]) < 0);
        spare[at] = takesSecond ? rows[j++] : rows[i++];
        if (at % (8 * SORTED_PER_STEP) === 0) yield;
      }
    }
    ends = ends.filter((_, i, { length }) => i % 2 === 1 || i === length - 1);
  }
  given.set(rows);
}

export function compareRows(keys: readonly SortKey[], a: Table, i: number, b: Table, j: number): number {
  for (const key of keys) {
    const order = compareBy(key, a.columns[key.column], i, b.columns[key.column], j);
    if (order !== 0) return order;
  }
  return 0;
}

export function compareBy({ descending, nullsFirst }: SortKey, a: Column, i: number, b: Column, j: number): number {
  const nulls = Number(isNull(a, i)) - Number(isNull(b, j));
  if (nulls !== 0) return nullsFirst ? -nulls : nulls;
  return descending ? compareCells(b, j, a, i) : compareCells(a, i, b, j);
}

/** `order`, and then the rest of the first `width` columns, so that only equal rows tie. */
export function withAllColumns(order: readonly SortKey[], width: number): SortKey[] {
  const rest = Array.from({ length: width }, (_, column) => ({ column, descending: false, nullsFirst: false }));
  return [...order, ...rest.filter(({ column }) => !order.some((key) => key.column === column))];
}
