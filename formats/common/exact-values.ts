/** Values of typed files that our types do not always hold. None is rounded or wrapped around here. */
import {
  asNumbers,
  buildColumn,
  type Column,
  numberColumn,
  type StringColumn,
  stringsOf,
  valueAt,
} from "../../shared/data/columns/column.ts";
import { type DataType, fitsInt64, narrow } from "../../shared/data/types.ts";

export interface TypedColumn {
  readonly type: DataType;
  readonly column: Column;
  /** Set if other values of the same column could have given another type. */
  readonly mayVary?: boolean;
}

/** A double tells apart all decimals of this many digits. */
const DOUBLE_DIGITS = 15;
const INT64_MAX = 2n ** 63n - 1n;

/** Unsigned 64-bit integers as `int64`, or as their digits if one is too large for that. */
export function fromUnsigned(column: Column): TypedColumn {
  const { length } = column;
  for (let row = 0; column.low && row < length; row++) {
    if (asNumbers(column).values[row] < 2 ** 63 || fitsInt64(BigInt(valueAt(column, row) ?? 0))) continue;
    const digits = buildColumn("string", length, (at) => valueAt(column, at)?.toString() ?? null);
    return { type: "string", column: digits, mayVary: true };
  }
  return { type: "int64", column, mayVary: true };
}

export function decimalText(unscaled: bigint, scale: number): string {
  if (scale === 0) return String(unscaled);
  // No decimal type has more than 76 digits, so any other scale is spelled the short way.
  if (scale < 0 || scale > 76) return `${unscaled}e${-scale}`;
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, "0");
  return `${unscaled < 0n ? "-" : ""}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** The texts of `decimalText` as numbers, unless that would lose a digit of one. */
export function fromDecimals(column: StringColumn, scale: number): TypedColumn {
  const [values, { nulls }] = [stringsOf(column), column];
  const fits = (text: string): boolean =>
    scale === 0
      ? fitsInt64(BigInt(text))
      : Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER && significantDigits(text) <= DOUBLE_DIGITS;
  if (!values.every((text) => (text.length <= DOUBLE_DIGITS && !text.includes("e") ? true : fits(text))))
    return { type: "string", column, mayVary: true };
  const type = scale === 0 ? "int64" : "double";
  const parse = scale === 0 ? (text: string) => narrow(BigInt(text)) : Number;
  return {
    type,
    column: buildColumn(type, values.length, (row) => (nulls?.[row] ? null : parse(values[row]))),
    mayVary: true,
  };
}

function significantDigits(text: string): number {
  return text.replace(/e.*|\D/g, "").replace(/^0+|(?<!0)0+$/g, "").length;
}

/** The nearest microsecond. A time beyond 64 bits stops at their end, which no array accepts. */
export function microsOf(nanos: bigint): number | bigint {
  const micros = (nanos + (nanos < 0n ? -500n : 500n)) / 1000n;
  if (fitsInt64(micros)) return narrow(micros);
  return micros < 0n ? -INT64_MAX : INT64_MAX;
}

/** Times that count ticks of `nanosPerTick`, which is 1 or a multiple of 1,000, each as `microsOf` gives it. */
export function microsOfTicks(ticks: Column, nanosPerTick: bigint): Column {
  if (nanosPerTick === 1000n) return ticks;
  const { values, low, nulls, length } = asNumbers(ticks);
  const factor = Number(nanosPerTick / 1000n);
  const micros = new Float64Array(length);
  let isExact = true;
  for (let row = 0; row < length; row++) {
    micros[row] = factor === 0 ? nearestMicro(values[row], low === null ? 0 : low[row]) : values[row] * factor;
    if (Math.abs(micros[row]) > Number.MAX_SAFE_INTEGER) isExact = false;
  }
  if (isExact) return numberColumn(micros, nulls);
  // Some time is more than 285 years from 1970.
  return buildColumn("timestamp", length, (row) => {
    const count = valueAt(ticks, row);
    return count === null ? null : microsOf(BigInt(count) * nanosPerTick);
  });
}

/** Divides `nanos + low` by 1,000 in two steps, so that no number on the way needs more than 53 bits. */
function nearestMicro(nanos: number, low: number): number {
  const upper = Math.floor(nanos / 2 ** 32 / 1000) * 2 ** 32;
  const rest = nanos - upper * 1000 + low;
  return upper + (nanos < 0 ? Math.ceil((rest - 500) / 1000) : Math.floor((rest + 500) / 1000));
}

/** Counts of which `perSecond` make a second, as seconds. */
export function secondsOf(ticks: Column, perSecond: number): Column {
  const { values, nulls } = asNumbers(ticks);
  const seconds = new Float64Array(values.length);
  for (let row = 0; row < values.length; row++) seconds[row] = values[row] / perSecond;
  return numberColumn(seconds, nulls);
}

/** An interval of Arrow or Parquet as its seconds, or in words if it has months, which have no fixed length. */
export function periodText(months: number, days: number, seconds: number): string {
  return months === 0 ? String(days * 86_400 + seconds) : `${months} months ${days} days ${seconds} seconds`;
}

/** The texts of `periodText` as seconds, unless one has months. */
export function fromPeriods(column: StringColumn): TypedColumn {
  const seconds = Float64Array.from(stringsOf(column), Number);
  return seconds.includes(Number.NaN)
    ? { type: "string", column, mayVary: true }
    : { type: "double", column: numberColumn(seconds, column.nulls), mayVary: true };
}
