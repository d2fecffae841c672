import type { Input } from "../../../shared/compute/aggregates/aggregate.ts";
import type { Aggregator } from "../../../shared/compute/aggregates/aggregator.ts";
import type { States } from "../../../shared/compute/aggregates/states.ts";
import type { Pairs, Side } from "../../../shared/compute/shapes/shape.ts";
import { slabInts } from "../../../shared/data/columns/slabs.ts";
import type { Table } from "../../../shared/data/columns/table.ts";
import type { Job } from "../../jobs/index.ts";
import { addInputs, type Collector, inputsOf, PAIR_CAPACITY } from "../../join/index.ts";
import { pendingOf } from "../flow/pending.ts";
import type { CopyStore } from "../states/copy-store.ts";
import type { StoredStates } from "../states/view-copy.ts";

const fresh = new Int32Array(PAIR_CAPACITY + 1);

/**
 * Adds gained pairs straight to the states of one stored run after another, where their view chunk is on this node.
 * Most such rows gain one pair from a batch, so a partial result for each would double the work and sum up nothing.
 */
export class InPlace implements Collector {
  private stored?: StoredStates;
  /** 1 for each row that the job has changed. */
  private isChanged = new Uint8Array(0);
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

  /** Starts on the states of another run. Each run may be turned to only once in a round. */
  turnTo(stored: StoredStates, rows: number): void {
    const { isChanged } = this;
    if (isChanged.length < rows) this.isChanged = new Uint8Array(2 * rows);
    else for (const groups of this.changed) for (let i = 0; i < groups.length; i++) isChanged[groups[i]] = 0;
    this.stored = stored;
    this.changed = [];
  }

  add(left: Table, right: Table, pairs: Pairs): void {
    const { stored, aggregator } = this;
    this.job.checkAlive();
    const isAdded = stored?.changeIfResident(({ current: states }) => {
      if (states.extras?.size) return false;
      const groups = this.side === 0 ? pairs.left : pairs.right;
      const all = inputsOf(aggregator, groups, left, right, pairs);
      this.save(stored, this.takeUnchanged(groups, pairs.count), this.narrows ? 1 : states.width);
      const inputs = this.narrows ? this.narrowAndSave(stored, all) : all;
      countEach(states, groups, pairs.count);
      addInputs(aggregator, states, inputs);
      return true;
    });
    if (!isAdded) this.otherwise.add(left, right, pairs);
  }

  private save(stored: StoredStates, groups: Int32Array, lanes: number): void {
    if (groups.length === 0) return;
    this.copies.willChange(stored, groups, this.job, lanes);
    if (this.changed.push(groups) === 1) pendingOf(this.job).changedInPlace.set(stored, this.changed);
  }

  private narrowAndSave(stored: StoredStates, inputs: readonly Input[]): Input[] {
    return this.aggregator.accumulating.map(({ accumulator }, i) => {
      const input = accumulator.narrow?.(stored.value.current, inputs[i]) ?? inputs[i];
      if (input.count > 0) this.copies.willChange(stored, input.groups.slice(0, input.count), this.job);
      return input;
    });
  }

  private takeUnchanged(groups: Int32Array, count: number): Int32Array {
    const { isChanged } = this;
    let found = 0;
    for (let i = 0; i < count; i++) {
      const group = groups[i];
      fresh[found] = group;
      found += 1 - isChanged[group];
      isChanged[group] = 1;
    }
    const unchanged = slabInts(found);
    for (let i = 0; i < found; i++) unchanged[i] = fresh[i];
    return unchanged;
  }
}

function countEach({ cells, width }: States, groups: Int32Array, count: number): void {
  for (let i = 0; i < count; i++) cells[groups[i] * width]++;
}
