/**
 * Frees runs, copies and checkpoints once no reader can need them.
 *
 * A reader pins what it may read, and the garbage of each later commit waits if their claims overlap:
 *
 *     a reader of the array a opens
 *     a merge of a's runs 3 and 5 commits     both wait, as the reader still sees them
 *     a merge of b's runs commits             the next `collect` frees those
 *     the reader closes                       the next `collect` frees 3 and 5
 */

import { entryOf } from "../../shared/base/collections.ts";
import type { Release } from "../../shared/wire/protocol/messages.ts";
import { Claim } from "./turns/claim.ts";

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

interface Commit {
  /** Its place among this process's commits, from 1. */
  readonly number: number;
  readonly job: number;
  readonly claim: Claim;
  readonly garbage: Garbage;
}

/** Holds garbage back until no reader can see it. */
export class GarbageCollector {
  commitCount = 0;
  /** Each reader saw the first `commitCount` commits. */
  private readonly readers = new Set<{ readonly commitCount: number; claim: Claim }>();
  private waiting: Commit[] = [];

  /** Keeps what is claimed readable as it was after so many commits, until the returned function is called. */
  pin(claim: Claim, commitCount: number): () => void {
    const reader = { commitCount, claim };
    this.readers.add(reader);
    return () => this.readers.delete(reader);
  }

  /** After a renaming within `claim`, its readers no longer know by name what they hold. So they hold all. */
  renamed(claim: Claim): void {
    for (const reader of this.readers) if (reader.claim.overlaps(claim)) reader.claim = Claim.ALL;
  }

  /** `keptOn` gives the runs that the job's chunks now have on a node. */
  committed(job: number, claim: Claim, garbage: Garbage, keptOn: (node: number) => ReadonlySet<number>): void {
    this.waiting.push({ number: ++this.commitCount, job, claim, garbage });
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

  /** What each node may now free, or undefined if nothing. That leaves out all that running `writers` have claimed. */
  collect(writers: readonly Claim[]): ((node: number) => Release) | undefined {
    const readers = [...this.readers];
    const mustWait = ({ number, claim }: Commit): boolean =>
      readers.some((reader) => reader.commitCount < number && reader.claim.overlaps(claim)) ||
      writers.some((writer) => writer.overlaps(claim));
    const free = new Set(this.waiting.filter((commit) => !mustWait(commit)));
    if (free.size === 0) return undefined;
    this.waiting = this.waiting.filter((commit) => !free.has(commit));
    const [jobs, due] = [[...free].map(({ job }) => job), [...free].map(({ garbage }) => garbage)];
    const departures = due.flatMap((garbage) => garbage.departures);
    const runs = due.flatMap((garbage) => garbage.runs);
    const copies = due.flatMap((garbage) => garbage.copies);
    const checkpoints = due.flatMap((garbage) => garbage.checkpoints);
    const disownedBy = (node: number): number[] => departures.flatMap((each) => (each.node === node ? each.runs : []));
    return (node) => ({ jobs, runs, copies, checkpoints, disowned: disownedBy(node) });
  }
}
