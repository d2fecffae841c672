/**
 * Columns that are being worked on. `packing.ts` has the narrower forms in which they are stored and sent.
 *
 * Every type but `string` is a Float64Array, so each kernel is written once and sees one array type.
 * A double has only 53 bits, so an integer column with a wider value carries a second array, `low`:
 * 2^53 + 1 is held as values[i] = 2^53 and low[i] = 1. Most columns never have one.
 * It can outlast the wide value, also when the column then widens to `double`, and is then all zeros.
 *
 * A string is a code into a list of texts. Taking or slicing rows copies only codes, and shares the list.
 */
import { isAscii } from "node:buffer";
import { fail } from "../../base/errors.ts";
import { isWorthKernel, kernels } from "../../base/kernels.ts";
import { blank, inWorkspace, lastingly } from "../../base/workspace.ts";
import type { DataType, Value } from "../types.ts";
import { labelCodes } from "./labels.ts";
import { allRows, concatRows, isInOrder, pickRows, shift } from "./rows.ts";
import {
  type CodedTexts,
  concatTexts,
  countOfTexts,
  labelTexts,
  type Texts,
  takeTexts,
  textAt,
  textsOf,
} from "./texts.ts";

/** Rows that are taken share a list with up to this many texts for each of them. */
const TEXTS_PER_ROW = 16;

export interface NumberColumn {
  readonly kind: "number";
  readonly length: number;
  /** Holds 0 where the row is NULL. */
  readonly values: Float64Array;
  /** What rounding to a double took from each value. Present if any value is an integer beyond ±(2^53 − 1). */
  readonly low: Float64Array | null;
  /** 1 where the row is NULL. */
  readonly nulls: Uint8Array | null;
}

export interface StringColumn extends CodedTexts {
  readonly kind: "string";
  readonly length: number;
  readonly low: null;
}

export type Column = NumberColumn | StringColumn;

export function numberColumn(
  values: Float64Array,
  nulls: Uint8Array | null = null,
  low: Float64Array | null = null,
): NumberColumn {
  return { kind: "number", length: values.length, values, low, nulls };
}

export function codedColumn(texts: Texts, codes: Int32Array, nulls: Uint8Array | null = null): StringColumn {
  return { kind: "string", length: codes.length, codes, texts, low: null, nulls };
}

export function stringColumn(values: readonly string[], nulls: Uint8Array | null = null): StringColumn {
  return codedColumn(textsOf(values), allRows(values.length), nulls);
}

/** Holds the place of a column that was not read or sent, because nothing needs it. */
export const LEFT_OUT: Column = {
  kind: "number",
  length: 0,
  low: null,
  nulls: null,
  get values() {
    return fail("internal", "a column is read that was left out");
  },
};

export function kindOf(type: DataType): Column["kind"] {
  return type === "string" ? "string" : "number";
}

export function asNumbers(column: Column): NumberColumn {
  return column.kind === "number" ? column : fail("internal", "a column of numbers holds strings");
}

export function asStrings(column: Column): StringColumn {
  return column.kind === "string" ? column : fail("internal", "a column of strings holds numbers");
}

export function isNull(column: Column, row: number): boolean {
  return column.nulls !== null && column.nulls[row] === 1;
}

/** The empty string where the row is NULL. */
export function stringAt({ texts, codes }: StringColumn, row: number): string {
  return textAt(texts, codes[row]);
}

/** Each row's `stringAt`, several times as fast. */
export function stringsOf(column: StringColumn): string[] {
  const { texts, codes } = trimmed(column);
  const { bytes, offsets } = texts;
  const isPlain = bytes.length < 2 ** 26 && isAscii(bytes);
  const whole = isPlain ? bytes.toString("latin1") : "";
  const strings = new Array<string>(countOfTexts(texts));
  for (let i = 0; i < strings.length; i++)
    strings[i] = isPlain ? whole.slice(offsets[i], offsets[i + 1]) : textAt(texts, i);
  const byRow = new Array<string>(codes.length);
  for (let row = 0; row < codes.length; row++) byRow[row] = strings[codes[row]];
  return byRow;
}

export function valueAt(column: Column, row: number): Value {
  if (isNull(column, row)) return null;
  if (column.kind === "string") return stringAt(column, row);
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
  const nulls = value === null ? new Uint8Array(length).fill(1) : null;
  if (type === "string") return codedColumn(textsOf([String(value ?? "")]), blank(Int32Array, length).fill(0), nulls);
  const { values, low } = asNumbers(buildColumn(type, 1, () => value));
  return numberColumn(filled(length, values[0]), nulls, low && filled(length, low[0]));
}

function filled(length: number, value: number): Float64Array {
  const values = blank(Float64Array, length);
  kernels.fillDoubles(value, length, values);
  return values;
}

/** `first`, `first` + 1, and so on. */
export function counting(first: number, length: number): Float64Array {
  const numbers = blank(Float64Array, length);
  kernels.countFrom(first, length, numbers);
  return numbers;
}

export function takeNumbers(values: Float64Array, rows: Int32Array): Float64Array {
  const taken = blank(Float64Array, rows.length);
  if (isWorthKernel(rows.length, values)) kernels.takeDoubles(values, rows, rows.length, taken);
  else for (let i = 0; i < rows.length; i++) taken[i] = values[rows[i]];
  return taken;
}

/** A new column of the given rows, in the given order. */
export function takeColumn(column: Column, rows: Int32Array): Column {
  let nulls: Uint8Array | null = null;
  if (column.nulls) {
    nulls = new Uint8Array(rows.length);
    for (let i = 0; i < rows.length; i++) nulls[i] = column.nulls[rows[i]];
  }
  if (column.kind === "number")
    return numberColumn(takeNumbers(column.values, rows), nulls, column.low && takeNumbers(column.low, rows));
  const taken = codedColumn(column.texts, pickRows(column.codes, rows), nulls);
  // A few rows must not keep all of a run's texts in memory.
  return rows.length * TEXTS_PER_ROW < countOfTexts(column.texts) ? trimmed(taken) : taken;
}

/** A range of rows, which shares the memory of `column`. */
export function sliceColumn(column: Column, from: number, to: number): Column {
  const nulls = column.nulls?.subarray(from, to) ?? null;
  if (column.kind === "string") return codedColumn(column.texts, column.codes.subarray(from, to), nulls);
  return numberColumn(column.values.subarray(from, to), nulls, column.low?.subarray(from, to) ?? null);
}

/** As `inWorkspace`, for a column's numbers. */
export function columnInWorkspace(column: Column): Column {
  if (column.kind === "string" || column === LEFT_OUT) return column;
  return numberColumn(inWorkspace(column.values), column.nulls, column.low && inWorkspace(column.low));
}

/** The same values, in buffers of their own. */
export function copyColumn(column: Column): Column {
  const nulls = column.nulls?.slice() ?? null;
  if (column.kind === "string") return { ...lastingly(() => withDictionary(column)), nulls };
  return numberColumn(column.values.slice(), nulls, column.low?.slice() ?? null);
}

/** The same values, without the texts that no row has. */
export function trimmed(column: StringColumn): StringColumn {
  const { texts, codes, nulls } = column;
  if (codes.length === countOfTexts(texts) && isInOrder(codes)) return column;
  const { labels, firsts } = labelCodes(codes, countOfTexts(texts));
  if (firsts.length === countOfTexts(texts)) return column;
  return codedColumn(takeTexts(texts, pickRows(codes, firsts)), labels, nulls);
}

/** The same values, over a list of its own that has each text once. What is done for each text is then done least often. */
export function withDictionary(column: StringColumn): StringColumn {
  const { texts, codes, nulls } = trimmed(column);
  const { labels, firsts } = labelTexts(texts);
  return codedColumn(takeTexts(texts, firsts), pickRows(labels, codes), nulls);
}

/** One or more columns of one type, end to end. */
export function concatColumns(parts: readonly Column[]): Column {
  if (parts.length === 1) return parts[0];
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  const nulls = parts.some((part) => part.nulls) ? new Uint8Array(length) : null;
  const low = parts.some((part) => part.low) ? blank(Float64Array, length) : null;
  const strings = parts.filter((part) => part.kind === "string");
  const numbers = blank(Float64Array, strings.length > 0 ? 0 : length);
  let at = 0;
  for (const part of parts) {
    if (part.nulls) nulls?.set(part.nulls, at);
    if (part.low) low?.set(part.low, at);
    else low?.fill(0, at, at + part.length);
    if (part.kind === "number") numbers.set(part.values, at);
    at += part.length;
  }
  return strings.length > 0 ? concatStrings(strings, nulls) : numberColumn(numbers, nulls, low);
}

function concatStrings(given: readonly StringColumn[], nulls: Uint8Array | null): StringColumn {
  const isShared = given.every(({ texts }) => texts === given[0].texts);
  const parts = isShared ? given : given.map(trimmed);
  const codes = concatRows(parts.map((part) => part.codes));
  if (isShared) return codedColumn(given[0].texts, codes, nulls);
  let [row, before] = [0, 0];
  for (const { length, texts } of parts) {
    shift(codes.subarray(row, (row += length)), before);
    before += countOfTexts(texts);
  }
  return codedColumn(concatTexts(parts.map(({ texts }) => texts)), codes, nulls);
}
