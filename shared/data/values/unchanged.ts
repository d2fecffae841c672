import { asNumbers, type Column, isNull, numberColumn, stringsOf } from "../columns/column.ts";
import { type DataType, isNumeric } from "../types.ts";
import { convertColumn, type OnBadValue } from "./convert.ts";
import { findLostDigits, findRoundedByDouble, findRoundedByFloat, hasDigitsOf } from "./rounding.ts";

/**
 * As `convertColumn`, but a value is also bad if it would be rounded, or if its text says more than the new type holds.
 */
export function convertUnchanged(given: Column, from: DataType, to: DataType, onBad: OnBadValue): Column {
  if (to === "float") {
    const doubles = asNumbers(convertUnchanged(given, from, "double", onBad));
    findRoundedByFloat(doubles, onBad);
    return numberColumn(doubles.values.map(Math.fround), doubles.nulls);
  }
  const converted = convertColumn(given, from, to, onBad);
  if (to === "int64") findLostDigits(given, from, converted, onBad);
  if (to === "double") findRoundedByDouble(given, from, converted, onBad);
  if (given.kind !== "string" || to === "string") return converted;
  for (const [row, text] of stringsOf(given).entries()) {
    const loss = isNull(given, row) ? undefined : lossIn(text.trim(), converted, row, to);
    if (loss) onBad(row, loss);
  }
  return converted;
}

function lossIn(text: string, converted: Column, row: number, type: DataType): string | undefined {
  if (isNull(converted, row)) return "would become NULL; if it stands for no value, UPDATE it to NULL first";
  if (isNumeric(type) && /^[+-]?0\d+$/.test(text)) return "would lose its leading zeros";
  if (type === "timestamp" && /:\d\d[.,]\d{6}0*[1-9]/.test(text)) return "would be rounded to a microsecond";
  const number = asNumbers(converted).values[row];
  return type === "double" && !hasDigitsOf(text, number) ? `would become ${number} in a double` : undefined;
}
