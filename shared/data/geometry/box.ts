import { briefly } from "../../base/workspace.ts";
import { takeNumbers } from "../columns/column.ts";
import { endsOf } from "../columns/ends.ts";

/** A closed range along each axis. */
export interface Box {
  readonly low: readonly number[];
  readonly high: readonly number[];
}

/** The smallest box around the given rows, or around all of them. */
export function boxAround(coordinates: readonly Float64Array[], rows?: Int32Array): Box {
  const ends = coordinates.map((values) => briefly(() => endsOf(rows ? takeNumbers(values, rows) : values)));
  return { low: ends.map(({ least }) => least), high: ends.map(({ most }) => most) };
}

export function union(a: Box, b: Box): Box {
  return {
    low: a.low.map((value, axis) => Math.min(value, b.low[axis])),
    high: a.high.map((value, axis) => Math.max(value, b.high[axis])),
  };
}

export function overlaps(a: Box, b: Box): boolean {
  for (let axis = 0; axis < a.low.length; axis++) {
    if (a.low[axis] > b.high[axis] || a.high[axis] < b.low[axis]) return false;
  }
  return true;
}

export function contains(outer: Box, inner: Box): boolean {
  return outer.low.every((value, axis) => value <= inner.low[axis] && outer.high[axis] >= inner.high[axis]);
}

/** The share of `box` that lies in `window`, if its rows are spread evenly. */
export function shareInside(box: Box, window: Box): number {
  let share = 1;
  for (let axis = 0; axis < box.low.length; axis++) {
    const inside = Math.min(box.high[axis], window.high[axis]) - Math.max(box.low[axis], window.low[axis]);
    if (inside < 0) return 0;
    const width = box.high[axis] - box.low[axis];
    if (inside < width) share *= inside / width;
  }
  return share;
}
