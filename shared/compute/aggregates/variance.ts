/**
 * `VAR` and `STDDEV`, of a sample. The sum and the sum of squares are both exact, so (nΣx² − (Σx)²) / (n(n − 1)) is
 * rounded once: it is never negative, and large values with a small spread lose nothing.
 *
 * Lanes: the count of inputs that are not NULL, two for their sum, two for the sum of their squares, and one
 * whose extra holds the products that are too large or too small for doubles.
 */
import { asNumbers, buildColumn } from "../../data/columns/column.ts";
import { isNumeric } from "../../data/types.ts";
import type { AggregateFunction, Partial } from "./aggregate.ts";
import { addLane, countKnown } from "./count.ts";
import { type Dyadic, dyadicOf, nearestQuotient, plus, times } from "./dyadic.ts";
import { addExactly, addSum, addToSpill, exactSum, spillAt } from "./exact-sum.ts";
import type { States } from "./states.ts";

export const variance = spread((value) => value);
export const stddev = spread(Math.sqrt);

/** The exponent of the smallest product of two doubles. */
const LEAST_EXPONENT = -2148;
const SPLITTER = 2 ** 27 + 1;

function spread(finish: (variance: number) => number): AggregateFunction {
  return {
    countsRepeats: true,
    subtracts: true,
    resultType: ([input]) => (isNumeric(input) ? "double" : undefined),
    create: (_, lane) => ({
      width: 6,
      add(states, input) {
        const { rows, groups, count } = input;
        const { values, low } = asNumbers(input.columns[0]);
        countKnown(states, lane, input);
        for (let i = 0; i < count; i++) {
          const cell = groups[i] * states.width + lane;
          const value = values[rows[i]];
          addExactly(states, cell + 1, value);
          addProduct(states, cell + 3, value, value);
          if (low === null) continue;
          addExactly(states, cell + 1, low[rows[i]]);
          addProduct(states, cell + 3, 2 * value, low[rows[i]]);
          addProduct(states, cell + 3, low[rows[i]], low[rows[i]]);
        }
      },
      merge: (states, partial) => combine(states, lane, partial, 1),
      retract: (states, partial) => combine(states, lane, partial, -1),
      results: (states, groups) =>
        buildColumn("double", groups.length, (i) => {
          const cell = groups[i] * states.width + lane;
          return states.cells[cell] < 2 ? null : finish(varianceAt(states, cell));
        }),
    }),
  };
}

/** Dekker's product: a × b is exactly the rounded product plus an error that is itself a double. */
function addProduct(states: States, cell: number, a: number, b: number): void {
  if (b === 0 || !Number.isFinite(a)) return;
  const product = a * b;
  if (!(Math.abs(product) > 1e-250 && Math.abs(product) < 1e250)) {
    const { digits, exponent } = times(dyadicOf(a), dyadicOf(b));
    addToSpill(states, cell + 2, digits << BigInt(exponent - LEAST_EXPONENT));
    return;
  }
  const aHigh = a * SPLITTER - (a * SPLITTER - a);
  const bHigh = b * SPLITTER - (b * SPLITTER - b);
  addExactly(states, cell, product);
  addExactly(
    states,
    cell,
    aHigh * bHigh - product + aHigh * (b - bHigh) + (a - aHigh) * bHigh + (a - aHigh) * (b - bHigh),
  );
}

function combine(states: States, lane: number, partial: Partial, sign: number): void {
  const { groups, states: from, start } = partial;
  addLane(states, lane, partial, sign);
  for (let i = 0; i < groups.length; i++) {
    const cell = groups[i] * states.width + lane;
    const source = (start + i) * states.width + lane;
    addSum(states, cell + 1, from, source + 1, sign);
    addSum(states, cell + 3, from, source + 3, sign);
    if (from.extras?.has(source + 5)) addToSpill(states, cell + 5, BigInt(sign) * spillAt(from, source + 5));
  }
}

function varianceAt(states: States, cell: number): number {
  const n = BigInt(states.cells[cell]);
  const [sum, squares] = [exactSum(states, cell + 1), exactSum(states, cell + 3)];
  if (!sum || !squares) return Number.NaN;
  const whole = (digits: bigint): Dyadic => ({ digits, exponent: 0 });
  const allSquares = plus(squares, { digits: spillAt(states, cell + 5), exponent: LEAST_EXPONENT });
  return nearestQuotient(plus(times(whole(n), allSquares), times(whole(-1n), times(sum, sum))), n * (n - 1n));
}
