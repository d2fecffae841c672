/**
 * The digits that `String(value)` gives a double, several times as fast.
 *
 * The value is scaled exactly, as a sum of two doubles, to have 17 digits before the point. Of the nearest multiples of
 * 100, 10 and 1, the first that lies within half a step of it reads back as the same double. Below a power of two
 * the steps are shorter, but those in range have at most 15 digits, and so are found exactly.
 */

const POWERS_OF_TEN = Float64Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));
/** The values that it takes have binary exponents within this. */
const MOST_EXPONENT = 64;
const HALF_STEPS = Float64Array.from({ length: 2 * MOST_EXPONENT }, (_, i) => 2 ** (i - MOST_EXPONENT - 53));
/** Multiplying by it splits a double into two halves, whose products are exact. */
const SPLITTER = 2 ** 27 + 1;
/** Far more than the one rounding below can err by. */
const DOUBT = 1e-6;

const bits = new DataView(new ArrayBuffer(8));

/** The first nine and the last eight digits of the value that was found last, and how many lie before its point. */
export const digits = { first: 0, last: 0, whole: 0 };

/** Sets `digits` for a positive value. Returns false for one that is very large or small, or near a tie. */
export function findDigits(value: number): boolean {
  if (!(value >= 1e-5 && value < 1e15)) return false;
  bits.setFloat64(0, value);
  const exponent = (bits.getInt32(0) >> 20) - 1023;
  let power = 16 - Math.floor(exponent * Math.log10(2));
  if (value * POWERS_OF_TEN[power] >= 1e17) power--;
  const scale = POWERS_OF_TEN[power];
  const scaled = value * scale;
  const first = Math.floor(scaled / 1e8);
  const rest = scaled - first * 1e8 + errorOfProduct(value, scale, scaled);
  const reach = HALF_STEPS[exponent + MOST_EXPONENT] * scale;
  for (let unit = 100; unit >= 1; unit /= 10) {
    const last = Math.floor(rest / unit + 0.5) * unit;
    const distance = Math.abs(last - rest);
    if (distance > reach + DOUBT) continue;
    if (distance > Math.min(reach, unit / 2) - DOUBT) return false;
    const carry = Math.floor(last / 1e8);
    digits.first = (first + carry) | 0;
    digits.last = (last - carry * 1e8) | 0;
    digits.whole = 17 - power;
    return digits.first >= 1e8 && digits.first < 1e9;
  }
  return false;
}

/** What rounding took from `product`, by Dekker's method. */
function errorOfProduct(a: number, b: number, product: number): number {
  const aHigh = SPLITTER * a - (SPLITTER * a - a);
  const bHigh = SPLITTER * b - (SPLITTER * b - b);
  const aLow = a - aHigh;
  const bLow = b - bHigh;
  return aHigh * bHigh - product + aHigh * bLow + aLow * bHigh + aLow * bLow;
}
