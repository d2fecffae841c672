import { occupiedGroups, pickLanes, type States, takeStates } from "../../shared/aggregates/states.ts";
import { decodeTable } from "../../shared/columns/from-arrow.ts";
import { KeyTable } from "../../shared/columns/key-table.ts";
import { takeRows } from "../../shared/columns/table.ts";
import { encodeTable } from "../../shared/columns/to-arrow.ts";
import type { CopyImage } from "../../shared/protocol/messages.ts";
import { VersionedStates } from "./versioned-states.ts";

/** Stands for the run where a fold has no anchor, and its states follow `keys` instead. */
export const NO_RUN = 0;

/** One view chunk in memory: states for each run of its anchor's chunk, or for each key of its bucket. */
export class ViewCopy {
  keys = new KeyTable();
  /** A run has none until one of its rows has a match. */
  private readonly states = new Map<number, VersionedStates>();
  private keysAfterSweep = 0;

  constructor(readonly id: number) {}

  static fromImage(id: number, image: CopyImage): ViewCopy {
    const copy = new ViewCopy(id);
    if (image.keys) copy.keys.intern(decodeTable(image.keys));
    // Copied, so that the message or block that they came in can be freed.
    for (const [run, states] of image.states) copy.setStates(run, { ...states, cells: states.cells.slice() });
    return copy;
  }

  /** Shares memory with the copy, so it must be serialized before the copy next changes. */
  toImage(): CopyImage {
    const states = new Map([...this.states].map(([run, { current }]) => [run, current]));
    return { id: this.id, keys: this.keys.size > 0 ? encodeTable(this.keys.keys) : undefined, states };
  }

  statesOf(run: number): VersionedStates | undefined {
    return this.states.get(run);
  }

  setStates(run: number, states: States, privateTo?: number): VersionedStates {
    const versioned = new VersionedStates(states, privateTo);
    this.states.set(run, versioned);
    return versioned;
  }

  dropStates(run: number): void {
    this.states.delete(run);
  }

  /** A new copy that shares this one's states for the given runs. */
  keeping(id: number, runs: readonly number[]): ViewCopy {
    const copy = new ViewCopy(id);
    for (const run of runs) {
      const states = this.states.get(run);
      if (states) copy.states.set(run, states);
    }
    return copy;
  }

  /** A new copy, for `job` alone, of some lanes of the states as they were at `stamp`. */
  partOf(id: number, stamp: number, lanes: readonly number[], job: number): ViewCopy {
    const copy = new ViewCopy(id);
    if (this.keys.size > 0) copy.keys.intern(this.keys.keys);
    for (const [run, states] of this.states) copy.setStates(run, pickLanes(states.asOf(stamp), lanes), job);
    return copy;
  }

  /** Drops the keys whose groups have emptied, once their number has doubled. Renumbers groups, so no job may be running. */
  sweepKeys(): void {
    const states = this.states.get(NO_RUN);
    if (!states || states.hasHistory || this.keys.size < 2 * this.keysAfterSweep + 64) return;
    const occupied = occupiedGroups(states.current, this.keys.size);
    const kept = takeRows(this.keys.keys, occupied);
    this.keys = new KeyTable();
    this.keys.intern(kept);
    states.current = takeStates(states.current, occupied);
    this.keysAfterSweep = occupied.length;
  }
}
