import { isDeepStrictEqual } from "node:util";
import type { JoinSpec } from "../../shared/compute/plan/join-spec.ts";
import { type Axis, Neighbourhood, ROUNDING_SLACK } from "../../shared/compute/shapes/neighbourhood.ts";
import type { Outline, Section, Side } from "../../shared/compute/shapes/shape.ts";

const offsets = new Float64Array(2);

/** The shape that a ring leaves out. */
export interface Hole {
  readonly outline: Outline;
  /** It along y and x. */
  readonly across: readonly Pick<Axis, "shape" | "extent">[];
}

/** One shape less another, as a search sees it: along each strip, a range that holds the ring, and a hole in that. */
export class Ring {
  /** What `cut` found: the range's ends, and the hole's. */
  readonly ends = new Float64Array(4);

  private constructor(
    private readonly outer: Section,
    private readonly inner: Section,
    private readonly axis: number,
    private readonly sign: number,
    /** Set if both shapes have outlines of one kind, so that a kernel can sweep the ring. */
    readonly hole?: Hole,
  ) {}

  /** Undefined unless the join leaves out a shape that differs from its own along the searched axes alone. */
  static of({ factors, except }: JoinSpec, [y, x]: readonly Axis[], side: Side): Ring | undefined {
    const isSearched = ({ dimensions: [left, right] }: JoinSpec["factors"][number]): boolean =>
      left.every((own, i) => [y, x].some(({ dimension }) => dimension[0] === own && dimension[1] === right[i])) &&
      right.includes(x.dimension[1]);
    const [outer, inner] = [factors.find(isSearched), except?.find(isSearched)];
    if (!outer || !inner || !isDeepStrictEqual(outer.dimensions, inner.dimensions)) return undefined;
    if (!except?.every((other) => other === inner || factors.some((own) => isDeepStrictEqual(own, other))))
      return undefined;
    const [shape, hole] = new Neighbourhood([outer, inner]).factors.map((factor) => factor.shape);
    // A window is shifted across a longitude's seam together with its hole, which a flat shape does not have there.
    if (!shape.section || !hole.section || (shape.longitudeReach && !hole.longitudeReach)) return undefined;
    const [axis, other] = [x, y].map(({ dimension }) => outer.dimensions[1].indexOf(dimension[1]));
    const { outline, extent } = hole;
    const isOutlined =
      outline && shape.outline && outline.isOnSphere === shape.outline.isOnSphere && other === 1 - axis;
    const across = [other, axis].map((each) => ({ shape: hole, extent: extent[each] }));
    return new Ring(
      shape.section,
      hole.section,
      axis,
      side === 0 ? 1 : -1,
      isOutlined ? { outline, across } : undefined,
    );
  }

  /**
   * Cuts the ring around (x, y) with a strip that lies from `yLow` to `yHigh`. From the right, the ring is reflected.
   */
  cut(x: number, y: number, yLow: number, yHigh: number): void {
    const { ends, axis, sign } = this;
    const low = sign > 0 ? yLow - y : y - yHigh;
    const high = sign > 0 ? yHigh - y : y - yLow;
    const first = sign > 0 ? 0 : 1;
    this.outer(axis, y, low, high, false, offsets);
    ends[0] = nudged(x, sign * offsets[first], -1);
    ends[1] = nudged(x, sign * offsets[1 - first], 1);
    this.inner(axis, y, low, high, true, offsets);
    ends[2] = nudged(x, sign * offsets[first], 1);
    ends[3] = nudged(x, sign * offsets[1 - first], -1);
  }
}

function nudged(x: number, offset: number, direction: number): number {
  return Number.isFinite(offset) ? x + offset + direction * (Math.abs(x) + Math.abs(offset)) * ROUNDING_SLACK : offset;
}
