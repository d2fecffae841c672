import { fail, must } from "../../base/errors.ts";
import { asNumbers, isNull, numberColumn } from "../../data/columns/column.ts";
import { narrow } from "../../data/types.ts";
import { DAY_MICROS, daysOf } from "../../data/values/dates.ts";
import { microsIn } from "../../data/values/intervals.ts";
import { checkedTimestamp, parseTimestamp } from "../../data/values/timestamps.ts";
import type { Expression } from "./expression.ts";
import { always, fixed, oneOf, rowByRow, type ScalarFunction, unlisted } from "./function.ts";

const MONTHS_IN = new Map([
  ["month", 1],
  ["quarter", 3],
  ["year", 12],
]);
const UNITS = "microsecond, millisecond, second, minute, hour, day, week, month, quarter, year";
const DAY = BigInt(DAY_MICROS);
/** Weeks begin on Mondays, and 1970 began on a Thursday. */
const FIRST_MONDAY = 4n * DAY;

function floorTo(micros: bigint, size: bigint): bigint {
  return micros - (((micros % size) + size) % size);
}

function dateOf(micros: bigint): Date {
  return new Date(Number(floorTo(micros, DAY) / 1000n));
}

function unitOf(written: unknown): string {
  return String(written).toLowerCase().replace(/s$/, "");
}

function truncate(unit: string, micros: bigint): bigint {
  const size = microsIn(unit);
  if (size !== undefined) return floorTo(micros - FIRST_MONDAY, BigInt(size)) + FIRST_MONDAY;
  const date = dateOf(micros);
  const months = MONTHS_IN.get(unit) ?? 1;
  return BigInt(date.setUTCMonth(date.getUTCMonth() - (date.getUTCMonth() % months), 1)) * 1000n;
}

/** As in PostgreSQL, a day that the new month lacks becomes its last. */
function addMonths(micros: bigint, months: number): bigint {
  const date = dateOf(micros);
  const day = date.getUTCDate();
  date.setUTCMonth(date.getUTCMonth() + months + 1, 0);
  const midnight = date.setUTCDate(Math.min(day, date.getUTCDate()));
  if (Number.isNaN(midnight)) fail("bad_input", `adding ${months} months leaves the years 1 to 9999`);
  return BigInt(midnight) * 1000n + micros - floorTo(micros, DAY);
}

const MICROS_PER_MINUTE = 60_000_000n;
const DAY_MS = DAY_MICROS / 1000;

function dayOfYear(date: Date): number {
  return (date.getTime() - new Date(date).setUTCMonth(0, 1)) / DAY_MS + 1;
}

/** By ISO 8601, a week belongs to the year of its Thursday. */
function thursdayOf(date: Date): Date {
  return new Date(date.getTime() + (4 - (date.getUTCDay() || 7)) * DAY_MS);
}

/** From the year, the month and the day, and perhaps the hour, the minute and the second. */
function timeOf(parts: readonly unknown[]): number | bigint {
  const [year, month, day, hour = 0, minute = 0, second = 0] = parts.map(Number);
  const midnight = parseTimestamp(`${String(year).padStart(4, "0")}-${month}-${day}`);
  const isOnClock = [hour / 24, minute / 60, second / 61].every((share) => share >= 0 && share < 1);
  if (midnight === undefined || !isOnClock) fail("bad_input", `(${parts.join(", ")}) is not on the calendar`);
  return checkedTimestamp(BigInt(midnight) + BigInt(Math.round(1e6 * (second + 60 * (minute + 60 * hour)))));
}

function hasUnit([unit]: readonly Expression[]): string | undefined {
  return unit.kind === "literal" && (microsIn(unitOf(unit.value)) || MONTHS_IN.has(unitOf(unit.value)))
    ? undefined
    : `its first argument is a unit in quotes: ${UNITS}`;
}

/** How many starts of a unit lie after one time, up to another. As in DuckDB, weeks are whole weeks between them. */
function unitsBetween(unit: string, from: bigint, to: bigint): bigint {
  const size = microsIn(unit);
  if (unit === "week") return (floorTo(to, DAY) - floorTo(from, DAY)) / (7n * DAY);
  if (size !== undefined) return (truncate(unit, to) - truncate(unit, from)) / BigInt(size);
  const [first, last] = [from, to].map(dateOf).map((date) => 12 * date.getUTCFullYear() + date.getUTCMonth());
  const months = MONTHS_IN.get(unit) ?? 1;
  return BigInt(Math.floor(last / months) - Math.floor(first / months));
}

/** The fields that `DATE_PART` knows, from a timestamp's date and the microseconds since its midnight. */
const FIELDS = new Map<string, (date: Date, time: bigint) => number>([
  ["year", (date) => date.getUTCFullYear()],
  ["quarter", (date) => Math.floor(date.getUTCMonth() / 3) + 1],
  ["month", (date) => date.getUTCMonth() + 1],
  ["day", (date) => date.getUTCDate()],
  ["dow", (date) => date.getUTCDay()],
  ["isodow", (date) => date.getUTCDay() || 7],
  ["doy", dayOfYear],
  ["week", (date) => Math.ceil(dayOfYear(thursdayOf(date)) / 7)],
  ["isoyear", (date) => thursdayOf(date).getUTCFullYear()],
  ["hour", (_, time) => Number(time / (60n * MICROS_PER_MINUTE))],
  ["minute", (_, time) => Number((time / MICROS_PER_MINUTE) % 60n)],
  ["second", (_, time) => Number(time % MICROS_PER_MINUTE) / 1e6],
  ["millisecond", (_, time) => Number(time % MICROS_PER_MINUTE) / 1e3],
  ["microsecond", (_, time) => Number(time % MICROS_PER_MINUTE)],
  ["epoch", (date, time) => Number(BigInt(date.getTime()) * 1000n + time) / 1e6],
]);

/** An interval's fields have its sign. */
const INTERVAL_FIELDS = new Map<string, (micros: bigint) => number>([
  ["day", (micros) => Number(micros / DAY)],
  ["hour", (micros) => Number((micros % DAY) / (60n * MICROS_PER_MINUTE))],
  ["minute", (micros) => Number((micros / MICROS_PER_MINUTE) % 60n)],
  ["second", (micros) => Number(micros % MICROS_PER_MINUTE) / 1e6],
]);

export const TIME: Record<string, ScalarFunction> = {
  EPOCH: {
    isTotal: always,
    isMonotone: always,
    signature: oneOf([["timestamp"], ["interval"]], "double"),
    apply([column]) {
      const seconds = asNumbers(column).values.map((micros, row) => (isNull(column, row) ? 0 : micros / 1e6));
      return numberColumn(seconds, column.nulls);
    },
  },
  TO_TIMESTAMP: {
    isMonotone: always,
    signature: fixed(["double"], "timestamp"),
    apply: rowByRow(([given]) => {
      const seconds = Number(given);
      if (!Number.isFinite(seconds)) fail("bad_input", `TO_TIMESTAMP(${seconds}) is undefined`);
      const whole = Math.floor(seconds);
      return checkedTimestamp(BigInt(whole) * 1_000_000n + BigInt(Math.round((seconds - whole) * 1e6)));
    }),
  },
  DATE_PART: {
    isTotal: always,
    signature: ([, ...time]) =>
      fixed(["string", "timestamp"], "double")(["string", ...time]) ??
      fixed(["string", "interval"], "double")(["string", ...time]),
    objection([field, time]) {
      const known = time.type === "interval" ? ["epoch", ...INTERVAL_FIELDS.keys()] : [...FIELDS.keys()];
      return field.kind === "literal" && known.includes(unitOf(field.value))
        ? undefined
        : `the fields of ${time.type === "interval" ? "an interval" : "a time"} are ${known.join(", ")}`;
    },
    apply: (columns, call) =>
      rowByRow(([field, time]) => {
        const micros = BigInt(time);
        const ofInterval = call.types[1] === "interval" && INTERVAL_FIELDS.get(unitOf(field));
        if (ofInterval) return ofInterval(micros);
        return must(FIELDS.get(unitOf(field)), "a field of a time")(dateOf(micros), micros - floorTo(micros, DAY));
      })(columns, call),
  },
  DATE_TRUNC: {
    isTotal: always,
    isMonotone: always,
    signature: ([, ...time]) => fixed(["string", "timestamp"], "timestamp")(["string", ...time]),
    objection: hasUnit,
    apply: rowByRow(([unit, time]) => checkedTimestamp(truncate(unitOf(unit), BigInt(time)))),
  },
  DATE_DIFF: {
    isTotal: always,
    signature: ([, ...times]) => fixed(["string", "timestamp", "timestamp"], "int64")(["string", ...times]),
    objection: hasUnit,
    apply: rowByRow(([unit, from, to]) => narrow(unitsBetween(unitOf(unit), BigInt(from), BigInt(to)))),
  },
  DATE_BIN: {
    signature: fixed(["interval", "timestamp", "timestamp"], "timestamp"),
    apply: rowByRow((values) => {
      const [width, time, origin] = values.map(BigInt);
      if (width <= 0n) fail("bad_input", "the width of a bin of time must be above 0");
      return checkedTimestamp(floorTo(time - origin, width) + origin);
    }),
  },
  MAKE_DATE: { signature: fixed(["int64", "int64", "int64"], "date"), apply: rowByRow(timeOf) },
  MAKE_TIMESTAMP: {
    signature: fixed(["int64", "int64", "int64", "int64", "int64", "double"], "timestamp"),
    apply: rowByRow(timeOf),
  },
  "day number": { signature: unlisted, isTotal: always, apply: ([dates]) => daysOf(asNumbers(dates)) },
  "plus days": {
    signature: unlisted,
    isMonotone: always,
    apply: rowByRow(([date, days]) => checkedTimestamp(BigInt(date) + BigInt(days) * DAY)),
  },
};

export const plusMonths: ScalarFunction = {
  signature: fixed(["timestamp", "int64"], "timestamp"),
  apply: rowByRow(([time, months]) => checkedTimestamp(addMonths(BigInt(time), Number(months)))),
};
