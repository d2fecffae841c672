import type { States } from "../../../shared/compute/aggregates/states.ts";
import { decodeTable, encodeTable } from "../../../shared/data/columns/encoding.ts";
import type { CopyImage } from "../../../shared/wire/protocol/messages.ts";
import type { Stamp } from "../../../shared/wire/protocol/stamp.ts";
import { type Memory, Spillable } from "../../memory/index.ts";
import { VersionedStates } from "./versioned-states.ts";

/** Stands for the run where an aggregation has no anchor, and its states follow their keys instead. */
export const NO_RUN = 0;

export type StoredStates = Spillable<VersionedStates>;

/**
 * One view chunk: states for each run of its anchor's chunk, or for the keys of its bucket. Each run's may be spilled.
 */
export class ViewCopy {
  /** The states of each run. A run has none until one of its rows has a match. */
  private readonly states = new Map<number, StoredStates>();

  constructor(
    readonly id: number,
    private readonly memory: Memory,
  ) {}

  static fromImage(id: number, image: CopyImage, memory: Memory): ViewCopy {
    const copy = new ViewCopy(id, memory);
    for (const [run, given] of image.states) {
      // Copied, so that the message or block that they came in can be freed.
      const states = new VersionedStates({ ...given, cells: given.cells.slice() });
      if (image.keys) states.keys.intern(decodeTable(image.keys));
      copy.put(run, states);
    }
    return copy;
  }

  /** What must be held in order to read all of it. */
  get stored(): StoredStates[] {
    return [...this.states.values()];
  }

  /** The copy must be held. The image shares memory with it, so it must be serialized before the copy next changes. */
  toImage(): CopyImage {
    const states = new Map<number, States>([...this.states].map(([run, { value }]) => [run, value.current]));
    const keys = this.statesOf(NO_RUN)?.keys;
    return { id: this.id, keys: keys?.size ? encodeTable(keys.keys) : undefined, states };
  }

  storedFor(run: number): StoredStates | undefined {
    return this.states.get(run);
  }

  /** A run's states, which must be held in memory. */
  statesOf(run: number): VersionedStates | undefined {
    return this.states.get(run)?.value;
  }

  put(run: number, states: VersionedStates): StoredStates {
    const stored = new Spillable(states, VersionedStates.FORM, this.memory);
    this.states.set(run, stored);
    return stored;
  }

  dropStates(run: number): void {
    this.states.get(run)?.free();
    this.states.delete(run);
  }

  free(): void {
    for (const run of this.states.keys()) this.dropStates(run);
  }

  /** Shares the states that `source` has for the given runs. */
  keep(source: ViewCopy, runs: readonly number[]): void {
    for (const run of runs) {
      const stored = source.states.get(run);
      if (stored) this.states.set(run, stored.share());
    }
  }

  /** A new copy, for `job` alone, of some lanes of the states as they were at `stamp`. This one must be held. */
  partOf(id: number, stamp: Stamp, lanes: readonly number[], job: number): ViewCopy {
    const copy = new ViewCopy(id, this.memory);
    for (const [run, stored] of this.states) {
      // States that are not in memory were made after the copy was held, by a job later than `stamp`.
      const states = stored.peek();
      if (states) copy.put(run, states.partOf(stamp, lanes, job));
    }
    return copy;
  }
}
