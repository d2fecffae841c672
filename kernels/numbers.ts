/** Numbers between a column's doubles and narrower forms. A `low` array is as `NumberColumn` has it. */
import { addressOf, Bytes, Doubles, Ints, Longs, Out, setVector, TWO_TO_52, vectorAt } from "./common";

const TWO_TO_32 = 4294967296.0;

export function fillDoubles(value: f64, count: i32, values: Out<Doubles>): void {
  for (let row = 0; row < count; row += 2) setVector(values, row, f64x2.splat(value));
}

export function countFrom(first: f64, count: i32, values: Out<Doubles>): void {
  for (let row = 0; row < count; row++) values[row] = first + f64(row);
}

/** Whether all are whole or infinite, and none is −0. */
export function areIntegers(values: Doubles, count: i32): bool {
  for (let row = 0; row < count; row += 2) {
    const pair = pairAt(values, row, count);
    const whole = f64x2.add(f64x2.floor(pair), f64x2.splat(0));
    if (!i64x2.all_true(v128.and(f64x2.eq(whole, pair), i64x2.eq(whole, pair)))) return false;
  }
  return true;
}

/** Whether each value is the double nearest to a whole number, and `low` has the difference between the two. */
export function areResidues(values: Doubles, low: Doubles, count: i32): bool {
  for (let row = 0; row < count; row++)
    if (floor(low[row]) !== low[row] || values[row] + low[row] !== values[row]) return false;
  return true;
}

/** `ends` gets the least and the greatest value, leaving out NaN. Returns whether any is NaN. */
export function findEnds(values: Doubles, count: i32, ends: Out<Doubles>): bool {
  let least = f64x2.splat(Infinity);
  let most = f64x2.splat(-Infinity);
  let nans = f64x2.splat(0);
  for (let row = 0; row < count; row += 2) {
    const pair = pairAt(values, row, count);
    least = f64x2.pmin(least, pair);
    most = f64x2.pmax(most, pair);
    nans = v128.or(nans, f64x2.ne(pair, pair));
  }
  ends[0] = min(f64x2.extract_lane(least, 0), f64x2.extract_lane(least, 1));
  ends[1] = max(f64x2.extract_lane(most, 0), f64x2.extract_lane(most, 1));
  return v128.any_true(nans);
}

/** The values at `row` and after it. If there is none after it, that one twice. */
function pairAt(values: Doubles, row: i32, count: i32): v128 {
  return row + 1 < count ? vectorAt(values, row) : f64x2.splat(values[row]);
}

/** Writes the values as floats, and returns true, unless that would change one. */
export function packFloats(values: Doubles, count: i32, items: Out<Bytes>): bool {
  for (let row = 0; row < count; row += 2) {
    const pair = pairAt(values, row, count);
    const floats = f32x4.demote_f64x2_zero(pair);
    if (!i64x2.all_true(v128.or(f64x2.eq(f64x2.promote_low_f32x4(floats), pair), f64x2.ne(pair, pair)))) return false;
    setVector(items, 4 * row, floats);
  }
  return true;
}

export function unpackFloats(items: Bytes, count: i32, values: Out<Doubles>): void {
  for (let row = 0; row < count; row += 2) setVector(values, row, f64x2.promote_low_f32x4(vectorAt(items, 4 * row)));
}

/** Writes each integer's distance from `base` in `size` bytes. Each item overwrites the zeros after the last. */
export function packOffsets(
  values: Doubles,
  low: Doubles | null,
  count: i32,
  base: f64,
  size: i32,
  items: Out<Bytes>,
): void {
  for (let row = 0; row < count; row++) {
    const offset = values[row] - base + (low ? low[row] : 0);
    store<u32>(addressOf(items, row * size), u32(reinterpret<u64>(offset + TWO_TO_52)));
  }
}

export function unpackOffsets(
  items: Bytes,
  count: i32,
  base: f64,
  size: i32,
  values: Out<Doubles>,
  low: Out<Doubles> | null,
): void {
  const mask = (u64(1) << (8 * size)) - 1;
  for (let row = 0; row < count; row++) {
    const offset = f64(i64(load<u64>(addressOf(items, row * size)) & mask));
    values[row] = offset + base;
    if (low) low[row] = offset + (base - (offset + base));
  }
}

export function packCounts(counts: Ints, count: i32, size: i32, items: Out<Bytes>): void {
  for (let i = 0; i < count; i++) store<i32>(addressOf(items, i * size), counts[i]);
}

export function unpackCounts(items: Bytes, count: i32, size: i32, counts: Out<Ints>): void {
  const mask = i32((u64(1) << (8 * size)) - 1);
  for (let i = 0; i < count; i++) counts[i] = load<i32>(addressOf(items, i * size)) & mask;
}

/** Returns whether any is beyond ±(2^53 − 1), so that `low` is needed. A NULL becomes 0. */
export function fromLongs(
  longs: Longs,
  count: i32,
  isSigned: bool,
  nulls: Bytes | null,
  values: Out<Doubles>,
  low: Out<Doubles> | null,
): bool {
  let isWide = 0;
  for (let row = 0; row < count; row++) {
    const long = nulls && nulls[row] === 1 ? 0 : longs[row];
    const upper = f64(isSigned ? long >> 32 : long >>> 32) * TWO_TO_32;
    const lower = f64(long & 0xffffffff);
    values[row] = upper + lower;
    if (low) low[row] = lower - (upper + lower - upper);
    isWide |= i32(abs(upper + lower) > f64.MAX_SAFE_INTEGER);
  }
  return isWide !== 0;
}

export function toLongs(values: Doubles, low: Doubles | null, count: i32, longs: Out<Longs>): void {
  for (let row = 0; row < count; row++) {
    // The greatest integer rounds to 2^63, which has no conversion.
    const upper = floor(values[row] / TWO_TO_32);
    longs[row] = (i64(upper) << 32) + i64(values[row] - upper * TWO_TO_32 + (low ? low[row] : 0));
  }
}

export function toInts(values: Doubles, count: i32, integers: Out<Ints>): void {
  for (let row = 0; row < count; row++) integers[row] = i32(reinterpret<i64>(values[row] + 1.5 * TWO_TO_52));
}
