import { asNumbers, type Column, type NumberColumn, numberColumn } from "../../data/columns/column.ts";
import type { OnFailure } from "../../data/columns/frame.ts";
import { type DataType, isInteger, isNumeric } from "../../data/types.ts";
import { areSafe, checkedInteger } from "../expressions/arithmetic.ts";
import { computeColumn } from "../expressions/function.ts";
import type { Accumulator, AggregateFunction, Partial } from "./aggregate.ts";
import { addLane, countKnown } from "./count.ts";
import { addAll, addSum, integerSum, roundedSum } from "./exact-sum.ts";
import type { States } from "./states.ts";

export const sum: AggregateFunction = {
  countsRepeats: true,
  subtracts: true,
  canFail: (result) => result !== "double",
  resultType: ([input]) => sumType(input),
  create: ([input], lane) =>
    summing(lane, (states, groups, onFailure) => {
      const sums = quotients(states, lane, groups, false);
      if (sumType(input) === "double" || areSafe(sums.values)) return sums;
      return whole(sums, onFailure, (i) => integerSum(states, groups[i] * states.width + lane + 1));
    }),
};

export const avg: AggregateFunction = {
  countsRepeats: true,
  subtracts: true,
  resultType: ([input]) => (isNumeric(input) ? "double" : sumType(input)),
  create: ([input], lane) =>
    summing(lane, (states, groups, onFailure) => {
      const means = quotients(states, lane, groups, true);
      return input === "interval" ? whole(means, onFailure, (i) => BigInt(Math.round(means.values[i]))) : means;
    }),
};

function sumType(input: DataType): DataType | undefined {
  if (isNumeric(input)) return isInteger(input) ? "int64" : "double";
  return input === "interval" ? input : undefined;
}

/** Three lanes: the count of inputs that are not NULL, and their exact sum. A dozen additions for each row. */
function summing(lane: number, results: Accumulator["results"]): Accumulator {
  const combine = (states: States, partial: Partial, sign: number): void => {
    const { groups, states: from, start } = partial;
    const { width } = states;
    addLane(states, lane, partial, sign);
    for (let i = 0; i < groups.length; i++)
      addSum(states, groups[i] * width + lane + 1, from, (start + i) * width + lane + 1, sign);
  };
  return {
    width: 3,
    add(states, input) {
      const { values, low } = asNumbers(input.columns[0]);
      countKnown(states, lane, input);
      addAll(states, lane + 1, values, input);
      if (low) addAll(states, lane + 1, low, input);
    },
    merge: (states, partial) => combine(states, partial, 1),
    retract: (states, partial) => combine(states, partial, -1),
    results,
  };
}

/** Each group's rounded sum, or with `byCount` its mean. NULL for a group that has no inputs. */
function quotients(states: States, lane: number, groups: Int32Array, byCount: boolean): NumberColumn {
  const { cells, width, extras } = states;
  const values = new Float64Array(groups.length);
  let nulls: Uint8Array | null = null;
  for (let i = 0; i < groups.length; i++) {
    const cell = groups[i] * width + lane;
    const total = extras === null ? cells[cell + 1] + cells[cell + 2] + 0 : roundedSum(states, cell + 1);
    if (cells[cell] === 0) (nulls ??= new Uint8Array(groups.length))[i] = 1;
    else values[i] = byCount ? total / cells[cell] : total;
  }
  return numberColumn(values, nulls);
}

/** A column of 64-bit integers from `integerAt`, with NULL wherever the first argument has it. */
function whole({ values, nulls }: NumberColumn, onFailure: OnFailure, integerAt: (row: number) => bigint): Column {
  return computeColumn("int64", values.length, onFailure, (row) =>
    nulls?.[row] ? null : checkedInteger(integerAt(row)),
  );
}
