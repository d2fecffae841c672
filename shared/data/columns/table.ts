import { entryOf, sumOf, upTo } from "../../base/collections.ts";
import type { DataType, Field, Value } from "../types.ts";
import {
  asNumbers,
  buildColumn,
  type Column,
  concatColumns,
  constantColumn,
  type StringColumn,
  sliceColumn,
  takeColumn,
  trimmed,
  withDictionary,
} from "./column.ts";
import { deferredBytesOf } from "./deferred.ts";
import { sizeOfTexts } from "./texts.ts";

/** Columns of equal length. Names and types are kept by whoever holds the table. */
export interface Table {
  readonly columns: readonly Column[];
  readonly length: number;
}

export function tableOfRows(types: readonly DataType[], rows: readonly (readonly Value[])[]): Table {
  return {
    columns: types.map((type, i) => buildColumn(type, rows.length, (row) => rows[row][i])),
    length: rows.length,
  };
}

export function takeRows(table: Table, rows: Int32Array): Table {
  return { columns: table.columns.map((column) => takeColumn(column, rows)), length: rows.length };
}

export function sliceRows(table: Table, from: number, to: number): Table {
  const end = Math.min(to, table.length);
  if (from === 0 && end === table.length) return table;
  return { columns: table.columns.map((column) => sliceColumn(column, from, end)), length: Math.max(0, end - from) };
}

export function withDictionaries({ columns, length }: Table): Table {
  return { columns: columns.map((column) => (column.kind === "string" ? withDictionary(column) : column)), length };
}

/** For a table that is kept for long, and charged by `bytesOf`: it holds no text that none of its rows has. */
export function withTrimmedTexts({ columns, length }: Table): Table {
  return { columns: columns.map((column) => (column.kind === "string" ? trimmed(column) : column)), length };
}

export function pickColumns(table: Table, places: readonly number[]): Table {
  return { columns: places.map((index) => table.columns[index]), length: table.length };
}

export function firstColumns(table: Table, width: number): Table {
  return { columns: table.columns.slice(0, width), length: table.length };
}

/** `table` with a column of NULLs for each of `kinds` that it lacks. */
export function withNullColumns(table: Table, kinds: readonly Column["kind"][]): Table {
  const columnAt = (kind: Column["kind"], index: number): Column =>
    table.columns[index] ?? constantColumn(kind === "string" ? kind : "double", table.length, null);
  return { columns: kinds.map(columnAt), length: table.length };
}

/** One or more tables with the same columns, end to end. */
export function concatTables(parts: readonly Table[]): Table {
  return {
    columns: parts[0].columns.map((_, i) => concatColumns(parts.map((part) => part.columns[i]))),
    length: sumOf(parts, (part) => part.length),
  };
}

/** The values of a column that is known to hold numbers, such as a dimension. */
export function numbersOf(table: Table, index: number): Float64Array {
  return asNumbers(table.columns[index]).values;
}

/** The first `rank` columns of an array's rows: their positions. */
export function coordinatesOf(table: Table, rank: number): Float64Array[] {
  return upTo(rank).map((dimension) => numbersOf(table, dimension));
}

/** Roughly what the table takes in memory if no two rows share a text, as in most that is made of it. */
export function bytesOf(table: Table): number {
  const sizeOf = (column: Column): number =>
    table.length * (column.low ? 16 : 8) + (column.kind === "string" ? textBytesOf(column) : 0);
  return sumOf(table.columns, (column) => deferredBytesOf(column) ?? sizeOf(column));
}

/** `bytesOf` for each row. */
export function sizesOf({ columns, length }: Table): Float64Array {
  const sizes = new Float64Array(length).fill(sumOf(columns, ({ low }) => (low ? 16 : 8)));
  for (const column of columns.filter((each) => each.kind === "string")) {
    const [{ codes }, { offsets }] = [column, column.texts];
    for (let row = 0; row < length; row++) sizes[row] += offsets[codes[row] + 1] - offsets[codes[row]];
  }
  return sizes;
}

/** Most columns are measured several times on their way. */
const textBytes = new WeakMap<StringColumn, number>();

function textBytesOf(column: StringColumn): number {
  return entryOf(textBytes, column, () => sizeOfTexts(column.texts, column.codes));
}

export function bytesPerRow(table: Table): number {
  return bytesOf(table) / Math.max(1, table.length);
}

/** Rows of values as a table, beside the fields that they are of. */
export function withRows(
  fields: readonly Field[],
  rows: readonly (readonly Value[])[],
): { fields: readonly Field[]; table: Table } {
  return {
    fields,
    table: tableOfRows(
      fields.map(({ type }) => type),
      rows,
    ),
  };
}
