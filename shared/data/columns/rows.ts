/** Lists of row numbers, the currency of every filter, sort and gather. */

import { bytesIn } from "../../base/bytes.ts";
import { isWorthKernel, kernels } from "../../base/kernels.ts";
import { blank, lastingly } from "../../base/workspace.ts";

export const NO_ROWS = new Int32Array(0);

/** 0, 1, …, length − 1. */
export function allRows(length: number): Int32Array {
  const rows = blank(Int32Array, length);
  if (isWorthKernel(length)) kernels.countUp(length, 1, rows);
  else for (let row = 0; row < length; row++) rows[row] = row;
  return rows;
}

/** Whether they are 0, 1, 2 and so on. */
export function isInOrder(rows: Int32Array): boolean {
  if (rows.length === 0) return true;
  return rows.at(-1) === rows.length - 1 && Buffer.compare(bytesIn(rows), bytesIn(sharedRows(rows.length))) === 0;
}

const MOST_SHARED_ROWS = 2 ** 18;
let longest: Int32Array = NO_ROWS;

/** As `allRows`, in memory that all callers share and none may change. */
export function sharedRows(length: number): Int32Array {
  if (length > MOST_SHARED_ROWS) return allRows(length);
  if (longest.length < length) longest = lastingly(() => allRows(2 * length));
  return longest.subarray(0, length);
}

/** The rows at which `flags` holds `wanted`. They are written to `rows`, which needs a place for each flag. */
export function rowsWith(
  flags: Uint8Array,
  wanted: number,
  rows: Int32Array = blank(Int32Array, flags.length),
): Int32Array {
  if (isWorthKernel(flags.length))
    return rows.subarray(0, kernels.rowsWithFlag(flags, flags.length, wanted, rows.subarray(0, flags.length)));
  let count = 0;
  for (let row = 0; row < flags.length; row++) if (flags[row] === wanted) rows[count++] = row;
  return rows.subarray(0, count);
}

/** The rows below `length` that pass a test, which sees them in order. It is several times as fast as `filter`. */
export function rowsThat(length: number, passes: (row: number) => boolean): Int32Array {
  const rows = blank(Int32Array, length);
  let count = 0;
  for (let row = 0; row < length; row++) if (passes(row)) rows[count++] = row;
  return rows.subarray(0, count);
}

/** `rows[picks[0]], rows[picks[1]], …` */
export function pickRows(rows: Int32Array, picks: Int32Array): Int32Array {
  const picked = blank(Int32Array, picks.length);
  if (isWorthKernel(picks.length, rows)) kernels.takeInts(rows, picks, picks.length, picked);
  else for (let i = 0; i < picks.length; i++) picked[i] = rows[picks[i]];
  return picked;
}

/** Adds `by` to each, in place, and returns them. */
export function shift(rows: Int32Array, by: number): Int32Array {
  if (isWorthKernel(rows.length)) kernels.shiftInts(rows, rows.length, by);
  else for (let i = 0; i < rows.length; i++) rows[i] += by;
  return rows;
}

export function concatRows(parts: readonly ArrayLike<number>[]): Int32Array {
  const rows = blank(
    Int32Array,
    parts.reduce((sum, part) => sum + part.length, 0),
  );
  let at = 0;
  for (const part of parts) {
    rows.set(part, at);
    at += part.length;
  }
  return rows;
}

/** For each label from 0 to `count` − 1, the rows that carry it, in order. A counting sort. */
export function rowsByLabel(labels: Int32Array, count: number): Int32Array[] {
  const next = new Int32Array(count + 1);
  for (let row = 0; row < labels.length; row++) next[labels[row] + 1]++;
  for (let label = 0; label < count; label++) next[label + 1] += next[label];
  const sorted = new Int32Array(labels.length);
  const groups = Array.from({ length: count }, (_, label) => sorted.subarray(next[label], next[label + 1]));
  for (let row = 0; row < labels.length; row++) sorted[next[labels[row]]++] = row;
  return groups;
}

/** For each label from 0 to `count` − 1, how many rows carry it. */
export function countByLabel(labels: Int32Array, count: number): Int32Array {
  const counts = new Int32Array(count);
  for (let row = 0; row < labels.length; row++) counts[labels[row]]++;
  return counts;
}

/** A list of rows that grows. */
export class RowList {
  private buffer: Int32Array = NO_ROWS;
  length = 0;

  push(row: number): void {
    if (this.length === this.buffer.length) {
      const larger = new Int32Array(Math.max(16, this.length * 2));
      larger.set(this.buffer);
      this.buffer = larger;
    }
    this.buffer[this.length++] = row;
  }

  at(index: number): number {
    return this.buffer[index];
  }

  set(index: number, row: number): void {
    this.buffer[index] = row;
  }

  /** Shares memory with the list. */
  get rows(): Int32Array {
    return this.length === 0 ? NO_ROWS : this.buffer.subarray(0, this.length);
  }
}

/** The rows in as few equal stretches as have at most `most` each. */
export function* cutRows(rows: Int32Array, most: number): Generator<Int32Array> {
  const length = Math.ceil(rows.length / Math.max(1, Math.ceil(rows.length / most)));
  for (let from = 0; from < rows.length; from += length) yield rows.subarray(from, from + length);
}
