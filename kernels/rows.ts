/** Lists of rows: making them, and taking values by them. */
import { addressOf, Doubles, InOut, Ints, Out, Scratch, setVector, TWO_TO_52, vectorAt } from "./common";

export function countUp(count: i32, step: i32, rows: Out<Ints>): void {
  let next = i32x4.mul(i32x4(0, 1, 2, 3), i32x4.splat(step));
  for (let row = 0; row < count; row += 4) {
    setVector(rows, row, next);
    next = i32x4.add(next, i32x4.splat(4 * step));
  }
}

export function shiftInts(values: InOut<Ints>, count: i32, by: i32): void {
  for (let i = 0; i < count; i++) values[i] += by;
}

/** Whether all lie from 0 to `end` − 1. */
export function areBelow(values: Ints, count: i32, end: i32): bool {
  for (let i = 0; i < count; i++) if (u32(values[i]) >= u32(end)) return false;
  return true;
}

export function takeDoubles(values: Doubles, rows: Ints, count: i32, taken: Out<Doubles>): void {
  for (let i = 0; i < count; i++) taken[i] = values[rows[i]];
}

export function takeInts(values: Ints, rows: Ints, count: i32, taken: Out<Ints>): void {
  for (let i = 0; i < count; i++) taken[i] = values[rows[i]];
}

/** As `labelCodes` in `labels.ts`. `known` has room for `codeCount` integers. Returns the number of labels. */
export function labelCodes(
  codes: Ints,
  count: i32,
  codeCount: i32,
  known: Scratch<Ints>,
  labels: Out<Ints>,
  firsts: Out<Ints>,
): i32 {
  if (codeCount < 8 * count) memory.fill(addressOf(known, 0), 0, 4 * codeCount);
  else for (let row = 0; row < count; row++) known[codes[row]] = 0;
  let found = 0;
  for (let row = 0; row < count; row++) {
    const code = codes[row];
    let label = known[code];
    if (label === 0) {
      firsts[found] = row;
      known[code] = label = ++found;
    }
    labels[row] = label - 1;
  }
  return found;
}

export function addCodes(codes: Ints, count: i32, weight: i32, sums: InOut<Ints>): void {
  for (let row = 0; row < count; row += 4) addWeighted(vectorAt(codes, row), weight, sums, row);
}

export function addIntegers(values: Doubles, count: i32, least: f64, weight: i32, sums: InOut<Ints>): void {
  for (let row = 0; row < count; row += 4) {
    const first = f64x2.add(f64x2.sub(vectorAt(values, row), f64x2.splat(least)), f64x2.splat(TWO_TO_52));
    const second = f64x2.add(f64x2.sub(vectorAt(values, row + 2), f64x2.splat(least)), f64x2.splat(TWO_TO_52));
    addWeighted(i32x4.shuffle(first, second, 0, 2, 4, 6), weight, sums, row);
  }
}

function addWeighted(codes: v128, weight: i32, sums: Ints, row: i32): void {
  setVector(sums, row, i32x4.add(vectorAt(sums, row), i32x4.mul(codes, i32x4.splat(weight))));
}

/** Moves the rows whose values are at or above `at` to the end, and returns where they begin. It is stable. */
export function moveAboveToEnd(values: Doubles, at: f64, rows: InOut<Ints>, count: i32, above: Scratch<Ints>): i32 {
  let border = 0;
  for (let from = 0; from < count; from += 32) {
    const to = min(count, from + 32);
    let areBelow = 0;
    for (let i = to - 1; i >= from; i--) areBelow = 2 * areBelow + i32(values[i] < at);
    for (let i = from; i < to; i++, areBelow >>= 1) {
      above[i - border] = rows[border] = rows[i];
      border += areBelow & 1;
    }
  }
  memory.copy(addressOf(rows, border), addressOf(above, 0), 4 * (count - border));
  return border;
}
