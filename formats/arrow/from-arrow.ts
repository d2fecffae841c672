import { isAscii, isUtf8 } from "node:buffer";
import * as arrow from "apache-arrow";
import { fail } from "../../shared/base/errors.ts";
import {
  asNumbers,
  buildColumn,
  type Column,
  codedColumn,
  concatColumns,
  constantColumn,
  numberColumn,
  stringColumn,
  takeColumn,
  valueAt,
} from "../../shared/data/columns/column.ts";
import { allRows } from "../../shared/data/columns/rows.ts";
import { type DataType, narrow } from "../../shared/data/types.ts";
import { decimalText, microsOf, periodText, secondsOf } from "../common/exact-values.ts";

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
  if (Is.isNull(type)) return buildColumn("string", length, () => null);
  const nulls = nullsOf(data);
  const values: unknown = data.values;
  if (Is.isUtf8(type) && values instanceof Uint8Array) return utf8Column(data, values, nulls);
  if (values instanceof BigInt64Array && !Is.isDictionary(type))
    return inOurUnit(int64Column(values, length, nulls), type);
  const plain =
    (Is.isInt(type) && type.bitWidth <= 32) || (Is.isFloat(type) && type.precision !== arrow.Precision.HALF);
  if (!plain || Is.isDictionary(type)) return oneByOne(data);
  if (data.values.length < length) fail("bad_input", "an Arrow column is shorter than its record batch");
  const numbers = values instanceof Float64Array && !nulls ? values : new Float64Array(data.values);
  if (nulls) for (let row = 0; row < length; row++) if (nulls[row] === 1) numbers[row] = 0;
  return numberColumn(numbers.subarray(0, length), nulls);
}

function nullsOf(data: arrow.Data): Uint8Array | null {
  if (data.nullCount === 0) return null;
  const nulls = new Uint8Array(data.length);
  for (let row = 0; row < data.length; row++) nulls[row] = data.getValid(row) ? 0 : 1;
  return nulls;
}

export function int64Column(integers: BigInt64Array, length: number, nulls: Uint8Array | null): Column {
  if (integers.length < length) fail("bad_input", "an Arrow column is shorter than its record batch");
  const halves = new Int32Array(integers.buffer, integers.byteOffset, 2 * length);
  const values = new Float64Array(length);
  let low: Float64Array | null = null;
  for (let row = 0; row < length; row++) {
    if (nulls !== null && nulls[row] === 1) continue;
    const upper = halves[2 * row + 1] * 2 ** 32;
    const lower = halves[2 * row] >>> 0;
    values[row] = upper + lower;
    if (Math.abs(values[row]) <= Number.MAX_SAFE_INTEGER) continue;
    low ??= new Float64Array(length);
    low[row] = lower - (values[row] - upper);
  }
  return numberColumn(values, nulls, low);
}

const NANOS_PER_UNIT = [1_000_000_000n, 1_000_000n, 1000n, 1n];

/** A time is in microseconds, and a duration in seconds. */
function inOurUnit(column: Column, type: arrow.DataType): Column {
  if (Is.isInt(type)) return column;
  if (Is.isDuration(type)) return secondsOf(column, 1000 ** type.unit);
  const unit = Is.isTimestamp(type) ? type.unit : arrow.TimeUnit.MILLISECOND;
  if (unit === arrow.TimeUnit.MICROSECOND) return column;
  return buildColumn("timestamp", column.length, (row) => {
    const ticks = valueAt(asNumbers(column), row);
    return ticks === null ? null : microsOf(BigInt(ticks) * NANOS_PER_UNIT[unit]);
  });
}

/** The texts stay where they are, unless some are not UTF-8 or a NULL has bytes. */
function utf8Column(data: arrow.Data, utf8: Uint8Array, nulls: Uint8Array | null): Column {
  if (data.length === 0) return stringColumn([]);
  const offsets: Int32Array = data.valueOffsets.subarray(0, data.length + 1);
  const bytes = Buffer.from(utf8.buffer, utf8.byteOffset, offsets[data.length]);
  const column = codedColumn({ bytes, offsets }, allRows(data.length), nulls);
  const beginsCharacter = (offset: number): boolean => (bytes[offset] & 0xc0) !== 0x80;
  const isText = isAscii(bytes) || (isUtf8(bytes) && offsets.every(beginsCharacter));
  if (isText && !nulls?.some((isNull, row) => isNull && offsets[row] < offsets[row + 1])) return column;
  return buildColumn("string", data.length, (row) => valueAt(column, row));
}

/** The rare types, through Arrow's own accessor. */
function oneByOne(data: arrow.Data): Column {
  const type = typeOfArrow(data.type) ?? fail("bad_input", `Arrow's type ${data.type} cannot be stored`);
  if (Is.isDictionary(data.type)) return fromDictionary(data, type);
  if (Is.isDecimal(data.type)) return fromDecimal(data, data.type);
  if (Is.isInterval(data.type)) return fromInterval(data, data.type);
  const vector = new arrow.Vector([data]);
  return buildColumn(type, data.length, (row) => {
    const value: unknown = vector.get(row);
    if (value === null || typeof value === "string") return value;
    if (typeof value === "bigint") return narrow(value);
    return type === "timestamp" ? microsOf(BigInt(Number(value)) * 1_000_000n) : Number(value);
  });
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

function fromDictionary(data: arrow.Data, type: DataType): Column {
  const { dictionary } = data;
  if (!dictionary?.length) return buildColumn(type, data.length, () => null);
  const entries = entriesOf.get(dictionary) ?? concatColumns(dictionary.data.map(fromArrowData));
  entriesOf.set(dictionary, entries);
  const [nulls, rows] = [nullsOf(data), new Int32Array(data.length)];
  for (let row = 0; row < rows.length; row++) rows[row] = nulls?.[row] ? entries.length : Number(data.values[row]);
  return takeColumn(nulls ? concatColumns([entries, constantColumn(type, 1, null)]) : entries, rows);
}
