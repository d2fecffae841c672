/**
 * A stable sort of doubles, none of which is NaN, that moves a row's number with each.
 *
 * Each key gets a *code* of two digits, by where it lies between the least and the greatest. A radix sort of the codes
 * has no branch on the data, and leaves only keys with one code to be sorted again.
 */
import { addressOf, Doubles, InOut, Ints, Scratch, TWO_TO_52 } from "./common";

const INSERTION_SORT_ROWS = 24;
const MOST_DIGIT_BITS = 11;

const lowStarts = changetype<Ints>(memory.data(4 << MOST_DIGIT_BITS));
const highStarts = changetype<Ints>(memory.data(4 << MOST_DIGIT_BITS));

/** Sorts each stretch of `step` keys. `spare` has 20 bytes for each key of a stretch. */
export function sortStretches(
  keys: InOut<Doubles>,
  rows: InOut<Ints>,
  count: i32,
  step: i32,
  spare: Scratch<Doubles>,
): void {
  for (let from = 0; from < count; from += step) sortRange(keys, rows, from, min(count, from + step), spare);
}

function sortRange(keys: Doubles, rows: Ints, from: i32, to: i32, spare: Doubles): void {
  const length = to - from;
  if (length <= INSERTION_SORT_ROWS) {
    sortByInserting(keys, rows, from, to);
    return;
  }
  let firstFall = from + 1;
  while (firstFall < to && keys[firstFall - 1] <= keys[firstFall]) firstFall++;
  if (firstFall === to) return;
  let lows = f64x2.splat(keys[from]);
  let highs = lows;
  for (let i = from; i < to; i++) {
    lows = f64x2.pmin(lows, f64x2.splat(keys[i]));
    highs = f64x2.pmax(highs, f64x2.splat(keys[i]));
  }
  const least = f64x2.extract_lane(lows, 0);
  const most = f64x2.extract_lane(highs, 0);
  const lengthBits = 32 - clz(length);
  const bits = min(min(MOST_DIGIT_BITS, (lengthBits + 7) >> 1), 31 - lengthBits);
  const scale = f64((1 << (2 * bits)) - 1) / (most - least);
  if (!(scale > 0 && scale < Infinity)) {
    const middle = max(least, -f64.MAX_VALUE) / 2 + min(most, f64.MAX_VALUE) / 2;
    const border = splitAt(keys, rows, from, to, middle > least ? middle : most, spare);
    sortRange(keys, rows, from, border, spare);
    sortRange(keys, rows, border, to, spare);
    return;
  }
  sortByCodes(keys, rows, from, length, least, scale, bits, spare);
  for (let i = from + 1; i < to; i++) {
    if (keys[i - 1] <= keys[i]) continue;
    const code = codeOf(keys[i], least, scale);
    let start = i - 1;
    while (start > from && codeOf(keys[start - 1], least, scale) === code) start--;
    while (i < to && codeOf(keys[i], least, scale) === code) i++;
    sortRange(keys, rows, start, i, spare);
  }
}

function codeOf(key: f64, least: f64, scale: f64): i32 {
  return i32(reinterpret<i64>((key - least) * scale + TWO_TO_52));
}

function sortByCodes(
  keys: Doubles,
  rows: Ints,
  from: i32,
  length: i32,
  least: f64,
  scale: f64,
  bits: i32,
  oldKeys: Doubles,
): void {
  const oldRows = changetype<Ints>(addressOf(oldKeys, length));
  const codes = changetype<Ints>(addressOf(oldRows, length));
  const halfSorted = changetype<Ints>(addressOf(codes, length));
  const mask = (1 << bits) - 1;
  for (let digit = 0; digit <= mask; digit++) lowStarts[digit] = highStarts[digit] = 0;
  memory.copy(addressOf(oldKeys, 0), addressOf(keys, from), 8 * length);
  memory.copy(addressOf(oldRows, 0), addressOf(rows, from), 4 * length);
  for (let i = 0; i < length; i++) codes[i] = codeOf(oldKeys[i], least, scale);
  // Each loop loads its next item before it stores, so that the load need not wait for the store's address.
  for (let i = 0, next = codes[0]; i < length; i++) {
    const code = next;
    next = codes[i + 1];
    lowStarts[code & mask]++;
    highStarts[code >> bits]++;
  }
  for (let digit = 0, low = 0, high = from; digit <= mask; digit++) {
    const lowCount = lowStarts[digit];
    const highCount = highStarts[digit];
    lowStarts[digit] = low;
    highStarts[digit] = high;
    low += lowCount;
    high += highCount;
  }
  for (let i = 0, next = codes[0]; i < length; i++) {
    const code = next;
    next = codes[i + 1];
    halfSorted[takeNext(lowStarts, code & mask)] = (i << bits) | (code >> bits);
  }
  for (let i = 0, next = halfSorted[0]; i < length; i++) {
    const entry = next;
    next = halfSorted[i + 1];
    const key = oldKeys[entry >> bits];
    const row = oldRows[entry >> bits];
    const at = takeNext(highStarts, entry & mask);
    keys[at] = key;
    rows[at] = row;
  }
}

function takeNext(starts: Ints, digit: i32): i32 {
  const place = starts[digit];
  starts[digit] = place + 1;
  return place;
}

function sortByInserting(keys: Doubles, rows: Ints, from: i32, to: i32): void {
  for (let i = from + 1; i < to; i++) {
    const key = keys[i];
    const row = rows[i];
    let at = i;
    for (; at > from && keys[at - 1] > key; at--) {
      keys[at] = keys[at - 1];
      rows[at] = rows[at - 1];
    }
    keys[at] = key;
    rows[at] = row;
  }
}

/** For ranges so wide or so narrow that the codes overflow. Returns where the keys at or above `middle` begin. */
function splitAt(keys: Doubles, rows: Ints, from: i32, to: i32, middle: f64, aboveKeys: Doubles): i32 {
  const aboveRows = changetype<Ints>(addressOf(aboveKeys, to - from));
  let border = from;
  for (let i = from; i < to; i++) {
    const key = keys[i];
    aboveKeys[i - border] = keys[border] = key;
    aboveRows[i - border] = rows[border] = rows[i];
    border += i32(key < middle);
  }
  memory.copy(addressOf(keys, border), addressOf(aboveKeys, 0), 8 * (to - border));
  memory.copy(addressOf(rows, border), addressOf(aboveRows, 0), 4 * (to - border));
  return border;
}
