/**
 * Frees runs, copies and checkpoints once no reader can need them.
 *
 * A *stamp* is the id of the last job that committed. A reader pins the stamp at which it began, and each commit's
 * garbage waits under the id of its job:
 *
 *     a reader opens at stamp 10
 *     job 14 merges the runs 3 and 5, and commits     both wait, as the reader still sees them
 *     the reader closes                               the next `collect` frees both
 */

import { entryOf } from "../../shared/base/collections.ts";
import type { Release } from "../../shared/wire/protocol/messages.ts";

/** What a commit left unreferenced. */
export interface Garbage {
  readonly runs: number[];
  readonly copies: number[];
  readonly checkpoints: number[];
  /** Runs that a node no longer has to keep. */
  readonly departures: { readonly node: number; runs: readonly number[] }[];
}

export function noGarbage(): Garbage {
  return { runs: [], copies: [], checkpoints: [], departures: [] };
}

/** Holds garbage back until no reader can see it. */
export class GarbageCollector {
  stamp = 0;
  private readonly readers = new Set<{ readonly stamp: number }>();
  private waiting: { readonly stamp: number; readonly garbage: Garbage }[] = [];

  /** Keeps the current version readable until the returned function is called. */
  pin(): () => void {
    const reader = { stamp: this.stamp };
    this.readers.add(reader);
    return () => this.readers.delete(reader);
  }

  /** `keptOn` gives the runs that the job's chunks now have on a node. */
  committed(job: number, garbage: Garbage, keptOn: (node: number) => ReadonlySet<number>): void {
    this.stamp = job;
    this.waiting.push({ stamp: job, garbage });
    // A chunk may have returned to a node that it had left. That node then needs the runs which it was to disown.
    const kept = new Map<number, ReadonlySet<number>>();
    for (const departure of this.waiting.flatMap((entry) => entry.garbage.departures)) {
      const own = entryOf(kept, departure.node, () => keptOn(departure.node));
      departure.runs = departure.runs.filter((run) => !own.has(run));
    }
  }

  /** For when the nodes are reset, which ends all readers and frees all garbage. */
  forget(): void {
    this.readers.clear();
    this.waiting = [];
  }

  /** What each node may now free, or undefined if nothing. To be called only between transactions. */
  collect(): ((node: number) => Release) | undefined {
    // Readers are listed in the order that they opened, so the first has the oldest stamp.
    const [{ stamp } = this] = this.readers;
    const due = this.waiting.filter((entry) => entry.stamp <= stamp).map((entry) => entry.garbage);
    if (due.length === 0) return undefined;
    this.waiting = this.waiting.slice(due.length);
    const departures = due.flatMap((garbage) => garbage.departures);
    const runs = due.flatMap((garbage) => garbage.runs);
    const copies = due.flatMap((garbage) => garbage.copies);
    const checkpoints = due.flatMap((garbage) => garbage.checkpoints);
    const disownedBy = (node: number): number[] => departures.flatMap((each) => (each.node === node ? each.runs : []));
    return (node) => ({ stamp, runs, copies, checkpoints, disowned: disownedBy(node) });
  }
}
