/** Variances, correlations and regressions, as in DuckDB. Each is computed from exact sums. */
import { isNumeric } from "../../data/types.ts";
import type { AggregateFunction } from "./aggregate.ts";
import { type Dyadic, minus, nearestQuotient, times, wholeDyadic } from "./dyadic.ts";
import { Moments, type Sums } from "./moments.ts";

const [Y, X] = [0, 1];

export const variance = spread(1n, (value) => value);
export const stddev = spread(1n, Math.sqrt);
export const variancePop = spread(0n, (value) => value);
export const stddevPop = spread(0n, Math.sqrt);

export const slope = ofTwo(
  [
    [Y, X],
    [X, X],
  ],
  ({ centred: [xy, xx] }) => quotient(xy, xx),
);

export const intercept = ofTwo(
  [
    [Y, X],
    [X, X],
  ],
  ({ count, ofInputs: [y, x], centred: [xy, xx] }) => {
    if (xx?.digits === 0n) return null;
    return y && x && xy && xx ? quotient(minus(times(y, xx), times(x, xy)), times(wholeDyadic(count), xx)) : Number.NaN;
  },
);

export const correlation = ofTwo(
  [
    [Y, X],
    [X, X],
    [Y, Y],
  ],
  ({ centred: [xy, xx, yy] }) =>
    xy && xx && yy ? (xy.digits < 0n ? -1 : 1) * Math.sqrt(quotient(times(xy, xy), times(xx, yy))) : Number.NaN,
);

/** A sample has one degree of freedom `fewer` than it has rows. */
function spread(fewer: bigint, finish: (variance: number) => number): AggregateFunction {
  return ofMoments([[0, 0]], ({ count, centred: [xx] }) =>
    count === fewer ? null : finish(quotient(xx, wholeDyadic(count * (count - fewer)))),
  );
}

function ofTwo(...definition: Parameters<typeof ofMoments>): AggregateFunction {
  return { ...ofMoments(...definition), twoArguments: "y, and then x" };
}

function ofMoments(products: readonly [number, number][], resultOf: (sums: Sums) => number | null): AggregateFunction {
  return {
    countsRepeats: true,
    subtracts: true,
    resultType: (inputs) => (inputs.every(isNumeric) ? "double" : undefined),
    create: (inputs, lane) => new Moments(lane, inputs.length, products, resultOf),
  };
}

/** The divisor is never negative. */
function quotient(dividend: Dyadic | undefined, divisor: Dyadic | undefined): number {
  if (!dividend || !divisor || divisor.digits === 0n) return Number.NaN;
  return nearestQuotient({ digits: dividend.digits, exponent: dividend.exponent - divisor.exponent }, divisor.digits);
}
