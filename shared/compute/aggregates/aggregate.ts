import type { Column } from "../../data/columns/column.ts";
import type { OnFailure } from "../../data/columns/frame.ts";
import type { DataType } from "../../data/types.ts";
import type { States } from "./states.ts";

/** Says that the groups are few beside the rows, so that a kernel can work on a copy of their states. */
export type Spread = "one group" | "few groups";

/** A block of input: row `rows[i]` of the arguments' `columns` belongs to group `groups[i]`, for i below `count`. */
export interface Input {
  readonly columns: readonly Column[];
  readonly rows: Int32Array;
  readonly groups: Int32Array;
  readonly count: number;
  /** Set only if `rows` are 0, 1, 2 and so on, as in a scan. In a join, neighbouring rows are mostly in one group. */
  readonly spread?: Spread;
}

/** Partial results: the state at `start + i` belongs to group `groups[i]` of whatever it is merged into. */
export interface Partial {
  readonly groups: Int32Array;
  readonly states: States;
  readonly start: number;
}

/** One aggregate of some input types, working on its own lanes of `States`. */
export interface Accumulator {
  /** How many lanes, or numbers in each group's state, the aggregate owns. */
  readonly width: number;
  /** It must copy what it keeps of the input, which may lie in the workspace. */
  add(states: States, input: Input): void;
  /**
   * For aggregates such as `MAX`, which most rows leave unchanged: picks the rows of `input` that can change a state.
   * Adding just those has the same effect as adding all.
   */
  narrow?(states: States, input: Input): Input;
  /** Adds the rows that `partial` sums up. */
  merge(states: States, partial: Partial): void;
  /**
   * Takes away the rows that `partial` sums up. Calls `onStale` for each group whose state must now be recomputed from
   * its rows.
   */
  retract(states: States, partial: Partial, onStale: (group: number) => void): void;
  /**
   * For states that forget: to be called on stored states once all the partial results of a round are in. Calls
   * `onStale` for each of `groups` that has forgotten what its result now needs.
   */
  settle?(states: States, groups: Int32Array, onStale: (group: number) => void): void;
  results(states: States, groups: Int32Array, onFailure: OnFailure): Column;
}

/** What a call says besides its arguments. */
export interface Tuning {
  /** The k of `NEAREST k`. */
  readonly count?: number;
  /** The q of a quantile. */
  readonly fraction?: number;
  /**
   * Set if no state is combined with another when it is read, and a group is cheap to recompute. A stored state may
   * then forget. So may partial ones when they grow large, unless they are for a repair.
   */
  readonly forgets?: "stored" | "any";
}

export interface AggregateFunction {
  /** What its arguments are, if it takes two. */
  readonly twoArguments?: string;
  /** Whether its second argument is the constant `Tuning.fraction`. */
  readonly takesFraction?: boolean;
  /** Whether states over this type can do with less than they are given. See `Tuning.forgets`. */
  canForget?(input: DataType): boolean;
  /** Whether a state holds its group's values, and so grows with it. */
  readonly keepsValues?: boolean;
  /** Whether it gives 0 for no rows, and so is never NULL. */
  readonly isCount?: boolean;
  /** Whether a row that comes twice counts twice. */
  readonly countsRepeats: boolean;
  /** Whether rows can always be taken away again, so that no group goes stale. */
  readonly subtracts: boolean;
  /** Whether a result of this type can be out of range, which shows only when it is read. */
  canFail?(result: DataType): boolean;
  /** Undefined if the function does not take these types. */
  resultType(inputs: readonly DataType[]): DataType | undefined;
  /** An accumulator whose lanes start at `lane`. */
  create(inputs: readonly DataType[], lane: number, tuning: Tuning): Accumulator;
}
