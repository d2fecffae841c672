import { RowList } from "../../../shared/data/columns/rows.ts";
import type { KdTree } from "../../../shared/data/runs/kd-tree.ts";
import type { Points } from "./points.ts";
import { TreeWalk } from "./tree-walk.ts";

const NO_REACH = -1;

/**
 * How far each row of a run reaches, as a cost, and how far any row under each node of its tree does. It is kept beside
 * the run's states from batch to batch, and only the rows that were `touched` are read again.
 */
export class Reaches {
  readonly ofRows: Float64Array;
  ofNodes = new Float64Array(0);
  private leaves = new Int32Array(0);
  /** The tree that the nodes' numbers belong to. A run that is evicted may get one with other cuts. */
  private settledOn?: WeakRef<KdTree>;
  /** The rows to read again. Undefined means all. */
  private touched?: Int32Array[];
  private touches = 0;

  constructor(rows: number) {
    this.ofRows = new Float64Array(rows);
  }

  get bytes(): number {
    return 14 * this.ofRows.length + 4 * this.touches;
  }

  touch(rows: Int32Array): void {
    this.touched?.push(rows.slice());
    this.touches += rows.length;
    if (4 * this.touches > this.ofRows.length) [this.touched, this.touches] = [undefined, 0];
  }

  read(reachOf: (row: number) => number): this {
    const { ofRows, touched } = this;
    if (touched) for (const rows of touched) for (const row of rows) ofRows[row] = reachOf(row);
    else for (let row = 0; row < ofRows.length; row++) ofRows[row] = reachOf(row);
    return this;
  }

  /** Carries what was read to the nodes. */
  settle(tree: KdTree, dead: Uint8Array | null): void {
    const { ofRows, touched } = this;
    [this.touched, this.touches] = [[], 0];
    if (touched && this.settledOn?.deref() === tree) {
      for (const rows of touched) {
        for (const row of rows) {
          if (dead?.[row]) ofRows[row] = NO_REACH;
          this.renewDownTo(tree, 0, this.leaves[row]);
        }
      }
      return;
    }
    this.settledOn = new WeakRef(tree);
    const { followers, starts, rows } = tree;
    if (dead) for (let row = 0; row < ofRows.length; row++) if (dead[row] === 1) ofRows[row] = NO_REACH;
    this.ofNodes = new Float64Array(followers.length);
    this.leaves = new Int32Array(ofRows.length);
    for (let node = followers.length - 1; node >= 0; node--) {
      if (followers[node] === node + 1)
        for (let at = starts[node]; at < starts[node + 1]; at++) this.leaves[rows[at]] = node;
      this.renew(tree, node);
    }
  }

  renew({ followers, starts, rows }: KdTree, node: number): void {
    const { ofRows, ofNodes } = this;
    let most = NO_REACH;
    if (followers[node] !== node + 1) most = Math.max(ofNodes[node + 1], ofNodes[followers[node + 1]]);
    else for (let at = starts[node]; at < starts[node + 1]; at++) if (ofRows[rows[at]] > most) most = ofRows[rows[at]];
    ofNodes[node] = most;
  }

  private renewDownTo(tree: KdTree, node: number, leaf: number): void {
    if (node < leaf)
      this.renewDownTo(tree, leaf < tree.followers[node + 1] ? node + 1 : tree.followers[node + 1], leaf);
    this.renew(tree, node);
  }
}

/** Lists the rows that reach some of the points. Each is listed once, as it then reaches nothing until the walk has ended. */
export class ReachingWalk extends TreeWalk {
  readonly found = new RowList();
  readonly foundReaches: number[] = [];

  from(points: Points, picks: Int32Array, reaches: Reaches): void {
    for (const i of picks) {
      points.start(this, i);
      this.visit(reaches, 0);
    }
  }

  end(reaches: Reaches): void {
    for (const [i, reach] of this.foundReaches.entries()) reaches.ofRows[this.found.at(i)] = reach;
    reaches.touch(this.found.rows);
  }

  private visit(reaches: Reaches, node: number): void {
    if (!(this.gapTo(node) <= reaches.ofNodes[node])) return;
    const { followers, starts, rows } = this.tree;
    const { found, costs } = this;
    const { ofRows } = reaches;
    const before = found.length;
    if (followers[node] === node + 1) {
      const from = starts[node];
      this.measure(from, starts[node + 1]);
      for (let at = from; at < starts[node + 1]; at++) {
        if (!(costs[at - from] <= ofRows[rows[at]])) continue;
        found.push(rows[at]);
        this.foundReaches.push(ofRows[rows[at]]);
        ofRows[rows[at]] = NO_REACH;
      }
    } else {
      this.visit(reaches, node + 1);
      this.visit(reaches, followers[node + 1]);
    }
    if (found.length > before) reaches.renew(this.tree, node);
  }
}
