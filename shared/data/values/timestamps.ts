import { fail } from "../../base/errors.ts";
import { narrow } from "../types.ts";

/** The years 0001 to 9999, in microseconds since 1970. */
export const TIMESTAMP_RANGE = [-62_135_596_800_000_000n, 253_402_300_799_999_999n] as const;

export function checkedTimestamp(micros: bigint): number | bigint {
  const fits = micros >= TIMESTAMP_RANGE[0] && micros <= TIMESTAMP_RANGE[1];
  return fits ? narrow(micros) : fail("bad_input", "a computed timestamp is outside the years 1 to 9999");
}

/** How to read a date such as 01/02/2024. With "year-first" it is refused. */
export type DateOrder = "day-first" | "month-first" | "year-first";

const MONTHS = "january february march april may june july august september october november december".split(" ");
/** The patterns below take quadratic time, and no real date is longer. */
const LONGEST_DATE = 256;
const TIME = String.raw`(?:(?:T|,? +)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? *([AP]M)?)? *(?:Z|UTC|GMT|([+-])(\d\d):?(\d\d)?)?`;
const YEAR_FIRST = new RegExp(String.raw`^(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})${TIME}$`, "i");
const YEAR_LAST = new RegExp(String.raw`^(\d{1,2}|[a-z]{3,9})[-/. ]+(\d{1,2}|[a-z]{3,9})[-/., ]+(\d{4})${TIME}$`, "i");
const SLASHED = /^(\d{1,2})[-/](\d{1,2})[-/]\d{4}/;

/** The only order in which `text` is a date, if it is a date like 13/02/2024 that has just one. */
export function dateOrderOf(text: string): DateOrder | undefined {
  const parts = SLASHED.exec(text);
  if (!parts) return undefined;
  if (Number(parts[1]) > 12) return "day-first";
  return Number(parts[2]) > 12 ? "month-first" : undefined;
}

export function isAmbiguousDate(text: string): boolean {
  const parts = SLASHED.exec(text);
  return parts !== null && Number(parts[1]) !== Number(parts[2]) && dateOrderOf(text) === undefined;
}

/** Microseconds since 1970, or undefined if `text` is no date, or is ambiguous and no `order` is given. */
export function parseTimestamp(text: string, order?: DateOrder): number | bigint | undefined {
  if (text.length > LONGEST_DATE) return undefined;
  const iso = YEAR_FIRST.exec(text);
  if (iso) return instant(Number(iso[1]), Number(iso[2]), Number(iso[3]), iso);
  const parts = YEAR_LAST.exec(text);
  if (!parts || (order === undefined && isAmbiguousDate(text)) || (order === "year-first" && SLASHED.test(text))) {
    return undefined;
  }
  const monthFirst = SLASHED.test(text) ? (order ?? dateOrderOf(text)) === "month-first" : /^[a-z]/i.test(text);
  const [month, day] = monthFirst ? [parts[1], parts[2]] : [parts[2], parts[1]];
  const monthNumber = Number(month) || MONTHS.findIndex((name) => name.startsWith(month.toLowerCase())) + 1;
  return instant(Number(parts[3]), monthNumber, Number(day), parts);
}

function instant(year: number, month: number, day: number, parts: RegExpExecArray): number | bigint | undefined {
  const [, , , , hours = "0", minutes = "0", seconds = "0", fraction, half, sign, zoneHours, zoneMinutes = "0"] = parts;
  let hour = Number(hours);
  if (half !== undefined) {
    if (hour < 1 || hour > 12) return undefined;
    hour = (hour % 12) + (half.toUpperCase() === "PM" ? 12 : 0);
  }
  const midnight = daysSince1970(year, month, day);
  if (midnight === undefined || hour > 23 || Number(minutes) > 59 || Number(seconds) > 60) return undefined;
  const zone = sign === undefined ? 0 : Number(`${sign}1`) * (Number(zoneHours) * 60 + Number(zoneMinutes));
  if (Math.abs(zone) > 16 * 60 || Number(zoneMinutes) > 59) return undefined;
  const whole = midnight * 86_400 + hour * 3600 + (Number(minutes) - zone) * 60 + Number(seconds);
  const micros = fraction === undefined ? 0 : Math.round(Number(`0.${fraction}`) * 1e6);
  return Math.abs(whole) < 9e9 ? whole * 1e6 + micros : narrow(BigInt(whole) * 1_000_000n + BigInt(micros));
}

function daysSince1970(year: number, month: number, day: number): number | undefined {
  if (!(year >= 1 && month >= 1 && month <= 12 && day >= 1)) return undefined;
  // Date.UTC reads the years below 100 as 19xx. The calendar repeats every 400 years, or 146,097 days.
  const millis = Date.UTC(year + 400, month - 1, day);
  return day > 28 && millis >= Date.UTC(year + 400, month, 1) ? undefined : millis / 86_400_000 - 146_097;
}

const DATE_RANGE_MICROS = 8.6e18;

/** ISO 8601 with `Z`, and as many of 0, 3 or 6 decimals as the value needs. */
export function formatTimestamp(micros: number | bigint): string {
  // An Arrow column can hold what no `Date` can, and an error may have to quote it.
  if (Math.abs(Number(micros)) > DATE_RANGE_MICROS) return `${micros} microseconds from 1970`;
  const exact = BigInt(micros);
  const fraction = ((exact % 1_000_000n) + 1_000_000n) % 1_000_000n;
  const seconds = new Date(Number((exact - fraction) / 1000n)).toISOString().slice(0, -5);
  const digits = String(fraction).padStart(6, "0").replace(/000$/, "");
  return fraction === 0n ? `${seconds}Z` : `${seconds}.${digits}Z`;
}

/** The date whose midnight this is. */
export function formatDate(micros: number | bigint): string {
  return formatTimestamp(micros).replace("T00:00:00Z", "");
}
