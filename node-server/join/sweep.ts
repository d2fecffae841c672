import { type Axis, ROUNDING_SLACK, turnsBetween } from "../../shared/shapes/neighbourhood.ts";
import type { Strips } from "../store/strips.ts";
import type { Ring } from "./ring.ts";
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

/**
 * Lists each stored row that lies in a window's strips and its range along them, once for each window.
 * With a `ring`, it leaves out most of those that lie outside that. Returns how many searches it made.
 */
export function sweep(
  windows: Windows,
  strips: Strips,
  xAxis: Axis,
  ring: Ring | undefined,
  onCandidates: OnCandidates,
): number {
  if (strips.xs.length === 0) return 0;
  const { bounds } = windows;
  if (bounds[0] > strips.yHighs[strips.yHighs.length - 1] || bounds[1] < strips.yLows[0]) return 0;
  let searches = 0;
  for (const shift of shiftsFor(xAxis, bounds[2], bounds[3], strips.xLow, strips.xHigh)) {
    searches +=
      ring && Number.isFinite(shift[0])
        ? sweepRing(windows, strips, shift, ring, onCandidates)
        : sweepShifted(windows, strips, shift, onCandidates);
  }
  return searches;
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

function sweepShifted({ rows, ranges }: Windows, strips: Strips, xShift: Shift, onCandidates: OnCandidates): number {
  const { xs, yLows, yHighs, rowsEach, xLow: xLeast, xHigh: xMost } = strips;
  const yLeast = yLows[0];
  const yMost = yHighs[yHighs.length - 1];
  const xDown = xShift[0];
  const xUp = xShift[1];
  let count = 0;
  let searches = 0;
  for (let i = 0; i < rows.length; i++) {
    const yLow = ranges[4 * i];
    const yHigh = ranges[4 * i + 1];
    const xLow = ranges[4 * i + 2] + xDown;
    const xHigh = ranges[4 * i + 3] + xUp;
    if (xLow > xMost || xHigh < xLeast || yLow > yMost || yHigh < yLeast) continue;
    const row = rows[i];
    for (let strip = strips.stripFrom(yLow); strip < yLows.length && yLows[strip] <= yHigh; strip++) {
      const end = Math.min((strip + 1) * rowsEach, xs.length);
      for (let place = strips.placeFrom(xLow, strip * rowsEach, end); place < end && xs[place] <= xHigh; place++) {
        probeRows[count] = row;
        storedRows[count++] = place;
      }
      searches++;
      if (count < BLOCK_PAIRS) continue;
      flush(strips, count, onCandidates);
      count = 0;
    }
  }
  if (count > 0) flush(strips, count, onCandidates);
  return searches;
}

/** As `sweepShifted`, but within a window it follows the ring's outline, and jumps over its hole. */
function sweepRing(windows: Windows, strips: Strips, xShift: Shift, ring: Ring, onCandidates: OnCandidates): number {
  const { rows, ranges, centres } = windows;
  const { xs, yLows, yHighs, rowsEach } = strips;
  const { ends } = ring;
  const xDown = xShift[0];
  const xUp = xShift[1];
  let count = 0;
  let searches = 0;
  for (let i = 0; i < rows.length; i++) {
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
      searches++;
      for (; place < end && xs[place] <= xHigh; place++) {
        if (xs[place] >= holeLow && xs[place] < holeHigh) {
          place = strips.placeFrom(holeHigh, place, end) - 1;
          searches++;
        } else {
          probeRows[count] = row;
          storedRows[count++] = place;
        }
      }
      if (count < BLOCK_PAIRS) continue;
      flush(strips, count, onCandidates);
      count = 0;
    }
  }
  if (count > 0) flush(strips, count, onCandidates);
  return searches;
}

function flush({ rows }: Strips, count: number, onCandidates: OnCandidates): void {
  if (rows) for (let i = 0; i < count; i++) storedRows[i] = rows[storedRows[i]];
  onCandidates(probeRows, storedRows, count);
}
