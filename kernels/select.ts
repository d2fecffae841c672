/** Lists the rows that meet a condition, and returns their number. No loop has a branch on the data. */
import { Bytes, Doubles, InOut, Ints, Out } from "./common";

/**
 * The rows whose value is less than, equal to or greater than a finite constant, as the bits 1, 2 and 4 of `wanted` say.
 * NaN is the greatest number. `rest` is the constant's low part.
 */
export function rowsComparing(
  values: Doubles,
  low: Doubles | null,
  count: i32,
  constant: f64,
  rest: f64,
  wanted: i32,
  rows: Out<Ints>,
): i32 {
  let found = 0;
  for (let row = 0; row < count; row++) {
    // Where a low part could change the sign, the doubles are so close that they subtract exactly.
    const distance = values[row] - constant + ((low ? low[row] : 0) - rest);
    rows[found] = row;
    found += (wanted >> (2 - i32(distance < 0) - i32(distance <= 0))) & 1;
  }
  return found;
}

export function rowsWithFlag(flags: Bytes, count: i32, wanted: i32, rows: Out<Ints>): i32 {
  let found = 0;
  for (let row = 0; row < count; row++) {
    rows[found] = row;
    found += i32(i32(flags[row]) === wanted);
  }
  return found;
}

export function setFlags(rows: Ints, count: i32, flags: InOut<Bytes>): void {
  for (let i = 0; i < count; i++) flags[rows[i]] = 1;
}

/** Numbers the given rows from `first` on. */
export function numberRows(rows: Ints, count: i32, first: i32, numbers: InOut<Ints>): void {
  for (let i = 0; i < count; i++) numbers[rows[i]] = first + i;
}
