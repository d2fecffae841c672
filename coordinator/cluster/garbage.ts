import type { Release } from "../../shared/protocol/messages.ts";
import type { Catalog } from "../catalog/catalog.ts";

/** What a commit left unreferenced. */
export interface Garbage {
  readonly runs: number[];
  readonly copies: number[];
  readonly checkpoints: number[];
  /** Chunks that left a home, with the runs that they had there. */
  readonly departures: {
    readonly array: number;
    readonly chunk: number;
    readonly node: number;
    readonly runs: readonly number[];
  }[];
}

export function noGarbage(): Garbage {
  return { runs: [], copies: [], checkpoints: [], departures: [] };
}

/** Holds garbage back until no reader can see it. A *stamp* is the id of the last job that committed. */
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

  committed(job: number, garbage: Garbage): void {
    this.stamp = job;
    this.waiting.push({ stamp: job, garbage });
  }

  /** What each node may now free, or undefined if nothing. To be called only between transactions. */
  collect(catalog: Catalog): ((node: number) => Release) | undefined {
    // Readers are in the order that they came, so the first sees least.
    const [{ stamp } = this] = this.readers;
    const due = this.waiting.filter((entry) => entry.stamp <= stamp).map((entry) => entry.garbage);
    if (due.length === 0) return undefined;
    this.waiting = this.waiting.slice(due.length);
    const later = this.waiting.flatMap((entry) => entry.garbage.departures);
    const departures = due
      .flatMap((garbage) => garbage.departures)
      .filter(({ array, chunk, node }) => {
        // A chunk may have come back since, and what was written for its first stay then serves the second.
        const home = catalog.arrays.get(array)?.chunks.get(chunk)?.home ?? node;
        return home !== node && !later.some((other) => other.chunk === chunk && other.node === node);
      });
    const [runs, copies, checkpoints] = (["runs", "copies", "checkpoints"] as const).map((kind) =>
      due.flatMap((garbage) => garbage[kind]),
    );
    return (node) => ({
      stamp,
      runs,
      copies,
      checkpoints,
      disowned: departures.flatMap((each) => (each.node === node ? each.runs : [])),
    });
  }
}
