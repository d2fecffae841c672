/**
 * Reads the numbers that programs write straight from a column's bytes. Any other text is left to the general readers.
 *
 *     text                   value                 kind
 *     -12.5, 1.5e-05         as Number() has it    REAL
 *     700, 007, 700.0        700, 7, 700           INTEGER, PADDED, WHOLE
 *     9007199254740993       2^53, and low 1       WIDE
 *     +1, 1,5, .5, NA, -0    0                     UNUSUAL
 */
import type { StringColumn } from "../columns/column.ts";
import { Kind } from "./kinds.ts";

/** The kind of a text that is not a plain number. It takes the bit of a kind that no plain number has. */
export const UNUSUAL = Kind.COMMA;

export interface PlainNumbers {
  /** The nearest doubles. */
  readonly values: Float64Array;
  /** As a `NumberColumn` has it, if any row is `WIDE`. */
  readonly low: Float64Array | null;
  /** Each row's `kindOfText`, or `UNUSUAL`, or 0 where it is NULL. */
  readonly kinds: Uint8Array;
  /** All the kinds together. */
  readonly seen: number;
  /** Whether a number has a point that cannot be one between thousands. */
  readonly showsPoint: boolean;
}

/** The numbers that a reader has found beside a column's texts, perhaps in another thread. */
export const KNOWN_NUMBERS = new WeakMap<StringColumn, PlainNumbers>();

export function plainNumbersOf(column: StringColumn): PlainNumbers {
  return KNOWN_NUMBERS.get(column) ?? readPlainNumbers(column);
}

const PLUS = 43;
const MINUS = 45;
const ZERO = 48;
const LOWER_E = 101;
const LONGEST_BYTES = 40;
/** Below this, one more digit leaves an integer exact. */
const ROOM_FOR_A_DIGIT = 9e14;
const TAIL_DIGITS = 7;
/** All that a double holds exactly. */
const POWERS_OF_TEN = Float64Array.from({ length: 23 }, (_, exponent) => Number(`1e${exponent}`));

function readPlainNumbers({ texts: { bytes, offsets }, codes, nulls, length }: StringColumn): PlainNumbers {
  const values = new Float64Array(length);
  const kinds = new Uint8Array(length);
  let low: Float64Array | null = null;
  let seen = 0;
  let showsPoint = false;
  for (let row = 0; row < length; row++) {
    if (nulls !== null && nulls[row] === 1) continue;
    const start = offsets[codes[row]];
    const end = offsets[codes[row] + 1];
    const first = start < end && bytes[start] === MINUS ? start + 1 : start;
    // The digits, without their point, spell head × 10^tailDigits + tail.
    let head = 0;
    let tail = 0;
    let tailDigits = 0;
    let point = -1;
    let at = end - start > LONGEST_BYTES ? end : first;
    for (; at < end; at++) {
      const digit = bytes[at] - 48;
      if (digit >>> 0 > 9) {
        if (digit !== -2 || point >= 0) break;
        point = at;
      } else if (head < ROOM_FOR_A_DIGIT) {
        head = head * 10 + digit;
      } else {
        tail = tail * 10 + digit;
        tailDigits++;
      }
    }
    const decimals = point < 0 ? 0 : at - point - 1;
    const exponent = at === end ? 0 : exponentIn(bytes, at, end);
    let kind: number = UNUSUAL;
    if (end - start <= LONGEST_BYTES && at > first && point !== first && point !== at - 1 && exponent !== NO_EXPONENT) {
      let value = head;
      let rest = 0;
      if (tailDigits > 0 && tailDigits <= TAIL_DIGITS) {
        const product = head * POWERS_OF_TEN[tailDigits];
        const missing = productError(head, POWERS_OF_TEN[tailDigits], product) + tail;
        value = product + missing;
        rest = missing - (value - product);
      }
      const scale = decimals - exponent;
      if (tailDigits > TAIL_DIGITS || scale < 0 || scale >= POWERS_OF_TEN.length) value = Number.NaN;
      else if (rest === 0) value /= POWERS_OF_TEN[scale];
      else if (scale > 0) value = quotient(value, rest, POWERS_OF_TEN[scale]);
      if (Number.isNaN(value)) value = Number(bytes.toString("latin1", first, end));

      const isSafe = value <= Number.MAX_SAFE_INTEGER;
      const beginsWithZero = bytes[first] === ZERO;
      if (point >= 0 || at < end) {
        const isWhole = at === end && Math.floor(value) === value && areZeros(bytes, point + 1, end);
        if (isSafe) kind = isWhole ? Kind.WHOLE : Kind.REAL;
        if (isSafe && point >= 0 && (decimals !== 3 || point - first > 3 || beginsWithZero || at < end))
          showsPoint = true;
      } else if (isSafe) {
        if (value > 0 || first === start) kind = beginsWithZero && end - first > 1 ? Kind.PADDED : Kind.INTEGER;
      } else if (value < 2 ** 63 && !beginsWithZero) {
        kind = Kind.WIDE;
        low ??= new Float64Array(length);
        low[row] = first === start ? rest : 0 - rest;
      }
      if (kind !== UNUSUAL) values[row] = first === start ? value : -value;
    }
    kinds[row] = kind;
    seen |= kind;
  }
  return { values, low, kinds, seen, showsPoint };
}

const NO_EXPONENT = 10_000;

/** The exponent that text like `e-05` spells, or `NO_EXPONENT`. */
function exponentIn(bytes: Buffer, from: number, end: number): number {
  const sign = bytes[from + 1];
  const first = sign === MINUS || sign === PLUS ? from + 2 : from + 1;
  if ((bytes[from] | 32) !== LOWER_E || first >= end || end - first > 3) return NO_EXPONENT;
  let exponent = 0;
  for (let at = first; at < end; at++) {
    const digit = bytes[at] - ZERO;
    if (digit < 0 || digit > 9) return NO_EXPONENT;
    exponent = exponent * 10 + digit;
  }
  return sign === MINUS ? 0 - exponent : exponent;
}

function areZeros(bytes: Buffer, from: number, end: number): boolean {
  for (let at = from; at < end; at++) if (bytes[at] !== ZERO) return false;
  return true;
}

/** Exactly what rounding took from the `product` of a and b, by Dekker's splitting of each into halves. */
function productError(a: number, b: number, product: number): number {
  const aHigh = a * 134_217_729 - (a * 134_217_729 - a);
  const bHigh = b * 134_217_729 - (b * 134_217_729 - b);
  return aHigh * bHigh - product + aHigh * (b - bHigh) + (a - aHigh) * bHigh + (a - aHigh) * (b - bHigh);
}

/**
 * The double nearest to (high + low) / divisor, or NaN if that is too near the middle of two to tell. The correction is
 * right to 51 bits, so the true quotient lies between the two sums.
 */
function quotient(high: number, low: number, divisor: number): number {
  const rough = high / divisor;
  const product = rough * divisor;
  const correction = (high - product - productError(rough, divisor, product) + low) / divisor;
  const nearest = rough + correction * (1 + 1e-12);
  return nearest === rough + correction * (1 - 1e-12) ? nearest : Number.NaN;
}
