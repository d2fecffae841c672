/** Reads numbers from texts, as `shared/data/values/plain-numbers.ts` describes. */
import { addressOf, Bytes, Doubles, Ints, Out, productError } from "./common";

/** JavaScript's `Number` of the bytes between two addresses. */
declare function numberIn(from: usize, to: usize): f64;

// As `Kind` has them.
const INTEGER = 1;
const PADDED = 2;
const WIDE = 4;
const WHOLE = 32;
const REAL = 64;
const UNUSUAL = 128;
const SHOWS_POINT = 256;

const PLUS = 43;
const MINUS = 45;
const POINT = 46;
const ZERO = 48;
const LOWER_E = 101;
const LONGEST_BYTES = 40;
const NO_EXPONENT = 10_000;
/** So many digits always fit 64 bits. */
const MOST_DIGITS = 19;
/** A double holds the powers of ten up to this one exactly. */
const MOST_SCALE = 22;

const POWERS_OF_TEN: Doubles = [
  1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20,
  1e21, 1e22,
];
const FACTORS: Ints = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/** Returns all the kinds together, with `SHOWS_POINT`. */
export function readPlainNumbers(
  bytes: Bytes,
  offsets: Ints,
  codes: Ints,
  nulls: Bytes | null,
  count: i32,
  values: Out<Doubles>,
  low: Out<Doubles>,
  kinds: Out<Bytes>,
): i32 {
  let seen = 0;
  for (let row = 0; row < count; row++) {
    values[row] = low[row] = 0;
    const start = addressOf(bytes, offsets[codes[row]]);
    const end = addressOf(bytes, offsets[codes[row] + 1]);
    const kind = nulls && nulls[row] === 1 ? 0 : inline.always(readNumber(start, end, values, low, row));
    kinds[row] = u8(kind);
    seen |= kind;
  }
  return seen;
}

/** What the digits so far spell without their point. It is wrong if they are too many. */
let digits: u64 = 0;

/** Returns the kind. */
function readNumber(start: usize, end: usize, values: Doubles, low: Doubles, row: i32): i32 {
  const isNegative = start < end && load<u8>(start) === MINUS;
  const first = start + usize(isNegative);
  digits = 0;
  const point = inline.always(readDigits(first, end));
  const hasPoint = point < end && load<u8>(point) === POINT;
  const stop = hasPoint ? inline.always(readDigits(point + 1, end)) : point;
  const decimals = hasPoint ? i32(stop - point) - 1 : 0;
  const exponent = stop === end ? 0 : exponentIn(stop, end);
  if (i32(end - start) > LONGEST_BYTES || point === first || (hasPoint && decimals === 0) || exponent === NO_EXPONENT)
    return UNUSUAL;

  const fits = i32(point - first) + decimals <= MOST_DIGITS || countFromNonzero(first, stop) <= MOST_DIGITS;
  let value = fits ? inline.always(scaled(digits, decimals - exponent)) : NaN;
  if (Number.isNaN(value)) value = numberIn(first, end);
  const isSafe = value <= f64.MAX_SAFE_INTEGER;
  const beginsWithZero = load<u8>(first) === ZERO;
  let kind = UNUSUAL;
  if (hasPoint || stop < end) {
    const isWhole = stop === end && floor(value) === value && countFromNonzero(point + 1, end) === 0;
    const showsPoint = hasPoint && (decimals !== 3 || point - first > 3 || beginsWithZero || stop < end);
    if (isSafe) kind = (isWhole ? WHOLE : REAL) | (showsPoint ? SHOWS_POINT : 0);
  } else if (isSafe) {
    if (value > 0 || !isNegative) kind = beginsWithZero && end - first > 1 ? PADDED : INTEGER;
  } else if (value < 9223372036854775808.0 && !beginsWithZero) {
    kind = WIDE;
    low[row] = f64(isNegative ? i64(value) - i64(digits) : i64(digits) - i64(value));
  }
  if (kind !== UNUSUAL) values[row] = isNegative ? -value : value;
  return kind;
}

/** Adds to `digits`, up to eight at a time. Returns where they stop. */
function readDigits(from: usize, end: usize): usize {
  let at = from;
  for (let count = 8; count === 8; at += count) {
    const word = load<u64>(at) ^ 0x3030303030303030;
    const others = (word | (word + 0x7676767676767676)) & 0x8080808080808080;
    count = min(i32(ctz(others)) >> 3, i32(end - at));
    if (count === 0) break;
    // Neighbours are joined: digits into pairs, those into fours, and those into one number.
    let joined = word << (64 - 8 * count);
    joined = (joined * 10 + (joined >> 8)) & 0x00ff00ff00ff00ff;
    joined = (joined * 100 + (joined >> 16)) & 0x0000ffff0000ffff;
    digits = digits * u64(FACTORS[count]) + ((joined * 10_000 + (joined >> 32)) & 0xffffffff);
  }
  return at;
}

/** The bytes from the first that is neither 0 nor a point. */
function countFromNonzero(from: usize, end: usize): i32 {
  let at = from;
  while (at < end && (load<u8>(at) === ZERO || load<u8>(at) === POINT)) at++;
  return i32(end - at);
}

/** The exponent that text like `e-05` spells, or `NO_EXPONENT`. */
function exponentIn(from: usize, end: usize): i32 {
  const sign = load<u8>(from + 1);
  const first = sign === MINUS || sign === PLUS ? from + 2 : from + 1;
  if ((load<u8>(from) | 32) !== LOWER_E || first >= end || end - first > 3) return NO_EXPONENT;
  let exponent = 0;
  for (let at = first; at < end; at++) {
    const digit = i32(load<u8>(at)) - ZERO;
    if (digit < 0 || digit > 9) return NO_EXPONENT;
    exponent = exponent * 10 + digit;
  }
  return sign === MINUS ? -exponent : exponent;
}

/**
 * The double nearest to `whole` / 10^`scale`, or NaN if that cannot be told here. The correction is right to 51 bits,
 * so the true quotient lies between the two sums.
 */
function scaled(whole: u64, scale: i32): f64 {
  if (scale < 0 || scale > MOST_SCALE || i64(whole) < 0) return NaN;
  const high = f64(i64(whole));
  const divisor = POWERS_OF_TEN[scale];
  const rough = high / divisor;
  if (scale === 0 || high <= f64.MAX_SAFE_INTEGER) return rough;
  const rest = f64(i64(whole - u64(high)));
  const product = rough * divisor;
  const correction = (high - product - productError(rough, divisor, product) + rest) / divisor;
  const nearest = rough + correction * (1 + 1e-12);
  return nearest === rough + correction * (1 - 1e-12) ? nearest : NaN;
}
