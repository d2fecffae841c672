/** Converting a batch's values for a column whose type `--create` guessed. Such a type must cost no value a digit. */
import { asNumbers, type Column, numberColumn, stringAt, takeColumn } from "../../../shared/data/columns/column.ts";
import { rowsWith } from "../../../shared/data/columns/rows.ts";
import { sqlName } from "../../../shared/data/sql-names.ts";
import { type DataType, isInteger } from "../../../shared/data/types.ts";
import type { OnBadValue } from "../../../shared/data/values/convert.ts";
import { hasLostDigits } from "../../../shared/data/values/numbers.ts";
import { findLostDigits, findRoundedByDouble, findRoundedByFloat } from "../../../shared/data/values/rounding.ts";
import { Need } from "./slice.ts";

/** A column of a source, on its way into a column of an array. */
export interface IncomingColumn {
  readonly given: Column;
  readonly from: DataType;
  /** Converts `given`, or some of its rows, as the source spells its values. */
  convert(given: Column, to: DataType, onBad: OnBadValue): Column;
  readonly refuse: OnBadValue;
  /** Whether the values name things. One that has lost digits is then bad, though a double would hold it. */
  readonly isId: boolean;
  /** The end of a message, which says how to give the column another type. */
  advice(type: DataType): string;
}

export interface Converted {
  readonly column: Column;
  /** Set if the column's type does not hold all the values: a `Need` for each. */
  readonly needs?: Uint8Array;
}

export function adviceToAlter(array: string, column: string, type: DataType): string {
  return `to change the guessed type, run ALTER ARRAY ${sqlName(array)} ALTER COLUMN ${sqlName(column)} TYPE ${type}`;
}

export function convertToGuessed(incoming: IncomingColumn, type: DataType): Converted {
  const { given, from, convert, refuse } = incoming;
  // A file's timestamp may lie outside the years that ours can.
  if (from === type && type !== "timestamp") return { column: given };
  if (isInteger(type)) return toNumbers(incoming, type);
  if (type === "float") return { column: toFloats(incoming) };
  return { column: type === "double" ? toDoubles(incoming) : convert(given, type, refuse) };
}

function toDoubles({ given, from, convert, refuse, advice }: IncomingColumn): Column {
  const refuseInteger: OnBadValue = (row, reason) => refuse(row, `${reason}; ${advice("string")}`);
  const doubles = convert(given, "double", from === "int64" ? refuseInteger : refuse);
  findRoundedByDouble(given, from, doubles, refuseInteger);
  return doubles;
}

function toFloats(incoming: IncomingColumn): Column {
  const doubles = asNumbers(toDoubles(incoming));
  findRoundedByFloat(doubles, (row, reason) => incoming.refuse(row, `${reason}; ${incoming.advice("double")}`));
  return numberColumn(doubles.values.map(Math.fround), doubles.nulls);
}

/**
 * Each value as an `int64` if it is one, and otherwise as a double. Only the writer can tell whether the column may
 * widen.
 */
function toNumbers(incoming: IncomingColumn, type: DataType): Converted {
  const { given, from } = incoming;
  let needs: Uint8Array | undefined;
  const note = (row: number, need: number): void => {
    needs ??= new Uint8Array(given.length);
    needs[row] = need;
  };
  const onLost: OnBadValue = (row, reason) => (incoming.isId ? incoming.refuse(row, reason) : note(row, Need.DOUBLE));
  const onNoInteger: OnBadValue = (row, reason) =>
    given.kind === "string" && hasLostDigits(stringAt(given, row).trim())
      ? onLost(row, reason)
      : note(row, Need.DOUBLE);
  const integers = asNumbers(incoming.convert(given, "int64", onNoInteger));
  const { values, nulls, low } = integers;
  if (type === "int32")
    for (let row = 0; row < values.length; row++) if ((values[row] | 0) !== values[row]) note(row, Need.INT64);
  findLostDigits(given, from, integers, onLost);
  if (!needs) return { column: integers };

  // These rows are there only if the values were converted one by one, so `integers` shares nothing with `given`.
  const rows = rowsWith(needs, Need.DOUBLE);
  const refuse: OnBadValue = (at, reason) => incoming.refuse(rows[at], reason);
  const doubles = asNumbers(toDoubles({ ...incoming, given: takeColumn(given, rows), refuse }));
  for (let at = 0; at < rows.length; at++) {
    values[rows[at]] = doubles.values[at];
    if (nulls) nulls[rows[at]] = doubles.nulls?.[at] ?? 0;
    if (low) low[rows[at]] = 0;
  }
  return { column: integers, needs };
}
