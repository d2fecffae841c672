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
import type { Strips } from "../../shared/data/runs/strips.ts";
import type { Effort } from "../../shared/wire/protocol/effort.ts";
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

/** One probe's search of one run. */
export interface Search {
  readonly strips: Strips;
  readonly xAxis: Axis;
  /** If set, most of the rows that lie outside it are left out. */
  readonly ring?: Ring;
  readonly effort: Effort;
  readonly onCandidates: OnCandidates;
}

/**
 * Lists, step by step, each stored row that lies in a window, once for each window. Yields how many blocks are done.
 */
export function* sweep(blocks: readonly Windows[], search: Search): Generator<number> {
  const { strips, xAxis, ring } = search;
  if (strips.xs.length === 0) return;
  for (let block = 0; block < blocks.length; block++) {
    const windows = blocks[block];
    const { bounds } = windows;
    if (bounds[0] > strips.yHighs[strips.yHighs.length - 1] || bounds[1] < strips.yLows[0]) continue;
    for (const shift of shiftsFor(xAxis, bounds[2], bounds[3], strips.xLow, strips.xHigh)) {
      for (let from = 0; from < windows.rows.length; yield block) {
        from =
          ring && Number.isFinite(shift[0])
            ? sweepRing(windows, from, shift, search, ring)
            : sweepBoxes(windows, from, shift, search);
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

function flush({ strips: { rows }, onCandidates }: Search, count: number): void {
  if (rows) for (let i = 0; i < count; i++) storedRows[i] = rows[storedRows[i]];
  onCandidates(probeRows, storedRows, count);
}
