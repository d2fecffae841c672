/** A date is held as the timestamp of its midnight in UTC. A double holds each of those exactly. */
import { type NumberColumn, numberColumn } from "../columns/column.ts";

export const DAY_MICROS = 86_400_000_000;

export function isMidnight(micros: number | bigint): boolean {
  return typeof micros === "number" ? micros % DAY_MICROS === 0 : micros % BigInt(DAY_MICROS) === 0n;
}

/** For each date or timestamp, the number of its day since 1970. */
export function daysOf({ values, low, nulls }: NumberColumn): NumberColumn {
  const days = new Float64Array(values.length);
  for (let row = 0; row < days.length; row++) {
    const nearest = Math.round(values[row] / DAY_MICROS);
    days[row] = nearest - +(values[row] - nearest * DAY_MICROS + (low ? low[row] : 0) < 0) + 0;
  }
  return numberColumn(days, nulls);
}

/** The opposite of `daysOf`. */
export function datesOf({ values: days, nulls }: NumberColumn): NumberColumn {
  const values = days.map((day) => day * DAY_MICROS);
  return numberColumn(values, nulls, values.every(Number.isSafeInteger) ? null : new Float64Array(values.length));
}
