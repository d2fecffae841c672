import type { Aggregator } from "../../shared/compute/aggregates/aggregator.ts";
import { type States, takeStates } from "../../shared/compute/aggregates/states.ts";
import type { Pairs, Side } from "../../shared/compute/shapes/shape.ts";
import { NO_ROWS } from "../../shared/data/columns/rows.ts";
import { slabDoubles, slabInts } from "../../shared/data/columns/slabs.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import { addInputs, inputsOf } from "./add-pairs.ts";
import type { Collector } from "./matcher.ts";

/** A state for each row of one run, and a list of the rows that were touched. No hashing, and no keys. */
export class Tally implements Collector {
  readonly states: States;
  private touched: Int32Array = NO_ROWS;
  private touchedCount = 0;
  private rows = 0;

  constructor(
    private readonly aggregator: Aggregator,
    private readonly side: Side,
  ) {
    this.states = { width: aggregator.width, cells: slabDoubles(0), extras: null };
  }

  /** Starts on a run of this many rows. The tally must be empty. It takes memory only when pairs come. */
  turnTo(rows: number): void {
    this.rows = rows;
  }

  add(left: Table, right: Table, pairs: Pairs): void {
    const groups = this.side === 0 ? pairs.left : pairs.right;
    this.makeRoom();
    this.countPairs(groups, pairs.count);
    addInputs(this.aggregator, this.states, inputsOf(this.aggregator, groups, left, right, pairs));
  }

  /** Adds state i of `sums`, which is not empty, to the row `groups[i]`. */
  addSums(groups: Int32Array, sums: States): void {
    this.makeRoom();
    this.countPairs(groups, groups.length);
    this.aggregator.merge(this.states, { groups, states: sums, start: 0 });
    const { cells, width } = this.states;
    for (let i = 0; i < groups.length; i++) cells[groups[i] * width]--;
  }

  /** Gives all of `rows` the state of the first. */
  share(rows: Int32Array): void {
    const { states } = this;
    if (states.cells[rows[0] * states.width] > 0)
      this.addSums(rows.subarray(1), takeStates(states, new Int32Array(rows.length - 1).fill(rows[0])));
  }

  /** The rows touched since the last call. They are overwritten by the next `add`. */
  takeTouched(): Int32Array {
    const rows = this.touchedCount > 0 ? this.touched.subarray(0, this.touchedCount) : NO_ROWS;
    this.touchedCount = 0;
    return rows;
  }

  private makeRoom(): void {
    if (this.touched.length > this.rows) return;
    this.states.cells = slabDoubles(this.rows * this.states.width);
    this.touched = slabInts(this.rows + 1);
  }

  private countPairs(groups: Int32Array, count: number): void {
    const { cells, width } = this.states;
    const { touched } = this;
    let touchedCount = this.touchedCount;
    for (let i = 0; i < count; i++) {
      const group = groups[i];
      touched[touchedCount] = group;
      touchedCount += +(cells[group * width]++ === 0);
    }
    this.touchedCount = touchedCount;
  }
}
