import { fetchStretch, ROWS_PER_LINE, unread } from "../../shared/data/columns/fetch.ts";
import type { Strips } from "../../shared/data/runs/strips.ts";
import { listNear } from "./windows.ts";

/**
 * So many windows are swept at once, which is all that `scanSearches` can take. In a run's order they cross few strips.
 */
export const WINDOWS_PER_STEP = 256;

/**
 * Searches that are fewer rows apart than this have all the rows between them fetched, which is faster than picking.
 */
const DENSE_ROWS = 200;

const near = new Int32Array(WINDOWS_PER_STEP + 1);
const firstStrips = new Int32Array(WINDOWS_PER_STEP);

/**
 * Where some windows begin in a run: one *search* for each strip that a window crosses.
 *
 * A binary search is a chain of loads, each of which waits for the last. So each kind of step has a loop of its own,
 * with no branch on the data, and the processor works on several chains at once.
 */
class Searches {
  count = 0;
  /** For each search: its window, its first place that is not left of the window, and the end of its strip. */
  windows = new Int32Array(0);
  places = new Int32Array(0);
  ends = new Int32Array(0);
  private lefts = new Float64Array(0);

  /**
   * Lists the searches for a step's windows from `from` on, and returns the first window that it did not take. `ranges`
   * has the yLow, yHigh, xLow and xHigh of each window.
   */
  list(strips: Strips, ranges: Float64Array, from: number): number {
    const to = Math.min(from + WINDOWS_PER_STEP, ranges.length / 4);
    const nearCount = listNear(ranges, from, to, strips.bounds, near);
    this.count = 0;
    if (nearCount === 0) return to;
    this.makeRoom(2 * WINDOWS_PER_STEP + strips.yLows.length);
    for (let i = 0; i < nearCount; i++) firstStrips[i] = strips.stripFrom(ranges[4 * near[i]]);
    const taken = this.crossStrips(strips, ranges, nearCount);
    const isFetched = this.fetchIfDense(strips);
    this.findPlaces(strips, ranges);
    if (!isFetched) this.fetchRows(strips);
    return taken < nearCount ? near[taken] : to;
  }

  private crossStrips({ yLows, rowsEach, xs }: Strips, ranges: Float64Array, nearCount: number): number {
    const { windows, places, ends } = this;
    let count = 0;
    let i = 0;
    for (; i < nearCount && count < 2 * WINDOWS_PER_STEP; i++) {
      const yHigh = ranges[4 * near[i] + 1];
      for (let strip = firstStrips[i]; strip < yLows.length && yLows[strip] <= yHigh; strip++) {
        windows[count] = near[i];
        places[count] = strip * rowsEach;
        ends[count++] = Math.min((strip + 1) * rowsEach, xs.length);
      }
    }
    this.count = count;
    return i;
  }

  private fetchIfDense({ xs, ys }: Strips): boolean {
    const { places, ends, count } = this;
    let from = xs.length;
    let to = 0;
    for (let i = 0; i < count; i++) {
      from = Math.min(from, places[i]);
      to = Math.max(to, ends[i]);
    }
    if (to - from > DENSE_ROWS * count) return false;
    fetchStretch(xs, from, to);
    fetchStretch(ys, from, to);
    return true;
  }

  /**
   * Runs all the binary searches, a step at a time. The last strip is searched as if copies of its last row filled it
   * up.
   */
  private findPlaces({ xs, rowsEach }: Strips, ranges: Float64Array): void {
    const { windows, places, ends, lefts, count } = this;
    const last = xs.length - 1;
    for (let i = 0; i < count; i++) lefts[i] = ranges[4 * windows[i] + 2];
    for (let length = Math.min(rowsEach, xs.length) + 1; length > 1; length -= length >> 1) {
      const half = length >> 1;
      for (let i = 0; i < count; i++) places[i] += half & -(xs[Math.min(places[i] + half - 1, last)] < lefts[i]);
    }
    for (let i = 0; i < count; i++) places[i] = Math.min(places[i], ends[i]);
  }

  /**
   * Brings the first rows of every search into the cache together, where a scan would wait for one line after another.
   */
  private fetchRows({ xs, ys }: Strips): void {
    const { places, count } = this;
    const last = xs.length - 1;
    let sum = 0;
    for (let i = 0; i < count; i++) {
      const next = Math.min(places[i] + ROWS_PER_LINE, last);
      sum += ys[Math.min(places[i], last)] + ys[next] + xs[next];
    }
    unread[0] = sum;
  }

  private makeRoom(count: number): void {
    if (this.windows.length >= count) return;
    this.windows = new Int32Array(2 * count);
    this.places = new Int32Array(2 * count);
    this.ends = new Int32Array(2 * count);
    this.lefts = new Float64Array(2 * count);
  }
}

/** One list serves the whole process, so whoever fills it must be done with it before any wait. */
export const searches = new Searches();
