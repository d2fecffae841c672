import { type Axis, offsetsFrom, ROUNDING_SLACK } from "../../shared/compute/shapes/neighbourhood.ts";
import type { Side } from "../../shared/compute/shapes/shape.ts";
import { slabDoubles } from "../../shared/data/columns/slabs.ts";
import { numbersOf, type Table } from "../../shared/data/columns/table.ts";
import { WINDOWS_PER_BLOCK } from "./searches.ts";

/** Where some probing rows must look: for each, a rectangle across (y) and along (x) the stored strips. */
export interface Windows {
  readonly rows: Int32Array;
  /** yLow, yHigh, xLow and xHigh of each row. */
  readonly ranges: Float64Array;
  /** The y and the x of each row. */
  readonly centres: Float64Array;
  /** yLow, yHigh, xLow and xHigh around all of them. */
  readonly bounds: readonly number[];
}

type Longitude = NonNullable<Axis["longitude"]>;

const MOST_WIDENING = 1.1;

/** The windows of the given rows of `table`, which is on `side`. */
export function windowsOf(table: Table, rows: Int32Array, side: Side, axes: readonly [y: Axis, x: Axis]): Windows[] {
  const blocks: Windows[] = [];
  for (const group of apartFromPolar(table, rows, side, axes)) {
    for (let from = 0; from < group.length; from += WINDOWS_PER_BLOCK) {
      const block = group.subarray(from, from + WINDOWS_PER_BLOCK);
      const windows = { rows: block, ranges: slabDoubles(4 * block.length), centres: slabDoubles(2 * block.length) };
      const bounds = [...fill(windows, 0, table, side, axes[0]), ...fill(windows, 1, table, side, axes[1])];
      blocks.push({ bounds, ...windows });
    }
  }
  return blocks;
}

/**
 * A row near a pole reaches every longitude. It is kept apart, or it would meet a partner once for each turn of 360.
 */
function apartFromPolar(table: Table, rows: Int32Array, side: Side, axes: readonly Axis[]): Int32Array[] {
  const longitude = axes.find((axis) => axis.longitude)?.longitude;
  if (!longitude) return [rows];
  const latitudes = numbersOf(table, longitude.latitude[side]);
  if (longitude.reach(spanOf(latitudes, rows)[1]) < Infinity) return [rows];
  const isPolar = (row: number): boolean => longitude.reach(latitudes[row]) === Infinity;
  return [rows.filter(isPolar), rows.filter((row) => !isPolar(row))];
}

/** Fills in the y of the windows, for `slot` 0, or their x. Returns the range around all of them. */
function fill(
  { rows, ranges, centres }: Omit<Windows, "bounds">,
  slot: number,
  table: Table,
  side: Side,
  axis: Axis,
): number[] {
  const values = numbersOf(table, axis.dimension[side]);
  const { longitude } = axis;
  const latitudes = longitude ? numbersOf(table, longitude.latitude[side]) : values;
  const common = longitude && commonReach(longitude, latitudes, rows);
  let [below, above] = common === undefined ? offsetsFrom(axis, side) : [-common, common];
  let least = Infinity;
  let most = -Infinity;
  for (let i = 0; i < rows.length; i++) {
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
  return [least, most];
}

/** One reach for all the rows, unless that would widen some windows by much. */
function commonReach(longitude: Longitude, latitudes: Float64Array, rows: Int32Array): number | undefined {
  const [lowest, highest] = spanOf(latitudes, rows);
  const widest = longitude.reach(highest);
  return widest <= MOST_WIDENING * longitude.reach(lowest) ? widest : undefined;
}

/** How near to the equator, and how far from it, the rows lie. */
function spanOf(latitudes: Float64Array, rows: Int32Array): [lowest: number, highest: number] {
  let [lowest, highest] = [90, 0];
  for (let i = 0; i < rows.length; i++) {
    lowest = Math.min(lowest, Math.abs(latitudes[rows[i]]));
    highest = Math.max(highest, Math.abs(latitudes[rows[i]]));
  }
  return [lowest, highest];
}
