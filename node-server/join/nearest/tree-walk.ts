/**
 * Walks a k-d tree from one point after another. The tree's first axes are those of a `MetricSpace`, and the point lies
 * in that. Along any further axes only the rows in a window count.
 */
import type { MetricSpace } from "../../../shared/compute/shapes/shape.ts";
import { RowList } from "../../../shared/data/columns/rows.ts";
import type { KdTree } from "../../../shared/data/runs/kd-tree.ts";

/** More than all rounding, as a share of a cost. */
const ROUNDING = 1e-9;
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

  constructor(
    protected readonly tree: KdTree,
    private readonly rank: number,
    readonly space: MetricSpace,
  ) {
    this.point = new Float64Array(rank);
    this.window = new Float64Array(FURTHER + 2 * (tree.values.length - rank));
    this.isSquared = space.cost === "squares";
    this.isSummed = space.cost !== "largest";
  }

  /** The least cost in a node's box. NaN if the box lies outside the window. */
  protected gapTo(node: number): number {
    const { point, window, rank } = this;
    const { boxes, values } = this.tree;
    let at = 2 * values.length * node;
    let gap = 0;
    for (let axis = 0; axis < rank; axis++, at += 2) {
      const below = boxes[at] - point[axis];
      const above = point[axis] - boxes[at + 1];
      const offset = Math.max(0, below, above);
      gap = this.isSquared ? gap + offset * offset : this.isSummed ? gap + offset : Math.max(gap, offset);
    }
    for (let end = FURTHER; end < window.length; end += 2, at += 2)
      if (boxes[at] > window[end + 1] || boxes[at + 1] < window[end]) return Number.NaN;
    return gap;
  }

  /** Fills in `costs` for the places from `from` to `to`, with NaN for those outside the window. */
  protected measure(from: number, to: number): void {
    const { point, window, rank, costs } = this;
    const { values } = this.tree;
    if (this.isSquared && (rank === 2 || rank === 3)) {
      const [xs, ys, zs] = [values[0], values[1], values[rank - 1]];
      const [x, y, z, depth] = [point[0], point[1], point[rank - 1], rank - 2];
      for (let at = from; at < to; at++) {
        const [dx, dy, dz] = [xs[at] - x, ys[at] - y, depth > 0 ? zs[at] - z : 0];
        costs[at - from] = dx * dx + dy * dy + dz * dz;
      }
    } else {
      this.measureAny(from, to);
    }
    for (let axis = rank, end = FURTHER; axis < values.length; axis++, end += 2)
      for (let at = from; at < to; at++)
        if (values[axis][at] < window[end] || values[axis][at] > window[end + 1]) costs[at - from] = Number.NaN;
  }

  private measureAny(from: number, to: number): void {
    const { point, costs } = this;
    for (let at = from; at < to; at++) {
      let cost = 0;
      for (let axis = 0; axis < this.rank; axis++) {
        const offset = Math.abs(this.tree.values[axis][at] - point[axis]);
        cost = this.isSquared ? cost + offset * offset : this.isSummed ? cost + offset : Math.max(cost, offset);
      }
      costs[at - from] = cost;
    }
  }
}

/** Lists the rows that are nearest to the point. */
export class NearestWalk extends TreeWalk {
  /** The rows that `find` has listed since it was last emptied, and their costs. */
  readonly found = new RowList();
  readonly foundCosts: number[] = [];
  dead: Uint8Array | null = null;
  /** The least costs so far, with the greatest of them first. */
  private heap = new Float64Array(0);
  private heaped = 0;
  private limit = 0;

  /**
   * Lists the `wanted` nearest rows within `limit`, and all that may tie with the last. Returns that one's cost, or
   * Infinity if it has listed all within the limit.
   */
  find(wanted: number, limit: number): number {
    if (!(this.gapTo(0) <= limit)) return Infinity;
    if (this.heap.length !== wanted) this.heap = new Float64Array(wanted);
    const { found, foundCosts } = this;
    const start = found.length;
    this.heaped = 0;
    this.limit = limit;
    this.visit(0);
    let kept = start;
    for (let at = start; at < found.length; at++) {
      if (foundCosts[at] > this.limit) continue;
      found.set(kept, found.at(at));
      foundCosts[kept++] = foundCosts[at];
    }
    found.length = kept;
    return this.heaped === wanted ? this.heap[0] : Infinity;
  }

  private visit(node: number): void {
    const { followers } = this.tree;
    if (followers[node] === node + 1) {
      this.scan(node);
      return;
    }
    const first = node + 1;
    const second = followers[first];
    const firstGap = this.gapTo(first);
    const secondGap = this.gapTo(second);
    const isFirstNearer = firstGap <= secondGap;
    if ((isFirstNearer ? firstGap : secondGap) <= this.limit) this.visit(isFirstNearer ? first : second);
    if ((isFirstNearer ? secondGap : firstGap) <= this.limit) this.visit(isFirstNearer ? second : first);
  }

  private scan(leaf: number): void {
    const { costs, dead, found } = this;
    const { starts, rows } = this.tree;
    const from = starts[leaf];
    const to = starts[leaf + 1];
    this.measure(from, to);
    for (let at = from; at < to; at++) {
      const cost = costs[at - from];
      if (!(cost <= this.limit) || (dead !== null && dead[rows[at]] === 1)) continue;
      this.foundCosts[found.length] = cost;
      found.push(rows[at]);
      this.keep(cost);
    }
  }

  private keep(cost: number): void {
    const { heap } = this;
    let at = 0;
    if (this.heaped < heap.length) {
      for (at = this.heaped++; at > 0 && heap[(at - 1) >> 1] < cost; at = (at - 1) >> 1) heap[at] = heap[(at - 1) >> 1];
    } else {
      if (cost >= heap[0]) return;
      for (let child = 1; child < heap.length; child = 2 * at + 1) {
        if (child + 1 < heap.length && heap[child + 1] > heap[child]) child++;
        if (heap[child] <= cost) break;
        heap[at] = heap[child];
        at = child;
      }
    }
    heap[at] = cost;
    if (this.heaped === heap.length) this.limit = Math.min(this.limit, widened(heap[0], this.space));
  }
}

/** Lists the rows that reach some of the points, each once. A node reaches as far as its farthest row that is unlisted. */
export class ReachingWalk extends TreeWalk {
  readonly found = new RowList();
  /** As costs: for each place, and for each node. −1 reaches nothing. */
  private reaches: Float64Array = new Float64Array(0);
  private farthest = new Float64Array(0);

  begin(reaches: Float64Array): void {
    this.reaches = reaches;
    this.farthest = new Float64Array(this.tree.followers.length);
    for (let node = this.farthest.length - 1; node >= 0; node--) this.renew(node);
  }

  visit(node = 0): void {
    if (!(this.gapTo(node) <= this.farthest[node])) return;
    const { followers, starts, rows } = this.tree;
    const { found, reaches, costs } = this;
    const before = found.length;
    if (followers[node] === node + 1) {
      this.measure(starts[node], starts[node + 1]);
      for (let at = starts[node]; at < starts[node + 1]; at++) {
        if (!(costs[at - starts[node]] <= reaches[at])) continue;
        found.push(rows[at]);
        reaches[at] = -1;
      }
    } else {
      this.visit(node + 1);
      this.visit(followers[node + 1]);
    }
    if (found.length > before) this.renew(node);
  }

  private renew(node: number): void {
    const { followers, starts } = this.tree;
    const { reaches, farthest } = this;
    let most = -1;
    if (followers[node] !== node + 1) most = Math.max(farthest[node + 1], farthest[followers[node + 1]]);
    else for (let at = starts[node]; at < starts[node + 1]; at++) if (reaches[at] > most) most = reaches[at];
    farthest[node] = most;
  }
}
