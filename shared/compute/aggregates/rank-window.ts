/**
 * A quantile of each row's neighbours, in a state of fixed size. Keeping all the values would take as much memory as
 * the join has pairs. So a stored state keeps a *window*: the few values around the quantile, and how many lie below.
 *
 *     values    1 2 3 4 5 6 7 8 9        with a window of three: 3 below, then 4 5 6, and 9 in all
 *     gain 0                             4 below, then 4 5 6, and 10 in all: the median is 4.5
 *     gain 0                             5 below: the median is 4
 *     gain 0                             6 below: the median is out of the window, so the group is stale
 *
 * A group that fits its window is never stale. `MAD` needs all values, so a larger group keeps just its result, and is
 * stale after any change.
 *
 * A partial result is *whole*: it has all its values, in any order, with those that do not fit as its extra. So is a
 * stored state until it is first settled.
 */
import { entryOf } from "../../base/collections.ts";
import { asNumbers, buildColumn, type Column } from "../../data/columns/column.ts";
import { compareNumbers } from "../../data/columns/order.ts";
import type { DataType } from "../../data/types.ts";
import type { Accumulator, Input, Partial } from "./aggregate.ts";
import { type Known, sorted, sortedBagAt, valuesIn, withValues } from "./sorted-bag.ts";
import { type States, setExtra } from "./states.ts";

/** A function of some values in order. */
export interface Statistic {
  readonly type: DataType;
  /** The rank that it reads among so many values, or a place between the two that it reads. Absent if it reads all. */
  placeIn?(count: number): number;
  of(count: number, at: (rank: number) => Known): Known;
}

const WINDOW_VALUES = 12;
/** The lanes. The values that are kept follow. */
const [COUNT, FORM, BELOW, KEPT, FIRST] = [0, 1, 2, 3, 4];
/** The forms of a state. A window with no values has forgotten all, and a result lies in `FIRST`. */
const [WHOLE, WINDOW, RESULT] = [0, 1, 2];
/** So many values that do not fit may be added, in all groups together, before they are forgotten. */
export const MOST_SPARE_VALUES = 2 ** 21;

const scratch = new Float64Array(256);

export class RankWindow implements Accumulator {
  readonly width = FIRST + WINDOW_VALUES;
  private spareValues = 0;

  constructor(
    private readonly statistic: Statistic,
    private readonly lane: number,
    private readonly mayForgetSpare: boolean,
  ) {}

  add(states: States, { columns, rows, groups, count }: Input): void {
    const { cells, width } = states;
    const { values, nulls } = asNumbers(columns[0]);
    const spare = new Map<number, number[]>();
    for (let i = 0; i < count; i++) {
      if (nulls !== null && nulls[rows[i]] === 1) continue;
      const head = groups[i] * width + this.lane;
      const value = values[rows[i]] + 0;
      if (!this.offer(cells, head, value)) entryOf(spare, head, () => []).push(value);
    }
    for (const [head, own] of spare) {
      this.spareValues += own.length;
      if (this.mayForgetSpare && this.spareValues > MOST_SPARE_VALUES) forget(states, head);
      else keepSpare(states, head, own);
    }
  }

  merge(states: States, { groups, states: from, start }: Partial): void {
    const { cells, width } = states;
    for (let i = 0; i < groups.length; i++) {
      const source = (start + i) * width + this.lane;
      const head = groups[i] * width + this.lane;
      const count = from.cells[source + COUNT];
      if (from.cells[source + FORM] !== WHOLE) {
        forget(states, head);
        cells[head + COUNT] += count;
      } else if (
        count <= WINDOW_VALUES &&
        (cells[head + FORM] !== WHOLE || cells[head + COUNT] + count <= WINDOW_VALUES)
      ) {
        for (let at = 0; at < count; at++) this.offer(cells, head, from.cells[source + FIRST + at]);
      } else if (cells[head + COUNT] === 0 && cells[head + FORM] === WHOLE) {
        for (let lane = 0; lane < this.width; lane++) cells[head + lane] = from.cells[source + lane];
        setExtra(states, head, sortedBagAt(from, source));
      } else {
        const spare = wholeValuesAt(from, source).filter((value) => !this.offer(cells, head, value));
        if (spare.length > 0) keepSpare(states, head, spare);
      }
    }
  }

  retract(states: States, { groups, states: from, start }: Partial): void {
    const { cells, width } = states;
    for (let i = 0; i < groups.length; i++) {
      const source = (start + i) * width + this.lane;
      const head = groups[i] * width + this.lane;
      if (from.cells[source + COUNT] === 0) continue;
      if (cells[head + FORM] === WHOLE) this.trim(states, head);
      if (from.cells[source + FORM] !== WHOLE || cells[head + FORM] === RESULT) forget(states, head);
      else for (const value of wholeValuesAt(from, source)) withdraw(cells, head, value);
      cells[head + COUNT] -= from.cells[source + COUNT];
      if (cells[head + COUNT] === 0) cells.fill(0, head, head + this.width);
    }
  }

  settle(states: States, groups: Int32Array, onStale: (group: number) => void): void {
    const { cells, width } = states;
    for (let i = 0; i < groups.length; i++) {
      const head = groups[i] * width + this.lane;
      const count = cells[head + COUNT];
      if (count > 0 && cells[head + FORM] === WHOLE) this.trim(states, head);
      if (cells[head + KEPT] === count || cells[head + FORM] === RESULT) continue;
      const place = (this.statistic.placeIn?.(count) ?? -1) - cells[head + BELOW];
      if (place < 0 || place > cells[head + KEPT] - 1) onStale(groups[i]);
    }
  }

  results(states: States, groups: Int32Array): Column {
    const { cells, width } = states;
    let first = 0;
    const inWindow = (rank: number): number => cells[first + rank];
    return buildColumn(this.statistic.type, groups.length, (i) => {
      const head = groups[i] * width + this.lane;
      if (cells[head + COUNT] === 0) return null;
      if (cells[head + FORM] === RESULT) return cells[head + FIRST];
      if (cells[head + FORM] === WHOLE) return this.resultOf(sorted(wholeValuesAt(states, head)));
      first = head + FIRST - cells[head + BELOW];
      return this.statistic.of(cells[head + COUNT], inWindow);
    });
  }

  /** Counts a value, and keeps it if it matters. Returns false if the state is whole, and has no room for it. */
  private offer(cells: Float64Array, head: number, value: number): boolean {
    const [below, kept, first] = [cells[head + BELOW], cells[head + KEPT], head + FIRST];
    const above = cells[head + COUNT]++ - below - kept;
    if (cells[head + FORM] === WHOLE) {
      if (kept < WINDOW_VALUES) cells[first + cells[head + KEPT]++] = value;
      return kept < WINDOW_VALUES;
    }
    cells[head + FORM] = WINDOW;
    if (kept === 0 || (above > 0 && compareNumbers(value, cells[first + kept - 1]) >= 0)) return true;
    if (below > 0 && compareNumbers(value, cells[first]) <= 0) cells[head + BELOW]++;
    else if (kept < WINDOW_VALUES) insertFromTop(cells, first, first + cells[head + KEPT]++, value);
    else if ((this.statistic.placeIn?.(cells[head + COUNT]) ?? 0) - below >= WINDOW_VALUES / 2)
      pushOutLowest(cells, head, value);
    else if (compareNumbers(value, cells[first + kept - 1]) < 0) insertFromTop(cells, first, first + kept - 1, value);
    return true;
  }

  /** Turns a whole state into a window, or into its result. */
  private trim(states: States, head: number): void {
    const { cells } = states;
    const [count, first] = [cells[head + COUNT], head + FIRST];
    cells[head + FORM] = WINDOW;
    if (count <= WINDOW_VALUES) {
      for (let at = first + 1; at < first + count; at++) insertFromTop(cells, first, at, cells[at]);
      return;
    }
    const spare = valuesIn(sortedBagAt(states, head));
    const values = count <= scratch.length ? scratch : new Float64Array(count);
    for (let at = 0; at < spare.length; at++) values[at] = Number(spare[at]);
    for (let at = 0; at < WINDOW_VALUES; at++) insertFromTop(values, 0, spare.length + at, cells[first + at]);
    setExtra(states, head, undefined);
    const place = this.statistic.placeIn?.(count);
    if (place === undefined) {
      cells.set([RESULT, 0, 0, Number(this.resultOf(values.subarray(0, count)))], head + FORM);
      return;
    }
    const below = Math.max(0, Math.min(count - WINDOW_VALUES, Math.ceil(place) - WINDOW_VALUES / 2));
    cells[head + BELOW] = below;
    for (let at = 0; at < WINDOW_VALUES; at++) cells[first + at] = values[below + at];
  }

  private resultOf(values: ArrayLike<Known>): Known {
    return this.statistic.of(values.length, (rank) => values[rank]);
  }
}

function wholeValuesAt(states: States, head: number): number[] {
  const { cells } = states;
  const values = cells[head + COUNT] > WINDOW_VALUES ? valuesIn(sortedBagAt(states, head)).map(Number) : [];
  for (let at = 0; at < cells[head + KEPT]; at++) values.push(cells[head + FIRST + at]);
  return values;
}

function keepSpare(states: States, head: number, values: number[]): void {
  setExtra(states, head, withValues(sortedBagAt(states, head), sorted(values)));
}

function forget(states: States, head: number): void {
  states.cells.set([WINDOW, 0, 0], head + FORM);
  setExtra(states, head, undefined);
}

/** Puts `value` among the sorted cells from `first` up to `top`, which it overwrites. */
function insertFromTop(cells: Float64Array, first: number, top: number, value: number): void {
  let at = top;
  for (; at > first && compareNumbers(cells[at - 1], value) > 0; at--) cells[at] = cells[at - 1];
  cells[at] = value;
}

/** Of a full window's values and `value`, only counts the lowest. */
function pushOutLowest(cells: Float64Array, head: number, value: number): void {
  cells[head + BELOW]++;
  let at = head + FIRST;
  if (compareNumbers(value, cells[at]) <= 0) return;
  for (; at + 1 < head + FIRST + WINDOW_VALUES && compareNumbers(cells[at + 1], value) < 0; at++)
    cells[at] = cells[at + 1];
  cells[at] = value;
}

/** Takes a value out of a window, but for the count of all. */
function withdraw(cells: Float64Array, head: number, value: number): void {
  const [first, end] = [head + FIRST, head + FIRST + cells[head + KEPT]];
  let at = first;
  while (at < end && compareNumbers(cells[at], value) < 0) at++;
  if (at === end) return;
  if (compareNumbers(cells[at], value) !== 0) {
    cells[head + BELOW]--;
    return;
  }
  cells.copyWithin(at, at + 1, end);
  cells[head + KEPT]--;
}
