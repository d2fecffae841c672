/** Lists the rows that meet a condition, and returns their number. No loop has a branch on the data. */
import { Bytes, Doubles, InOut, Ints, listRows, Out, vectorAt } from "./common";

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
  const wantsLess = -(wanted & 1);
  const wantsEqual = -((wanted >> 1) & 1);
  const wantsGreater = -((wanted >> 2) & 1);
  let found = 0;
  for (let row = 0; row < count; row += 4) {
    const first = inline.always(distancesAt(values, low, row, constant, rest));
    const second = inline.always(distancesAt(values, low, row + 2, constant, rest));
    const zero = f64x2.splat(0);
    const less = i64x2.bitmask(f64x2.lt(first, zero)) | (i64x2.bitmask(f64x2.lt(second, zero)) << 2);
    const equal = i64x2.bitmask(f64x2.eq(first, zero)) | (i64x2.bitmask(f64x2.eq(second, zero)) << 2);
    const passing = (less & wantsLess) | (equal & wantsEqual) | (~(less | equal) & wantsGreater);
    found += inline.always(listRows(passing & ((1 << min(4, count - row)) - 1), row, rows, found));
  }
  return found;
}

/** Each has the right sign. Where a low part could change that, the doubles are so close that they subtract exactly. */
function distancesAt(values: Doubles, low: Doubles | null, row: i32, constant: f64, rest: f64): v128 {
  const lows = low ? vectorAt(low, row) : f64x2.splat(0);
  return f64x2.add(f64x2.sub(vectorAt(values, row), f64x2.splat(constant)), f64x2.sub(lows, f64x2.splat(rest)));
}

export function rowsWithFlag(flags: Bytes, count: i32, wanted: i32, rows: Out<Ints>): i32 {
  let found = 0;
  for (let row = 0; row < count; row += 16) {
    const bits = i8x16.bitmask(i8x16.eq(vectorAt(flags, row), i8x16.splat(i8(wanted))));
    const own = bits & ((1 << min(16, count - row)) - 1);
    for (let at = 0; at < 16; at += 4) found += inline.always(listRows((own >> at) & 15, row + at, rows, found));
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
