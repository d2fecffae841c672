import type { Column } from "../columns/column.ts";
import type { DataType } from "../values/types.ts";
import type { States } from "./states.ts";

/** A block of input: row `rows[i]` of `column` belongs to group `groups[i]`, for i below `count`. */
export interface Input {
  readonly column: Column;
  readonly rows: Int32Array;
  readonly groups: Int32Array;
  readonly count: number;
}

/** Partial results: the state at `start + i` belongs to group `groups[i]` of whatever it is merged into. */
export interface Partial {
  readonly groups: Int32Array;
  readonly states: States;
  readonly start: number;
}

/** One aggregate of one input type, working on its own lanes of `States`. */
export interface Accumulator {
  /** How many lanes it owns. */
  readonly width: number;
  add(states: States, input: Input): void;
  /** Adds the rows that `partial` sums up. */
  merge(states: States, partial: Partial): void;
  /** Takes those rows away. Calls `onStale` for a group whose state can now be had only by recomputing it. */
  retract(states: States, partial: Partial, onStale: (group: number) => void): void;
  results(states: States, groups: Int32Array): Column;
}

export interface AggregateFunction {
  /** Undefined if the function does not take this type. */
  resultType(input: DataType): DataType | undefined;
  /** An accumulator whose lanes start at `lane`. */
  create(input: DataType, lane: number): Accumulator;
}
