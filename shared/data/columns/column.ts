/**
 * Columns in memory.
 *
 * Every type but `string` is a Float64Array, so each kernel is written once and sees one array type.
 * A double has only 53 bits, so an integer column with a wider value carries a second array, `low`:
 * 2^53 + 1 is held as values[i] = 2^53 and low[i] = 1. Most columns never have one.
 * It can outlast the wide value, also when the column then widens to `double`, and is then all zeros.
 */
import { fail } from "../../base/errors.ts";
import type { DataType, Value } from "../types.ts";

export interface NumberColumn {
  readonly kind: "number";
  /** Holds 0 where the row is NULL. */
  readonly values: Float64Array;
  /** What rounding to a double took from each value. Present if any value is an integer beyond ±(2^53 − 1). */
  readonly low: Float64Array | null;
  /** 1 where the row is NULL. */
  readonly nulls: Uint8Array | null;
}

export interface StringColumn {
  readonly kind: "string";
  /** Holds "" where the row is NULL. */
  readonly values: string[];
  readonly low: null;
  readonly nulls: Uint8Array | null;
}

export type Column = NumberColumn | StringColumn;

export function numberColumn(
  values: Float64Array,
  nulls: Uint8Array | null = null,
  low: Float64Array | null = null,
): NumberColumn {
  return { kind: "number", values, low, nulls };
}

export function stringColumn(values: string[], nulls: Uint8Array | null = null): StringColumn {
  return { kind: "string", values, low: null, nulls };
}

export function kindOf(type: DataType): Column["kind"] {
  return type === "string" ? "string" : "number";
}

export function asNumbers(column: Column): NumberColumn {
  return column.kind === "number" ? column : fail("internal", "a column of numbers holds strings");
}

export function isNull(column: Column, row: number): boolean {
  return column.nulls !== null && column.nulls[row] === 1;
}

export function valueAt(column: Column, row: number): Value {
  if (isNull(column, row)) return null;
  if (column.low === null) return column.values[row];
  const value = column.values[row];
  return Number.isSafeInteger(value) || !Number.isInteger(value) ? value : BigInt(value) + BigInt(column.low[row]);
}

/** Fills a column value by value, each row once. For paths that are not hot. */
export class ColumnBuilder {
  private readonly numbers: Float64Array;
  private readonly strings: string[] | null;
  private low: Float64Array | null = null;
  private nulls: Uint8Array | null = null;

  constructor(
    type: DataType,
    private readonly length: number,
  ) {
    this.strings = type === "string" ? new Array<string>(length).fill("") : null;
    this.numbers = new Float64Array(this.strings ? 0 : length);
  }

  set(row: number, value: Value): void {
    if (typeof value === "number") {
      this.numbers[row] = value;
    } else if (value === null) {
      this.nulls ??= new Uint8Array(this.length);
      this.nulls[row] = 1;
    } else if (typeof value === "bigint") {
      this.low ??= new Float64Array(this.length);
      this.numbers[row] = Number(value);
      this.low[row] = Number(value - BigInt(this.numbers[row]));
    } else if (this.strings) {
      this.strings[row] = value;
    }
  }

  get column(): Column {
    return this.strings ? stringColumn(this.strings, this.nulls) : numberColumn(this.numbers, this.nulls, this.low);
  }
}

export function buildColumn(type: DataType, length: number, valueFor: (row: number) => Value): Column {
  const builder = new ColumnBuilder(type, length);
  for (let row = 0; row < length; row++) builder.set(row, valueFor(row));
  return builder.column;
}

export function constantColumn(type: DataType, length: number, value: Value): Column {
  if (typeof value === "number") return numberColumn(new Float64Array(length).fill(value));
  if (value === null && type !== "string")
    return numberColumn(new Float64Array(length), new Uint8Array(length).fill(1));
  return buildColumn(type, length, () => value);
}

export function takeNumbers(values: Float64Array, rows: Int32Array): Float64Array {
  const taken = new Float64Array(rows.length);
  for (let i = 0; i < rows.length; i++) taken[i] = values[rows[i]];
  return taken;
}

/** A new column of the given rows, in the given order. */
export function takeColumn(column: Column, rows: Int32Array): Column {
  let nulls: Uint8Array | null = null;
  if (column.nulls) {
    nulls = new Uint8Array(rows.length);
    for (let i = 0; i < rows.length; i++) nulls[i] = column.nulls[rows[i]];
  }
  if (column.kind === "number") {
    return numberColumn(takeNumbers(column.values, rows), nulls, column.low && takeNumbers(column.low, rows));
  }
  const strings = new Array<string>(rows.length);
  for (let i = 0; i < rows.length; i++) strings[i] = column.values[rows[i]];
  return stringColumn(strings, nulls);
}

/** A range of rows. Numbers are shared with `column`, not copied. */
export function sliceColumn(column: Column, from: number, to: number): Column {
  const nulls = column.nulls?.subarray(from, to) ?? null;
  if (column.kind === "string") return stringColumn(column.values.slice(from, to), nulls);
  return numberColumn(column.values.subarray(from, to), nulls, column.low?.subarray(from, to) ?? null);
}

/** The same values, in buffers of their own. */
export function copyColumn(column: Column): Column {
  const nulls = column.nulls?.slice() ?? null;
  if (column.kind === "string") return stringColumn(column.values, nulls);
  return numberColumn(column.values.slice(), nulls, column.low?.slice() ?? null);
}

/** One or more columns of one type, end to end. */
export function concatColumns(parts: readonly Column[]): Column {
  if (parts.length === 1) return parts[0];
  const length = parts.reduce((sum, part) => sum + part.values.length, 0);
  const nulls = parts.some((part) => part.nulls) ? new Uint8Array(length) : null;
  const low = parts.some((part) => part.low) ? new Float64Array(length) : null;
  const strings = parts[0].kind === "string" ? new Array<string>(length) : null;
  const numbers = new Float64Array(strings ? 0 : length);
  let at = 0;
  for (const part of parts) {
    if (part.nulls) nulls?.set(part.nulls, at);
    if (part.low) low?.set(part.low, at);
    if (part.kind === "number") numbers.set(part.values, at);
    else if (strings) for (let i = 0; i < part.values.length; i++) strings[at + i] = part.values[i];
    at += part.values.length;
  }
  return strings ? stringColumn(strings, nulls) : numberColumn(numbers, nulls, low);
}
