import { isDeepStrictEqual } from "node:util";
import { must } from "../../base/errors.ts";
import { computedOnce, type Frame } from "../../data/columns/frame.ts";
import { pickRows, sharedRows } from "../../data/columns/rows.ts";
import type { DataType } from "../../data/types.ts";
import { evaluate, rowsWhere } from "../expressions/evaluate.ts";
import { columnAt, type Expression } from "../expressions/expression.ts";
import type { Accumulator, AggregateFunction, Input, Partial, Spread, Tuning } from "./aggregate.ts";
import { addLane, countRows, laneColumn } from "./count.ts";
import { Nearest } from "./ranking.ts";
import { AGGREGATES } from "./registry.ts";
import type { States } from "./states.ts";

export interface AggregateCall extends Tuning {
  readonly name: string;
  /** None in `COUNT(*)`, which then has no filter either. */
  readonly args: readonly Expression[];
  /** The rows that count. The arguments are not evaluated for the others. */
  readonly filter?: Expression;
  readonly type: DataType;
}

const MOST_ARGS_COMPARED = 32;

export const COUNT_ALL: AggregateCall = { name: "COUNT", args: [], type: "int64" };

/** A `COUNT` of each column, which forces all their values to be computed without keeping any. */
export function countsOf(columns: readonly { readonly type: DataType }[]): AggregateCall[] {
  return columns.map(({ type }, index) => ({ ...COUNT_ALL, args: [columnAt(index, type)] }));
}

export function functionOf({ name }: AggregateCall): AggregateFunction {
  return must(AGGREGATES.get(name), name);
}

/** What reads the states that hold just this call of `nearest`. */
export function nearestOf({ args, count = 1 }: AggregateCall): Nearest {
  return new Nearest(
    args.map(({ type }) => type),
    1,
    count,
  );
}

/** `call` with each of its expressions changed. */
export function mapCall(call: AggregateCall, change: (expression: Expression) => Expression): AggregateCall {
  return { ...call, args: call.args.map(change), ...(call.filter && { filter: change(call.filter) }) };
}

/** A call that has lanes of its own. */
interface Accumulating {
  readonly call: AggregateCall;
  /** For each of its arguments, the index in `Aggregator.args`. */
  readonly argIndexes: readonly number[];
  readonly lane: number;
  readonly accumulator: Accumulator;
}

/** All the aggregates of one view or query, side by side in the lanes of `States`. */
export class Aggregator {
  readonly width: number = 1;
  /** All but `COUNT(*)`, which reads lane 0. */
  readonly accumulating: Accumulating[] = [];
  /** The calls' arguments. One that they share, as `DISTANCE` often is, comes once. */
  readonly args: Expression[] = [];
  private readonly byCall: (Accumulating | undefined)[] = [];

  constructor(calls: readonly AggregateCall[]) {
    for (const [index, call] of calls.entries()) {
      if (call.args.length === 0) continue;
      const types = call.args.map((arg) => arg.type);
      const accumulator = functionOf(call).create(types, this.width, call);
      this.byCall[index] = {
        call,
        argIndexes: call.args.map((arg) => this.indexOf(arg)),
        lane: this.width,
        accumulator,
      };
      this.accumulating.push(this.byCall[index]);
      this.width += accumulator.width;
    }
  }

  /** The lanes that the call at `index` owns. */
  lanesOf(index: number): number[] {
    const own = this.byCall[index];
    return own ? Array.from({ length: own.accumulator.width }, (_, i) => own.lane + i) : [];
  }

  /** Adds row i of `frame` to group `groups[i]`. If an argument fails, nothing is added. */
  add(states: States, frame: Frame, groups: Int32Array, spread?: Spread): void {
    const inputs = this.accumulating.map(({ call }) => ({ ...inputOf(call, frame, groups), spread }));
    countRows(states, 0, groups, frame.length, spread);
    for (const [i, { accumulator }] of this.accumulating.entries()) accumulator.add(states, inputs[i]);
  }

  merge(states: States, partial: Partial): void {
    addLane(states, 0, partial, 1);
    for (const { accumulator } of this.accumulating) accumulator.merge(states, partial);
  }

  /** The rows must have been merged before. See `Accumulator.retract`. */
  retract(states: States, partial: Partial, onStale: (group: number) => void): void {
    addLane(states, 0, partial, -1);
    for (const { accumulator } of this.accumulating) accumulator.retract(states, partial, onStale);
  }

  /** See `Accumulator.settle`. */
  settle(states: States, groups: Int32Array, onStale: (group: number) => void): void {
    for (const { accumulator } of this.accumulating) accumulator.settle?.(states, groups, onStale);
  }

  /** A column for each call, and a row for each of `groups`. */
  frame(states: States, groups: Int32Array): Frame {
    return {
      length: groups.length,
      column: computedOnce(
        (index, onFailure) =>
          this.byCall[index]?.accumulator.results(states, groups, onFailure) ?? laneColumn(states, 0, groups),
      ),
      subset: (rows) => this.frame(states, pickRows(groups, rows)),
    };
  }

  private indexOf(arg: Expression): number {
    const isCostly = arg.kind === "call" && this.args.length < MOST_ARGS_COMPARED;
    const index = isCostly ? this.args.findIndex((known) => isDeepStrictEqual(known, arg)) : -1;
    return index >= 0 ? index : this.args.push(arg) - 1;
  }
}

/**
 * The input of one aggregate call: its arguments, for the rows of `frame` that pass its filter. Row i belongs to group
 * `groups[i]`.
 */
export function inputOf(call: AggregateCall, frame: Frame, groups: Int32Array): Input {
  const passing = call.filter && rowsWhere(call.filter, frame);
  const rows = passing ? frame.subset(passing) : frame;
  return {
    columns: call.args.map((arg) => evaluate(arg, rows)),
    rows: sharedRows(rows.length),
    groups: passing ? pickRows(groups, passing) : groups,
    count: rows.length,
  };
}
