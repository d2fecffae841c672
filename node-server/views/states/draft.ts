import { sumOf } from "../../../shared/base/collections.ts";
import { emptyStates, scatterStates } from "../../../shared/compute/aggregates/states.ts";
import type { Table } from "../../../shared/data/columns/table.ts";
import type { Job } from "../../jobs/index.ts";
import { Spillable } from "../../memory/index.ts";
import { VersionedStates } from "./versioned-states.ts";
import type { ViewCopy } from "./view-copy.ts";

const NOT_HERE = -1;

/**
 * A run that a merge or a split has made while batches went on, and that is yet to replace the runs it was made of.
 * Those batches have changed the rows' states, and deleted rows by their old places, so both follow only in the swap.
 */
export class Draft {
  /** For each row of the merged runs: its number in this one. */
  private readonly newRows: Int32Array;
  private readonly rowCount: number;

  constructor(
    private readonly run: number,
    /** Stands for the later runs where there are none. */
    readonly noRows: Table,
    /** The runs before the merged ones, and how many rows those have. */
    private readonly earlier: readonly number[],
    private readonly start: number,
    private readonly merged: readonly { readonly id: number; readonly rows: number }[],
    /** For each of its rows, the number of that row among those of the merged runs. */
    origins: Int32Array,
  ) {
    this.rowCount = origins.length;
    this.newRows = new Int32Array(sumOf(merged, (run) => run.rows)).fill(NOT_HERE);
    for (let row = 0; row < origins.length; row++) this.newRows[origins[row]] = row;
  }

  /** The places that later runs' tombstones stand for after the swap, less those of rows that another draft has. */
  renumbered(tombstones: Int32Array): Int32Array {
    if (tombstones.length === 0) return tombstones;
    const { start, newRows: rows } = this;
    const kept = tombstones.filter((place) => place < start || rows[place - start] !== NOT_HERE);
    return kept.map((place) => (place < start ? place : start + rows[place - start]));
  }

  /** Gives `fresh` the states that `old` has for this run's rows, and for the earlier runs. */
  async moveStates(old: ViewCopy, fresh: ViewCopy, job: Job): Promise<void> {
    fresh.keep(old, this.earlier);
    const held = this.merged.flatMap(({ id }) => old.storedFor(id) ?? []);
    if (held.length === 0) return;
    const moved = await Spillable.holding(held, job, () => {
      const [states, rows] = [emptyStates(held[0].value.current.width, this.rowCount), this.newRows];
      let end = 0;
      for (const { id, rows: count } of this.merged) {
        const [from, own] = [old.statesOf(id)?.current, rows.subarray(end, (end += count))];
        if (from) scatterStates(from, own, states);
      }
      return states;
    });
    job.checkAlive();
    fresh.put(this.run, new VersionedStates(moved, job.id));
  }
}
