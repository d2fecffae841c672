/**
 * A chunk is a list of immutable runs. A row's *place* is its number among the rows of all of them, and a run deletes
 * earlier rows by listing their places as tombstones:
 *
 *     run 7   rows a b c   places 0 1 2
 *     run 9   rows d e     places 3 4     tombstones 1
 *
 * The version with the runs [7] holds a, b and c. The version with [7, 9] holds a, c, d and e.
 */

import { rowsWith } from "../../shared/data/columns/rows.ts";
import type { Run } from "./run.ts";

/** A run as one version of its chunk sees it. */
export interface LiveRun {
  readonly run: Run;
  /** The place of its first row. */
  readonly start: number;
  /** 1 for each of its rows that is deleted. Null if the chunk has none. */
  readonly dead: Uint8Array | null;
}

/** The chunk that consists of `runs`, oldest first. */
export function chunkOf(runs: readonly Run[]): LiveRun[] {
  if (runs[0]?.origin) return excerptOf(runs);
  const dead = deadPlaces(runs, runs.length - 1);
  let end = 0;
  return runs.map((run) => {
    const start = end;
    end += run.table.length;
    return { run, start, dead: dead?.subarray(start, end) ?? null };
  });
}

/** Excerpts hold no deleted rows, but a whole run that follows them may delete some. */
function excerptOf(runs: readonly Run[]): LiveRun[] {
  const deleted = new Set(runs.at(-1)?.tombstones);
  let end = 0;
  return runs.map((run) => {
    const { origin } = run;
    const start = end;
    end += origin?.rows ?? 0;
    const dead =
      origin && deleted.size > 0 ? Uint8Array.from(origin.offsets, (row) => +deleted.has(start + row)) : null;
    return { run, start, dead };
  });
}

/** The rows that are not deleted, or undefined if that is all of them. */
export function liveRows({ dead }: LiveRun): Int32Array | undefined {
  return dead?.includes(1) ? rowsWith(dead, 0) : undefined;
}

/** The rows of `live` that a later run of its chunk deletes. */
export function rowsDeletedBy({ tombstones }: Run, { run, start }: LiveRun): Int32Array {
  return tombstones.map((place) => place - start).filter((row) => row >= 0 && row < run.table.length);
}

/**
 * Flags the places that are deleted as of the run at `last`. The runs before a run never change, so the answer is
 * cached on it.
 */
function deadPlaces(runs: readonly Run[], last: number): Uint8Array | null {
  if (last < 0) return null;
  const run = runs[last];
  if (run.dead !== undefined) return run.dead;
  const before = deadPlaces(runs, last - 1);
  if (before === null && run.tombstones.length === 0) return (run.dead = null);
  const dead = new Uint8Array(runs.slice(0, last + 1).reduce((sum, { table }) => sum + table.length, 0));
  if (before) dead.set(before);
  for (const place of run.tombstones) dead[place] = 1;
  run.onGrowth?.(dead.length);
  return (run.dead = dead);
}
