/**
 * The activities that nodes time separately. Their amounts are, in order: units of join work, bytes of partial results,
 * probes and rows.
 */
export const ACTIVITIES = ["join", "merge", "lookup", "rewrite"] as const;

export type Activity = (typeof ACTIVITIES)[number];

/** A stretch of time in which a node waited for its peers to take, or to send, some bytes. */
export interface Transfer {
  readonly bytes: number;
  readonly ms: number;
  /** The part of `ms` in which the node had nothing else to do. */
  readonly idleMs: number;
}

/** What a node really spent on a job. */
export interface Usage {
  readonly cpuMs: number;
  /** The time in which it had something to do, whether or not it had a processor. */
  readonly busyMs: number;
  /** How many it sent and received. */
  readonly messages: number;
  /** Its largest transfer, if that says anything of its link. */
  readonly transfer?: Transfer;
  readonly bytesSent: number;
  readonly bytesReceived: number;
  /** The chunk pairs that it joined. */
  readonly tasks: number;
  /** The part of `cpuMs` that went into each activity, and how much of it was done. */
  readonly spent: Record<Activity, { ms: number; amount: number }>;
}
