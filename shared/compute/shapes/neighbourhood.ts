import { must } from "../../base/errors.ts";
import type { Box } from "../../data/geometry/box.ts";
import type { RunOrder } from "../../data/schema.ts";
import { SHAPES } from "./registry.ts";
import { otherSide, type Range, type Shape, type ShapeSpec, type Side } from "./shape.ts";

/** One shape of a product, and the dimensions that it spans: for each of its axes, one of each side. */
export interface Factor {
  readonly shape: ShapeSpec;
  readonly dimensions: readonly [left: readonly number[], right: readonly number[]];
}

/** `factors`, with another radius for the one at `index`. */
export function withRadius(factors: readonly Factor[], index: number, radius: number): Factor[] {
  const { shape, dimensions } = factors[index];
  return factors.with(index, { shape: { ...shape, values: [[radius]] }, dimensions });
}

/** The least number from `size` up that is a power of the fourth root of 2, or the opposite of one. Searches whose sizes differ little then share one shape. */
export function roundedUp(size: number): number {
  const steps = Math.round(4 * Math.log2(Math.abs(size)));
  const nearest = Math.sign(size) * 2 ** (steps / 4);
  return nearest >= size ? nearest : Math.sign(size) * 2 ** ((steps + Math.sign(size)) / 4);
}

/** A pair of dimensions that the join compares. */
export interface Axis {
  readonly dimension: readonly [left: number, right: number];
  /** The shape that spans it. */
  readonly shape: Shape;
  readonly extent: Range;
  /** Set on a longitude. */
  readonly longitude?: {
    readonly latitude: readonly [left: number, right: number];
    reach(latitude: number): number;
  };
}

const FULL_TURN = 360;

/** Windows are widened by this share of their ends, since a + offset and b − a round differently. */
export const ROUNDING_SLACK = 2 ** -48;

/** Where a row's partners can lie: the mapping and the product of shapes of one join. */
export class Neighbourhood {
  readonly factors: readonly { readonly shape: Shape; readonly dimensions: Factor["dimensions"] }[];
  readonly axes: readonly Axis[];
  /** Whether swapping the two rows of a pair keeps it a match, if both come from one array. */
  readonly symmetric: boolean;

  constructor(factors: readonly Factor[]) {
    this.factors = factors.map(({ shape, dimensions }) => ({
      shape: must(SHAPES.get(shape.name), `shape ${shape.name}`).create(shape.values, dimensions[0].length),
      dimensions,
    }));
    this.axes = this.factors.flatMap(({ shape, dimensions: [left, right] }) =>
      shape.extent.map((extent, i): Axis => {
        const reach = i === 0 ? shape.longitudeReach : undefined;
        return {
          dimension: [left[i], right[i]],
          shape,
          extent,
          longitude: reach && { latitude: [left[1], right[1]], reach },
        };
      }),
    );
    this.symmetric =
      this.factors.every(({ shape }) => shape.symmetric) && this.axes.every(({ dimension: [a, b] }) => a === b);
  }

  /** The shape that spans the two axes and no other, if there is one. */
  shapeSpanning([y, x]: readonly [Axis, Axis]): Shape | undefined {
    return y !== x && y.shape === x.shape && y.shape.extent.length === 2 ? y.shape : undefined;
  }

  /**
   * Boxes in the other side's space that hold every partner of the rows in `box`, a box on `side`.
   * There are several where a longitude can be spelled in several ways inside `space`, the other side's bounds.
   */
  reach(box: Box, side: Side, space: Box): Box[] {
    let boxes = [{ low: [...space.low], high: [...space.high] }];
    for (const axis of this.axes) {
      const from = axis.dimension[side];
      const to = axis.dimension[otherSide(side)];
      const latitude = axis.longitude?.latitude[side] ?? 0;
      const width = axis.longitude?.reach(Math.max(-box.low[latitude], box.high[latitude]));
      const [below, above] = width === undefined ? offsetsFrom(axis, side) : [-width, width];
      const low = box.low[from] + below - (Math.abs(box.low[from]) + Math.abs(below)) * ROUNDING_SLACK;
      const high = box.high[from] + above + (Math.abs(box.high[from]) + Math.abs(above)) * ROUNDING_SLACK;
      const shifts = axis.longitude ? turnsBetween(low, high, space.low[to], space.high[to]) : [0];
      if (shifts === undefined) continue;
      if (shifts.length !== 1) boxes = shifts.flatMap(() => structuredClone(boxes));
      for (let i = 0; i < boxes.length; i++) {
        const shift = shifts[Math.floor((i * shifts.length) / boxes.length)];
        const slack = Math.abs(shift) * ROUNDING_SLACK;
        boxes[i].low[to] = low + shift - slack;
        boxes[i].high[to] = high + shift + slack;
      }
    }
    return boxes;
  }
}

/** The offsets from a row on `side` to its partners. From the right, that is the reflected shape. */
export function offsetsFrom({ extent }: Pick<Axis, "extent">, side: Side): Range {
  return side === 0 ? extent : [-extent[1], -extent[0]];
}

/**
 * The two axes that narrow a search best: a sphere's, or else bounded ones, and of those the ones that runs are sorted
 * by.
 */
export function searchAxes(axes: readonly Axis[], stored: Side, { sortAxes }: RunOrder): [y: Axis, x: Axis] {
  const sphere = axes.findIndex((axis) => axis.longitude);
  // A longitude must run along the strips: a whole strip is searched, so across them it would be met once for each turn
  // of 360.
  if (sphere >= 0) return [axes[sphere + 1], axes[sphere]];
  const ends = (axis: Axis): number => axis.extent.filter(Number.isFinite).length;
  const merit = (axis: Axis): number => 2 * ends(axis) + Number(sortAxes.includes(axis.dimension[stored]));
  const [first, second = first] = axes.toSorted((a, b) => merit(b) - merit(a));
  return second.dimension[stored] === sortAxes[0] ? [second, first] : [first, second];
}

const MOST_TURNS = 8;

/** The multiples of 360 that bring low..high to overlap least..most, or undefined if there are too many to try. */
export function turnsBetween(low: number, high: number, least: number, most: number): number[] | undefined {
  const first = Math.ceil((least - high) / FULL_TURN - 1e-9);
  const last = Math.floor((most - low) / FULL_TURN + 1e-9);
  if (!(last - first < MOST_TURNS && Math.max(-low, high, -least, most) < 1e6)) return undefined;
  const shifts: number[] = [];
  for (let turn = first; turn <= last; turn++) shifts.push(turn * FULL_TURN);
  return shifts;
}
