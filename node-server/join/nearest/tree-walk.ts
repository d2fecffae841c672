/**
 * Walks a k-d tree from one point after another. The tree's first axes are those of a `MetricSpace`, and the point lies
 * in that. Along any further axes only the rows in a window count.
 */
import type { MetricSpace } from "../../../shared/compute/shapes/shape.ts";
import type { KdTree } from "../../../shared/data/runs/kd-tree.ts";

/** More than all rounding, as a share of a cost. */
export const ROUNDING = 1e-9;
/** Where the further axes begin in a window, as `TreeAxes` fills it. */
const FURTHER = 4;

/** A cost that holds all the rows which may be as near as one at `cost`. */
export function widened(cost: number, { slack }: MetricSpace): number {
  return cost * (1 + ROUNDING) + slack;
}

export class TreeWalk {
  readonly point: Float64Array;
  readonly window: Float64Array;
  /** The costs of the rows in the leaf at hand. */
  protected readonly costs = new Float64Array(64);
  private readonly isSquared: boolean;
  private readonly isSummed: boolean;
  /** The common case, which has loops of its own: a disc or a sphere, and no further axis. */
  private readonly isPlain: boolean;

  constructor(
    protected readonly tree: KdTree,
    private readonly rank: number,
    readonly space: MetricSpace,
  ) {
    this.point = new Float64Array(rank);
    this.window = new Float64Array(FURTHER + 2 * (tree.values.length - rank));
    this.isSquared = space.cost === "squares";
    this.isSummed = space.cost !== "largest";
    this.isPlain = this.isSquared && (rank === 2 || rank === 3) && tree.values.length === rank;
  }

  /** The least cost in a node's box. NaN if the box lies outside the window. */
  protected gapTo(node: number): number {
    if (!this.isPlain) return this.anyGapTo(node);
    const { point, rank } = this;
    const { boxes } = this.tree;
    const at = 2 * rank * node;
    const dx = beyond(boxes[at], boxes[at + 1], point[0]);
    const dy = beyond(boxes[at + 2], boxes[at + 3], point[1]);
    const dz = rank === 3 ? beyond(boxes[at + 4], boxes[at + 5], point[2]) : 0;
    return dx * dx + dy * dy + dz * dz;
  }

  /** Fills in `costs` for the places from `from` to `to`, with NaN for those outside the window. */
  protected measure(from: number, to: number): void {
    if (!this.isPlain) {
      this.measureAny(from, to);
      return;
    }
    const { point, rank, costs } = this;
    const { values } = this.tree;
    const xs = values[0];
    const ys = values[1];
    const zs = values[rank - 1];
    const x = point[0];
    const y = point[1];
    const z = point[rank - 1];
    for (let at = from; at < to; at++) {
      const dx = xs[at] - x;
      const dy = ys[at] - y;
      const dz = rank === 3 ? zs[at] - z : 0;
      costs[at - from] = dx * dx + dy * dy + dz * dz;
    }
  }

  /** The length that a cost stands for. Unlike costs, lengths add up along a way. */
  protected lengthOf(cost: number): number {
    return this.isSquared ? Math.sqrt(cost) : cost;
  }

  private anyGapTo(node: number): number {
    const { point, window } = this;
    const { boxes, values } = this.tree;
    let at = 2 * values.length * node;
    let gap = 0;
    for (let axis = 0; axis < this.rank; axis++, at += 2)
      gap = this.plus(gap, beyond(boxes[at], boxes[at + 1], point[axis]));
    for (let end = FURTHER; end < window.length; end += 2, at += 2)
      if (boxes[at] > window[end + 1] || boxes[at + 1] < window[end]) return Number.NaN;
    return gap;
  }

  private measureAny(from: number, to: number): void {
    const { point, window, rank, costs } = this;
    const { values } = this.tree;
    for (let at = from; at < to; at++) {
      let cost = 0;
      for (let axis = 0; axis < rank; axis++) cost = this.plus(cost, Math.abs(values[axis][at] - point[axis]));
      for (let axis = rank, end = FURTHER; axis < values.length; axis++, end += 2)
        if (values[axis][at] < window[end] || values[axis][at] > window[end + 1]) cost = Number.NaN;
      costs[at - from] = cost;
    }
  }

  protected plus(cost: number, offset: number): number {
    return this.isSquared ? cost + offset * offset : this.isSummed ? cost + offset : Math.max(cost, offset);
  }
}

/** How far a value lies outside a range. Unlike `Math.max`, this takes no branch. */
function beyond(low: number, high: number, value: number): number {
  // Quarters, as the difference of two doubles can overflow.
  const below = low * 0.25 - value * 0.25;
  const above = value * 0.25 - high * 0.25;
  return 2 * (below + Math.abs(below) + (above + Math.abs(above)));
}
