/**
 * The activities that nodes time separately. Their amounts are, in order: units of join work, bytes of partial results,
 * probes and rows.
 */
export const ACTIVITIES = ["join", "merge", "lookup", "rewrite"] as const;

export type Activity = (typeof ACTIVITIES)[number];

/** What a node really spent on a job. */
export interface Usage {
  readonly cpuMs: number;
  readonly bytesSent: number;
  readonly bytesReceived: number;
  /** The chunk pairs that it joined. */
  readonly tasks: number;
  /** The part of `cpuMs` that went into each activity, and how much of it was done. */
  readonly spent: Record<Activity, { ms: number; amount: number }>;
}
