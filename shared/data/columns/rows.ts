/** Lists of row numbers, the currency of every filter, sort and gather. */

export const NO_ROWS = new Int32Array(0);

/** 0, 1, …, length − 1. */
export function allRows(length: number): Int32Array {
  const rows = new Int32Array(length);
  for (let row = 0; row < length; row++) rows[row] = row;
  return rows;
}

/** Whether they are 0, 1, 2 and so on. */
export function isInOrder(rows: Int32Array): boolean {
  for (let row = 0; row < rows.length; row++) if (rows[row] !== row) return false;
  return true;
}

let longest: Int32Array = NO_ROWS;

/** As `allRows`, in memory that all callers share and none may change. */
export function sharedRows(length: number): Int32Array {
  if (longest.length < length) longest = allRows(2 * length);
  return longest.subarray(0, length);
}

/** The rows at which `flags` holds `wanted`. They are written to `rows`. */
export function rowsWith(
  flags: Uint8Array,
  wanted: number,
  rows: Int32Array = new Int32Array(flags.length),
): Int32Array {
  let count = 0;
  for (let row = 0; row < flags.length; row++) {
    rows[count] = row;
    count += +(flags[row] === wanted);
  }
  return rows.subarray(0, count);
}

/** `rows[picks[0]], rows[picks[1]], …` */
export function pickRows(rows: Int32Array, picks: Int32Array): Int32Array {
  const picked = new Int32Array(picks.length);
  for (let i = 0; i < picks.length; i++) picked[i] = rows[picks[i]];
  return picked;
}

export function concatRows(parts: readonly ArrayLike<number>[]): Int32Array {
  const rows = new Int32Array(parts.reduce((sum, part) => sum + part.length, 0));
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

  /** Shares memory with the list. */
  get rows(): Int32Array {
    return this.length === 0 ? NO_ROWS : this.buffer.subarray(0, this.length);
  }
}
