/**
 * Lists the candidate pairs of a join. A stored run is cut into strips across y, and each strip is sorted by x. Each
 * probing row has a *window*: a rectangle that holds all its partners. In every strip that a window crosses, a binary
 * search finds the window's left edge, and a scan goes on to its right edge.
 *
 * For the window x 4..6, y 1..3, and a strip with the rows (x, y):
 *
 *     (2, 1)  (4, 2)  (5, 0)  (6, 1)  (9, 2)
 *             └───── scanned ──────┘            candidates: (4, 2) and (6, 1)
 *
 * Where the windows are many for the run, kernels do the same (`dense-sweep.ts`) or swap the roles (`grid-search.ts`).
 * The shapes then decide which candidates match; see `matcher.ts`.
 */

import { sweepDensely } from "./dense-sweep.ts";
import { searchGrid } from "./grid-search.ts";
import type { Ring } from "./ring.ts";
import { BLOCK_PAIRS, BLOCKS_PER_STEP, handOn, PAIR_CAPACITY, type Search } from "./search.ts";
import { searches, WINDOWS_PER_STEP } from "./searches.ts";
import { searchTree } from "./tree-search.ts";
import type { Windows } from "./windows.ts";

const probeRows = new Int32Array(PAIR_CAPACITY);
const storedRows = new Int32Array(PAIR_CAPACITY);

/** One step, from the window at `from` on, in the way that suits it. Returns where the next begins. */
export function sweep(windows: Windows, from: number, search: Search): number {
  const { tree, ring } = search;
  if (tree) return searchTree(windows, from, search, tree);
  if (ring && windows.shift?.[1] !== Infinity)
    return sweepDensely(windows, from, search) ?? sweepRing(windows, from, search, ring);
  if (from === 0 && searchGrid(windows, search)) return windows.rows.length;
  return sweepDensely(windows, from, search) ?? sweepBoxes(windows, from, search);
}

function sweepBoxes({ rows, ranges }: Windows, from: number, search: Search): number {
  const { strips, effort } = search;
  const { xs, ys } = strips;
  let next = searches.list(strips, ranges, from);
  const { windows, places, ends, count: listed } = searches;
  let count = 0;
  let passed = 0;
  let i = 0;
  for (let blocks = 0; i < listed; i++) {
    const window = windows[i];
    if (blocks >= BLOCKS_PER_STEP && window !== windows[i - 1]) {
      next = window;
      break;
    }
    const yLow = ranges[4 * window];
    const yHigh = ranges[4 * window + 1];
    const xHigh = ranges[4 * window + 3];
    const row = rows[window];
    const end = ends[i];
    let place = places[i];
    for (; place < end && xs[place] <= xHigh; place++) {
      const y = ys[place];
      probeRows[count] = row;
      storedRows[count] = place;
      count += +(y >= yLow) & +(y <= yHigh);
    }
    passed += place - places[i];
    if (count < BLOCK_PAIRS) continue;
    handOn(search, probeRows, storedRows, count);
    blocks++;
    count = 0;
  }
  if (count > 0) handOn(search, probeRows, storedRows, count);
  effort.searches += i;
  effort.candidates += passed;
  return next;
}

/** As `sweepBoxes`, but within a window it follows the ring's outline, and jumps over its hole. */
function sweepRing(windows: Windows, from: number, search: Search, ring: Ring): number {
  const { strips } = search;
  const { rows, ranges, centres } = windows;
  const { xs, yLows, yHighs, rowsEach, bounds } = strips;
  const { ends } = ring;
  const [xDown, xUp] = windows.shift ?? [0, 0];
  const to = Math.min(rows.length, from + WINDOWS_PER_STEP);
  let count = 0;
  let searched = 0;
  let i = from;
  for (let blocks = 0; i < to && blocks < BLOCKS_PER_STEP; i++) {
    const xLeast = ranges[4 * i + 2];
    const xMost = ranges[4 * i + 3];
    if (xLeast > bounds[3] || xMost < bounds[2]) continue;
    const row = rows[i];
    const yHigh = ranges[4 * i + 1];
    for (let strip = strips.stripFrom(ranges[4 * i]); strip < yLows.length && yLows[strip] <= yHigh; strip++) {
      ring.cut(centres[2 * i + 1], centres[2 * i], yLows[strip], yHighs[strip]);
      const xHigh = Math.min(ends[1] + xUp, xMost);
      const holeLow = ends[2] + xUp;
      const holeHigh = ends[3] + xDown;
      const end = Math.min((strip + 1) * rowsEach, xs.length);
      let place = strips.placeFrom(Math.max(ends[0] + xDown, xLeast), strip * rowsEach, end);
      searched++;
      for (; place < end && xs[place] <= xHigh; place++) {
        if (xs[place] >= holeLow && xs[place] < holeHigh) {
          place = strips.placeFrom(holeHigh, place, end) - 1;
          searched++;
        } else {
          probeRows[count] = row;
          storedRows[count++] = place;
        }
      }
      if (count < BLOCK_PAIRS) continue;
      search.effort.candidates += count;
      handOn(search, probeRows, storedRows, count);
      blocks++;
      count = 0;
    }
  }
  if (count > 0) handOn(search, probeRows, storedRows, count);
  search.effort.candidates += count;
  search.effort.searches += searched;
  return i;
}
