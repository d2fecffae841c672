import { buildColumn, type Column, numberColumn, type StringColumn, valueAt } from "../columns/column.ts";
import { type DataType, fitsInt64, isInteger, isNumeric, isTime, narrow, type Value } from "../types.ts";
import type { AngleReader } from "./angles.ts";
import { isMidnight } from "./dates.ts";
import { toJson } from "./display.ts";
import { parseInterval } from "./intervals.ts";
import { Kind } from "./kinds.ts";
import {
  type DecimalMark,
  decimalMarkOf,
  hasLostDigits,
  hasOpenPoint,
  LOST_DIGITS,
  parseDouble,
  parseHex,
  parseInteger,
  respell,
} from "./numbers.ts";
import { plainNumbersOf } from "./plain-numbers.ts";
import type { Spelling } from "./spelling.ts";
import { isAmbiguousDate, parseTimestamp, TIMESTAMP_RANGE } from "./timestamps.ts";

/** Told of each value that does not convert. The reason reads on from the value: "91" + "is not a date". */
export type OnBadValue = (row: number, reason: string) => void;

/** A value that does not convert. */
class Bad {
  constructor(readonly reason: string) {}
}

const MISSING = /^(?:|na|n\/a|#n\/a|null|none|\\n)$/i;
const BOOLS = new Map<string, number>([
  ...["true", "t", "yes", "y", "1"].map((word) => [word, 1] as const),
  ...["false", "f", "no", "n", "0"].map((word) => [word, 0] as const),
]);

/** Whether trimmed text stands for NULL, outside a string column. */
export function isMissing(text: string): boolean {
  return MISSING.test(text);
}

export function canConvert(from: DataType, to: DataType): boolean {
  const countable = (type: DataType): boolean => isNumeric(type) || type === "bool";
  const areAlike = (countable(from) && countable(to)) || (isTime(from) && isTime(to));
  return from === to || from === "string" || to === "string" || areAlike;
}

/**
 * Converts each value that `to` can hold. The others become NULL, and `onBad` hears of them. Without `angles`, no text
 * is an angle.
 */
export function convertColumn(
  column: Column,
  from: DataType,
  to: DataType,
  onBad: OnBadValue,
  spelling: Spelling = {},
  angles?: AngleReader,
): Column {
  if ((from === "int64" && to === from) || (from === "date" && to === "timestamp")) return column;
  const plain = column.kind === "string" || column.low === null;
  if (plain && (from === to || (isNumeric(from) && to === "double") || (isInteger(from) && to === "int64"))) {
    return column;
  }
  const convertRow = (row: number): Value => {
    const value = valueAt(column, row);
    const result = value === null ? null : convertValue(value, from, to, spelling, angles);
    if (result instanceof Bad) onBad(row, result.reason);
    return result instanceof Bad ? null : result;
  };
  return column.kind === "string" && isNumeric(to)
    ? convertToNumbers(column, to, spelling, convertRow)
    : buildColumn(to, column.length, convertRow);
}

/** Plain numbers are read from the bytes, and only the other rows are left to `convertRow`. */
function convertToNumbers(
  column: StringColumn,
  to: DataType,
  { decimal, commaColumns }: Spelling,
  convertRow: (row: number) => Value,
): Column {
  const plain = plainNumbersOf(column);
  const pointed = decimal === "," || commaColumns ? 0 : Kind.WHOLE | (isInteger(to) ? 0 : Kind.REAL);
  const taken = Kind.INTEGER | Kind.PADDED | Kind.WIDE | pointed;
  const [isWhole, isNarrow, isSingle] = [isInteger(to), to === "int32", to === "float"];
  const values = new Float64Array(column.length);
  let low = to === "int64" && plain.low ? plain.low.slice() : null;
  let nulls: Uint8Array | null = null;
  for (let row = 0; row < values.length; row++) {
    const number = plain.values[row];
    if (plain.kinds[row] & taken && (!isNarrow || number === (number | 0))) {
      // Adding zero turns −0 into 0.
      values[row] = isSingle ? Math.fround(number) : isWhole ? number + 0 : number;
      continue;
    }
    const value = convertRow(row);
    if (value === null) {
      nulls ??= new Uint8Array(values.length);
      nulls[row] = 1;
      continue;
    }
    values[row] = Number(value);
    if (typeof value !== "bigint") continue;
    low ??= new Float64Array(values.length);
    low[row] = Number(value - BigInt(values[row]));
  }
  return numberColumn(values, nulls, low);
}

function convertValue(
  value: number | bigint | string,
  from: DataType,
  to: DataType,
  spelling: Spelling,
  angles?: AngleReader,
): Value | Bad {
  if (to === "string") return String(toJson(value, from));
  if (typeof value !== "string") return fitted(value, to);
  const text = value.trim();
  if (spelling.commaColumns && isNumeric(to) && hasOpenPoint(text))
    return new Bad(
      'could have a decimal point or a thousands separator, as other columns have decimal commas: give --decimal "." or ","',
    );
  const parsed = parse(text, to, spelling);
  if (parsed === undefined) {
    if (!spelling.hasOwnNull && isMissing(text)) return null;
    const angle = to === "double" || to === "float" ? angles?.read(text) : undefined;
    return typeof angle === "number" ? fitted(angle, to) : new Bad(angle ?? whyNot(text, to, spelling));
  }
  const { decimal } = spelling;
  // No angle is thousands of degrees, so its mark is a decimal one, and the file uses both.
  if (angles?.usual && decimal && text.includes(decimal === "," ? "." : ","))
    return new Bad(`is an angle, and ${otherMark(decimal)}`);
  if (isInteger(to) && fitsInt64(parsed) && hasLostDigits(respell(text, decimal ?? "."))) return new Bad(LOST_DIGITS);
  return fitted(parsed, to);
}

function parse(text: string, to: DataType, { decimal, dates }: Spelling): number | bigint | undefined {
  if (isTime(to)) return parseTimestamp(text, dates);
  if (to === "interval") return parseInterval(text);
  if (to === "bool") return BOOLS.get(text.toLowerCase());
  const hex = isInteger(to) ? parseHex(text) : undefined;
  if (hex !== undefined) return hex;
  const read = isInteger(to) ? parseInteger : parseDouble;
  if (decimal === ",") return read(respell(text, ","));
  return read(text) ?? (decimal === undefined && text.includes(",") ? undefined : read(respell(text, ".")));
}

function whyNot(text: string, to: DataType, { decimal, dates }: Spelling): string {
  if (to === "bool") return "is not true or false";
  if (to === "interval")
    return "is not a length of time like 7 days or 1 hour 30 minutes; months and years can only be added to a timestamp";
  if (isTime(to)) {
    if (dates === undefined && isAmbiguousDate(text)) {
      return "could have its day or its month first: write it as YYYY-MM-DD, or give --dates day-first or month-first";
    }
    return `is not a ${dates && dates !== "year-first" ? `${dates} ` : ""}date; the form is 2024-03-01 or 2024-03-01T12:00:00Z`;
  }
  if (decimal === undefined && parseDouble(respell(text, ",")) !== undefined && text.includes(",")) {
    return 'could have a decimal comma or a thousands separator: give --decimal "," or "."';
  }
  if (isInteger(to)) return "is not a whole number";
  return decimal === "." && decimalMarkOf(text) === ","
    ? `is not a number: it ${otherMark(decimal)}`
    : "is not a number";
}

function otherMark(usual: DecimalMark): string {
  const [own, other] = usual === "," ? ["point", "comma"] : ["comma", "point"];
  return `has a decimal ${own} where other numbers have a ${other}; use one mark throughout, or name the right one with --decimal`;
}

function fitted(value: number | bigint, to: DataType): Value | Bad {
  switch (to) {
    case "bool":
      return value === 0 || value === 1 ? value : new Bad("is not true or false");
    case "date":
      return isMidnight(value) ? fitted(value, "timestamp") : new Bad("has a time of day, which a date cannot hold");
    case "timestamp":
      return value >= TIMESTAMP_RANGE[0] && value <= TIMESTAMP_RANGE[1]
        ? value
        : new Bad("is outside the years 1 to 9999");
    case "float":
    case "double": {
      const nearest = to === "float" ? Math.fround(Number(value)) : Number(value);
      const lost =
        typeof value === "bigint" ? BigInt(nearest) !== value : Number.isFinite(value) && !Number.isFinite(nearest);
      return lost ? new Bad(`does not fit a ${to}`) : nearest;
    }
    default:
      if (typeof value === "number" && !Number.isInteger(value)) return new Bad("is not a whole number");
      if (to === "int32") return value >= -(2 ** 31) && value < 2 ** 31 ? value : new Bad("does not fit an int32");
      if (typeof value === "number" && Number.isSafeInteger(value)) return value;
      return fitsInt64(value) ? narrow(BigInt(value)) : new Bad("does not fit an int64");
  }
}
