/**
 * The sweep of `node-server/join/sweep.ts`, for windows that lie so close together that their strips are worth copying
 * here. It also tests a round shape or a box, two rows at a time.
 *
 * `ranges` has the yLow, yHigh, xLow and xHigh of each window, and `centres` its y and x. A *search* is three integers:
 * a window, the first place in one strip that is not left of it, and the end of that strip.
 */
import { addressOf, Doubles, Ints, listRows, Out, Scratch, setVector, vectorAt } from "./common";

const RADIANS = Math.PI / 180;
const MOST_COUNTED = 16;

/**
 * Lists the searches of the windows from `from` on, until there are `most`, and returns how many. The window at which
 * it stopped follows them. `searches` needs room for four more than that.
 */
export function listSearches(
  ranges: Doubles,
  from: i32,
  windowCount: i32,
  yLows: Doubles,
  yHighs: Doubles,
  rowsEach: i32,
  xs: Doubles,
  length: i32,
  most: i32,
  searches: Out<Ints>,
): i32 {
  const stripCount = (length + rowsEach - 1) / rowsEach;
  let count = 0;
  let window = from;
  for (; window < windowCount && count < most; window++) {
    const yHigh = ranges[4 * window + 1];
    let strip = countBelow(yHighs, stripCount, ranges[4 * window]);
    for (; strip < stripCount && yLows[strip] <= yHigh; strip++, count++) {
      searches[3 * count] = window;
      searches[3 * count + 1] = strip * rowsEach;
      searches[3 * count + 2] = min((strip + 1) * rowsEach, length);
    }
  }
  findPlaces(searches, count, ranges, xs, length, min(rowsEach, length));
  searches[3 * count] = window;
  return count;
}

/**
 * Runs the binary searches, four at a time, as each step of one waits for the last. The last strip is searched as if
 * copies of its last row filled it up.
 */
function findPlaces(searches: Ints, count: i32, ranges: Doubles, xs: Doubles, length: i32, rowsEach: i32): void {
  memory.fill(addressOf(searches, 3 * count), 0, 3 * 3 * 4);
  const last = length - 1;
  for (let at = 0; at < 3 * count; at += 12) {
    const xA = ranges[4 * searches[at] + 2];
    const xB = ranges[4 * searches[at + 3] + 2];
    const xC = ranges[4 * searches[at + 6] + 2];
    const xD = ranges[4 * searches[at + 9] + 2];
    let a = searches[at + 1] - 1;
    let b = searches[at + 4] - 1;
    let c = searches[at + 7] - 1;
    let d = searches[at + 10] - 1;
    for (let left = rowsEach + 1; left > 1; left -= left >> 1) {
      const half = left >> 1;
      a += half & -i32(xs[min(a + half, last)] < xA);
      b += half & -i32(xs[min(b + half, last)] < xB);
      c += half & -i32(xs[min(c + half, last)] < xC);
      d += half & -i32(xs[min(d + half, last)] < xD);
    }
    searches[at + 1] = a + 1;
    searches[at + 4] = b + 1;
    searches[at + 7] = c + 1;
    searches[at + 10] = d + 1;
  }
}

/** How many of the rising `values` lie below `limit`. They are few, and a count has no step that waits for another. */
function countBelow(values: Doubles, count: i32, limit: f64): i32 {
  let low = 0;
  let left = count;
  for (; left > MOST_COUNTED; left -= left >> 1) low += (left >> 1) & -i32(values[low + (left >> 1) - 1] < limit);
  let below = i64x2.splat(0);
  for (let at = 0; at + 1 < left; at += 2)
    below = i64x2.sub(below, f64x2.lt(vectorAt(values, low + at), f64x2.splat(limit)));
  const odd = left & i32(values[low + left - 1] < limit);
  return low + i32(i64x2.extract_lane(below, 0) + i64x2.extract_lane(below, 1)) + odd;
}

/**
 * The ellipse of the window at hand, by which a row at the offsets (dy, dx) from its centre is measured:
 *
 *     dy² + (stretch + slope × dy) × dx²     surely in the shape up to `inner`, and surely not beyond `outer`
 *
 * On a sphere, stretch + slope × dy stands for the product of the two latitudes' cosines.
 */
let stretch = 1.0;
let slope = 0.0;
let inner = 0.0;
let outer = 0.0;
/** The same for the hole. */
let holeInner = 0.0;
let holeOuter = 0.0;

/** Where the hole's numbers begin in an outline. */
const HOLE = 6;
/** More than all rounding, as a share. */
const ROUNDING = 1e-9;

/** `outline` is as in `scanSearches`. */
function fitOnSphere(outline: Doubles, ranges: Doubles, window: i32, degrees: f64): void {
  const latitude = degrees * RADIANS;
  const cos = series(latitude, 1);
  const sin = latitude * series(latitude, 2);
  // Twice the largest offsets, which leaves room for all rounding.
  const height = (ranges[4 * window + 1] - ranges[4 * window]) * RADIANS;
  const width = ranges[4 * window + 3] - ranges[4 * window + 2];
  const error = (height * height + SERIES_ERROR) * width * width;
  // x² (1 − x²/12) ≤ 4 sin² (x/2) ≤ x²
  const shrink = 1 - (height * height + width * width * (RADIANS * RADIANS)) / 24;
  stretch = cos * cos;
  slope = -cos * sin * RADIANS;
  inner = outline[4] - error;
  outer = shrink > 0 ? outline[5] / shrink + error : Infinity;
  holeInner = outline[HOLE + 4] - error;
  holeOuter = shrink > 0 ? outline[HOLE + 5] / shrink + error : Infinity;
}

/** More than the series below is off by, up to a right angle. */
const SERIES_ERROR = 1e-9;
/** 1 / (n (n + 1)): from one term of a series to the next. */
const STEPS = changetype<Doubles>(
  memory.data<f64>([
    0,
    1.0 / 2,
    1.0 / 6,
    1.0 / 12,
    1.0 / 20,
    1.0 / 30,
    1.0 / 42,
    1.0 / 56,
    1.0 / 72,
    1.0 / 90,
    1.0 / 110,
    1.0 / 132,
    1.0 / 156,
    1.0 / 182,
    1.0 / 210,
  ]),
);

/** With `first` 1, Taylor's series of cos x. With 2, that of sin x / x. */
function series(x: f64, first: i32): f64 {
  let sum = 1.0;
  for (let power = first + 12; power > 0; power -= 2) sum = 1 - x * x * STEPS[power] * sum;
  return sum;
}

/**
 * Scans searches from `from` on, until it has `most` pairs or `hits`, and returns the next. The pairs are a window's
 * entry in `rows`, and a place plus `start`. `counts` gets how many there are, about how many rows were passed, and
 * whether any pair is in doubt. `outline` has the least and the greatest dy, the same for dx, and the shape's `inner`
 * and `outer`. Six more such numbers are for a shape whose rows are left out, if it `hasHole`.
 *
 * Each four rows leave an integer in `hits`: their place, their window, and a bit for each that is near. So there may
 * be 256 windows and 2^20 rows, and `hits` needs room for `most` and a quarter of a strip.
 */
export function scanSearches(
  searches: Ints,
  from: i32,
  count: i32,
  ranges: Doubles,
  centres: Doubles,
  outline: Doubles,
  isOnSphere: bool,
  hasHole: bool,
  rows: Ints,
  yLows: Doubles,
  yHighs: Doubles,
  rowsEach: i32,
  ys: Doubles,
  xs: Doubles,
  start: i32,
  most: i32,
  hits: Scratch<Ints>,
  probeRows: Out<Ints>,
  storedRows: Out<Ints>,
  counts: Out<Ints>,
): i32 {
  const dyLow = f64x2.splat(outline[0]);
  const dyHigh = f64x2.splat(outline[1]);
  const dxLow = f64x2.splat(outline[2]);
  const dxHigh = f64x2.splat(outline[3]);
  stretch = 1;
  slope = 0;
  inner = outline[4];
  outer = outline[5];
  holeInner = outline[HOLE + 4];
  holeOuter = outline[HOLE + 5];
  const isHoleBox = holeInner === Infinity;
  let fitted = -1;
  let found = 0;
  let quads = 0;
  let scanned = 0;
  let doubts = i64x2.splat(0);
  let search = from;
  for (; search < count && found < most && quads < most; search++) {
    const window = searches[3 * search];
    const end = searches[3 * search + 2];
    let first = searches[3 * search + 1];
    let right = ranges[4 * window + 3];
    if (first >= end || xs[first] > right) continue;
    scanned++;
    if (isOnSphere && fitted !== window) fitOnSphere(outline, ranges, (fitted = window), centres[2 * window]);
    if (hasHole) {
      const strip = first / rowsEach;
      inline.always(cutRing(outline, yLows[strip] - centres[2 * window], yHighs[strip] - centres[2 * window]));
      const x = centres[2 * window + 1];
      while (first + 4 < end && xs[first + 4] - x < -ringHalf) first += 4;
      right = min(right, x + ringHalf + abs(x) * ROUNDING);
    }
    const xHigh = f64x2.splat(right);
    const yLow = f64x2.splat(ranges[4 * window]);
    const yHigh = f64x2.splat(ranges[4 * window + 1]);
    const y0 = f64x2.splat(centres[2 * window]);
    const x0 = f64x2.splat(centres[2 * window + 1]);
    const stretches = f64x2.splat(stretch);
    const slopes = f64x2.splat(slope);
    const inners = f64x2.splat(inner);
    const outers = f64x2.splat(outer);
    for (let place = first, along = 15; along === 15 && place < end; place += 4) {
      if (hasHole) {
        place = inline.always(pastHole(xs, centres[2 * window + 1], place, end));
        if (place === end) break;
      }
      let near = 0;
      along = 0;
      for (let half = 0; half < 4; half += 2) {
        const x = vectorAt(xs, place + half);
        const y = vectorAt(ys, place + half);
        const dx = f64x2.sub(x, x0);
        const dy = f64x2.sub(y, y0);
        const weight = f64x2.add(stretches, f64x2.mul(slopes, dy));
        const measure = f64x2.add(f64x2.mul(dy, dy), f64x2.mul(weight, f64x2.mul(dx, dx)));
        const isLeft = f64x2.le(x, xHigh);
        const isInWindow = v128.and(isLeft, isBetween(y, yLow, yHigh));
        const isInBox = v128.and(isBetween(dy, dyLow, dyHigh), isBetween(dx, dxLow, dxHigh));
        let isNear = v128.andnot(v128.and(isInWindow, isInBox), f64x2.gt(measure, outers));
        if (hasHole) {
          let isInHoleBox = isNear;
          if (isHoleBox)
            isInHoleBox = v128.and(
              inline.always(isAmid(dy, outline, HOLE)),
              inline.always(isAmid(dx, outline, HOLE + 2)),
            );
          isNear = v128.andnot(isNear, v128.and(isInHoleBox, f64x2.le(measure, f64x2.splat(holeInner))));
          const mayBeInHole = v128.andnot(isInHoleBox, f64x2.gt(measure, f64x2.splat(holeOuter)));
          doubts = v128.or(doubts, v128.and(isNear, mayBeInHole));
        }
        doubts = v128.or(doubts, v128.andnot(isNear, f64x2.le(measure, inners)));
        near |= i64x2.bitmask(isNear) << half;
        along |= i64x2.bitmask(isLeft) << half;
      }
      near &= (1 << min(4, end - place)) - 1;
      hits[quads++] = (place << 12) | (window << 4) | near;
      found += popcnt(near);
    }
  }
  for (let i = 0, at = 0, next = hits[0]; i < quads; i++) {
    const hit = next;
    next = hits[i + 1];
    const row = i32x4.splat(rows[(hit >> 4) & 255]);
    const listed = inline.always(listRows(hit & 15, start + (hit >>> 12), storedRows, at));
    setVector(probeRows, at, row);
    at += listed;
  }
  counts[0] = found;
  counts[1] = 4 * quads - 2 * scanned;
  counts[2] = i32(v128.any_true(doubts));
  return search;
}

function isBetween(values: v128, low: v128, high: v128): v128 {
  return v128.and(f64x2.ge(values, low), f64x2.le(values, high));
}

/** Whether the values lie between the two numbers of `ends` at `at`. */
function isAmid(values: v128, ends: Doubles, at: i32): v128 {
  return inline.always(isBetween(values, f64x2.splat(ends[at]), f64x2.splat(ends[at + 1])));
}

/** Along the strip at hand: no row further than `ringHalf` is near, and all between the other two are in the hole. */
let ringHalf = 0.0;
let holeLeft = 0.0;
let holeRight = 0.0;

/** Finds those offsets for a strip that lies from `dyLow` to `dyHigh`. Where it meets no hole, they are NaN. */
function cutRing(outline: Doubles, dyLow: f64, dyHigh: f64): void {
  const far = max(abs(dyLow), abs(dyHigh));
  const near = max(0, max(dyLow, -dyHigh));
  const leastWeight = stretch - abs(slope) * far;
  const reach = max(0, outer * (1 + ROUNDING) - near * near);
  ringHalf = leastWeight > ROUNDING ? sqrt(reach / leastWeight) * (1 + ROUNDING) : Infinity;
  const half = sqrt((holeInner * (1 - ROUNDING) - far * far) / (stretch + abs(slope) * far)) * (1 - ROUNDING);
  const isAcross = dyLow >= outline[HOLE] && dyHigh <= outline[HOLE + 1];
  holeLeft = isAcross ? max(-half, outline[HOLE + 2]) : NaN;
  holeRight = min(half, outline[HOLE + 3]);
}

/** The first place from `from` on that is not between them, or `end`. */
function pastHole(xs: Doubles, x0: f64, from: i32, end: i32): i32 {
  if (!(xs[from] - x0 >= holeLeft && xs[from] - x0 < holeRight)) return from;
  let last = from;
  for (let left = end - from; left > 1; left -= left >> 1)
    last += (left >> 1) & -i32(xs[last + (left >> 1)] - x0 < holeRight);
  return last + 1;
}
