import { takeNumbers } from "../columns/column.ts";
import { allRows } from "../columns/rows.ts";
import { numbersOf, type Table } from "../columns/table.ts";
import type { SortAxes } from "../schema.ts";
import { sortIntoStrips, stripRows } from "./sort.ts";

/**
 * What a search needs of a run: its strips' borders, and its rows' places along them. y crosses the strips; x runs
 * along them.
 */
export class Strips {
  readonly rowsEach: number;
  readonly yLows: Float64Array;
  readonly yHighs: Float64Array;
  /** The least and the greatest y, and the same for x. */
  readonly bounds: readonly number[];

  private constructor(
    readonly axes: SortAxes,
    readonly ys: Float64Array,
    readonly xs: Float64Array,
    /** The row at each place, if the run itself is in another order. */
    readonly rows: Int32Array | null,
  ) {
    this.rowsEach = stripRows(xs.length);
    this.yLows = new Float64Array(Math.ceil(xs.length / this.rowsEach));
    this.yHighs = new Float64Array(this.yLows.length);
    let xLow = Infinity;
    let xHigh = -Infinity;
    for (let from = 0; from < xs.length; from += this.rowsEach) {
      const to = Math.min(from + this.rowsEach, xs.length);
      let low = ys[from];
      let high = low;
      for (let at = from + 1; at < to; at++) {
        if (ys[at] < low) low = ys[at];
        if (ys[at] > high) high = ys[at];
      }
      this.yLows[from / this.rowsEach] = low;
      this.yHighs[from / this.rowsEach] = high;
      xLow = Math.min(xLow, xs[from]);
      xHigh = Math.max(xHigh, xs[to - 1]);
    }
    this.bounds = [this.yLows.at(0) ?? Infinity, this.yHighs.at(-1) ?? -Infinity, xLow, xHigh];
  }

  /**
   * The strips of `table` along `axes`. That takes a sort unless they are `sortAxes`, which it is already sorted by.
   */
  static of(table: Table, axes: SortAxes, sortAxes?: SortAxes): Strips {
    const [ys, xs] = axes.map((axis) => numbersOf(table, axis));
    if (sortAxes && sameAxes(axes, sortAxes)) return new Strips(axes, ys, xs, null);
    const rows = allRows(table.length);
    sortIntoStrips(ys, xs, rows);
    return new Strips(axes, takeNumbers(ys, rows), takeNumbers(xs, rows), rows);
  }

  /** What it takes in memory besides the table. */
  get bytes(): number {
    return 600 + 16 * this.yLows.length + (this.rows ? 20 * this.rows.length : 0);
  }

  /** The first strip that reaches up to `y`. */
  stripFrom(y: number): number {
    const { yHighs } = this;
    let low = 0;
    for (let length = yHighs.length; length > 1; ) {
      const half = length >> 1;
      low += half & -(yHighs[low + half - 1] < y);
      length -= half;
    }
    return low + +(yHighs[low] < y);
  }

  /** The first of the strips that lie between `yLow` and `yHigh`, and the one after the last. */
  crossing(yLow: number, yHigh: number): [first: number, end: number] {
    const first = this.stripFrom(yLow);
    let end = first;
    while (end < this.yLows.length && this.yLows[end] <= yHigh) end++;
    return [first, end];
  }

  /** The first place from `from` on whose x is at least `x`, or `to` if there is none before it. */
  placeFrom(x: number, from: number, to: number): number {
    const { xs } = this;
    let low = from;
    // No branch depends on the data, so none is mispredicted.
    for (let length = to - from; length > 1; ) {
      const half = length >> 1;
      low += half & -(xs[low + half - 1] < x);
      length -= half;
    }
    return low + +(xs[low] < x);
  }
}

export function sameAxes(a: SortAxes, b: SortAxes): boolean {
  return a[0] === b[0] && a[1] === b[1];
}
