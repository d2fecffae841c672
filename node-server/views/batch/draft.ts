import { sumOf } from "../../../shared/base/collections.ts";
import { takeStates } from "../../../shared/compute/aggregates/states.ts";
import type { Table } from "../../../shared/data/columns/table.ts";
import type { Job } from "../../jobs/index.ts";
import { Spillable } from "../../memory/index.ts";
import { VersionedStates } from "../states/versioned-states.ts";
import { endToEnd, type ViewCopy } from "../states/view-copy.ts";

/**
 * A run that was merged while batches went on, and is yet to take the place of the runs that it was made of. Those
 * batches have changed the rows' states, and have deleted rows by their old places, so both follow only in the swap.
 */
export class Draft {
  constructor(
    private readonly run: number,
    /** Stands for the later runs where there are none. */
    readonly noRows: Table,
    /** The runs before the merged ones, and how many rows those have. */
    private readonly earlier: readonly number[],
    private readonly start: number,
    private readonly merged: readonly { readonly id: number; readonly rows: number }[],
    /** For each of its rows, the number of that row among those of the merged runs. */
    private readonly origins: Int32Array,
  ) {}

  /** The places that some tombstones of later runs stand for after the swap. */
  renumbered(tombstones: Int32Array): Int32Array {
    const { start, origins } = this;
    if (tombstones.length === 0) return tombstones;
    const places = new Int32Array(sumOf(this.merged, ({ rows }) => rows));
    for (let row = 0; row < origins.length; row++) places[origins[row]] = start + row;
    return tombstones.map((place) => (place < start ? place : places[place - start]));
  }

  /** Gives `fresh` the states that `old` has for this run's rows, and for the earlier runs. */
  async moveStates(old: ViewCopy, fresh: ViewCopy, job: Job): Promise<void> {
    fresh.keep(old, this.earlier);
    const held = this.merged.flatMap(({ id }) => old.storedFor(id) ?? []);
    const states = await Spillable.holding(held, job, () =>
      endToEnd(this.merged.map(({ id, rows }) => ({ rows, states: old.statesOf(id)?.current }))),
    );
    job.checkAlive();
    if (states) fresh.put(this.run, new VersionedStates(takeStates(states, this.origins), job.id));
  }
}
