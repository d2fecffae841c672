import { type Column, numberColumn } from "../columns/column.ts";
import type { AggregateFunction, Input, Partial } from "./aggregate.ts";
import type { States } from "./states.ts";

/** `COUNT(x)`: one lane, and an addition for each row. */
export const count: AggregateFunction = {
  countsRepeats: true,
  subtracts: true,
  resultType: () => "int64",
  create: (_, lane) => ({
    width: 1,
    add: (states, input) => countKnown(states, lane, input),
    merge: (states, partial) => addLane(states, lane, partial, 1),
    retract: (states, partial) => addLane(states, lane, partial, -1),
    results: (states, groups) => laneColumn(states, lane, groups),
  }),
};

/** Counts the inputs that are not NULL. */
export function countKnown({ cells, width }: States, lane: number, { columns, rows, groups, count }: Input): void {
  const { nulls } = columns[0];
  for (let i = 0; i < count; i++) if (nulls === null || nulls[rows[i]] === 0) cells[groups[i] * width + lane]++;
}

export function addLane(
  { cells, width }: States,
  lane: number,
  { groups, states, start }: Partial,
  sign: number,
): void {
  const source = states.cells;
  for (let i = 0; i < groups.length; i++) cells[groups[i] * width + lane] += sign * source[(start + i) * width + lane];
}

export function laneColumn({ cells, width }: States, lane: number, groups: Int32Array): Column {
  const values = new Float64Array(groups.length);
  for (let i = 0; i < groups.length; i++) values[i] = cells[groups[i] * width + lane];
  return numberColumn(values);
}
