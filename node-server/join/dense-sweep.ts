/**
 * Where a block of windows lies close together, the strips that it crosses are copied to the workspace and swept by
 * the kernels of `kernels/sweep.ts`. The copy costs little more than waiting for the same rows to reach the cache.
 */

import { kernels } from "../../shared/base/kernels.ts";
import { blank, briefly, inWorkspace, lastingly } from "../../shared/base/workspace.ts";
import { offsetsFrom } from "../../shared/compute/shapes/neighbourhood.ts";
import type { Outline, Range, Side } from "../../shared/compute/shapes/shape.ts";
import type { Strips } from "../../shared/data/runs/strips.ts";
import type { Hole } from "./ring.ts";
import { BLOCK_PAIRS, BLOCKS_PER_STEP, handOn, PAIR_CAPACITY, type Search } from "./search.ts";
import { WINDOWS_PER_STEP } from "./searches.ts";
import type { Windows } from "./windows.ts";

/** Fewer windows than this are searched sooner than the kernels are called. */
const LEAST_WINDOWS = 24;
/** So many rows are copied in the time that the kernels save on one window. */
const MOST_ROWS_PER_WINDOW = 200;
const SEARCHES_AT_ONCE = 1024;

const ANY: Range = [-Infinity, Infinity];

/** One step, from the window at `from` on. Returns where the next begins, if the strips are worth copying. */
export function sweepDensely(windows: Windows, from: number, search: Search): number | undefined {
  const { probe, strips, effort } = search;
  const { rowsEach } = strips;
  const to = Math.min(windows.rows.length, from + WINDOWS_PER_STEP);
  if (to - from < LEAST_WINDOWS) return undefined;
  const allRanges = windows.ranges.subarray(4 * from, 4 * to);
  const [first, end] = stripsUnder(allRanges, strips);
  if (first === end || (end - first) * rowsEach > MOST_ROWS_PER_WINDOW * (to - from)) return undefined;
  const start = first * rowsEach;
  const [rows, allCentres] = [windows.rows.subarray(from, to), windows.centres.subarray(2 * from, 2 * to)];
  // A shift would round the offsets differently from the shape.
  const outline = windows.shift ? undefined : search.outline;
  const hole = outline && search.ring?.hole;
  if (search.ring && !hole) return undefined;
  return briefly(() => {
    const [ys, xs] = [strips.ys, strips.xs].map((own) => inWorkspace(own.subarray(start, end * rowsEach)));
    const [yLows, yHighs] = [strips.yLows, strips.yHighs].map((own) => inWorkspace(own.subarray(first, end)));
    const [ranges, centres] = [allRanges, allCentres].map(inWorkspace);
    const isOnSphere = outline?.isOnSphere ?? false;
    const limits = blank(Float64Array, 12);
    limits.set(limitsOf(outline, probe.across, probe.side));
    if (hole) limits.set(limitsOf(hole.outline, hole.across, probe.side), 6);
    const searches = blank(Int32Array, 3 * (SEARCHES_AT_ONCE + yLows.length + 4));
    const [probeRows, places, counts] = [PAIR_CAPACITY, PAIR_CAPACITY, 3].map((length) => blank(Int32Array, length));
    let next = 0;
    for (let blocks = 0; next < rows.length && blocks < BLOCKS_PER_STEP; ) {
      // biome-ignore format: a line for each argument would hide the loop
      let count = kernels.listSearches(
        ranges, next, rows.length, yLows, yHighs, rowsEach, xs, xs.length, SEARCHES_AT_ONCE, searches);
      for (let done = 0; done < count; ) {
        // biome-ignore format: as above
        done = kernels.scanSearches(
          searches, done, count, ranges, centres, limits, isOnSphere, hole !== undefined, rows,
          yLows, yHighs, rowsEach, ys, xs, start, BLOCK_PAIRS, 4 * PAIR_CAPACITY, probeRows, places, counts);
        const [pairs, passed, isInDoubt] = counts;
        effort.candidates += passed;
        if (pairs > 0) lastingly(() => handOn(search, probeRows, places, pairs, !isInDoubt));
        if (++blocks === BLOCKS_PER_STEP) count = endOfWindow(searches, done, count);
      }
      effort.searches += count;
      next = searches[3 * count];
    }
    return from + next;
  });
}

function stripsUnder(ranges: Float64Array, strips: Strips): [first: number, end: number] {
  let yLow = Infinity;
  let yHigh = -Infinity;
  for (let at = 0; at < ranges.length; at += 4) {
    if (ranges[at] < yLow) yLow = ranges[at];
    if (ranges[at + 1] > yHigh) yHigh = ranges[at + 1];
  }
  return strips.crossing(yLow, yHigh);
}

/** An outline as the kernel takes it. With none, no row is ruled out and none is settled. */
function limitsOf(outline: Outline | undefined, across: Hole["across"], side: Side): number[] {
  const [y, x] = across.map((axis) => (outline && axis.shape.isBox ? offsetsFrom(axis, side) : ANY));
  return [...y, ...x, outline?.inner ?? -1, outline?.outer ?? Infinity];
}

/** The first search from `from` on that begins a window, or `count`. */
function endOfWindow(searches: Int32Array, from: number, count: number): number {
  let end = from;
  while (end < count && searches[3 * end] === searches[3 * end - 3]) end++;
  return end;
}
