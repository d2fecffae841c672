/** A number with finitely many binary digits: `digits` × 2^`exponent`. Sums and products of these are exact. */
export interface Dyadic {
  readonly digits: bigint;
  readonly exponent: number;
}

/** The exponent of the smallest double. */
export const UNIT_EXPONENT = -1074;

const double = new Float64Array(1);
const bits = new BigUint64Array(double.buffer);

/** `value` must be finite. */
export function dyadicOf(value: number): Dyadic {
  double[0] = Math.abs(value);
  const biased = Number(bits[0] >> 52n);
  const fraction = BigInt.asUintN(52, bits[0]);
  const digits = biased === 0 ? fraction : fraction | (1n << 52n);
  return { digits: value < 0 ? -digits : digits, exponent: Math.max(biased, 1) - 1 + UNIT_EXPONENT };
}

export function plus(a: Dyadic, b: Dyadic): Dyadic {
  if (a.digits === 0n || b.digits === 0n) return a.digits === 0n ? b : a;
  if (a.exponent < b.exponent) return plus(b, a);
  return { digits: (a.digits << BigInt(a.exponent - b.exponent)) + b.digits, exponent: b.exponent };
}

export function minus(a: Dyadic, b: Dyadic): Dyadic {
  return plus(a, { digits: -b.digits, exponent: b.exponent });
}

export function wholeDyadic(digits: bigint): Dyadic {
  return { digits, exponent: 0 };
}

export function times(a: Dyadic, b: Dyadic): Dyadic {
  return { digits: a.digits * b.digits, exponent: a.exponent + b.exponent };
}

/** The double nearest to a number divided by a positive integer. A tie goes to the even one. */
export function nearestQuotient({ digits, exponent }: Dyadic, divisor: bigint): number {
  if (digits <= 0n) return digits === 0n ? 0 : -nearestQuotient({ digits: -digits, exponent }, divisor);
  const shift = Math.max(0, 56 + bitLength(divisor) - bitLength(digits));
  const scaled = digits << BigInt(shift);
  const quotient = scaled / divisor;
  // A double has 53 digits, and none below the unit.
  const dropped = Math.max(bitLength(quotient) - 53, UNIT_EXPONENT - (exponent - shift));
  const kept = quotient >> BigInt(dropped);
  const rest = scaled - (kept << BigInt(dropped)) * divisor;
  const half = divisor << BigInt(dropped - 1);
  const roundsUp = rest > half || (rest === half && kept % 2n === 1n);
  return (Number(kept) + Number(roundsUp)) * 2 ** (exponent - shift + dropped);
}

function bitLength(value: bigint): number {
  const hex = value.toString(16);
  return 4 * hex.length + 28 - Math.clz32(Number.parseInt(hex[0], 16));
}
