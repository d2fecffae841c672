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

/** The rows for which `column operator constant` is true. The constant must be finite, and no wide integer. */
export function rowsComparing({ values, nulls }: NumberColumn, operator: string, constant: number): Int32Array {
  const [test, isOpposite] = must(TESTS.get(operator), operator);
  const rows = new Int32Array(values.length);
  const passing = rows.subarray(0, test(values, constant, isOpposite, rows));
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
