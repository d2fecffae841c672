/**
 * Most of a chunk's runs are small, and most windows find nothing in them. A search for each window would be wasted
 * there, so the roles are swapped: the windows are entered in a hashed grid, and each stored row looks up its cell.
 */

import { entryOf } from "../../shared/base/collections.ts";
import { kernels } from "../../shared/base/kernels.ts";
import { blank, briefly, lastingly } from "../../shared/base/workspace.ts";
import { handOn, PAIR_CAPACITY, type Search } from "./search.ts";
import type { Windows } from "./windows.ts";

/** Fewer windows than this are searched sooner than the kernel is called. */
const LEAST_WINDOWS = 48;
/** In the time of one window's search, so many rows are looked up, or so many are tested against a window. */
const [MOST_ROWS_PER_WINDOW, MOST_TESTS_PER_WINDOW] = [40, 12];

/** The windows that reach a chunk meet all its runs, and share one grid for that. It is empty if none suits them. */
const grids = new WeakMap<Windows, Int32Array>();

/** Lists the candidates of all the windows. Returns false, having listed none, if a sweep is the faster way. */
export function searchGrid(windows: Windows, search: Search): boolean {
  const { rows, ranges, bounds } = windows;
  const { strips, effort } = search;
  if (rows.length < LEAST_WINDOWS || search.hasFailedGrid) return false;
  const [start, end] = strips.crossing(bounds[0], bounds[1]).map((strip) => strip * strips.rowsEach);
  const [ys, xs] = [strips.ys.subarray(start, end), strips.xs.subarray(start, end)];
  if (xs.length > MOST_ROWS_PER_WINDOW * rows.length) return false;
  const grid = entryOf(grids, windows, () => gridOf(windows));
  if (grid.length === 0) return false;
  return briefly(() => {
    const [probeRows, places] = [blank(Int32Array, PAIR_CAPACITY), blank(Int32Array, PAIR_CAPACITY)];
    const mostTests = MOST_TESTS_PER_WINDOW * rows.length;
    // biome-ignore format: a line for each argument would hide the rest
    const pairs = kernels.pairsInGrid(
      grid, ranges, rows, ys, xs, xs.length, start, mostTests, PAIR_CAPACITY - 2, 4 * kernels.testsSize(mostTests),
      probeRows, places);
    search.hasFailedGrid = pairs < 0;
    if (pairs < 0) return false;
    effort.searches += Math.floor(xs.length / MOST_ROWS_PER_WINDOW);
    effort.candidates += pairs;
    if (pairs > 0) lastingly(() => handOn(search, probeRows, places, pairs));
    return true;
  });
}

function gridOf({ rows, ranges }: Windows): Int32Array {
  return briefly(() => {
    const grid = blank(Int32Array, kernels.gridSize(rows.length));
    return grid.slice(0, kernels.fillGrid(ranges, rows.length, grid));
  });
}
