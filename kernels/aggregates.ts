/**
 * Adds rows to the states of their groups, as `shared/compute/aggregates` lays those out: row i goes to the cells from
 * `groups[i] * width + lane` on.
 */
import { addressOf, Bytes, Doubles, InOut, Ints, Out, productError, Scratch, setVector, vectorAt } from "./common";

/** `counts` has room for four integers for each group. Neighbouring rows use different ones, so none waits for the last. */
export function countRows(
  groups: Ints,
  count: i32,
  groupCount: i32,
  counts: Scratch<Ints>,
  width: i32,
  lane: i32,
  cells: InOut<Doubles>,
): void {
  memory.fill(addressOf(counts, 0), 0, 16 * groupCount);
  for (let row = 0; row < count; row++) {
    const place = 4 * groups[row] + (row & 3);
    counts[place] = counts[place] + 1;
  }
  for (let group = 0, at = 0; group < groupCount; group++, at += 4)
    cells[group * width + lane] += counts[at] + counts[at + 1] + counts[at + 2] + counts[at + 3];
}

/** Adds to sums of two cells. Lists the rows that it leaves out, as two cells would lose digits, and returns their number. */
export function addToSums(
  values: Doubles,
  groups: Ints,
  count: i32,
  width: i32,
  lane: i32,
  cells: InOut<Doubles>,
  leftOut: Out<Ints>,
): i32 {
  let found = 0;
  for (let row = 0; row < count; row++) {
    const cell = groups[row] * width + lane;
    const high = v128.load64_splat(addressOf(cells, cell));
    const low = v128.load64_splat(addressOf(cells, cell + 1));
    const value = v128.load64_splat(addressOf(values, row));
    const error = roundingErrors(high, value);
    if (f64x2.extract_lane(roundingErrors(low, error), 0) === 0) {
      cells[cell] = f64x2.extract_lane(f64x2.add(high, value), 0);
      cells[cell + 1] = f64x2.extract_lane(f64x2.add(low, error), 0);
    } else {
      leftOut[found++] = row;
    }
  }
  return found;
}

/** Fills `parts` with four doubles whose sum is exactly that of the values, and returns true. Or returns false. */
export function sumExactly(values: Doubles, count: i32, parts: Out<Doubles>): bool {
  let high = f64x2.splat(0);
  let low = high;
  let lost = high;
  for (let row = 0; row < count; row += 2) {
    const pair = row + 1 < count ? vectorAt(values, row) : f64x2(values[row], 0);
    const error = roundingErrors(high, pair);
    lost = v128.or(lost, roundingErrors(low, error));
    high = f64x2.add(high, pair);
    low = f64x2.add(low, error);
  }
  setVector(parts, 0, high);
  setVector(parts, 2, low);
  return !v128.any_true(f64x2.abs(lost));
}

/** Knuth's two-sum: exactly what rounding takes from a + b, or NaN if that is not finite. */
function roundingErrors(a: v128, b: v128): v128 {
  const sum = f64x2.add(a, b);
  const bPart = f64x2.sub(sum, a);
  return f64x2.add(f64x2.sub(a, f64x2.sub(sum, bPart)), f64x2.sub(b, bPart));
}

/**
 * Each a × b as the rounded product and its error. Where doubles could not hold those, both are 0, and unless the
 * product is 0 or a is not finite, the row is listed. Returns the number of such rows.
 */
export function multiplyExactly(
  a: Doubles,
  b: Doubles,
  count: i32,
  products: Out<Doubles>,
  errors: Out<Doubles>,
  leftOut: Out<Ints>,
): i32 {
  let found = 0;
  for (let row = 0; row < count; row++) {
    const product = a[row] * b[row];
    const fits = abs(product) > 1e-250 && abs(product) < 1e250;
    products[row] = fits ? product : 0;
    errors[row] = fits ? productError(a[row], b[row], product) : 0;
    if (!fits && a[row] !== 0 && b[row] !== 0 && Number.isFinite(a[row])) leftOut[found++] = row;
  }
  return found;
}

/** Updates the cells of `MIN`, with `direction` −1, or `MAX`: the ties, the value, and if `isWide` its low part. */
export function addToExtremes(
  values: Doubles,
  low: Doubles | null,
  nulls: Bytes | null,
  groups: Ints,
  count: i32,
  direction: f64,
  isWide: bool,
  width: i32,
  lane: i32,
  cells: InOut<Doubles>,
): void {
  for (let row = 0; row < count; row++) {
    const cell = groups[row] * width + lane;
    const value = values[row];
    const held = cells[cell + 1];
    const isEmpty = cells[cell] === 0;
    if ((direction * (value - held) < 0 && !isEmpty) || (nulls && nulls[row] === 1)) continue;
    const rest = low ? low[row] : 0;
    // NaN is the greatest number.
    let order = f64(i32(value > held) - i32(value < held) + i32(Number.isNaN(value)) - i32(Number.isNaN(held)));
    if (order === 0 && isWide) order = rest - cells[cell + 2];
    if (isEmpty || direction * order > 0) {
      cells[cell] = 1;
      cells[cell + 1] = value === 0 ? 0 : value;
      if (isWide) cells[cell + 2] = rest;
    } else if (order === 0) {
      cells[cell] += 1;
    }
  }
}

export function takeLane(cells: Doubles, count: i32, width: i32, lane: i32, values: Out<Doubles>): void {
  for (let group = 0; group < count; group++) values[group] = cells[group * width + lane];
}

export function putLane(values: Doubles, count: i32, width: i32, lane: i32, cells: InOut<Doubles>): void {
  for (let group = 0; group < count; group++) cells[group * width + lane] = values[group];
}
