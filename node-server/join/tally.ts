import { briefly } from "../../shared/base/workspace.ts";
import type { Aggregator } from "../../shared/compute/aggregates/aggregator.ts";
import { countRows } from "../../shared/compute/aggregates/count.ts";
import { reserve, type States, takeStates } from "../../shared/compute/aggregates/states.ts";
import type { Side } from "../../shared/compute/shapes/shape.ts";
import { NO_ROWS, sharedRows } from "../../shared/data/columns/rows.ts";
import { slabDoubles, slabInts } from "../../shared/data/columns/slabs.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import { addInputs, inputsOf } from "./add-pairs.ts";
import type { Collector, Matches } from "./pairs.ts";
import { PAIR_CAPACITY } from "./search.ts";

/** The rows of a run that have had pairs, and the group of a tally's states in which each is summed up. */
export interface Touched {
  readonly rows: Int32Array;
  readonly groups: Int32Array;
}

/** Sums up pairs for the rows of one run. No hashing, and no keys. */
export abstract class Tally implements Collector {
  readonly states: States;
  protected rows = 0;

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

  add(left: Table, right: Table, pairs: Matches): void {
    const groups = this.countPairs(this.side === 0 ? pairs.left : pairs.right, pairs.count);
    const { aggregator, states } = this;
    if (aggregator.width > 1)
      briefly(() => addInputs(aggregator, states, inputsOf(aggregator, groups, left, right, pairs)));
  }

  /** Adds state i of `sums`, which is not empty, to the row `rows[i]`. */
  addSums(rows: Int32Array, sums: States): void {
    const groups = this.countPairs(rows, rows.length).subarray(0, rows.length);
    this.aggregator.merge(this.states, { groups, states: sums, start: 0 });
    const { cells, width } = this.states;
    for (let i = 0; i < groups.length; i++) cells[groups[i] * width]--;
  }

  /** The rows touched since the last call. The caller must empty their states before the next `add`. */
  abstract takeTouched(): Touched;

  /** Counts a pair for each of the first `count` rows, and returns their groups. */
  protected abstract countPairs(rows: Int32Array, count: number): Int32Array;
}

/** For rows that probe, most of which find a partner. Each row is its own group. */
export class DenseTally extends Tally {
  /** Gives all of `rows` the state of the first. */
  share(rows: Int32Array): void {
    const { states } = this;
    if (states.cells[rows[0] * states.width] > 0)
      this.addSums(rows.subarray(1), takeStates(states, new Int32Array(rows.length - 1).fill(rows[0])));
  }

  takeTouched(): Touched {
    const { cells, width } = this.states;
    const touched = slabInts(cells.length / width);
    let count = 0;
    for (let row = 0; row < touched.length; row++) if (cells[row * width] !== 0) touched[count++] = row;
    const rows = touched.subarray(0, count);
    return { rows, groups: rows };
  }

  protected countPairs(rows: Int32Array, count: number): Int32Array {
    const { states } = this;
    if (states.cells.length === 0) states.cells = slabDoubles(this.rows * states.width);
    countRows(states, 0, rows, count);
    return rows;
  }
}

const blockGroups = new Int32Array(PAIR_CAPACITY);
let spareGroups: Int32Array | undefined;

/** For stored rows, of which a batch meets few. They become groups in the order that they are met. */
export class SparseTally extends Tally {
  /** Each row's group. An entry counts only if that group's row is this one, so the array is never cleared. */
  private groupOf?: Int32Array;
  private touched: Int32Array = NO_ROWS;
  private touchedCount = 0;

  takeTouched(): Touched {
    const { touchedCount } = this;
    [spareGroups, this.groupOf, this.touchedCount] = [this.groupOf ?? spareGroups, undefined, 0];
    return { rows: this.touched.subarray(0, touchedCount), groups: sharedRows(touchedCount) };
  }

  protected countPairs(rows: Int32Array, count: number): Int32Array {
    const groupOf = (this.groupOf ??= borrowGroups(this.rows));
    this.makeRoom(Math.min(this.rows, this.touchedCount + count));
    const { cells, width } = this.states;
    const { touched } = this;
    let touchedCount = this.touchedCount;
    for (let i = 0; i < count; i++) {
      const row = rows[i];
      let group = groupOf[row];
      if (group >= touchedCount || touched[group] !== row) {
        group = groupOf[row] = touchedCount++;
        touched[group] = row;
      }
      blockGroups[i] = group;
    }
    for (let i = 0; i < count; i++) cells[blockGroups[i] * width]++;
    this.touchedCount = touchedCount;
    return blockGroups;
  }

  private makeRoom(groups: number): void {
    if (this.touched.length >= groups) return;
    reserve(this.states, groups);
    const larger = new Int32Array(this.states.cells.length / this.states.width);
    larger.set(this.touched);
    this.touched = larger;
  }
}

function borrowGroups(rows: number): Int32Array {
  const groups = spareGroups && spareGroups.length >= rows ? spareGroups : new Int32Array(2 * rows);
  spareGroups = undefined;
  return groups;
}
