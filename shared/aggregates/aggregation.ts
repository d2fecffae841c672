import type { Column } from "../columns/column.ts";
import type { Frame } from "../columns/frame.ts";
import { allRows } from "../columns/rows.ts";
import { must } from "../errors.ts";
import { evaluate } from "../expressions/evaluate.ts";
import type { Expression } from "../expressions/expression.ts";
import type { DataType } from "../values/types.ts";
import type { Accumulator, Partial } from "./aggregate.ts";
import { addLane, laneColumn } from "./count.ts";
import { AGGREGATES } from "./registry.ts";
import type { States } from "./states.ts";

export interface AggregateCall {
  readonly name: string;
  /** Absent in `COUNT(*)`. */
  readonly argument?: Expression;
  readonly type: DataType;
}

/** All the aggregates of one view or query, side by side in the lanes of `States`. */
export class Aggregation {
  readonly width: number = 1;
  /** The calls that have lanes of their own. `COUNT(*)` reads lane 0. */
  readonly inputs: { readonly argument: Expression; readonly accumulator: Accumulator }[] = [];
  private readonly byCall: (Accumulator | undefined)[] = [];

  constructor(calls: readonly AggregateCall[]) {
    for (const { name, argument } of calls) {
      const accumulator = argument && must(AGGREGATES.get(name), name).create(argument.type, this.width);
      this.byCall.push(accumulator);
      if (!argument || !accumulator) continue;
      this.inputs.push({ argument, accumulator });
      this.width += accumulator.width;
    }
  }

  /** Adds row i of `frame` to group `groups[i]`. */
  add(states: States, frame: Frame, groups: Int32Array): void {
    const count = frame.length;
    for (let i = 0; i < count; i++) states.cells[groups[i] * this.width]++;
    const rows = allRows(this.inputs.length > 0 ? count : 0);
    for (const { argument, accumulator } of this.inputs) {
      accumulator.add(states, { column: evaluate(argument, frame), rows, groups, count });
    }
  }

  merge(states: States, partial: Partial): void {
    addLane(states, 0, partial, 1);
    for (const { accumulator } of this.inputs) accumulator.merge(states, partial);
  }

  /** The rows must have been merged before. See `Accumulator.retract`. */
  retract(states: States, partial: Partial, onStale: (group: number) => void): void {
    addLane(states, 0, partial, -1);
    for (const { accumulator } of this.inputs) accumulator.retract(states, partial, onStale);
  }

  /** The value of the call at `index`, for each of `groups`. */
  results(index: number, states: States, groups: Int32Array): Column {
    return this.byCall[index]?.results(states, groups) ?? laneColumn(states, 0, groups);
  }

  /** A column for each call, and a row for each of `groups`. */
  frame(states: States, groups: Int32Array): Frame {
    const computed: Column[] = [];
    return {
      length: groups.length,
      column: (index) => (computed[index] ??= this.results(index, states, groups)),
      subset: (rows) =>
        this.frame(
          states,
          rows.map((row) => groups[row]),
        ),
    };
  }
}
