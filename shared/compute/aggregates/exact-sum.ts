/**
 * Sums that lose nothing, so that a value taken away leaves no trace: 1e16 + 1 + 1 − 1e16 is 2.
 *
 * A sum is two doubles in neighbouring cells, plus a spill. What rounding takes from the first cell goes to the
 * second; what it takes from the second, which few data ever need, goes to the spill: a big integer counting
 * units of 2^−1074, the smallest double. NaN and the infinities are counted in the spill's top digits.
 */
import { kernels } from "../../base/kernels.ts";
import { blank } from "../../base/workspace.ts";
import type { Input } from "./aggregate.ts";
import { type Dyadic, dyadicOf, nearestQuotient, plus, UNIT_EXPONENT } from "./dyadic.ts";
import { type States, setExtra } from "./states.ts";

const COUNTER_BITS = 64n;
/** Finite sums stay far below this bit. */
const FINITE_BITS = 2200n;
const POSITIVE_INFINITY = 1n << FINITE_BITS;
const NEGATIVE_INFINITY = POSITIVE_INFINITY << COUNTER_BITS;
const NOT_A_NUMBER = NEGATIVE_INFINITY << COUNTER_BITS;

export function addExactly(states: States, cell: number, value: number): void {
  const { cells } = states;
  const high = cells[cell] + value;
  const error = roundingError(cells[cell], value, high);
  const low = cells[cell + 1] + error;
  const lost = roundingError(cells[cell + 1], error, low);
  if (Number.isNaN(lost)) {
    addToSpill(states, cell, toUnits(value));
    return;
  }
  cells[cell] = high;
  cells[cell + 1] = low;
  if (lost !== 0) addToSpill(states, cell, toUnits(lost));
}

/** Adds each `values[rows[i]]` to the sum at `lane` of `groups[i]`. */
export function addAll(states: States, lane: number, values: Float64Array, input: Input): void {
  const { groups, count, spread } = input;
  const { cells, width } = states;
  if (!spread) {
    addInStretches(states, lane, values, input);
    return;
  }
  const parts = blank(Float64Array, 4);
  if (spread === "one group" && count > 0 && kernels.sumExactly(values, count, parts)) {
    for (const part of parts) addExactly(states, groups[0] * width + lane, part);
    return;
  }
  const leftOut = blank(Int32Array, count);
  for (const row of leftOut.subarray(0, kernels.addToSums(values, groups, count, width, lane, cells, leftOut)))
    addExactly(states, groups[row] * width + lane, values[row]);
}

/** While rows stay in one group, its sum stays in registers. */
function addInStretches(states: States, lane: number, values: Float64Array, { rows, groups, count }: Input): void {
  const { cells, width } = states;
  for (let i = 0; i < count; ) {
    const group = groups[i];
    const cell = group * width + lane;
    let high = cells[cell];
    let low = cells[cell + 1];
    for (; i < count && groups[i] === group; i++) {
      const value = values[rows[i]];
      const error = roundingError(high, value, high + value);
      if (roundingError(low, error, low + error) !== 0) break;
      high += value;
      low += error;
    }
    cells[cell] = high;
    cells[cell + 1] = low;
    if (i < count && groups[i] === group) addExactly(states, cell, values[rows[i++]]);
  }
}

/** Adds `sign` times the sum at `source` in `from`. */
export function addSum(states: States, cell: number, from: States, source: number, sign: number): void {
  addExactly(states, cell, sign * from.cells[source]);
  if (from.cells[source + 1] !== 0) addExactly(states, cell, sign * from.cells[source + 1]);
  if (from.extras?.has(source)) addToSpill(states, cell, BigInt(sign) * spillAt(from, source));
}

/** The double nearest to the sum. */
export function roundedSum(states: States, cell: number): number {
  if (!states.extras?.has(cell)) return states.cells[cell] + states.cells[cell + 1] + 0;
  const units = unitsAt(states, cell);
  const finite = BigInt.asIntN(Number(FINITE_BITS), units);
  const counters = units - finite;
  if (counters === 0n) return nearestQuotient({ digits: finite, exponent: UNIT_EXPONENT }, 1n);
  if (counters < NEGATIVE_INFINITY) return Infinity;
  return counters < NOT_A_NUMBER && counters % NEGATIVE_INFINITY === 0n ? -Infinity : Number.NaN;
}

/** The sum, if only integers were added. */
export function integerSum(states: States, cell: number): bigint {
  return unitsAt(states, cell) >> BigInt(-UNIT_EXPONENT);
}

/** The sum itself, or undefined if a NaN or an infinity is in it. */
export function exactSum(states: States, cell: number): Dyadic | undefined {
  const spill = spillAt(states, cell);
  if (spill !== BigInt.asIntN(Number(FINITE_BITS), spill)) return undefined;
  const [high, low] = [states.cells[cell], states.cells[cell + 1]];
  return plus(plus(dyadicOf(high), dyadicOf(low)), { digits: spill, exponent: UNIT_EXPONENT });
}

/** Knuth's two-sum: exactly a + b − sum, or NaN if any of them is not finite. */
function roundingError(a: number, b: number, sum: number): number {
  const bPart = sum - a;
  return a - (sum - bPart) + (b - bPart);
}

export function spillAt(states: States, cell: number): bigint {
  const extra = states.extras?.get(cell);
  return typeof extra === "bigint" ? extra : 0n;
}

export function addToSpill(states: States, cell: number, units: bigint): void {
  setExtra(states, cell, spillAt(states, cell) + units || undefined);
}

function unitsAt(states: States, cell: number): bigint {
  return toUnits(states.cells[cell]) + toUnits(states.cells[cell + 1]) + spillAt(states, cell);
}

function toUnits(value: number): bigint {
  if (Number.isNaN(value)) return NOT_A_NUMBER;
  if (!Number.isFinite(value)) return value > 0 ? POSITIVE_INFINITY : NEGATIVE_INFINITY;
  const { digits, exponent } = dyadicOf(value);
  return digits << BigInt(exponent - UNIT_EXPONENT);
}
