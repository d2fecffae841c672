/** Listing the rows that meet a condition. */
import { must } from "../../base/errors.ts";
import { kernels } from "../../base/kernels.ts";
import { blank } from "../../base/workspace.ts";
import { type NumberColumn, numberColumn } from "../../data/columns/column.ts";

const [LESS, EQUAL, GREATER] = [1, 2, 4];
const OUTCOMES = new Map([
  ["<", LESS],
  ["<=", LESS | EQUAL],
  ["=", EQUAL],
  ["<>", LESS | GREATER],
  [">=", EQUAL | GREATER],
  [">", GREATER],
]);

export function isComparison(name: string): boolean {
  return OUTCOMES.has(name);
}

/** The rows for which `column operator constant` is true. The constant must be finite. */
export function rowsComparing(
  { values, low, nulls }: NumberColumn,
  operator: string,
  constant: number | bigint,
): Int32Array {
  const nearest = Number(constant);
  const isWide = Math.abs(nearest) > Number.MAX_SAFE_INTEGER;
  const rest = isWide ? Number(BigInt(constant) - BigInt(nearest)) : 0;
  const rows = blank(Int32Array, values.length);
  const wanted = must(OUTCOMES.get(operator), operator);
  const found = kernels.rowsComparing(values, isWide ? low : null, values.length, nearest, rest, wanted, rows);
  if (!nulls) return rows.subarray(0, found);
  let count = 0;
  for (let i = 0; i < found; i++) {
    const row = rows[i];
    rows[count] = row;
    count += 1 - nulls[row];
  }
  return rows.subarray(0, count);
}

/** The rows whose truth is 1. */
export function rowsTrue(truths: Float64Array): Int32Array {
  return rowsComparing(numberColumn(truths), "=", 1);
}
