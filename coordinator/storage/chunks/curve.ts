import type { Box } from "../../../shared/data/geometry/box.ts";
import type { RunOrder } from "../../../shared/data/schema.ts";

/** The curve passes through this many cells along each of its two axes. */
const SIDE = 2 ** 20;

/**
 * Chunks of one array in the order of a Hilbert curve over its two sort axes, so that any stretch of them is a compact
 * region.
 */
export function alongCurve<T>(items: readonly T[], boundsOf: (item: T) => Box, { sortAxes }: RunOrder): T[] {
  const centres = sortAxes.map((axis) => items.map(boundsOf).map(({ low, high }) => low[axis] / 4 + high[axis] / 4));
  const starts = centres.map((values) => values.reduce((a, b) => Math.min(a, b), Infinity));
  const [ys, xs] = centres.map((values, axis) => values.map((value) => value - starts[axis]));
  const scale = (SIDE - 1) / [...ys, ...xs].reduce((a, b) => Math.max(a, b), 0);
  return items
    .map((item, i) => ({ item, key: distanceAlong((xs[i] * scale) | 0, (ys[i] * scale) | 0) }))
    .sort((a, b) => a.key - b.key)
    .map(({ item }) => item);
}

function distanceAlong(column: number, row: number): number {
  let [x, y, distance] = [column, row, 0];
  for (let half = SIDE / 2; half >= 1; half /= 2) {
    const [right, up] = [Number((x & half) > 0), Number((y & half) > 0)];
    distance += half * half * ((3 * right) ^ up);
    // The lower quadrants hold the curve mirrored along a diagonal.
    if (up === 0) [x, y] = right === 1 ? [SIDE - 1 - y, SIDE - 1 - x] : [y, x];
  }
  return distance;
}
