/**
 * `VAR` and `STDDEV`, of a sample. The sum and the sum of squares are both exact, so (nΣx² − (Σx)²) / (n(n − 1)) is
 * rounded once: it is never negative, and large values with a small spread lose nothing.
 *
 * Lanes: the count of inputs that are not NULL, two for their sum, two for the sum of their squares, and one
 * whose extra holds the products that are too large or too small for doubles.
 */

import { kernels } from "../../base/kernels.ts";
import { blank, briefly } from "../../base/workspace.ts";
import { asNumbers, buildColumn, takeNumbers } from "../../data/columns/column.ts";
import { endsOf } from "../../data/columns/ends.ts";
import { sharedRows } from "../../data/columns/rows.ts";
import { isNumeric } from "../../data/types.ts";
import type { AggregateFunction, Input, Partial } from "./aggregate.ts";
import { addLane, countKnown } from "./count.ts";
import { type Dyadic, dyadicOf, nearestQuotient, plus, times } from "./dyadic.ts";
import { addAll, addSum, addToSpill, exactSum, spillAt } from "./exact-sum.ts";
import type { States } from "./states.ts";

export const variance = spread((value) => value);
export const stddev = spread(Math.sqrt);

/** The exponent of the smallest product of two doubles. */
const LEAST_EXPONENT = -2148;

function spread(finish: (variance: number) => number): AggregateFunction {
  return {
    countsRepeats: true,
    subtracts: true,
    resultType: ([input]) => (isNumeric(input) ? "double" : undefined),
    create: (_, lane) => ({
      width: 6,
      add(states, input) {
        const { values, low } = asNumbers(input.columns[0]);
        countKnown(states, lane, input);
        addAll(states, lane + 1, values, input);
        addProducts(states, lane + 3, values, values, input);
        if (low === null) return;
        // (v + l)² is v² + 2vl + l².
        addAll(states, lane + 1, low, input);
        for (const factors of [values, values, low]) addProducts(states, lane + 3, factors, low, input);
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

/** a × b is exactly the rounded product plus an error that is itself a double, unless it is very large or small. */
function addProducts(states: States, lane: number, firsts: Float64Array, seconds: Float64Array, input: Input): void {
  const { groups, count } = input;
  briefly(() => {
    const [a, b] = [firsts, seconds].map((values) =>
      input.spread ? values : takeNumbers(values, input.rows.subarray(0, count)),
    );
    const [products, errors, leftOut] = [
      blank(Float64Array, count),
      blank(Float64Array, count),
      blank(Int32Array, count),
    ];
    for (const i of leftOut.subarray(0, kernels.multiplyExactly(a, b, count, products, errors, leftOut))) {
      const { digits, exponent } = times(dyadicOf(a[i]), dyadicOf(b[i]));
      addToSpill(states, groups[i] * states.width + lane + 2, digits << BigInt(exponent - LEAST_EXPONENT));
    }
    const inOrder = { ...input, rows: sharedRows(count) };
    addAll(states, lane, products, inOrder);
    const { least, most } = endsOf(errors);
    if (least < 0 || most > 0) addAll(states, lane, errors, inOrder);
  });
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
