/**
 * Parquet's types as ours. hyparquet's own conversions round decimals and times, so they start from the stored values.
 */
import type { SchemaElement, TimeUnit } from "hyparquet";
import { parseFloat16 } from "hyparquet/src/convert.js";
import { fail } from "../../shared/base/errors.ts";
import {
  buildColumn,
  type Column,
  codedColumn,
  constantColumn,
  numberColumn,
} from "../../shared/data/columns/column.ts";
import { allRows } from "../../shared/data/columns/rows.ts";
import { countOfTexts, type Texts } from "../../shared/data/columns/texts.ts";
import type { DataType, Value } from "../../shared/data/types.ts";
import { int64Column, uint64Column } from "../arrow/from-arrow.ts";
import {
  decimalText,
  fromDecimals,
  fromPeriods,
  fromUnsigned,
  microsOf,
  microsOfTicks,
  periodText,
  secondsOf,
  type TypedColumn,
} from "../common/exact-values.ts";
import { areUtf8, checkTextLengths } from "../common/utf8-texts.ts";
import type { Stored } from "./encodings.ts";

export interface Conversion {
  readonly type: DataType;
  /** Converts the stored values of a page or a dictionary, which have no NULLs. */
  convert(stored: Stored): Column;
  /** Picks the final type, where that depends on a block's values. */
  settle?(column: Column): TypedColumn;
}

const NANOS_PER_UNIT: Record<TimeUnit, bigint> = { MILLIS: 1_000_000n, MICROS: 1000n, NANOS: 1n };
const NANOS_PER_DAY = 86_400_000_000_000n;
const JULIAN_DAY_OF_1970 = 2_440_588n;
/** Of a decimal with 76 digits, the most that any writer has. */
const DECIMAL_BYTES = 32;

/** What the stored values mean, from either generation of annotations. */
export function annotationOf({ logical_type, converted_type }: SchemaElement): string | undefined {
  return logical_type?.type ?? converted_type;
}

/** Undefined for a type that we cannot hold. Old writers store text as plain bytes, which are read if `isWanted`. */
export function conversionOf(element: SchemaElement, isWanted: boolean): Conversion | undefined {
  const { type, logical_type: logical } = element;
  const annotation = annotationOf(element);
  switch (annotation) {
    case undefined:
      return type === "BYTE_ARRAY" && isWanted ? TEXT : PLAIN.get(type);
    case "STRING":
    case "UTF8":
    case "ENUM":
    case "JSON":
      return type === "BYTE_ARRAY" ? TEXT : undefined;
    case "NULL":
      return { type: "string", convert: (stored) => constantColumn("string", countOf(stored), null) };
    case "UUID":
      return each("string", uuidText);
    case "FLOAT16":
      return each("float", (bytes) => parseFloat16(bytes) ?? null);
    case "DECIMAL":
      return decimal(logical?.type === "DECIMAL" ? logical.scale : (element.scale ?? 0));
    case "INTERVAL":
      return type === "FIXED_LEN_BYTE_ARRAY" && element.type_length === 12 ? INTERVAL : undefined;
    case "DATE":
      return timestamp(NANOS_PER_DAY);
    case "TIMESTAMP_MILLIS":
      return timestamp(NANOS_PER_UNIT.MILLIS);
    case "TIMESTAMP_MICROS":
      return timestamp(NANOS_PER_UNIT.MICROS);
  }
  if (logical?.type === "TIMESTAMP") return timestamp(NANOS_PER_UNIT[logical.unit]);
  if (logical?.type === "INTEGER") return logical.isSigned ? PLAIN.get(type) : unsigned(element, logical.bitWidth);
  if (annotation.startsWith("UINT_")) return unsigned(element, Number(annotation.slice("UINT_".length)));
  return annotation.startsWith("INT_") ? PLAIN.get(type) : undefined;
}

/** Parquet has no type for a duration, so writers store a count, and say elsewhere how many make a second. */
export function durationOf({ type }: SchemaElement, perSecond: number): Conversion | undefined {
  return type === "INT64"
    ? { type: "double", convert: (stored) => secondsOf(numbersIn(stored), perSecond) }
    : undefined;
}

/** The types that have no annotation, by how they are stored. */
const PLAIN = new Map<SchemaElement["type"], Conversion>([
  ["BOOLEAN", numbers("bool")],
  ["INT32", numbers("int32")],
  ["FLOAT", numbers("float")],
  ["DOUBLE", numbers("double")],
  ["INT64", numbers("int64")],
  ["INT96", each("timestamp", int96Micros)],
]);

function countOf(stored: Stored): number {
  return "offsets" in stored ? countOfTexts(stored) : stored.length;
}

export function bytesIn(stored: Stored): Texts {
  return "offsets" in stored ? stored : notOfItsType();
}

function numbersIn(stored: Stored): Column {
  if ("offsets" in stored) return notOfItsType();
  if (stored instanceof BigInt64Array) return int64Column(stored, stored.length, null);
  return numberColumn(stored instanceof Float64Array ? stored : new Float64Array(stored));
}

function notOfItsType(): never {
  return fail("bad_input", "its values are not of its type");
}

/** For the rare types that are stored as bytes. */
function each(type: DataType, convert: (bytes: Buffer) => Value): Conversion {
  return {
    type,
    convert(stored) {
      const { bytes, offsets } = bytesIn(stored);
      return buildColumn(type, offsets.length - 1, (row) => convert(bytes.subarray(offsets[row], offsets[row + 1])));
    },
  };
}

function numbers(type: DataType): Conversion {
  return { type, convert: numbersIn };
}

function unsigned({ type }: SchemaElement, bits: number): Conversion | undefined {
  if (type !== "INT64" && bits < 32) return PLAIN.get(type);
  const convert = (stored: Stored): Column => {
    if (stored instanceof BigInt64Array) return uint64Column(stored, stored.length, null);
    if (!(stored instanceof Int32Array)) return notOfItsType();
    return numberColumn(new Float64Array(new Uint32Array(stored.buffer, stored.byteOffset, stored.length)));
  };
  return { type: "int64", convert, settle: fromUnsigned };
}

function timestamp(nanosPerTick: bigint): Conversion {
  const convert = (stored: Stored): Column =>
    stored instanceof BigInt64Array || stored instanceof Int32Array
      ? microsOfTicks(numbersIn(stored), nanosPerTick)
      : notOfItsType();
  return { type: "timestamp", convert };
}

function uuidText(bytes: Buffer): string {
  return bytes.toString("hex").replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

/** 64 bits of nanoseconds, and then a Julian day. */
function int96Micros(bytes: Buffer): Value {
  return microsOf((BigInt(bytes.readInt32LE(8)) - JULIAN_DAY_OF_1970) * NANOS_PER_DAY + bytes.readBigInt64LE());
}

function decimal(scale: number): Conversion {
  const fromBytes = each("string", (bytes) => {
    if (bytes.length > DECIMAL_BYTES) fail("bad_input", "a decimal has more than 76 digits");
    return decimalText(BigInt.asIntN(8 * bytes.length, BigInt(`0x0${bytes.toString("hex")}`)), scale);
  });
  return {
    type: "string",
    convert: (stored) =>
      "offsets" in stored
        ? fromBytes.convert(stored)
        : buildColumn("string", stored.length, (row) => decimalText(BigInt(stored[row]), scale)),
    settle: (column) => (column.kind === "string" ? fromDecimals(column, scale) : { type: "double", column }),
  };
}

/** It is stored as months, days and milliseconds. */
const INTERVAL: Conversion = {
  ...each("string", (bytes) => periodText(bytes.readInt32LE(0), bytes.readInt32LE(4), bytes.readUInt32LE(8) / 1000)),
  settle: (column) => (column.kind === "string" ? fromPeriods(column) : { type: "double", column }),
};

const TEXT: Conversion = {
  type: "string",
  convert(stored) {
    const texts = bytesIn(stored);
    if (!areUtf8(texts)) fail("bad_input", "it holds bytes that are not UTF-8 text, which cannot be stored");
    const column = codedColumn(texts, allRows(countOfTexts(texts)));
    checkTextLengths(column, "a string");
    return column;
  },
};
