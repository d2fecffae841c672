import { briefly } from "../../../shared/base/workspace.ts";
import type { Input } from "../../../shared/compute/aggregates/aggregate.ts";
import type { Aggregator } from "../../../shared/compute/aggregates/aggregator.ts";
import type { States } from "../../../shared/compute/aggregates/states.ts";
import type { Side } from "../../../shared/compute/shapes/shape.ts";
import { borrowFlags, returnFlags } from "../../../shared/data/columns/marks.ts";
import { slabDoubles, slabInts } from "../../../shared/data/columns/slabs.ts";
import type { Table } from "../../../shared/data/columns/table.ts";
import type { Sign } from "../../../shared/wire/protocol/messages.ts";
import type { Job } from "../../jobs/index.ts";
import { addInputs, type Collector, inputsOf, type Matches, PAIR_CAPACITY } from "../../join/index.ts";
import { pendingOf } from "../flow/pending.ts";
import type { CopyStore } from "../states/copy-store.ts";
import type { StoredStates } from "../states/view-copy.ts";

/** The rows that a block of pairs is the first to change, and the counts that they had. */
const freshRows = new Int32Array(PAIR_CAPACITY + 1);
const oldCounts = new Float64Array(PAIR_CAPACITY + 1);

/**
 * Adds pairs straight to the states of one stored run after another, where their view chunk is on this node.
 * Most such rows gain one pair from a batch, so a partial result for each would double the work and sum up nothing.
 */
export class InPlace implements Collector {
  private stored?: StoredStates;
  private rows = 0;
  private sign: Sign = 1;
  /** 1 for each of its rows that the round has changed. */
  private isChanged?: Uint8Array;
  private changed: Int32Array[] = [];
  /**
   * Whether most pairs change nothing but a row's count, as with `MAX`. For such a row, only the old count is saved for
   * undoing.
   */
  private readonly narrows: boolean;

  constructor(
    private readonly aggregator: Aggregator,
    private readonly side: Side,
    private readonly copies: CopyStore,
    private readonly job: Job,
    /** Takes the pairs of states that are spilled, or that may grow. */
    private readonly otherwise: Collector,
  ) {
    this.narrows = aggregator.accumulating.every(({ accumulator }) => accumulator.narrow);
  }

  /** Whether it can take pairs of this weight. Only a count can be taken away pair by pair, and only a merge settles. */
  takes(sign: Sign): boolean {
    const { width, accumulating } = this.aggregator;
    return width === 1 || (sign === 1 && !accumulating.some(({ accumulator }) => accumulator.settle));
  }

  /** Starts on the states of a run. In a round, the turns to one run must follow each other. */
  turnTo(stored: StoredStates, rows: number, sign: Sign): void {
    if (stored !== this.stored) this.finish();
    this.stored = stored;
    this.rows = rows;
    this.sign = sign;
  }

  finish(): void {
    if (!this.isChanged) return;
    returnFlags(this.isChanged, this.rows, this.changed);
    this.isChanged = undefined;
    this.changed = [];
  }

  add(left: Table, right: Table, pairs: Matches): void {
    const { stored } = this;
    this.job.checkAlive();
    const isAdded = stored?.changeIfResident(({ current }) => {
      if (current.extras?.size) return false;
      briefly(() => this.addTo(stored, left, right, pairs));
      return true;
    });
    if (!isAdded) this.otherwise.add(left, right, pairs);
  }

  private addTo(stored: StoredStates, left: Table, right: Table, pairs: Matches): void {
    const { aggregator, copies, job, narrows } = this;
    const versioned = stored.value;
    const groups = this.side === 0 ? pairs.left : pairs.right;
    const all = inputsOf(aggregator, groups, left, right, pairs);
    const needsUndo = copies.needsUndo(stored, job);
    const fresh = this.count(versioned.current, groups, pairs.count);
    if (fresh.length > 0 && this.changed.push(fresh) === 1) pendingOf(job).changedInPlace.set(stored, this.changed);
    const inputs = narrows ? this.narrowed(versioned.current, all) : all;
    if (needsUndo) {
      const counts = slabDoubles(fresh.length);
      counts.set(oldCounts.subarray(0, fresh.length));
      if (fresh.length > 0) versioned.noteCounts(job.id, fresh, counts);
      for (const own of narrows ? inputs.map(({ groups, count }) => groups.slice(0, count)) : [fresh])
        if (own.length > 0) versioned.willChange(job.id, own);
    }
    addInputs(aggregator, versioned.current, inputs);
  }

  private narrowed(states: States, inputs: readonly Input[]): Input[] {
    return this.aggregator.accumulating.map(
      ({ accumulator }, i) => accumulator.narrow?.(states, inputs[i]) ?? inputs[i],
    );
  }

  /** Counts the pairs in the first lane. Returns the rows that had not been changed yet. */
  private count({ cells, width }: States, groups: Int32Array, count: number): Int32Array {
    const isChanged = (this.isChanged ??= borrowFlags(this.rows));
    const { sign } = this;
    for (let i = 0; i < count; i++) {
      const group = groups[i];
      freshRows[i] = group | -isChanged[group];
      isChanged[group] = 1;
      cells[group * width] = (oldCounts[i] = cells[group * width]) + sign;
    }
    let found = 0;
    for (let i = 0; i < count; i++) {
      const group = freshRows[i];
      const old = oldCounts[i];
      freshRows[found] = group;
      oldCounts[found] = old;
      found += 1 + (group >> 31);
    }
    const fresh = slabInts(found);
    fresh.set(freshRows.subarray(0, found));
    return fresh;
  }
}
