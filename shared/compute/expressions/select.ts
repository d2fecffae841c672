/** The loops that list the rows which meet a condition. None has a branch on the data, so none is mispredicted. */
import { must } from "../../base/errors.ts";
import type { NumberColumn } from "../../data/columns/column.ts";

/** Each comparison as one of three tests, or its opposite. NaN is the greatest number, and fails all three. */
const TESTS = new Map<string, readonly [test: typeof rowsBelow, isOpposite: number]>([
  ["<", [rowsBelow, 0]],
  [">=", [rowsBelow, 1]],
  ["<=", [rowsUpTo, 0]],
  [">", [rowsUpTo, 1]],
  ["=", [rowsAt, 0]],
  ["<>", [rowsAt, 1]],
]);

export function isComparison(name: string): boolean {
  return TESTS.has(name);
}

/** The rows for which `column operator constant` is true. The constant must be finite. */
export function rowsComparing(column: NumberColumn, operator: string, constant: number | bigint): Int32Array {
  const [test, isOpposite] = must(TESTS.get(operator), operator);
  const { values, nulls } = column;
  const rows = new Int32Array(values.length);
  const isWide = Math.abs(Number(constant)) > Number.MAX_SAFE_INTEGER;
  const found = isWide
    ? test(distancesFrom(constant, column), 0, isOpposite, rows)
    : test(values, Number(constant), isOpposite, rows);
  const passing = rows.subarray(0, found);
  if (!nulls) return passing;
  let count = 0;
  for (let i = 0; i < passing.length; i++) {
    rows[count] = passing[i];
    count += 1 - nulls[passing[i]];
  }
  return rows.subarray(0, count);
}

/** The rows whose truth is 1. That is `truths[row]`, or with `places`, `truths[places[row]]`. */
export function rowsTrue(truths: Float64Array, places?: Int32Array): Int32Array {
  const rows = new Int32Array((places ?? truths).length);
  if (!places) return rows.subarray(0, rowsAt(truths, 1, 0, rows));
  let count = 0;
  for (let row = 0; row < places.length; row++) {
    rows[count] = row;
    count += truths[places[row]] | 0;
  }
  return rows.subarray(0, count);
}

/** Each has the right sign. Where a low part could change that, the doubles are so close that they subtract exactly. */
function distancesFrom(constant: number | bigint, { values, low }: NumberColumn): Float64Array {
  const nearest = Number(constant);
  const rest = Number(BigInt(constant) - BigInt(nearest));
  const distances = new Float64Array(values.length);
  for (let row = 0; row < values.length; row++)
    distances[row] = values[row] - nearest + ((low === null ? 0 : low[row]) - rest);
  return distances;
}

function rowsBelow(values: Float64Array, constant: number, isOpposite: number, rows: Int32Array): number {
  let count = 0;
  for (let row = 0; row < values.length; row++) {
    rows[count] = row;
    count += +(values[row] < constant) ^ isOpposite;
  }
  return count;
}

function rowsUpTo(values: Float64Array, constant: number, isOpposite: number, rows: Int32Array): number {
  let count = 0;
  for (let row = 0; row < values.length; row++) {
    rows[count] = row;
    count += +(values[row] <= constant) ^ isOpposite;
  }
  return count;
}

function rowsAt(values: Float64Array, constant: number, isOpposite: number, rows: Int32Array): number {
  let count = 0;
  for (let row = 0; row < values.length; row++) {
    rows[count] = row;
    count += +(values[row] === constant) ^ isOpposite;
  }
  return count;
}
