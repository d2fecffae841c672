import { fitsInt64 } from "../types.ts";
import { type AngleUnit, parseAngle } from "./angles.ts";
import { isMissing } from "./convert.ts";
import { Kind } from "./kinds.ts";
import { decimalMarkOf, parseDouble, parseHex, parseInteger, parsePlainDouble, respell } from "./numbers.ts";
import { parseTimestamp } from "./timestamps.ts";

/** `angles` is what the column's name says of its unit. */
export function kindOfText(written: string, angles?: AngleUnit): number {
  const plain = parsePlainDouble(written);
  if (!Number.isNaN(plain) && !Number.isInteger(plain)) return Kind.REAL;
  const text = written.trim().replace("\u2212", "-");
  if (/^[+-]?\d+$/.test(text)) return /^[+-]?0\d/.test(text) ? Kind.PADDED : kindOfInteger(text, Kind.INTEGER);
  if (/^[+-]?\d+\.0*$/.test(text)) return kindOfInteger(text, Kind.WHOLE);
  if (isMissing(text)) return Kind.MISSING;
  if (parseDouble(text) !== undefined) return Kind.REAL;
  if (/^(?:true|false)$/i.test(text)) return Kind.BOOL;
  if (!/\d/.test(text)) return Kind.WORD;
  const hex = parseHex(text);
  if (hex !== undefined) return !fitsInt64(hex) ? Kind.HUGE : /^0x0./i.test(text) ? Kind.PADDED : Kind.HEX;
  if ((parseTimestamp(text, "day-first") ?? parseTimestamp(text, "month-first")) !== undefined) return Kind.TIME;
  const mark = decimalMarkOf(text);
  if (mark === ",") return Kind.COMMA;
  const ungrouped = respell(text, ".");
  if (parseDouble(ungrouped) !== undefined)
    return ungrouped.includes(".") || (!mark && text.includes(","))
      ? Kind.REAL
      : kindOfInteger(ungrouped, Kind.INTEGER);
  // Where the name promises an angle, a faulty one is a bad row, and no reason to keep the column as text.
  const angle = parseAngle(text, angles);
  return angle !== undefined && (angles || (typeof angle === "object" && angle.unit === "degrees"))
    ? Kind.ANGLE
    : Kind.WORD;
}

function kindOfInteger(text: string, small: number): number {
  if (text.length < 16) return small;
  const value = parseInteger(text);
  if (typeof value === "number") return small;
  return value !== undefined && fitsInt64(value) ? Kind.WIDE : Kind.HUGE;
}
