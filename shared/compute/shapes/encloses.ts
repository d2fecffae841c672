/**
 * Decides whether one product of shapes holds another. Each outer shape is tried in cheaper ways first: against an
 * inner shape of its own kind, then against the inner shapes' bounding box, and last against each whole offset of one
 * of them.
 *
 * So `L2(2)` holds `L2(1)` by its radius, and `BOX(-1:1, -1:1)` by the corner (1, 1). Over integers it also holds
 * `L1(2)`, though not that shape's corner (2, 2), as all 13 of its offsets pass.
 */

import { isDeepStrictEqual } from "node:util";
import { upTo } from "../../base/collections.ts";
import { allRows } from "../../data/columns/rows.ts";
import { type Axis, type Factor, Neighbourhood } from "./neighbourhood.ts";
import { SHAPES } from "./registry.ts";
import type { Shape } from "./shape.ts";

/** The most offsets that are tried one by one. */
const MOST_OFFSETS = 250_000;

type Offsets = readonly Float64Array[];

/**
 * Whether every pair that lies in the shapes `inner` lies in `outer` too. False where that cannot be shown.
 * `isWhole` says whether offsets between two dimensions are whole numbers.
 */
export function encloses(
  outer: readonly Factor[],
  inner: readonly Factor[],
  isWhole: (dimensions: Axis["dimension"]) => boolean,
): boolean {
  const { axes: innerAxes } = new Neighbourhood(inner);
  const sameAs = (axis: Axis) => (other: Axis) => isDeepStrictEqual(axis.dimension, other.dimension);
  return outer.every((factor) => {
    if (inner.some((other) => isNoLarger(other, factor))) return true;
    const { axes, factors } = new Neighbourhood([factor]);
    const { shape } = factors[0];
    const extents = axes.map((axis) => innerAxes.find(sameAs(axis))?.extent ?? [-Infinity, Infinity]);
    if (shape.isBox) return extents.every(([low, high], i) => low >= shape.extent[i][0] && high <= shape.extent[i][1]);
    if (shape.longitudeReach) return false;
    // A norm holds a box if it holds its corner that is furthest out.
    const corner = extents.map(([low, high]) => Float64Array.of(Math.max(-low, high)));
    if (SHAPES.get(factor.shape.name)?.metric && keptOf(shape, corner).length === 1) return true;

    return inner.some((other) => {
      const own = new Neighbourhood([other]);
      const order = axes.map((axis) => own.axes.findIndex(sameAs(axis)));
      if (order.includes(-1)) return false;
      const areWhole = own.axes.every(({ dimension }) => isWhole(dimension));
      const offsets = offsetsOf(other, areWhole);
      const inOrder = offsets && order.map((axis) => offsets[axis]);
      return inOrder && keptOf(shape, inOrder).length === offsets[0].length;
    });
  });
}

/** The same shape over the same dimensions, or the same norm or sphere with a radius that is no larger. */
function isNoLarger({ shape, dimensions }: Factor, than: Factor): boolean {
  if (shape.name !== than.shape.name || !isDeepStrictEqual(dimensions, than.dimensions)) return false;
  if (SHAPES.get(shape.name)?.metric) return shape.values[0][0] <= than.shape.values[0][0];
  return isDeepStrictEqual(shape.values, than.shape.values);
}

/** Every offset of a shape, if they can be listed: a column for each axis. */
function offsetsOf(factor: Factor, isWhole: boolean): Offsets | undefined {
  const { shape } = new Neighbourhood([factor]).factors[0];
  const { name, values } = factor.shape;
  if (name === "OFFSETS") return upTo(shape.extent.length).map((axis) => Float64Array.from(values, (row) => row[axis]));
  const lengths = shape.extent.map(([low, high]) => Math.max(0, Math.floor(high) - Math.ceil(low) + 1));
  const count = lengths.reduce((product, length) => product * length);
  if (!isWhole || !(count <= MOST_OFFSETS)) return undefined;
  const lattice = lengths.map((length, axis) => {
    const period = lengths.slice(0, axis).reduce((product, each) => product * each, 1);
    return new Float64Array(count).map((_, i) => Math.ceil(shape.extent[axis][0]) + (Math.floor(i / period) % length));
  });
  const kept = keptOf(shape, lattice);
  return lattice.map((column) => Float64Array.from(kept, (i) => column[i]));
}

/** Those of `offsets` that are in the shape. */
function keptOf(shape: Shape, offsets: Offsets): Int32Array {
  const { length } = offsets[0];
  const pairs = { left: new Int32Array(length), right: allRows(length), count: length };
  const origin = offsets.map(() => new Float64Array(1));
  shape.keep(origin, offsets, pairs);
  return pairs.right.subarray(0, pairs.count);
}
