import { isWorthKernel } from "../../base/kernels.ts";
import { type Frame, frameOf, materialize, sideBySide } from "../../data/columns/frame.ts";
import { KeyTable } from "../../data/columns/key-table.ts";
import { allRows } from "../../data/columns/rows.ts";
import type { Table } from "../../data/columns/table.ts";
import { project } from "../expressions/evaluate.ts";
import type { Expression } from "../expressions/expression.ts";
import type { Aggregator } from "./aggregator.ts";
import { bytesOfStates, emptyStates, reserve, type States } from "./states.ts";

/** Hash aggregation: distinct keys, and a state for each. */
export class Groups {
  readonly states: States;
  private readonly table = new KeyTable();

  constructor(private readonly aggregator: Aggregator) {
    this.states = emptyStates(aggregator.width, 0);
  }

  get size(): number {
    return this.table.size;
  }

  /** Roughly what it takes in memory. */
  get bytes(): number {
    return this.table.bytes + bytesOfStates(this.states);
  }

  get keys(): Table {
    return this.table.keys;
  }

  /** The group of each row of `keys`, made if need be. */
  intern(keys: Table): Int32Array {
    const groups = this.table.intern(keys);
    reserve(this.states, this.size);
    return groups;
  }

  addRows(frame: Frame, keys: readonly Expression[]): void {
    const groups = this.intern(materialize(project(keys, frame), keys.length));
    const areFew = isWorthKernel(frame.length, this.states.cells);
    this.aggregator.add(
      this.states,
      frame,
      groups,
      areFew ? (this.size === 1 ? "one group" : "few groups") : undefined,
    );
  }

  /** Merges groups that were summed up elsewhere: one state for each row of `keys`. Returns the group of each. */
  merge(keys: Table, states: States): Int32Array {
    const groups = this.intern(keys);
    this.aggregator.merge(this.states, { groups, states, start: 0 });
    return groups;
  }

  /** The keys, then the aggregates' results. */
  frame(): Frame {
    const { keys } = this;
    return sideBySide(frameOf(keys), keys.columns.length, this.aggregator.frame(this.states, allRows(this.size)));
  }
}
