import type { Table } from "../../../shared/data/columns/table.ts";
import type { Field } from "../../../shared/data/types.ts";

/** The rows that one batch took from a view and gave to it. A row may be in both. */
export interface TappedChanges {
  readonly version: number;
  readonly fields: readonly Field[];
  readonly lost: readonly Table[];
  readonly gained: readonly Table[];
}

/** A view whose changes are wanted, version by version. */
export interface Following {
  readonly view: number;
  /** The arrays on which the view depends. */
  readonly arrays: readonly number[];
  /** Their histories must keep the batches after this version, whatever the settings say. */
  readonly heldAfter: number;
  /** Is given the changes of each batch that could tap the view, as it commits. */
  take(changes: TappedChanges): void;
}

export class Followings extends Set<Following> {
  on(array: number): Following[] {
    return [...this].filter(({ arrays }) => arrays.includes(array));
  }

  /** The version after which the array's history must stay. Infinity if nothing holds it. */
  heldAfter(array: number): number {
    return Math.min(...this.on(array).map(({ heldAfter }) => heldAfter));
  }
}
