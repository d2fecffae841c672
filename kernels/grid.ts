/**
 * The grid of `node-server/join/grid-search.ts`. `ranges` has the yLow, yHigh, xLow and xHigh of each window.
 *
 * A cell's hash picks a *flag*, which is set if a window meets the cell, and a *list* that holds such windows. Other
 * cells may share either. A grid is these parts end to end:
 *
 *     f64   cells to a unit of y, and of x
 *     bit   the flags
 *     u16   the first entry of each list, or 0
 *     i32   the entries: a window in the high half, and the list's next entry in the low one
 */
import { addressOf, Doubles, Ints, listRows, Out, Scratch, setVector, TWO_TO_52, vectorAt } from "./common";

const FLAG_BITS = 17;
const LIST_BITS = 13;
const FLAGS_AT = 4;
const HEADS_AT = FLAGS_AT + (1 << (FLAG_BITS - 5));
const ENTRIES_AT = HEADS_AT + (1 << (LIST_BITS - 1));
const LOW_HALF = 0xffff;

const Y_FACTOR = 0x9e3779b1;
const X_FACTOR = 0x85ebca6b;
/** Adding it rounds a number of either sign, and leaves it in the double's lowest bits. */
const ROUNDER = 1.5 * TWO_TO_52;
const MOST_CELL = TWO_TO_52 / 4;

const ROWS_AT_ONCE = 1024;
/** A *test* is a place and a window in one integer. */
const WINDOW_BITS = 11;
const WINDOW_MASK = (1 << WINDOW_BITS) - 1;

/** How many integers a grid of so many windows may take. */
export function gridSize(windowCount: i32): i32 {
  return ENTRIES_AT + 1 + 10 * windowCount;
}

/**
 * Makes the grid, and returns its size. That is 0 if the windows are too many, or the cells too large or too small to
 * be counted. A cell is as high as the highest window and as wide as the mean one. So the mean window meets about four,
 * and fewer than ten however they round.
 */
export function fillGrid(ranges: Doubles, count: i32, grid: Out<Ints>): i32 {
  if (count > 1 << WINDOW_BITS) return 0;
  let height = 0.0;
  let widths = 0.0;
  let farthestY = 0.0;
  let farthestX = 0.0;
  for (let at = 0; at < 4 * count; at += 4) {
    if (ranges[at + 1] - ranges[at] > height) height = ranges[at + 1] - ranges[at];
    widths += ranges[at + 3] - ranges[at + 2];
    farthestY += abs(ranges[at]);
    farthestX += abs(ranges[at + 2]);
  }
  const yScale = 1 / height;
  const xScale = f64(count) / widths;
  if (!(yScale > 0 && xScale > 0 && farthestY * yScale < MOST_CELL && farthestX * xScale < MOST_CELL)) return 0;
  memory.fill(addressOf(grid, 0), 0, 4 * ENTRIES_AT);
  changetype<Doubles>(grid)[0] = yScale;
  changetype<Doubles>(grid)[1] = xScale;
  grid[ENTRIES_AT] = ~LOW_HALF;
  let size = 1;
  for (let window = 0; window < count; window++) {
    const top = cellOf(ranges[4 * window], yScale);
    const left = cellOf(ranges[4 * window + 2], xScale);
    const rows = cellOf(ranges[4 * window + 1], yScale) - top + 1;
    const columns = cellOf(ranges[4 * window + 3], xScale) - left + 1;
    for (let row = 0; row < rows; row++)
      for (let column = 0; column < columns; column++)
        size = inline.always(enter(grid, (top + row) * Y_FACTOR + (left + column) * X_FACTOR, window, size));
  }
  return ENTRIES_AT + size;
}

/** Returns the new number of entries. Two of a window's cells may share a list, which must hold it once. */
function enter(grid: Ints, hash: i32, window: i32, size: i32): i32 {
  const flag = hash >>> (32 - FLAG_BITS);
  grid[FLAGS_AT + (flag >> 5)] |= 1 << flag;
  const head = i32(load<u16>(headOf(grid, hash)));
  if (grid[ENTRIES_AT + head] >> 16 === window) return size;
  grid[ENTRIES_AT + size] = (window << 16) | head;
  store<u16>(headOf(grid, hash), size);
  return size + 1;
}

function headOf(grid: Ints, hash: i32): usize {
  return addressOf(grid, HEADS_AT) + 2 * (hash >>> (32 - LIST_BITS));
}

/**
 * Lists the pairs of a window's entry in `rows` and a row in that window, by its place plus `start`. Returns how many,
 * or −1 if they are more than `mostPairs`, or take more than `mostTests` to find. `tests` has `testsSize` integers.
 */
export function pairsInGrid(
  grid: Ints,
  ranges: Doubles,
  rows: Ints,
  ys: Doubles,
  xs: Doubles,
  length: i32,
  start: i32,
  mostTests: i32,
  mostPairs: i32,
  tests: Scratch<Ints>,
  probeRows: Out<Ints>,
  storedRows: Out<Ints>,
): i32 {
  let count = listTests(grid, ys, xs, length, mostTests, tests);
  if (count < 0) return -1;
  for (let i = 0; i < count; i++) {
    const at = 4 * (tests[i] & WINDOW_MASK);
    const y = ys[tests[i] >> WINDOW_BITS];
    const x = xs[tests[i] >> WINDOW_BITS];
    const isIn = i32(y >= ranges[at]) & i32(y <= ranges[at + 1]) & i32(x >= ranges[at + 2]) & i32(x <= ranges[at + 3]);
    tests[i] = 2 * tests[i] + isIn;
  }
  count = keepWithAny(tests, count, 1);
  if (count > mostPairs) return -1;
  for (let i = 0; i < count; i++) {
    probeRows[i] = rows[(tests[i] >> 1) & WINDOW_MASK];
    storedRows[i] = start + (tests[i] >> (WINDOW_BITS + 1));
  }
  return count;
}

export function testsSize(mostTests: i32): i32 {
  return mostTests + 4 * ROWS_AT_ONCE;
}

/** Each row with each window in its cell's list. The lists of many rows are walked side by side, with no branch. */
function listTests(grid: Ints, ys: Doubles, xs: Doubles, length: i32, most: i32, tests: Ints): i32 {
  const hashes = changetype<Ints>(addressOf(tests, most));
  // Each is a row in its high half, and its next entry in the low one.
  const walkers = changetype<Ints>(addressOf(hashes, 2 * ROWS_AT_ONCE));
  let count = 0;
  for (let from = 0; from < length; from += ROWS_AT_ONCE) {
    let left = flaggedRows(grid, ys, xs, from, min(ROWS_AT_ONCE, length - from), hashes, walkers);
    for (let i = 0; i < left; i++) walkers[i] = (walkers[i] << 16) | load<u16>(headOf(grid, hashes[walkers[i]]));
    for (; left > 0; left = keepWithAny(walkers, left, LOW_HALF)) {
      if (count + left > most) return -1;
      for (let i = 0; i < left; i++) {
        const entry = grid[ENTRIES_AT + (walkers[i] & LOW_HALF)];
        tests[count++] = ((from + (walkers[i] >> 16)) << WINDOW_BITS) | (entry >> 16);
        walkers[i] = (walkers[i] & ~LOW_HALF) | (entry & LOW_HALF);
      }
    }
  }
  return count;
}

/** Hashes the cells of `count` rows from `from` on. Lists those whose flags are set, and returns how many. */
function flaggedRows(grid: Ints, ys: Doubles, xs: Doubles, from: i32, count: i32, hashes: Ints, rows: Ints): i32 {
  const yScale = changetype<Doubles>(grid)[0];
  const xScale = changetype<Doubles>(grid)[1];
  for (let i = 0; i < count; i += 4) {
    const y = i32x4.mul(inline.always(cellsOf(ys, from + i, yScale)), i32x4.splat(Y_FACTOR));
    const x = i32x4.mul(inline.always(cellsOf(xs, from + i, xScale)), i32x4.splat(X_FACTOR));
    setVector(hashes, i, i32x4.add(y, x));
  }
  let found = 0;
  for (let first = 0; first < count; first += 32) {
    let bits = 0;
    for (let i = min(count, first + 32) - 1; i >= first; i--) {
      const flag = hashes[i] >>> (32 - FLAG_BITS);
      bits = 2 * bits + ((grid[FLAGS_AT + (flag >> 5)] >>> flag) & 1);
    }
    for (let at = 0; at < 32; at += 4) found += inline.always(listRows((bits >>> at) & 15, first + at, rows, found));
  }
  return found;
}

/** Drops the items that have none of some bits, and returns how many are left. */
function keepWithAny(items: Ints, count: i32, bits: i32): i32 {
  let kept = 0;
  for (let i = 0, next = items[0]; i < count; i++) {
    const item = next;
    next = items[i + 1];
    items[kept] = item;
    kept += i32((item & bits) !== 0);
  }
  return kept;
}

/** It never falls as the value rises, but for wrapping around, so a row lies in one of the cells of its window. */
function cellOf(value: f64, scale: f64): i32 {
  return i32(reinterpret<i64>(value * scale + ROUNDER));
}

function cellsOf(values: Doubles, at: i32, scale: f64): v128 {
  const first = f64x2.add(f64x2.mul(vectorAt(values, at), f64x2.splat(scale)), f64x2.splat(ROUNDER));
  const second = f64x2.add(f64x2.mul(vectorAt(values, at + 2), f64x2.splat(scale)), f64x2.splat(ROUNDER));
  return i32x4.shuffle(first, second, 0, 2, 4, 6);
}
