import { asNumbers, isNull, numberColumn } from "../columns/column.ts";
import { fail } from "../errors.ts";
import { microsIn } from "../values/intervals.ts";
import { checkedTimestamp } from "../values/timestamps.ts";
import { always, fixed, rowByRow, type ScalarFunction } from "./function.ts";

const MONTHS_IN = new Map([
  ["month", 1],
  ["quarter", 3],
  ["year", 12],
]);
const UNITS = "microsecond, millisecond, second, minute, hour, day, week, month, quarter, year";
const DAY = 86_400_000_000n;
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

export const TIME: Record<string, ScalarFunction> = {
  EPOCH: {
    isTotal: always,
    isMonotone: always,
    signature: (args) => fixed(["timestamp"], "double")(args) ?? fixed(["interval"], "double")(args),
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
  DATE_TRUNC: {
    isTotal: always,
    isMonotone: always,
    signature: (args) => fixed(["string", "timestamp"], "timestamp")(["string", ...args.slice(1)]),
    objection: ([unit]) =>
      unit.kind === "literal" && (microsIn(unitOf(unit.value)) || MONTHS_IN.has(unitOf(unit.value)))
        ? undefined
        : `its first argument is a unit in quotes: ${UNITS}`,
    apply: rowByRow(([unit, time]) => checkedTimestamp(truncate(unitOf(unit), BigInt(time)))),
  },
};

export const plusMonths: ScalarFunction = {
  signature: fixed(["timestamp", "int64"], "timestamp"),
  apply: rowByRow(([time, months]) => checkedTimestamp(addMonths(BigInt(time), Number(months)))),
};
