import { type Axis, offsetsFrom, ROUNDING_SLACK, turnsBetween } from "../../shared/compute/shapes/neighbourhood.ts";
import type { Side } from "../../shared/compute/shapes/shape.ts";
import { pickRows, rowsByLabel } from "../../shared/data/columns/rows.ts";
import { slabDoubles, slabInts } from "../../shared/data/columns/slabs.ts";
import { numbersOf, type Table } from "../../shared/data/columns/table.ts";

/** yLow, yHigh, xLow and xHigh. */
export type Rectangle = readonly number[];

/** What is added to the low and the high end of a window along the strips, to lay it over another turn of 360. */
export type Shift = readonly [low: number, high: number];

/** Where some probing rows must look: for each, a rectangle across (y) and along (x) the stored strips. */
export interface Windows {
  readonly rows: Int32Array;
  /** The rectangle of each row. */
  readonly ranges: Float64Array;
  /** The y and the x of each row. */
  readonly centres: Float64Array;
  /** A rectangle around all of them. */
  readonly bounds: Rectangle;
  /** If set, this shift has been added to the ranges and the bounds, but not to the centres. */
  readonly shift?: Shift;
}

type Longitude = NonNullable<Axis["longitude"]>;

/** So many windows stay in the processor's cache while the runs of a chunk are searched. */
const MOST_WINDOWS = 2048;
/** Rows that follow each other lie at about one latitude, so this many may share a reach. */
const ROWS_PER_REACH = 256;
const MOST_WIDENING = 1.1;

const picks = new Int32Array(MOST_WINDOWS + 1);

/** The windows of the given rows of `table`, which is on `side`. */
export function windowsOf(table: Table, rows: Int32Array, side: Side, axes: readonly [y: Axis, x: Axis]): Windows[] {
  const blocks: Windows[] = [];
  for (const group of apartFromPolar(table, rows, side, axes)) {
    for (let from = 0; from < group.length; from += MOST_WINDOWS) {
      const windows = emptyWindows(group.subarray(from, from + MOST_WINDOWS));
      for (let at = 0; at < windows.rows.length; at += ROWS_PER_REACH) {
        fill(windows, at, 0, table, side, axes[0]);
        fill(windows, at, 1, table, side, axes[1]);
      }
      blocks.push(windows);
    }
  }
  return blocks;
}

/** Those of the windows that reach a rectangle. Along a longitude `x`, a window comes once for each turn that does. */
export function windowsReaching(blocks: readonly Windows[], x: Axis, target: Rectangle): Windows[] {
  const reaching: Windows[] = [];
  for (const windows of blocks) {
    const { bounds, rows, ranges } = windows;
    if (bounds[0] > target[1] || bounds[1] < target[0]) continue;
    for (const shift of shiftsFor(x, bounds, target)) {
      const count = listNear(ranges, 0, rows.length, shift ? shiftedBack(target, shift) : target, picks);
      // A copy, so that what is cached for it goes once the chunk has been searched.
      if (count === rows.length && !shift) reaching.push({ ...windows });
      else if (count > 0) reaching.push(picked(windows, count, shift));
    }
  }
  return reaching;
}

/** Writes to `near` the numbers of the windows from `from` to `to` that reach a rectangle, and returns how many. */
export function listNear(ranges: Float64Array, from: number, to: number, target: Rectangle, near: Int32Array): number {
  const yLow = target[0];
  const yHigh = target[1];
  const xLow = target[2];
  const xHigh = target[3];
  let count = 0;
  for (let i = from, at = 4 * from; i < to; i++, at += 4) {
    near[count] = i;
    count +=
      +(ranges[at] <= yHigh) & +(ranges[at + 1] >= yLow) & +(ranges[at + 2] <= xHigh) & +(ranges[at + 3] >= xLow);
  }
  return count;
}

function shiftsFor(x: Axis, bounds: Rectangle, target: Rectangle): (Shift | undefined)[] {
  if (!x.longitude) return bounds[2] > target[3] || bounds[3] < target[2] ? [] : [undefined];
  const shiftBy = (turn: number): Shift | undefined =>
    turn === 0 ? undefined : [turn - Math.abs(turn) * ROUNDING_SLACK, turn + Math.abs(turn) * ROUNDING_SLACK];
  return turnsBetween(bounds[2], bounds[3], target[2], target[3])?.map(shiftBy) ?? [[-Infinity, Infinity]];
}

/** What a window must reach before it is shifted. It is a little wider, as the two sums round differently. */
function shiftedBack([yLow, yHigh, xLow, xHigh]: Rectangle, [down, up]: Shift): Rectangle {
  const slack = (Math.abs(xLow) + Math.abs(xHigh) + Math.abs(up)) * ROUNDING_SLACK;
  return [yLow, yHigh, xLow - up - slack, xHigh - down + slack];
}

/** The windows at the first `count` of the `picks`. */
function picked({ rows, ranges, centres }: Windows, count: number, shift: Shift | undefined): Windows {
  const own = emptyWindows(slabInts(count), shift);
  const { bounds } = own;
  for (let i = 0; i < count; i++) {
    const pick = picks[i];
    own.rows[i] = rows[pick];
    for (let slot = 0; slot < 2; slot++) {
      const low = ranges[4 * pick + 2 * slot] + (shift && slot === 1 ? shift[0] : 0);
      const high = ranges[4 * pick + 2 * slot + 1] + (shift && slot === 1 ? shift[1] : 0);
      own.centres[2 * i + slot] = centres[2 * pick + slot];
      own.ranges[4 * i + 2 * slot] = low;
      own.ranges[4 * i + 2 * slot + 1] = high;
      bounds[2 * slot] = Math.min(bounds[2 * slot], low);
      bounds[2 * slot + 1] = Math.max(bounds[2 * slot + 1], high);
    }
  }
  return own;
}

type EmptyWindows = Windows & { readonly bounds: number[] };

function emptyWindows(rows: Int32Array, shift?: Shift): EmptyWindows {
  const bounds = [Infinity, -Infinity, Infinity, -Infinity];
  return { rows, ranges: slabDoubles(4 * rows.length), centres: slabDoubles(2 * rows.length), bounds, shift };
}

/**
 * A row near a pole reaches every longitude. It is kept apart, or it would meet a partner once for each turn of 360.
 */
function apartFromPolar(table: Table, rows: Int32Array, side: Side, axes: readonly Axis[]): Int32Array[] {
  const longitude = axes.find((axis) => axis.longitude)?.longitude;
  if (!longitude) return [rows];
  const latitudes = numbersOf(table, longitude.latitude[side]);
  if (longitude.reach(spanOf(latitudes, rows)[1]) < Infinity) return [rows];
  let [highestOther, lowestPolar] = [-1, Infinity];
  const labels = new Int32Array(rows.length);
  for (let i = 0; i < rows.length; i++) {
    const latitude = Math.abs(latitudes[rows[i]]);
    if (latitude > highestOther && latitude < lowestPolar) {
      if (longitude.reach(latitude) === Infinity) lowestPolar = latitude;
      else highestOther = latitude;
    }
    labels[i] = +(latitude < lowestPolar);
  }
  return rowsByLabel(labels, 2).map((picks) => pickRows(rows, picks));
}

/** Fills in the y of some windows from `from` on, for `slot` 0, or their x. */
function fill(
  { rows, ranges, centres, bounds }: EmptyWindows,
  from: number,
  slot: number,
  table: Table,
  side: Side,
  axis: Axis,
): void {
  const to = Math.min(rows.length, from + ROWS_PER_REACH);
  const values = numbersOf(table, axis.dimension[side]);
  const { longitude } = axis;
  const latitudes = longitude ? numbersOf(table, longitude.latitude[side]) : values;
  const common = longitude && commonReach(longitude, latitudes, rows.subarray(from, to));
  let [below, above] = common === undefined ? offsetsFrom(axis, side) : [-common, common];
  let least = bounds[2 * slot];
  let most = bounds[2 * slot + 1];
  for (let i = from; i < to; i++) {
    const value = values[rows[i]];
    if (longitude && common === undefined) {
      above = longitude.reach(latitudes[rows[i]]);
      below = -above;
    }
    const low = value + below - (Math.abs(value) + Math.abs(below)) * ROUNDING_SLACK;
    const high = value + above + (Math.abs(value) + Math.abs(above)) * ROUNDING_SLACK;
    centres[2 * i + slot] = value;
    ranges[4 * i + 2 * slot] = low;
    ranges[4 * i + 2 * slot + 1] = high;
    if (low < least) least = low;
    if (high > most) most = high;
  }
  bounds[2 * slot] = least;
  bounds[2 * slot + 1] = most;
}

/** One reach for all the rows, unless that would widen some windows by much. */
function commonReach(longitude: Longitude, latitudes: Float64Array, rows: Int32Array): number | undefined {
  const [lowest, highest] = spanOf(latitudes, rows);
  const widest = longitude.reach(highest);
  return widest <= MOST_WIDENING * longitude.reach(lowest) ? widest : undefined;
}

/** How near to the equator, and how far from it, the rows lie. */
function spanOf(latitudes: Float64Array, rows: Int32Array): [lowest: number, highest: number] {
  // V8 compiles a long loop while it runs, and gives that code up each time if anything is built after the loop.
  const span: [number, number] = [90, 0];
  for (let i = 0; i < rows.length; i++) {
    span[0] = Math.min(span[0], Math.abs(latitudes[rows[i]]));
    span[1] = Math.max(span[1], Math.abs(latitudes[rows[i]]));
  }
  return span;
}
