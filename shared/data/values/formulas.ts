import type { JsonValue } from "./display.ts";

/** Spreadsheets also take the full-width signs, and some skip blanks before a sign. */
const FORMULA_START = /^[\t\r\n]|^\s*[=+\-@＝＋－＠]/;
const SIGNED_NUMBER = /^[+-](\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?$/i;

/** Puts an apostrophe before text that a spreadsheet would run as a formula. A number with a sign stays a number. */
export function escapeFormula(value: JsonValue): JsonValue {
  return typeof value === "string" && FORMULA_START.test(value) && !SIGNED_NUMBER.test(value) ? `'${value}` : value;
}
