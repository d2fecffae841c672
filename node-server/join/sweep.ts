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
 * The shapes then decide which candidates match; see `matcher.ts`.
 */

import { type Axis, ROUNDING_SLACK, turnsBetween } from "../../shared/compute/shapes/neighbourhood.ts";
import { denseStrips, sweepDensely } from "./dense-sweep.ts";
import type { Ring } from "./ring.ts";
import { BLOCK_PAIRS, BLOCKS_PER_STEP, handOn, PAIR_CAPACITY, type Search, type Shift } from "./search.ts";
import { searches } from "./searches.ts";
import { searchTree } from "./tree-search.ts";
import type { Windows } from "./windows.ts";

const probeRows = new Int32Array(PAIR_CAPACITY);
const storedRows = new Int32Array(PAIR_CAPACITY);

/** The kernels gain only on rows that they scan, so they follow a step whose searches passed more than this each. */
const CROWDED_ROWS = 4;

const UNSHIFTED: readonly Shift[] = [[0, 0]];

/**
 * Lists, step by step, each stored row that lies in a window, once for each window. Yields the share that is done.
 */
export function* sweep(search: Search): Generator<number> {
  const { probe, strips, ring, effort } = search;
  if (strips.xs.length === 0) return;
  const { blocks, across } = probe;
  let isCrowded = false;
  for (let block = 0; block < blocks.length; block++) {
    const windows = blocks[block];
    const { bounds } = windows;
    if (bounds[0] > strips.yHighs[strips.yHighs.length - 1] || bounds[1] < strips.yLows[0]) continue;
    for (const shift of shiftsFor(across[1], bounds[2], bounds[3], strips.xLow, strips.xHigh)) {
      for (let from = 0, next = 0; from < windows.rows.length; from = next) {
        const { searches: searchesBefore, candidates: candidatesBefore } = effort;
        const dense = isCrowded && denseStrips(windows, shift, strips);
        if (search.tree) next = searchTree(windows, from, shift, search, search.tree);
        else if (ring && Number.isFinite(shift[0])) next = sweepRing(windows, from, shift, search, ring);
        else if (dense) next = sweepDensely(windows, from, shift, search, dense);
        else next = sweepBoxes(windows, from, shift, search);
        isCrowded = effort.candidates - candidatesBefore > CROWDED_ROWS * (effort.searches - searchesBefore);
        search.windows = next - from;
        yield block / blocks.length;
      }
    }
  }
}

/** Each way to lay windows within low..high over rows within least..most. A longitude has one for each turn of 360. */
function shiftsFor(axis: Axis, low: number, high: number, least: number, most: number): readonly Shift[] {
  if (!axis.longitude) return low > most || high < least ? [] : UNSHIFTED;
  const slack = (turn: number): number => Math.abs(turn) * ROUNDING_SLACK;
  return (
    turnsBetween(low, high, least, most)?.map((turn) => [turn - slack(turn), turn + slack(turn)]) ?? [
      [-Infinity, Infinity],
    ]
  );
}

/** One step, from the window at `from` on. Returns where the next begins. */
function sweepBoxes({ rows, ranges }: Windows, from: number, xShift: Shift, search: Search): number {
  const { strips, effort } = search;
  const { xs, ys } = strips;
  const xUp = xShift[1];
  let next = searches.list(strips, ranges, from, xShift[0], xUp);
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
    const xHigh = ranges[4 * window + 3] + xUp;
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
function sweepRing(windows: Windows, from: number, xShift: Shift, search: Search, ring: Ring): number {
  const { strips } = search;
  const { rows, ranges, centres } = windows;
  const { xs, yLows, yHighs, rowsEach } = strips;
  const { ends } = ring;
  const xDown = xShift[0];
  const xUp = xShift[1];
  let count = 0;
  let searched = 0;
  let i = from;
  for (let blocks = 0; i < rows.length && blocks < BLOCKS_PER_STEP; i++) {
    const xLeast = ranges[4 * i + 2];
    const xMost = ranges[4 * i + 3];
    if (xLeast + xDown > strips.xHigh || xMost + xUp < strips.xLow) continue;
    const row = rows[i];
    const yHigh = ranges[4 * i + 1];
    for (let strip = strips.stripFrom(ranges[4 * i]); strip < yLows.length && yLows[strip] <= yHigh; strip++) {
      ring.cut(centres[2 * i + 1], centres[2 * i], yLows[strip], yHighs[strip]);
      const xHigh = Math.min(ends[1], xMost) + xUp;
      const holeLow = ends[2] + xUp;
      const holeHigh = ends[3] + xDown;
      const end = Math.min((strip + 1) * rowsEach, xs.length);
      let place = strips.placeFrom(Math.max(ends[0], xLeast) + xDown, strip * rowsEach, end);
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
