/**
 * Strips tell rows apart along two axes. Where many rows share a place and differ only along others, as the readings of
 * a sensor do in time, a k-d tree does so along all.
 *
 * Its nodes lie in the order of a walk, each with a box around its rows and the node that follows all those below it.
 * So a search needs no stack. For the values 1, 2, 8 and 9, with two to a leaf:
 *
 *     node        0       1       2
 *     box         1..9    1..2    8..9
 *     follower    3       2       3
 *
 * A value of NaN is unknown. Every box around it is NaN too, so no comparison rules its row out.
 */

import { takeNumbers } from "../columns/column.ts";
import { allRows } from "../columns/rows.ts";

const LEAF_ROWS = 24;
/** The axis of a cut and its place are chosen by so many rows. */
const SAMPLED_ROWS = 7;

const sample = new Float64Array(SAMPLED_ROWS);

export class KdTree {
  /** The row at each place, and its value along each axis. */
  readonly rows: Int32Array;
  readonly values: readonly Float64Array[];
  /** For each node: its first place, and its follower. A leaf ends where its follower begins. */
  readonly starts: Int32Array;
  readonly followers: Int32Array;
  /** For each node and axis: the low end and the high end. */
  readonly boxes: Float64Array;

  /** `widths` says how wide a search will be along each axis. The axis that holds the most such widths is cut. */
  constructor(
    private readonly given: readonly Float64Array[],
    private readonly widths: readonly number[],
  ) {
    const rows = (this.rows = allRows(given[0].length));
    const [starts, followers]: number[][] = [[], []];
    const grow = (from: number, to: number): void => {
      const node = starts.push(from) - 1;
      followers.push(0);
      if (to - from > LEAF_ROWS) {
        const border = this.cut(from, to);
        grow(from, border);
        grow(border, to);
      }
      followers[node] = starts.length;
    };
    grow(0, rows.length);
    this.starts = Int32Array.from([...starts, rows.length]);
    this.followers = Int32Array.from(followers);
    this.values = given.map((own) => takeNumbers(own, rows));
    this.given = [];
    this.boxes = new Float64Array(2 * given.length * followers.length);
    for (let axis = 0; axis < given.length; axis++) this.fillBoxes(axis);
  }

  get bytes(): number {
    const { rows, values, starts, followers, boxes } = this;
    return (
      500 + rows.byteLength * (1 + 2 * values.length) + starts.byteLength + followers.byteLength + boxes.byteLength
    );
  }

  /** Divides some places in two, neither of them empty, and returns where the second part begins. */
  private cut(from: number, to: number): number {
    const { rows, given, widths } = this;
    let [best, bestMerit] = [-1, 0];
    for (let axis = 0; axis < given.length; axis++) {
      const known = this.takeSample(given[axis], from, to);
      const spread = sample[known - 1] - sample[0];
      // An axis that is open at one end is worth a cut once no other is.
      const merit = !(spread > 0) ? 0 : widths[axis] === Infinity ? 1 : spread / widths[axis];
      if (merit > bestMerit) [best, bestMerit] = [axis, merit];
    }
    if (best < 0) return (from + to) >> 1;
    const values = given[best];
    let middle = this.takeSample(values, from, to) >> 1;
    while (sample[middle] === sample[0]) middle++;
    const at = sample[middle];
    let border = from;
    for (let place = from; place < to; place++) {
      const row = rows[place];
      rows[place] = rows[border];
      rows[border] = row;
      border += +(values[row] < at);
    }
    return border;
  }

  /** Puts the known values of some evenly spread places in `sample`, in rising order, and returns how many. */
  private takeSample(values: Float64Array, from: number, to: number): number {
    let count = 0;
    for (let i = 0; i < SAMPLED_ROWS; i++) {
      const value = values[this.rows[from + Math.floor(((i + 0.5) * (to - from)) / SAMPLED_ROWS)]];
      if (Number.isNaN(value)) continue;
      let at = count++;
      for (; at > 0 && sample[at - 1] > value; at--) sample[at] = sample[at - 1];
      sample[at] = value;
    }
    return count;
  }

  private fillBoxes(axis: number): void {
    const { starts, followers, boxes } = this;
    const [values, step] = [this.values[axis], 2 * this.values.length];
    for (let node = followers.length - 1; node >= 0; node--) {
      let [low, high] = [Infinity, -Infinity];
      if (followers[node] === node + 1) {
        for (let place = starts[node]; place < starts[node + 1]; place++) {
          low = Math.min(low, values[place]);
          high = Math.max(high, values[place]);
        }
      }
      for (let child = node + 1; child < followers[node]; child = followers[child]) {
        low = Math.min(low, boxes[child * step + 2 * axis]);
        high = Math.max(high, boxes[child * step + 2 * axis + 1]);
      }
      boxes[node * step + 2 * axis] = low;
      boxes[node * step + 2 * axis + 1] = high;
    }
  }
}
