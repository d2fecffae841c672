import type { DataType, Value } from "../types.ts";
import { formatInterval } from "./intervals.ts";
import { formatDate, formatTimestamp } from "./timestamps.ts";

export type JsonValue = number | string | boolean | null;

/** What JSON cannot hold exactly becomes a string: a wide integer, NaN, an infinity, a time. */
export function toJson(value: Value, type: DataType): JsonValue {
  if (value === null || typeof value === "string") return value;
  if (type === "timestamp") return formatTimestamp(value);
  if (type === "date") return formatDate(value);
  if (type === "interval") return formatInterval(value);
  if (type === "bool") return value === 1;
  if (typeof value === "bigint" && type === "double") return Number(value);
  if (typeof value === "bigint" || !Number.isFinite(value)) return String(value);
  return type === "float" ? shortestFloat(value) : value;
}

/** A value for an error message. */
export function showValue(value: Value, type: DataType): string {
  if (value === null) return "NULL";
  const text = String(toJson(value, type));
  return text.length > 80 ? `${text.slice(0, 80)}…` : text;
}

/** A list for a message, which must not grow with its source. */
export function listed(items: readonly string[], most = 20): string {
  return items.slice(0, most).join(", ") + (items.length > most ? ` and ${items.length - most} more` : "");
}

/** A float times one of these is exact in a double. */
const SCALES = Array.from({ length: 13 }, (_, exponent) => Number(`1e${exponent}`));

/** The shortest decimal that rounds to this 32-bit float: 0.1, not 0.10000000149011612. */
export function shortestFloat(value: number): number {
  const size = Math.abs(value);
  let places = 0;
  while (places < 10 && size * SCALES[places] < 1e5) places++;
  // Arithmetic rounds the usual sizes as printing does, and is many times as fast.
  const isUsual = places < 10 && size < 1e6 && Math.fround(value) === value;
  for (let digits = 6; digits < 10; digits++) {
    const scale = isUsual ? SCALES[places + digits - 6] : 0;
    const short = isUsual ? (Math.sign(value) * Math.round(size * scale)) / scale : Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return short;
  }
  return value;
}
