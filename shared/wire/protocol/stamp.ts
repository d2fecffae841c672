/**
 * Which jobs had committed at some moment. Writers of unrelated arrays run side by side, so a job may commit after one
 * that began later. Say the jobs 10 and 12 run, and 12 commits when the next free id is 15:
 *
 *     { lastJob: 15, open: [10] }
 */
export interface Stamp {
  /** An id that was taken at the last commit, so it rises with each. No later job had committed. */
  readonly lastJob: number;
  /** The earlier writers that were still running, or had failed and were perhaps not yet undone. */
  readonly open: readonly number[];
}

export const BEGINNING: Stamp = { lastJob: 0, open: [] };

/** The stamp of a writer, which sees its own changes. */
export const LATEST: Stamp = { lastJob: Infinity, open: [] };

export function hasCommitted(job: number, { lastJob, open }: Stamp): boolean {
  return job <= lastJob && !open.includes(job);
}
