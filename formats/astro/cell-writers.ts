/** Writes columns as the big-endian cells that FITS and VOTable store alike. `binary-cells.ts` reads them. */
import { fail } from "../../shared/base/errors.ts";
import { type NumberColumn, valueAt } from "../../shared/data/columns/column.ts";
import type { DataType, Field } from "../../shared/data/types.ts";
import { showValue } from "../../shared/data/values/display.ts";
import { quoted } from "./options.ts";

/** Writes each row's cell at `starts[row]`, into bytes that are all zero. */
type Put = (column: NumberColumn, view: DataView, starts: Int32Array, name: string) => void;

export interface CellWriter {
  readonly bytes: number;
  /** A NULL becomes NaN in a floating-point cell, and stays all zeros in any other. */
  readonly put: Put;
}

/** `2024-01-02T03:04:05.000006`. Neither standard allows a zone. */
export const TIMESTAMP_BYTES = 26;

const MICROS_PER_SECOND = 1e6;
const SECONDS_PER_DAY = 86_400;
/** Beyond this, two doubles are more than a microsecond apart. It is about 272 years. */
const MOST_EXACT_SECONDS = 2 ** 33;
const [LETTER_T, LETTER_F, ZERO, HYPHEN, COLON, POINT] = Buffer.from("TF0-:.");

/** A date is written as the timestamp of its midnight, and an interval as seconds. */
export const CELL_WRITERS: Record<Exclude<DataType, "string">, CellWriter> = {
  bool: { bytes: 1, put: putLogicals },
  int32: { bytes: 4, put: putInt32s },
  int64: { bytes: 8, put: putInt64s },
  float: { bytes: 4, put: putFloats },
  double: { bytes: 8, put: putDoubles },
  timestamp: { bytes: TIMESTAMP_BYTES, put: putTimestamps },
  date: { bytes: TIMESTAMP_BYTES, put: putTimestamps },
  interval: { bytes: 8, put: putSeconds },
};

export function refuseColumn({ name }: Pick<Field, "name">, why: string): never {
  return fail("bad_input", `the column ${quoted(name, 200)} cannot be exported: ${why}`);
}

function putLogicals({ values, nulls }: NumberColumn, view: DataView, starts: Int32Array): void {
  for (let row = 0; row < starts.length; row++)
    if (!nulls?.[row]) view.setUint8(starts[row], values[row] ? LETTER_T : LETTER_F);
}

function putInt32s({ values }: NumberColumn, view: DataView, starts: Int32Array): void {
  for (let row = 0; row < starts.length; row++) view.setInt32(starts[row], values[row]);
}

function putInt64s({ values, low }: NumberColumn, view: DataView, starts: Int32Array): void {
  for (let row = 0; row < starts.length; row++) {
    const upper = Math.floor(values[row] / 2 ** 32);
    const lower = values[row] - upper * 2 ** 32 + (low ? low[row] : 0);
    view.setInt32(starts[row], upper + Math.floor(lower / 2 ** 32));
    view.setUint32(starts[row] + 4, lower);
  }
}

function putFloats({ values, nulls }: NumberColumn, view: DataView, starts: Int32Array): void {
  for (let row = 0; row < starts.length; row++) view.setFloat32(starts[row], nulls?.[row] ? Number.NaN : values[row]);
}

function putDoubles({ values, nulls }: NumberColumn, view: DataView, starts: Int32Array): void {
  for (let row = 0; row < starts.length; row++) view.setFloat64(starts[row], nulls?.[row] ? Number.NaN : values[row]);
}

function putSeconds(column: NumberColumn, view: DataView, starts: Int32Array, name: string): void {
  const { values, low, nulls } = column;
  for (let row = 0; row < starts.length; row++) {
    let seconds = values[row] / MICROS_PER_SECOND;
    if (Math.abs(seconds) > MOST_EXACT_SECONDS) {
      if (((values[row] % MICROS_PER_SECOND) + (low ? low[row] : 0)) % MICROS_PER_SECOND !== 0) {
        const shown = showValue(valueAt(column, row), "interval");
        refuseColumn({ name }, `as seconds, the interval ${shown} would lose digits; cast it to a string`);
      }
      seconds = Math.round(seconds);
    }
    view.setFloat64(starts[row], nulls?.[row] ? Number.NaN : seconds);
  }
}

/** The date is Howard Hinnant's `civil_from_days`, whose years begin in March. Timestamps lie in the years 1 to 9999. */
function putTimestamps({ values, low, nulls }: NumberColumn, view: DataView, starts: Int32Array): void {
  for (let row = 0; row < starts.length; row++) {
    if (nulls?.[row]) continue;
    const nearSeconds = Math.floor(values[row] / MICROS_PER_SECOND);
    const rest = values[row] - nearSeconds * MICROS_PER_SECOND + (low ? low[row] : 0);
    const carry = Math.floor(rest / MICROS_PER_SECOND);
    const days = Math.floor((nearSeconds + carry) / SECONDS_PER_DAY);
    const second = (nearSeconds + carry - days * SECONDS_PER_DAY) | 0;
    const era = ((days + 719_468) / 146_097) | 0;
    const dayOfEra = (days + 719_468 - era * 146_097) | 0;
    const leapDays = ((dayOfEra / 1460) | 0) - ((dayOfEra / 36_524) | 0) + ((dayOfEra / 146_096) | 0);
    const year = ((dayOfEra - leapDays) / 365) | 0;
    const dayOfYear = dayOfEra - (365 * year + (year >> 2) - ((year / 100) | 0));
    const month = ((5 * dayOfYear + 2) / 153) | 0;
    const at = starts[row];
    putDigits(view, at, 4, 400 * era + year + (month < 10 ? 0 : 1));
    putPart(view, at + 4, HYPHEN, 2, month < 10 ? month + 3 : month - 9);
    putPart(view, at + 7, HYPHEN, 2, dayOfYear - (((153 * month + 2) / 5) | 0) + 1);
    putPart(view, at + 10, LETTER_T, 2, (second / 3600) | 0);
    putPart(view, at + 13, COLON, 2, ((second / 60) | 0) % 60);
    putPart(view, at + 16, COLON, 2, second % 60);
    putPart(view, at + 19, POINT, 6, (rest - carry * MICROS_PER_SECOND) | 0);
  }
}

function putPart(view: DataView, at: number, mark: number, digits: number, value: number): void {
  view.setUint8(at, mark);
  putDigits(view, at + 1, digits, value);
}

function putDigits(view: DataView, at: number, digits: number, value: number): void {
  for (let place = digits - 1, rest = value; place >= 0; place--, rest = (rest / 10) | 0)
    view.setUint8(at + place, ZERO + (rest % 10));
}
