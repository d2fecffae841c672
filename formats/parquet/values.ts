/**
 * Parquet's types as ours. hyparquet's own conversions round decimals and times, so they start from the stored values.
 */
import type { DecodedArray, SchemaElement, TimeUnit } from "hyparquet";
import { parseFloat16 } from "hyparquet/src/convert.js";
import { fail } from "../../shared/base/errors.ts";
import { buildColumn, type Column, numberColumn, stringColumn } from "../../shared/data/columns/column.ts";
import { type DataType, narrow, type Value } from "../../shared/data/types.ts";
import { checkedText } from "../../shared/data/values/text-size.ts";
import { int64Column } from "../arrow/from-arrow.ts";
import {
  decimalText,
  fromDecimals,
  fromPeriods,
  fromUnsigned,
  microsOf,
  periodText,
  secondsOf,
  type TypedColumn,
} from "../common/exact-values.ts";

export interface Conversion {
  readonly type: DataType;
  /** Converts the stored values of a page or a dictionary, which have no NULLs. */
  convert(stored: DecodedArray): Column;
  /** Picks the final type, where that depends on a block's values. */
  settle?(column: Column): TypedColumn;
}

const NANOS_PER_UNIT: Record<TimeUnit, bigint> = { MILLIS: 1_000_000n, MICROS: 1000n, NANOS: 1n };
const NANOS_PER_DAY = 86_400_000_000_000n;
const JULIAN_DAY_OF_1970 = 2_440_588n;
/** Of a decimal with 76 digits, the most that any writer has. */
const DECIMAL_BYTES = 32;
const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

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
      return each("string", () => null);
    case "UUID":
      return each("string", uuidText);
    case "FLOAT16":
      return each("float", (bytes: Uint8Array) => parseFloat16(bytes) ?? null);
    case "DECIMAL":
      return decimal(logical?.type === "DECIMAL" ? logical.scale : (element.scale ?? 0));
    case "INTERVAL":
      return type === "FIXED_LEN_BYTE_ARRAY" && element.type_length === 12 ? INTERVAL : undefined;
    case "DATE":
      return each("timestamp", (days: number) => microsOf(BigInt(days) * NANOS_PER_DAY));
    case "TIMESTAMP_MILLIS":
      return timestamp("MILLIS");
    case "TIMESTAMP_MICROS":
      return timestamp("MICROS");
  }
  if (logical?.type === "TIMESTAMP") return timestamp(logical.unit);
  if (logical?.type === "INTEGER") return logical.isSigned ? PLAIN.get(type) : unsigned(element, logical.bitWidth);
  if (annotation.startsWith("UINT_")) return unsigned(element, Number(annotation.slice("UINT_".length)));
  return annotation.startsWith("INT_") ? PLAIN.get(type) : undefined;
}

/** Parquet has no type for a duration, so writers store a count, and say elsewhere how many make a second. */
export function durationOf({ type }: SchemaElement, perSecond: number): Conversion | undefined {
  return type === "INT64" ? { type: "double", convert: (stored) => secondsOf(integers(stored), perSecond) } : undefined;
}

/** The types that have no annotation, by how they are stored. */
const PLAIN = new Map<SchemaElement["type"], Conversion>([
  ["BOOLEAN", numbers("bool")],
  ["INT32", numbers("int32")],
  ["FLOAT", numbers("float")],
  ["DOUBLE", numbers("double")],
  ["INT64", { type: "int64", convert: integers }],
  ["INT96", each("timestamp", int96Micros)],
]);

function each<Stored>(type: DataType, convert: (stored: Stored) => Value): Conversion {
  return { type, convert: (stored) => buildColumn(type, stored.length, (row) => convert(stored[row])) };
}

function numbers(type: DataType): Conversion {
  return {
    type,
    convert(stored) {
      const values = new Float64Array(stored.length);
      for (let row = 0; row < values.length; row++) values[row] = stored[row];
      return numberColumn(values);
    },
  };
}

function integers(stored: DecodedArray): Column {
  if (stored instanceof BigInt64Array) return int64Column(stored, stored.length, null);
  return stored.length === 0 ? numberColumn(new Float64Array(0)) : fail("bad_input", "its values are not of its type");
}

function unsigned({ type }: SchemaElement, bits: number): Conversion | undefined {
  if (type === "INT64")
    return { ...each("int64", (value: bigint) => narrow(BigInt.asUintN(64, value))), settle: fromUnsigned };
  return bits < 32 ? PLAIN.get(type) : each("int64", (value: number) => value >>> 0);
}

function timestamp(unit: TimeUnit): Conversion {
  if (unit === "MICROS") return { type: "timestamp", convert: integers };
  return each("timestamp", (ticks: bigint) => microsOf(ticks * NANOS_PER_UNIT[unit]));
}

function uuidText(bytes: Uint8Array): string {
  const hex = Buffer.from(bytes).toString("hex");
  return hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

/** A Julian day above 64 bits of nanoseconds. */
function int96Micros(stored: bigint): Value {
  return microsOf(((stored >> 64n) - JULIAN_DAY_OF_1970) * NANOS_PER_DAY + BigInt.asIntN(64, stored));
}

function decimal(scale: number): Conversion {
  const unscaled = (stored: number | bigint | Uint8Array): bigint => {
    if (!(stored instanceof Uint8Array)) return BigInt(stored);
    if (stored.length > DECIMAL_BYTES) fail("bad_input", "a decimal has more than 76 digits");
    return BigInt.asIntN(8 * stored.length, BigInt(`0x0${Buffer.from(stored).toString("hex")}`));
  };
  return {
    ...each("string", (stored: number | bigint | Uint8Array) => decimalText(unscaled(stored), scale)),
    settle: (column) => (column.kind === "string" ? fromDecimals(column, scale) : { type: "double", column }),
  };
}

/** It is stored as months, days and milliseconds. */
const INTERVAL: Conversion = {
  ...each("string", (stored: Uint8Array) => {
    const bytes = Buffer.from(stored);
    return periodText(bytes.readInt32LE(0), bytes.readInt32LE(4), bytes.readUInt32LE(8) / 1000);
  }),
  settle: (column) => (column.kind === "string" ? fromPeriods(column) : { type: "double", column }),
};

const TEXT: Conversion = {
  type: "string",
  convert(stored) {
    const values = new Array<string>(stored.length);
    for (let row = 0; row < values.length; row++) values[row] = checkedText(textOf(stored[row]), "a string");
    return stringColumn(values);
  },
};

function textOf(bytes: Uint8Array): string {
  try {
    return utf8.decode(bytes);
  } catch {
    return fail("bad_input", "it holds bytes that are not UTF-8 text, which cannot be stored");
  }
}
