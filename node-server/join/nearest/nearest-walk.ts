import { RowList } from "../../../shared/data/columns/rows.ts";
import { ROUNDING, TreeWalk, widened } from "./tree-walk.ts";

/** The square of a shorter length may be 0, so a move by one goes unnoticed. */
const LEAST_LENGTH = 1e-140;

/**
 * Lists the rows that are nearest to the point. One point mostly lies in the same leaf as the last, so a walk starts at
 * the lowest node of the last *path* that holds the point, and then tries the siblings on the way up.
 */
export class NearestWalk extends TreeWalk {
  /** The rows that `find` has listed since it was last emptied, and their costs. */
  readonly found = new RowList();
  foundCosts = new Float64Array(256);
  dead: Uint8Array | null = null;
  /** The least costs so far, with the greatest of them first. */
  private heap = new Float64Array(0);
  private heaped = 0;
  private limit = 0;
  /** The nodes from the root down to a leaf, the sibling of each, and a length that the point is at least away from that. */
  private readonly path: number[] = [0];
  private readonly siblings: number[] = [0];
  private readonly clearances: number[] = [Infinity];
  private depth = 0;
  private readonly lastPoint = this.point.slice();

  /**
   * Lists the `wanted` nearest rows within `limit`, and all that may tie with the last. Returns that one's cost, or
   * Infinity if it has listed all within the limit.
   */
  find(wanted: number, limit: number): number {
    if (this.heap.length !== wanted) this.heap = new Float64Array(wanted);
    const { found, path } = this;
    const start = found.length;
    this.heaped = 0;
    this.limit = limit;
    while (this.depth > 0 && this.gapTo(path[this.depth]) !== 0) this.depth--;
    const moved = this.move();
    for (let depth = this.depth; depth > 0; depth--) this.clearances[depth] -= moved;
    if (this.descend()) this.scan(path[this.depth]);
    this.ascend();

    const { foundCosts } = this;
    let kept = start;
    for (let at = start; at < found.length; at++) {
      found.set(kept, found.at(at));
      foundCosts[kept] = foundCosts[at];
      kept += +(foundCosts[at] <= this.limit);
    }
    found.length = kept;
    return this.heaped === wanted ? this.heap[0] : Infinity;
  }

  /** How far the point has moved, at most. */
  private move(): number {
    const { point, lastPoint } = this;
    let cost = 0;
    for (let axis = 0; axis < point.length; axis++) {
      cost = this.plus(cost, Math.abs(point[axis] - lastPoint[axis]));
      lastPoint[axis] = point[axis];
    }
    return this.lengthOf(cost) * (1 + ROUNDING);
  }

  private ascend(): void {
    const { siblings, clearances } = this;
    const reach = this.lengthOf(this.limit) + LEAST_LENGTH;
    for (let depth = this.depth; depth > 0; depth--) {
      if (clearances[depth] > reach) continue;
      const gap = this.gapTo(siblings[depth]);
      clearances[depth] = this.clearanceOf(gap);
      if (gap <= this.limit) this.visit(siblings[depth]);
    }
  }

  private clearanceOf(gap: number): number {
    return gap < Infinity ? this.lengthOf(gap) * (1 - ROUNDING) : 0;
  }

  /** Leads the path on by the nearer children. Returns whether it has reached a leaf within the limit. */
  private descend(): boolean {
    const { path, siblings } = this;
    const { followers } = this.tree;
    for (let node = path[this.depth]; followers[node] !== node + 1; ) {
      const first = node + 1;
      const second = followers[first];
      const firstGap = this.gapTo(first);
      const secondGap = this.gapTo(second);
      if (!(firstGap <= this.limit || secondGap <= this.limit)) return false;
      node = firstGap <= secondGap || !(secondGap <= this.limit) ? first : second;
      path[++this.depth] = node;
      siblings[this.depth] = first + second - node;
      this.clearances[this.depth] = this.clearanceOf(node === first ? secondGap : firstGap);
    }
    return true;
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
    const count = starts[leaf + 1] - from;
    this.measure(from, from + count);
    if (dead !== null) for (let i = 0; i < count; i++) if (dead[rows[from + i]] === 1) costs[i] = Number.NaN;
    let isAny = false;
    for (let i = 0; i < count; i++) {
      if (!(costs[i] <= this.limit)) continue;
      this.keep(costs[i]);
      isAny = true;
    }
    if (!isAny) return;
    if (found.length + count > this.foundCosts.length) {
      const larger = new Float64Array(2 * this.foundCosts.length);
      larger.set(this.foundCosts);
      this.foundCosts = larger;
    }
    for (let i = 0; i < count; i++) {
      if (!(costs[i] <= this.limit)) continue;
      this.foundCosts[found.length] = costs[i];
      found.push(rows[from + i]);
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
