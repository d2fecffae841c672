import * as arrow from "apache-arrow";
import { fail } from "../../shared/base/errors.ts";
import { kernels } from "../../shared/base/kernels.ts";
import { blank } from "../../shared/base/workspace.ts";
import {
  buildColumn,
  type Column,
  ColumnBuilder,
  codedColumn,
  concatColumns,
  constantColumn,
  numberColumn,
  takeColumn,
  valueAt,
} from "../../shared/data/columns/column.ts";
import { allRows } from "../../shared/data/columns/rows.ts";
import type { Texts } from "../../shared/data/columns/texts.ts";
import type { DataType } from "../../shared/data/types.ts";
import { decimalText, microsOfTicks, periodText, secondsOf } from "../common/exact-values.ts";
import { areUtf8 } from "../common/utf8-texts.ts";
import { narrowed, nullsOf, textsOfViews } from "./buffers.ts";

const { DataType: Is } = arrow;

/** The type that `fromArrowData` gives to an Arrow type, or undefined if it cannot read that one. */
export function typeOfArrow(type: arrow.DataType): DataType | undefined {
  if (Is.isDictionary(type)) return typeOfArrow(type.dictionary);
  if (Is.isInt(type)) return type.bitWidth < 32 || (type.bitWidth === 32 && type.isSigned) ? "int32" : "int64";
  if (Is.isFloat(type)) return type.precision === arrow.Precision.DOUBLE ? "double" : "float";
  if (Is.isBool(type)) return "bool";
  if (Is.isTimestamp(type) || Is.isDate(type)) return "timestamp";
  if (Is.isDuration(type)) return "double";
  if (Is.isInterval(type)) return type.unit === arrow.IntervalUnit.YEAR_MONTH ? undefined : "string";
  // A decimal goes through its digits, which lose nothing.
  const text = Is.isUtf8(type) || Is.isLargeUtf8(type) || Is.isUtf8View(type) || Is.isDecimal(type) || Is.isNull(type);
  return text ? "string" : undefined;
}

export function fromArrowData(data: arrow.Data): Column {
  const { type, length } = data;
  const ours = typeOfArrow(type) ?? fail("bad_input", `Arrow's type ${type} cannot be stored`);
  if (length === 0) return new ColumnBuilder(ours, 0).column;
  if (Is.isNull(type)) return constantColumn(ours, length, null);
  const nulls = nullsOf(data);
  if (Is.isDictionary(type)) return fromDictionary(data, ours, nulls);
  if (Is.isDecimal(type)) return fromDecimal(data, type);
  if (Is.isInterval(type)) return fromInterval(data, type);
  if (Is.isUtf8View(type)) return utf8Column(textsOfViews(data, nulls), nulls);
  if (Is.isUtf8(type) || Is.isLargeUtf8(type)) {
    const offsets = narrowed(data.valueOffsets, length + 1);
    const { buffer, byteOffset }: Uint8Array = data.values;
    return utf8Column({ bytes: Buffer.from(buffer, byteOffset, offsets[length]), offsets }, nulls);
  }
  if (Is.isBool(type)) return boolColumn(data, nulls);
  const values: unknown = data.values;
  if (data.values.length < length) fail("bad_input", "an Arrow column is shorter than its record batch");
  if (values instanceof BigInt64Array) return inOurUnit(int64Column(values, length, nulls), type);
  if (values instanceof BigUint64Array) return uint64Column(values, length, nulls);
  const numbers = values instanceof Float64Array && !nulls ? values : new Float64Array(data.values.subarray(0, length));
  if (Is.isFloat(type) && type.precision === arrow.Precision.HALF)
    for (let row = 0; row < length; row++) numbers[row] = arrow.util.uint16ToFloat64(numbers[row]);
  if (nulls) for (let row = 0; row < length; row++) if (nulls[row] === 1) numbers[row] = 0;
  return inOurUnit(numberColumn(numbers.subarray(0, length), nulls), type);
}

function boolColumn({ length, offset, values }: arrow.Data, nulls: Uint8Array | null): Column {
  const bits: Uint8Array = values;
  const flags = new Float64Array(length);
  for (let row = 0, at = offset; row < length; row++, at++)
    if (nulls === null || nulls[row] === 0) flags[row] = (bits[at >> 3] >> (at & 7)) & 1;
  return numberColumn(flags, nulls);
}

export function int64Column(integers: BigInt64Array, length: number, nulls: Uint8Array | null): Column {
  return fromLongs(integers.subarray(0, length), true, nulls);
}

/** Takes the integers' bits as unsigned. */
export function uint64Column(
  integers: BigInt64Array | BigUint64Array,
  length: number,
  nulls: Uint8Array | null,
): Column {
  return fromLongs(new BigInt64Array(integers.buffer, integers.byteOffset, length), false, nulls);
}

function fromLongs(longs: BigInt64Array, isSigned: boolean, nulls: Uint8Array | null): Column {
  const values = blank(Float64Array, longs.length);
  const beginsWide = !Number.isSafeInteger(Number(longs[0] ?? 0));
  if (!beginsWide && !kernels.fromLongs(longs, longs.length, isSigned, nulls, values, null))
    return numberColumn(values, nulls);
  const low = blank(Float64Array, longs.length);
  return numberColumn(values, nulls, kernels.fromLongs(longs, longs.length, isSigned, nulls, values, low) ? low : null);
}

const NANOS_PER_DAY = 86_400_000_000_000n;
const NANOS_PER_UNIT = [1_000_000_000n, 1_000_000n, 1000n, 1n];

/** A time is in microseconds, and a duration in seconds. */
function inOurUnit(column: Column, type: arrow.DataType): Column {
  if (Is.isDuration(type)) return secondsOf(column, 1000 ** type.unit);
  if (Is.isTimestamp(type)) return microsOfTicks(column, NANOS_PER_UNIT[type.unit]);
  if (Is.isDate(type)) return microsOfTicks(column, type.unit === arrow.DateUnit.DAY ? NANOS_PER_DAY : 1_000_000n);
  return column;
}

/** The texts stay where they are, unless some are not UTF-8 or a NULL has bytes. */
function utf8Column(texts: Texts, nulls: Uint8Array | null): Column {
  const { offsets } = texts;
  const column = codedColumn(texts, allRows(offsets.length - 1), nulls);
  let isSound = areUtf8(texts);
  if (nulls)
    for (let row = 0; row < nulls.length; row++)
      if (nulls[row] === 1 && offsets[row] < offsets[row + 1]) isSound = false;
  return isSound ? column : buildColumn("string", column.length, (row) => valueAt(column, row));
}

/** Arrow's own accessor takes a negative decimal of 32 or 64 bits for a large positive one. */
function fromDecimal(data: arrow.Data, { bitWidth, scale }: arrow.Decimal): Column {
  if (![32, 64, 128, 256].includes(bitWidth)) fail("bad_input", `a decimal cannot have ${bitWidth} bits`);
  const words: Uint32Array = data.values;
  const width = bitWidth / 32;
  return buildColumn("string", data.length, (row) => {
    if (!data.getValid(row)) return null;
    const bits = words
      .subarray(row * width, (row + 1) * width)
      .reduceRight((high, word) => (high << 32n) | BigInt(word), 0n);
    return decimalText(BigInt.asIntN(bitWidth, bits), scale);
  });
}

function fromInterval(data: arrow.Data, { unit }: arrow.Interval): Column {
  const words: Int32Array = data.values;
  return buildColumn("string", data.length, (row) => {
    if (!data.getValid(row)) return null;
    if (unit === arrow.IntervalUnit.DAY_TIME) return periodText(0, words[2 * row], words[2 * row + 1] / 1000);
    const [months, days, low, high] = words.subarray(4 * row, 4 * row + 4);
    return periodText(months, days, (high * 2 ** 32 + (low >>> 0)) / 1e9);
  });
}

/** Many record batches share one dictionary. */
const entriesOf = new WeakMap<arrow.Vector, Column>();
/** The entries with a NULL after them. */
const paddedOf = new WeakMap<Column, Column>();

function fromDictionary(data: arrow.Data, type: DataType, nulls: Uint8Array | null): Column {
  const { dictionary, length } = data;
  if (!dictionary?.length) return constantColumn(type, length, null);
  const entries = entriesOf.get(dictionary) ?? concatColumns(dictionary.data.map(fromArrowData));
  entriesOf.set(dictionary, entries);
  if (!nulls) return takeColumn(entries, narrowed(data.values, length));
  const padded = paddedOf.get(entries) ?? concatColumns([entries, constantColumn(type, 1, null)]);
  paddedOf.set(entries, padded);
  const rows = narrowed(data.values, length).slice();
  for (let row = 0; row < length; row++) if (nulls[row] === 1) rows[row] = entries.length;
  return takeColumn(padded, rows);
}
