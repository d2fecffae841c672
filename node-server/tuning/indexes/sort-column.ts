/**
 * Sorts a column for an index, in short steps. Numbers go straight to a radix sort. Texts are sorted by their first
 * six bytes, packed into one number, and only those that tie go on to the next six:
 *
 *     "ZTF18b" "ZTF19ab" "ZTF19aa"   ──▶   "ZTF18b" | "ZTF19ab" "ZTF19aa"   ──▶   "ZTF18b" | "ZTF19aa" | "ZTF19ab"
 */

import { ROWS_PER_STEP, type Stepwise } from "../../../shared/base/runtime/stepwise.ts";
import { bucketsOf } from "../../../shared/data/columns/buckets.ts";
import {
  type Column,
  type NumberColumn,
  numberColumn,
  type StringColumn,
} from "../../../shared/data/columns/column.ts";
import { compareCells } from "../../../shared/data/columns/order.ts";
import { allRows, concatRows, countByLabel, rowsWith } from "../../../shared/data/columns/rows.ts";
import { sortKeys } from "../../../shared/data/columns/sort-keys.ts";
import type { Workbench } from "./workbench.ts";

/** A column's rows in the order of their values, with NULLs last. Equal ones keep their order. */
export interface SortedColumn {
  readonly order: Int32Array;
  /** For each place before the NULLs, 1 if its key differs from the one before. */
  readonly isFirst: Uint8Array;
}

/** Fewer texts than this are compared, not dealt out by their characters. */
const FEW_TEXTS = 12;
/** So many bytes fit a double, if each is one of `RADIX` things: a byte, or the end of the text. */
const BYTES_PER_KEY = 6;
const RADIX = 2 ** 8 + 1;

export function* sortColumn(column: Column, bench: Workbench): Stepwise<SortedColumn> {
  const { nulls, length } = column;
  const order = nulls ? concatRows([rowsWith(nulls, 0), rowsWith(nulls, 1)]) : allRows(length);
  const nullCount = nulls?.reduce((count, isNull) => count + isNull, 0) ?? 0;
  const isFirst = bench.flags.subarray(0, length - nullCount);
  const known = order.subarray(0, isFirst.length);
  yield* column.kind === "string"
    ? sortTexts(column, known, isFirst, bench)
    : sortNumbers(column, known, isFirst, bench);
  return { order, isFirst };
}

function* sortNumbers(
  { values, low }: NumberColumn,
  rows: Int32Array,
  isFirst: Uint8Array,
  bench: Workbench,
): Stepwise<void> {
  // Infinities and NaN are set aside, as buckets and ties are found by comparing keys.
  const [below, above, nans]: number[][] = [[], [], []];
  const { keys } = bench;
  let finite = 0;
  for (let i = 0; i < rows.length; i++) {
    const value = values[rows[i]];
    if (Number.isFinite(value)) {
      keys[finite] = value;
      rows[finite++] = rows[i];
    } else {
      (value < 0 ? below : value > 0 ? above : nans).push(rows[i]);
    }
  }
  yield* sortInSteps(bench, rows, 0, finite);
  markFirsts(keys, isFirst, 0, finite);
  if (low) {
    for (let i = 0; i < finite; i++) keys[i] = low[rows[i]];
    eachTie(isFirst, 0, finite, (from, to) => {
      sortRange(keys, rows, from, to);
      markFirsts(keys, isFirst, from, to);
    });
  }
  if (finite === rows.length) return;
  const finiteFirsts = isFirst.slice(0, finite);
  rows.set(concatRows([below, rows.subarray(0, finite), above, nans]));
  isFirst.fill(0).set(finiteFirsts, below.length);
  for (const start of [0, below.length + finite, rows.length - nans.length]) isFirst.fill(1, start, start + 1);
}

/** Sorts by a few bytes at a time, and goes on only among the texts that are equal so far. */
function* sortTexts(texts: StringColumn, rows: Int32Array, isFirst: Uint8Array, bench: Workbench): Stepwise<void> {
  const { keys } = bench;
  const open = rows.length > 0 ? [{ from: 0, to: rows.length, depth: 0 }] : [];
  let rowsDone = 0;
  for (let next = open.pop(); next; next = open.pop()) {
    const { from, to, depth } = next;
    if (to - from < FEW_TEXTS) {
      sortFewTexts(texts, rows, isFirst, from, to);
    } else {
      for (let start = from; start < to; start += ROWS_PER_STEP) {
        if (start > from) yield;
        putDigits(texts, rows, keys, depth, start, Math.min(to, start + ROWS_PER_STEP));
      }
      yield* sortInSteps(bench, rows, from, to);
      markFirsts(keys, isFirst, from, to);
      eachTie(isFirst, from, to, (start, end) => {
        if (keys[start] % RADIX > 0 && !areEqual(texts, rows, start, end))
          open.push({ from: start, to: end, depth: depth + BYTES_PER_KEY });
      });
    }
    rowsDone += to - from;
    if (rowsDone < ROWS_PER_STEP) continue;
    rowsDone = 0;
    yield;
  }
}

/** As `sortRange`. A long range is first dealt out to shorter ones, which also fit the processor's cache. */
function* sortInSteps(bench: Workbench, rows: Int32Array, from: number, to: number): Stepwise<void> {
  const { keys, spareKeys, spareRows } = bench;
  const own = keys.subarray(from, to);
  if (own.length <= 2 * ROWS_PER_STEP || own.every((key) => key === own[0])) return sortRange(keys, rows, from, to);
  const count = 2 ** Math.ceil(Math.log2(own.length / ROWS_PER_STEP));
  const labels = yield* bucketsOf(numberColumn(own), count, bench.labels.subarray(0, own.length).fill(0));
  spareKeys.set(own);
  spareRows.set(rows.subarray(from, to));
  let end = from;
  const next = countByLabel(labels, count).map((size) => (end += size) - size);
  for (let i = 0; i < labels.length; i++) {
    const at = next[labels[i]]++;
    keys[at] = spareKeys[i];
    rows[at] = spareRows[i];
  }
  for (let bucket = 0; bucket < count; bucket++) {
    yield;
    sortRange(keys, rows, bucket > 0 ? next[bucket - 1] : from, next[bucket]);
  }
}

function sortRange(keys: Float64Array, rows: Int32Array, from: number, to: number): void {
  sortKeys(keys.subarray(from, to), rows.subarray(from, to));
}

function putDigits(
  texts: StringColumn,
  rows: Int32Array,
  keys: Float64Array,
  depth: number,
  from: number,
  to: number,
): void {
  for (let i = from; i < to; i++) keys[i] = digitOf(texts, rows[i], depth);
}

function digitOf({ codes, texts: { bytes, offsets } }: StringColumn, row: number, depth: number): number {
  const start = offsets[codes[row]] + depth;
  const end = offsets[codes[row] + 1];
  let digit = 0;
  for (let at = start; at < start + BYTES_PER_KEY; at++) digit = digit * RADIX + (at < end ? bytes[at] + 1 : 0);
  return digit;
}

function areEqual(texts: StringColumn, rows: Int32Array, from: number, to: number): boolean {
  for (let i = to - 1; i > from; i--) if (compareCells(texts, rows[i], texts, rows[from]) !== 0) return false;
  return true;
}

function sortFewTexts(texts: StringColumn, rows: Int32Array, isFirst: Uint8Array, from: number, to: number): void {
  for (let i = from + 1; i < to; i++) {
    const row = rows[i];
    let at = i;
    for (; at > from && compareCells(texts, rows[at - 1], texts, row) > 0; at--) rows[at] = rows[at - 1];
    rows[at] = row;
  }
  for (let i = from; i < to; i++) isFirst[i] = +(i === from || compareCells(texts, rows[i], texts, rows[i - 1]) !== 0);
}

function markFirsts(keys: Float64Array, isFirst: Uint8Array, from: number, to: number): void {
  for (let i = from; i < to; i++) isFirst[i] = +(i === from || keys[i] !== keys[i - 1]);
}

/** Visits each stretch of two or more places that are not told apart yet. */
function eachTie(isFirst: Uint8Array, from: number, to: number, visit: (from: number, to: number) => void): void {
  for (let start = from, end = from + 1; start < to; start = end++) {
    while (end < to && isFirst[end] === 0) end++;
    if (end - start > 1) visit(start, end);
  }
}
