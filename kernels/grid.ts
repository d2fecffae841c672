/** The search of `node-server/join/grid-search.ts`. `ranges` has the yLow, yHigh, xLow and xHigh of each window. */
import { addressOf, Doubles, Ints, listRows, Out, Scratch, setVector, TWO_TO_52, vectorAt } from "./common";

/** A cell's hash picks one of these bits, and one of these lists of windows. */
const FLAG_BITS = 17;
const LIST_BITS = 13;
const Y_FACTOR = 0x9e3779b1;
const X_FACTOR = 0x85ebca6b;
/** Adding it rounds a number of either sign, and leaves it in the double's lowest bits. */
const ROUNDER = 1.5 * TWO_TO_52;
const MOST_CELL = TWO_TO_52 / 4;
const ROWS_AT_ONCE = 1024;
/** A test is a place and a window in one integer. */
const WINDOW_BITS = 11;
const WINDOW_MASK = (1 << WINDOW_BITS) - 1;

const FLAG_BYTES = 1 << (FLAG_BITS - 3);
const HEAD_BYTES = 2 << LIST_BITS;

/** The first entry of each list, or 0. An entry is a window in its high half, and the next entry in its low one. */
type Heads = StaticArray<u16>;

let yScale = 0.0;
let xScale = 0.0;

/**
 * Lists the pairs of a window's entry in `rows` and a row in that window, by its place plus `start`. Returns how many,
 * or −1 if they are more than `mostPairs`, or take more than `mostTests` to find. `room` has 48 KB, 36 bytes for each
 * window, and 4 for each test.
 */
export function pairsInGrid(
  ranges: Doubles,
  rows: Ints,
  windowCount: i32,
  ys: Doubles,
  xs: Doubles,
  length: i32,
  start: i32,
  mostTests: i32,
  mostPairs: i32,
  room: Scratch<Ints>,
  probeRows: Out<Ints>,
  storedRows: Out<Ints>,
): i32 {
  const flags = room;
  const heads = changetype<Heads>(addressOf(flags, FLAG_BYTES / 4));
  const hashes = changetype<Ints>(addressOf(heads, HEAD_BYTES / 2));
  const passed = changetype<Ints>(addressOf(hashes, ROWS_AT_ONCE + 8));
  const entries = changetype<Ints>(addressOf(passed, ROWS_AT_ONCE + 8));
  const tests = changetype<Ints>(addressOf(entries, 9 * windowCount + 1));
  if (!fitCells(ranges, windowCount)) return -1;
  memory.fill(addressOf(room, 0), 0, FLAG_BYTES + HEAD_BYTES);
  enterWindows(ranges, windowCount, flags, heads, entries);
  let count = 0;
  for (let from = 0; from < length; from += ROWS_AT_ONCE) {
    let left = sift(ys, xs, from, min(ROWS_AT_ONCE, length - from), flags, hashes, passed);
    // From here on, each item of `passed` is a row in its high half, and its next entry in the low one.
    for (let i = 0; i < left; i++) passed[i] = (passed[i] << 16) | heads[hashes[passed[i]] >>> (32 - LIST_BITS)];
    while (left > 0) {
      if (count + left > mostTests) return -1;
      for (let i = 0; i < left; i++) {
        const entry = entries[passed[i] & 0xffff];
        tests[count++] = ((from + (passed[i] >> 16)) << WINDOW_BITS) | (entry >> 16);
        passed[i] = (passed[i] & ~0xffff) | (entry & 0xffff);
      }
      left = keepWithAny(passed, left, 0xffff);
    }
  }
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

/**
 * Makes a cell as large as the mean window. Windows are all of one height, so one then meets four cells in the mean, and
 * at most nine. Returns false if the cells are too large or too small to be counted.
 */
function fitCells(ranges: Doubles, count: i32): bool {
  let height = 0.0;
  let width = 0.0;
  let farthestY = 0.0;
  let farthestX = 0.0;
  for (let at = 0; at < 4 * count; at += 4) {
    height = f64x2.extract_lane(f64x2.pmax(f64x2.splat(height), f64x2.splat(ranges[at + 1] - ranges[at])), 0);
    width += ranges[at + 3] - ranges[at + 2];
    farthestY += abs(ranges[at]);
    farthestX += abs(ranges[at + 2]);
  }
  yScale = 1 / height;
  xScale = f64(count) / width;
  return yScale > 0 && xScale > 0 && farthestY * yScale < MOST_CELL && farthestX * xScale < MOST_CELL;
}

function enterWindows(ranges: Doubles, count: i32, flags: Ints, heads: Heads, entries: Ints): void {
  entries[0] = -1;
  let size = 1;
  for (let window = 0; window < count; window++) {
    const top = cellOf(ranges[4 * window], yScale);
    const left = cellOf(ranges[4 * window + 2], xScale);
    const height = cellOf(ranges[4 * window + 1], yScale) - top;
    const width = cellOf(ranges[4 * window + 3], xScale) - left;
    for (let down = 0; down <= height; down++) {
      for (let along = 0; along <= width; along++) {
        const hash = hashOf(top + down, left + along);
        flags[hash >>> (37 - FLAG_BITS)] |= 1 << (hash >>> (32 - FLAG_BITS));
        const head = i32(heads[hash >>> (32 - LIST_BITS)]);
        // Two of a window's cells may share a list, which must hold it once.
        if (entries[head] >> 16 === window) continue;
        entries[size] = (window << 16) | head;
        heads[hash >>> (32 - LIST_BITS)] = u16(size++);
      }
    }
  }
}

/** Hashes the cells of `count` rows from `from` on. Lists in `passed` those that may have a window, and returns how many. */
function sift(ys: Doubles, xs: Doubles, from: i32, count: i32, flags: Ints, hashes: Ints, passed: Ints): i32 {
  for (let i = 0; i < count; i += 4) {
    const y = i32x4.mul(inline.always(cellsOf(ys, from + i, yScale)), i32x4.splat(Y_FACTOR));
    const x = i32x4.mul(inline.always(cellsOf(xs, from + i, xScale)), i32x4.splat(X_FACTOR));
    setVector(hashes, i, i32x4.add(y, x));
  }
  let found = 0;
  for (let first = 0; first < count; first += 32) {
    let bits = 0;
    for (let i = min(count, first + 32) - 1; i >= first; i--) {
      const bit = hashes[i] >>> (32 - FLAG_BITS);
      bits = 2 * bits + ((flags[bit >>> 5] >>> bit) & 1);
    }
    for (let at = 0; at < 32; at += 4) found += inline.always(listRows((bits >>> at) & 15, first + at, passed, found));
  }
  return found;
}

/** It never falls as the value rises, but for wrapping around, so a row lies in one of its window's cells. */
function cellOf(value: f64, scale: f64): i32 {
  return i32(reinterpret<i64>(value * scale + ROUNDER));
}

function cellsOf(values: Doubles, at: i32, scale: f64): v128 {
  const first = f64x2.add(f64x2.mul(vectorAt(values, at), f64x2.splat(scale)), f64x2.splat(ROUNDER));
  const second = f64x2.add(f64x2.mul(vectorAt(values, at + 2), f64x2.splat(scale)), f64x2.splat(ROUNDER));
  return i32x4.shuffle(first, second, 0, 2, 4, 6);
}

function hashOf(y: i32, x: i32): i32 {
  return y * Y_FACTOR + x * X_FACTOR;
}
