import { kernels } from "../../base/kernels.ts";
import { type NumberColumn, numberColumn } from "../../data/columns/column.ts";
import type { AggregateFunction, Input, Partial, Spread } from "./aggregate.ts";
import type { States } from "./states.ts";

/** `COUNT(x)`: one lane, and an addition for each row. */
export const count: AggregateFunction = {
  isCount: true,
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
export function countKnown(states: States, lane: number, { columns, rows, groups, count, spread }: Input): void {
  const { cells, width } = states;
  const { nulls } = columns[0];
  if (nulls === null) countRows(states, lane, groups, count, spread);
  else for (let i = 0; i < count; i++) cells[groups[i] * width + lane] += 1 - nulls[rows[i]];
}

/**
 * Adds one to `lane` for each of the first `count` entries of `groups`. Consecutive entries of one group are added at
 * once, as each addition to a cell would wait for the one before.
 */
export function countRows(
  { cells, width }: States,
  lane: number,
  groups: Int32Array,
  count: number,
  spread?: Spread,
): void {
  const groupCount = cells.length / width;
  if (spread === "one group" && count > 0) cells[groups[0] * width + lane] += count;
  if (spread === "few groups") kernels.countRows(groups, count, groupCount, 16 * groupCount, width, lane, cells);
  if (spread) return;
  for (let i = 0, end = 0; i < count; i = end) {
    while (end < count && groups[end] === groups[i]) end++;
    cells[groups[i] * width + lane] += end - i;
  }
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

export function laneColumn({ cells, width }: States, lane: number, groups: Int32Array): NumberColumn {
  const values = new Float64Array(groups.length);
  for (let i = 0; i < groups.length; i++) values[i] = cells[groups[i] * width + lane];
  return numberColumn(values);
}
