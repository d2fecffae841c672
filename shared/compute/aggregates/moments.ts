/**
 * The sums of some inputs, and of their products, all exact. So nΣxy − ΣxΣy loses nothing, however large the values are
 * beside their spread.
 *
 * Lanes: the count of rows in which no input is NULL, two for each input's sum, and three for each product's sum. The
 * last of those has as its extra the products that are too large or too small for doubles.
 */

import { kernels } from "../../base/kernels.ts";
import { blank, briefly } from "../../base/workspace.ts";
import { asNumbers, buildColumn, type Column, isNull, takeNumbers } from "../../data/columns/column.ts";
import { endsOf } from "../../data/columns/ends.ts";
import { pickRows, rowsThat, sharedRows } from "../../data/columns/rows.ts";
import type { Accumulator, Input, Partial } from "./aggregate.ts";
import { addLane, countKnown } from "./count.ts";
import { type Dyadic, dyadicOf, minus, plus, times, wholeDyadic } from "./dyadic.ts";
import { addAll, addSum, addToSpill, exactSum, spillAt } from "./exact-sum.ts";
import type { States } from "./states.ts";

/** The exponent of the smallest product of two doubles. */
const LEAST_EXPONENT = -2148;

/** What a group with some rows has. A sum is undefined if a NaN or an infinity is in it. */
export interface Sums {
  readonly count: bigint;
  readonly ofInputs: readonly (Dyadic | undefined)[];
  /** For each product xy: nΣxy − ΣxΣy. */
  readonly centred: readonly (Dyadic | undefined)[];
}

export class Moments implements Accumulator {
  readonly width: number;
  private readonly sumLanes: readonly number[];
  private readonly productLanes: readonly number[];

  constructor(
    private readonly lane: number,
    inputs: number,
    /** Each as the indexes of its two inputs. */
    private readonly products: readonly (readonly [number, number])[],
    private readonly resultOf: (sums: Sums) => number | null,
  ) {
    this.sumLanes = Array.from({ length: inputs }, (_, i) => lane + 1 + 2 * i);
    this.productLanes = products.map((_, i) => lane + 1 + 2 * inputs + 3 * i);
    this.width = 1 + 2 * inputs + 3 * products.length;
  }

  add(states: States, given: Input): void {
    const input = withoutNulls(given);
    // A wide integer is the sum of two parts.
    const parts = input.columns.map(asNumbers).map(({ values, low }) => (low ? [values, low] : [values]));
    countKnown(states, this.lane, input);
    for (const [i, lane] of this.sumLanes.entries()) for (const part of parts[i]) addAll(states, lane, part, input);
    for (const [i, [x, y]] of this.products.entries())
      for (const first of parts[x])
        for (const second of parts[y]) addProducts(states, this.productLanes[i], first, second, input);
  }

  merge(states: States, partial: Partial): void {
    this.combine(states, partial, 1);
  }

  retract(states: States, partial: Partial): void {
    this.combine(states, partial, -1);
  }

  results(states: States, groups: Int32Array): Column {
    return buildColumn("double", groups.length, (i) => {
      const head = groups[i] * states.width;
      return states.cells[head + this.lane] === 0 ? null : this.resultOf(this.sumsAt(states, head));
    });
  }

  private combine(states: States, partial: Partial, sign: number): void {
    const { groups, states: from, start } = partial;
    addLane(states, this.lane, partial, sign);
    for (let i = 0; i < groups.length; i++) {
      const head = groups[i] * states.width;
      const source = (start + i) * states.width;
      for (const lane of this.sumLanes) addSum(states, head + lane, from, source + lane, sign);
      for (const lane of this.productLanes) {
        addSum(states, head + lane, from, source + lane, sign);
        if (from.extras?.has(source + lane + 2))
          addToSpill(states, head + lane + 2, BigInt(sign) * spillAt(from, source + lane + 2));
      }
    }
  }

  private sumsAt(states: States, head: number): Sums {
    const count = BigInt(states.cells[head + this.lane]);
    const ofInputs = this.sumLanes.map((lane) => exactSum(states, head + lane));
    const centred = this.products.map(([x, y], i) => {
      const cell = head + this.productLanes[i];
      const [first, second, ordinary] = [ofInputs[x], ofInputs[y], exactSum(states, cell)];
      if (!first || !second || !ordinary) return undefined;
      const all = plus(ordinary, { digits: spillAt(states, cell + 2), exponent: LEAST_EXPONENT });
      return minus(times(wholeDyadic(count), all), times(first, second));
    });
    return { count, ofInputs, centred };
  }
}

/** A NULL adds 0 to its own sums, but it must also keep the other input of its row out. */
function withoutNulls(input: Input): Input {
  const { columns, rows, groups, count } = input;
  if (columns.length === 1 || columns.every(({ nulls }) => !nulls)) return input;
  const known = rowsThat(count, (i) => !columns.some((column) => isNull(column, rows[i])));
  return { columns, rows: pickRows(rows, known), groups: pickRows(groups, known), count: known.length };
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
