/** Finding the numbers that convert to a type, but come out as other numbers. */
import { asNumbers, type Column, valueAt } from "../columns/column.ts";
import type { DataType, Value } from "../types.ts";
import type { OnBadValue } from "./convert.ts";
import { showValue, toJson } from "./display.ts";
import { hasLostDigits } from "./numbers.ts";

/** A float prints back every decimal of this many digits. */
const FLOAT_DIGITS = 6;
/** Text with an exponent or a fraction. A mark after four digits separates no thousands. */
const NO_PLAIN_INTEGER = /[a-z]|\d{4}[.,]0*[1-9]/i;

/**
 * Reports each of `doubles` that a float neither holds nor prints back. A float does not hold 0.1, but prints it back.
 */
export function findRoundedByFloat(doubles: Column, onRounded: OnBadValue): void {
  const { values } = asNumbers(doubles);
  for (let row = 0; row < values.length; row++) {
    const value = values[row];
    const nearest = Math.fround(value);
    if (nearest === value || Number.isNaN(value) || isShort(value) || toJson(nearest, "float") === value) continue;
    onRounded(row, `would become ${showValue(nearest, "float")} in a float`);
  }
}

/** Spares most values the cost of being printed. The scale is exact in this range. */
function isShort(value: number): boolean {
  const scale = 10 ** (FLOAT_DIGITS - 1 - Math.floor(Math.log10(Math.abs(value))));
  return scale >= 1 && scale <= 1e15 && Math.round(value * scale) / scale === value;
}

/** Reports each integer of `given`, typed or in text, that its double in `doubles` does not print back. */
export function findRoundedByDouble(given: Column, from: DataType, doubles: Column, onRounded: OnBadValue): void {
  if (from !== "string" && (from !== "int64" || given.low === null)) return;
  for (let row = 0; row < doubles.length; row++) {
    const double = asNumbers(doubles).values[row];
    if (!(Math.abs(double) > Number.MAX_SAFE_INTEGER)) continue;
    const text = String(valueAt(given, row));
    if (!NO_PLAIN_INTEGER.test(text) && digitsOf(text) !== digitsOf(String(double)))
      onRounded(row, `would become ${double} in a double`);
  }
}

/** Whether the value is an integer that a double would change, or print with other digits. */
export function isLostInDouble(value: Value): boolean {
  return typeof value === "bigint" && (BigInt(Number(value)) !== value || String(Number(value)) !== String(value));
}

/**
 * Reports each of `integers` that was a double of `given`, and has too many digits for a double to have kept them all.
 */
export function findLostDigits(given: Column, from: DataType, integers: Column, onLost: OnBadValue): void {
  if (from !== "double" || integers.low === null) return;
  for (let row = 0; row < integers.values.length; row++) {
    if (typeof valueAt(integers, row) === "bigint" && hasLostDigits(asNumbers(given).values[row].toExponential()))
      onLost(row, "is a double beyond 2^53, so it may have lost digits; give it as an integer or as text");
  }
}

/** Whether `number`, written with as many digits as `text` has, has the same digits. */
export function hasDigitsOf(text: string, number: number): boolean {
  const digits = digitsOf(text);
  if (digits === digitsOf(String(number))) return true;
  return digits.length > 0 && digits.length <= 100 && digits === digitsOf(number.toPrecision(digits.length));
}

/** The significant digits of a number's text. */
function digitsOf(text: string): string {
  return text.replace(/e.*|\D/gi, "").replace(/^0+|(?<!0)0+$/g, "");
}
