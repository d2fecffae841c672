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
import type { KdTree } from "../../shared/data/runs/kd-tree.ts";
import type { Strips } from "../../shared/data/runs/strips.ts";
import type { Effort } from "../../shared/wire/protocol/effort.ts";
import type { Probe } from "./probe.ts";
import type { Ring } from "./ring.ts";
import { searches } from "./searches.ts";
import type { Windows } from "./windows.ts";

/** Candidates are handed on in blocks of about this many, which stay in the processor's cache. */
const BLOCK_PAIRS = 2048;
/** A block, and room for one more whole strip. */
export const PAIR_CAPACITY = BLOCK_PAIRS + 8192;

const probeRows = new Int32Array(PAIR_CAPACITY);
const storedRows = new Int32Array(PAIR_CAPACITY);

/** Takes a block of candidates. It may reorder or overwrite them, and must be done with them when it returns. */
export type OnCandidates = (probeRows: Int32Array, storedRows: Int32Array, count: number) => void;

/** What is added to the low and the high end of every window along the strips. */
type Shift = readonly [low: number, high: number];

const UNSHIFTED: readonly Shift[] = [[0, 0]];

/** A step of a sweep ends with the window in which it passes this many blocks, so that its caller can wait or stop. */
const BLOCKS_PER_STEP = 64;

/** A walk through a tree takes as long as so many searches in strips. */
const SEARCHES_PER_TREE = 6;

/** One probe's search of one run. */
export interface Search {
  readonly probe: Probe;
  readonly strips: Strips;
  /** If set, it is searched in place of the strips. It may be set between two steps. */
  tree?: KdTree;
  /** How many windows the last step took. */
  windows: number;
  /** If set, most of the rows that lie outside it are left out. */
  readonly ring?: Ring;
  readonly effort: Effort;
  readonly onCandidates: OnCandidates;
}

/**
 * Lists, step by step, each stored row that lies in a window, once for each window. Yields the share that is done.
 */
export function* sweep(search: Search): Generator<number> {
  const { probe, strips, ring } = search;
  if (strips.xs.length === 0) return;
  const { blocks, across } = probe;
  for (let block = 0; block < blocks.length; block++) {
    const windows = blocks[block];
    const { bounds } = windows;
    if (bounds[0] > strips.yHighs[strips.yHighs.length - 1] || bounds[1] < strips.yLows[0]) continue;
    for (const shift of shiftsFor(across[1], bounds[2], bounds[3], strips.xLow, strips.xHigh)) {
      for (let from = 0, next = 0; from < windows.rows.length; from = next) {
        if (search.tree) next = searchTree(windows, from, shift, search, search.tree);
        else if (ring && Number.isFinite(shift[0])) next = sweepRing(windows, from, shift, search, ring);
        else next = sweepBoxes(windows, from, shift, search);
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
    flush(search, count);
    blocks++;
    count = 0;
  }
  if (count > 0) flush(search, count);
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
      ring.cut(centres[1][row], centres[0][row], yLows[strip], yHighs[strip]);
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
      flush(search, count);
      blocks++;
      count = 0;
    }
  }
  if (count > 0) flush(search, count);
  search.effort.candidates += count;
  search.effort.searches += searched;
  return i;
}

/** As `sweepBoxes`, but in the run's tree, and with windows that span all its axes. */
function searchTree({ rows, ranges }: Windows, from: number, xShift: Shift, search: Search, tree: KdTree): number {
  const { probe, effort, onCandidates } = search;
  const { furtherValues, narrowing } = probe;
  const { starts, followers, boxes, values } = tree;
  const step = 2 * values.length;
  const window = new Float64Array(step);
  let count = 0;
  let i = from;
  for (let blocks = 0; i < rows.length && blocks < BLOCKS_PER_STEP; i++) {
    for (let end = 0; end < 4; end++) window[end] = ranges[4 * i + end] + (end < 2 ? 0 : xShift[end - 2]);
    narrowing.fillWindow(window, furtherValues, rows[i]);
    for (let node = 0; node < followers.length; ) {
      let isOutside = 0;
      for (let end = 0, at = node * step; end < step; end += 2, at += 2)
        isOutside |= +(boxes[at] > window[end + 1]) | +(boxes[at + 1] < window[end]);
      if (isOutside === 0 && followers[node] === node + 1) {
        const first = count;
        for (let place = starts[node]; place < starts[node + 1]; place++) storedRows[count++] = place;
        effort.candidates += count - first;
        for (let axis = 0; axis < values.length; axis++)
          count = keepBetween(values[axis], window[2 * axis], window[2 * axis + 1], first, count);
        for (let at = first; at < count; at++) {
          probeRows[at] = rows[i];
          storedRows[at] = tree.rows[storedRows[at]];
        }
      }
      node = isOutside === 0 ? node + 1 : followers[node];
      if (count < BLOCK_PAIRS) continue;
      onCandidates(probeRows, storedRows, count);
      blocks++;
      count = 0;
    }
  }
  if (count > 0) onCandidates(probeRows, storedRows, count);
  effort.searches += SEARCHES_PER_TREE * (i - from);
  return i;
}

/** Drops from some of `storedRows` the places whose values are known to lie outside a range. Returns their new end. */
function keepBetween(values: Float64Array, low: number, high: number, from: number, to: number): number {
  let kept = from;
  for (let at = from; at < to; at++) {
    const place = storedRows[at];
    storedRows[kept] = place;
    kept += 1 - (+(values[place] < low) | +(values[place] > high));
  }
  return kept;
}

function flush({ strips: { rows }, onCandidates }: Search, count: number): void {
  if (rows) for (let i = 0; i < count; i++) storedRows[i] = rows[storedRows[i]];
  onCandidates(probeRows, storedRows, count);
}
