/**
 * Where a block of windows lies close together, the strips that it crosses are copied to the workspace and swept by
 * the kernels of `kernels/sweep.ts`. The copy costs little more than waiting for the same rows to reach the cache.
 */

import { kernels } from "../../shared/base/kernels.ts";
import { blank, briefly, inWorkspace, lastingly } from "../../shared/base/workspace.ts";
import { offsetsFrom } from "../../shared/compute/shapes/neighbourhood.ts";
import type { Outline, Range } from "../../shared/compute/shapes/shape.ts";
import type { Strips } from "../../shared/data/runs/strips.ts";
import type { Probe } from "./probe.ts";
import { BLOCK_PAIRS, BLOCKS_PER_STEP, handOn, PAIR_CAPACITY, type Search, type Shift } from "./search.ts";
import type { Windows } from "./windows.ts";

/** Fewer windows than this are searched sooner than the kernels are called. */
const LEAST_WINDOWS = 24;
/** So many rows are copied in the time that the kernels save on one window. */
const MOST_ROWS_PER_WINDOW = 200;
const SEARCHES_AT_ONCE = 1024;

const ANY: Range = [-Infinity, Infinity];

/** The first of the strips that some windows cross and the one after the last, if they are worth copying. */
export function denseStrips({ bounds, rows }: Windows, shift: Shift, strips: Strips): [number, number] | undefined {
  if (rows.length < LEAST_WINDOWS) return undefined;
  const { yLows, yHighs, rowsEach, xs } = strips;
  const across = shareInside(bounds[0], bounds[1], yLows[0], yHighs[yHighs.length - 1]);
  const near =
    rows.length * across * shareInside(bounds[2] + shift[0], bounds[3] + shift[1], strips.xLow, strips.xHigh);
  if (near < LEAST_WINDOWS) return undefined;
  const first = strips.stripFrom(bounds[0]);
  let end = first + 1;
  while (end < yLows.length && yLows[end] <= bounds[1]) end++;
  return Math.min((end - first) * rowsEach, xs.length) <= MOST_ROWS_PER_WINDOW * near ? [first, end] : undefined;
}

/** A guess at the share of the windows between `low` and `high` that reach the rows between `least` and `most`. */
function shareInside(low: number, high: number, least: number, most: number): number {
  const share = (Math.min(high, most) - Math.max(low, least)) / (high - low);
  return share < 1 && high - low < Infinity ? share : 1;
}

/** One step, from the window at `from` on. Returns where the next begins. */
export function sweepDensely(
  { rows, ranges: allRanges, centres: allCentres }: Windows,
  from: number,
  [xDown, xUp]: Shift,
  search: Search,
  [first, end]: readonly [number, number],
): number {
  const { probe, strips, effort } = search;
  const { rowsEach } = strips;
  const start = first * rowsEach;
  // A shift would round the offsets differently from the shape.
  const outline = xDown === 0 && xUp === 0 ? search.outline : undefined;
  return briefly(() => {
    const [ys, xs] = [strips.ys, strips.xs].map((own) => inWorkspace(own.subarray(start, end * rowsEach)));
    const [yLows, yHighs] = [strips.yLows, strips.yHighs].map((own) => own.subarray(first, end));
    const [ranges, centres] = [allRanges, allCentres].map(inWorkspace);
    const [limits, isOnSphere] = [limitsOf(outline, probe), outline?.isOnSphere ?? false];
    const searches = blank(Int32Array, 3 * (SEARCHES_AT_ONCE + yLows.length + 4));
    const [probeRows, places, counts] = [PAIR_CAPACITY, PAIR_CAPACITY, 3].map((length) => blank(Int32Array, length));
    let next = from;
    for (let blocks = 0; next < rows.length && blocks < BLOCKS_PER_STEP; ) {
      // biome-ignore format: a line for each argument would hide the loop
      let count = kernels.listSearches(
        ranges, next, rows.length, xDown, yLows, yHighs, rowsEach, xs, xs.length, SEARCHES_AT_ONCE, searches);
      for (let done = 0; done < count; ) {
        // biome-ignore format: as above
        done = kernels.scanSearches(
          searches, done, count, ranges, centres, limits, isOnSphere, rows, xUp, ys, xs, start,
          BLOCK_PAIRS, probeRows, places, counts);
        const [pairs, passed, isInDoubt] = counts;
        effort.candidates += passed;
        if (pairs > 0) lastingly(() => handOn(search, probeRows, places, pairs, !isInDoubt));
        if (++blocks === BLOCKS_PER_STEP) count = endOfWindow(searches, done, count);
      }
      effort.searches += count;
      next = searches[3 * count];
    }
    return next;
  });
}

/** An outline as the kernel takes it. With none, no row is ruled out and none is settled. */
function limitsOf(outline: Outline | undefined, { across, side }: Probe): Float64Array {
  const [y, x] = across.map((axis) => (outline && axis.shape.isBox ? offsetsFrom(axis, side) : ANY));
  const limits = blank(Float64Array, 6);
  limits.set([...y, ...x, outline?.inner ?? -1, outline?.outer ?? Infinity]);
  return limits;
}

/** The first search from `from` on that begins a window, or `count`. */
function endOfWindow(searches: Int32Array, from: number, count: number): number {
  let end = from;
  while (end < count && searches[3 * end] === searches[3 * end - 3]) end++;
  return end;
}
