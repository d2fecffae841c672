import { asNumbers, buildColumn } from "../columns/column.ts";
import { checkedInteger } from "../expressions/arithmetic.ts";
import { type DataType, isInteger, isNumeric, type Value } from "../values/types.ts";
import type { Accumulator, AggregateFunction, Partial } from "./aggregate.ts";
import { addLane, countKnown } from "./count.ts";
import { addExactly, addSum, integerSum, roundedSum } from "./exact-sum.ts";
import type { States } from "./states.ts";

export const sum: AggregateFunction = {
  countsRepeats: true,
  subtracts: true,
  resultType: ([input]) => sumType(input),
  create: ([input], lane) =>
    summing(lane, (states, cell) => {
      const rounded = roundedSum(states, cell);
      const isWhole = isInteger(input) || input === "interval";
      return isWhole && !Number.isSafeInteger(rounded) ? checkedInteger(integerSum(states, cell)) : rounded;
    }),
};

export const avg: AggregateFunction = {
  countsRepeats: true,
  subtracts: true,
  resultType: ([input]) => (isNumeric(input) ? "double" : sumType(input)),
  create: ([input], lane) =>
    summing(lane, (states, cell) => {
      const mean = roundedSum(states, cell) / states.cells[cell - 1];
      return input === "interval" ? checkedInteger(BigInt(Math.round(mean))) : mean;
    }),
};

function sumType(input: DataType): DataType | undefined {
  if (isNumeric(input)) return isInteger(input) ? "int64" : "double";
  return input === "interval" ? input : undefined;
}

/** Three lanes: the count of inputs that are not NULL, and their exact sum. A dozen additions for each row. */
function summing(lane: number, finish: (states: States, sumCell: number) => Value): Accumulator {
  const combine = (states: States, partial: Partial, sign: number): void => {
    const { width } = states;
    addLane(states, lane, partial, sign);
    for (let i = 0; i < partial.groups.length; i++) {
      addSum(
        states,
        partial.groups[i] * width + lane + 1,
        partial.states,
        (partial.start + i) * width + lane + 1,
        sign,
      );
    }
  };
  return {
    width: 3,
    add(states, input) {
      const { rows, groups, count } = input;
      const { values, low } = asNumbers(input.columns[0]);
      countKnown(states, lane, input);
      for (let i = 0; i < count; i++) addExactly(states, groups[i] * states.width + lane + 1, values[rows[i]]);
      if (low) for (let i = 0; i < count; i++) addExactly(states, groups[i] * states.width + lane + 1, low[rows[i]]);
    },
    merge: (states, partial) => combine(states, partial, 1),
    retract: (states, partial) => combine(states, partial, -1),
    results: (states, groups) =>
      buildColumn("double", groups.length, (i) => {
        const cell = groups[i] * states.width + lane;
        return states.cells[cell] === 0 ? null : finish(states, cell + 1);
      }),
  };
}
