import { columnsIn } from "../../shared/compute/expressions/expression.ts";
import { holdsThroughout, mayHoldIn } from "../../shared/compute/expressions/skipping.ts";
import type { Stretch } from "../../shared/data/runs/stretches.ts";
import type { Skipping } from "../../shared/wire/protocol/scans.ts";
import type { Run } from "../storage/index.ts";

/** Reading fewer rows than this is quicker than ruling them out. */
const LEAST_ROWS = 64;

/** Whether a run's bounds alone show that all its rows meet the condition. */
export function isInside(run: Run, { condition, runOrder }: Skipping): boolean {
  const [y, x] = runOrder.sortAxes;
  if (!columnsIn(condition).every((column) => column === x || column === y)) return false;
  const { bounds } = run.stripsAlong(runOrder.sortAxes, runOrder);
  const [low, high]: number[][] = [[], []];
  [low[y], high[y], low[x], high[x]] = bounds;
  return holdsThroughout(condition, { low, high });
}

/** The stretches of a run's strips in which some row may meet the condition. */
export function stripsWhere(run: Run, { condition, runOrder }: Skipping): Stretch[] {
  const { yLows, yHighs, xs, bounds, rowsEach } = run.stripsAlong(runOrder.sortAxes, runOrder);
  const [, , xLow, xHigh] = bounds;
  const [y, x] = runOrder.sortAxes;
  const readsX = columnsIn(condition).includes(x);
  const [low, high] = [-Infinity, Infinity].map((end) => new Array<number>(runOrder.rank).fill(end));

  /** Whether the condition may hold in the strips from `first` to `last`, for an x from `least` to `most`. */
  const mayHold = (first: number, last: number, least: number, most: number): boolean => {
    [low[x], high[x], low[y], high[y]] = [least, most, yLows[first], yHighs[last]];
    if (x === y) [low[x], high[x]] = [Math.max(least, yLows[first]), Math.min(most, yHighs[last])];
    return mayHoldIn(condition, { low, high });
  };
  const stretchesIn = (first: number, last: number): Stretch[] => {
    if (first > last || !mayHold(first, last, xLow, xHigh)) return [];
    const middle = (first + last) >> 1;
    if (first < last) return [...stretchesIn(first, middle), ...stretchesIn(middle + 1, last)];
    let [from, to] = [first * rowsEach, Math.min((first + 1) * rowsEach, xs.length)];
    // Trims ever shorter stretches off both ends.
    for (let step = (to - from) >> 1; readsX && step >= LEAST_ROWS; step >>= 1) {
      if (from + step < to && !mayHold(first, first, xs[from], xs[from + step - 1])) from += step;
      if (to - step > from && !mayHold(first, first, xs[to - step], xs[to - 1])) to -= step;
    }
    return [[from, to]];
  };

  return stretchesIn(0, yLows.length - 1);
}
