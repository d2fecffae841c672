/** What a process measures of itself. */

import type { Space } from "../../base/runtime/disk.ts";

/**
 * These only rise while a process lives, so a report that is lost or repeated does no harm. `syncs` counts those that
 * succeeded. `evictedBytes` left a node's cache, and `missedBytes` were wanted and had to be read from its disk.
 */
export const COUNTERS = ["cpuMs", "busyMs", "syncs", "syncMs", "diskFaults", "evictedBytes", "missedBytes"] as const;

export type Counters = Record<(typeof COUNTERS)[number], number>;

export interface Vitals extends Partial<Space> {
  readonly startDateMs: number;
  readonly counters: Counters;
  /** What its runs and checkpoints take on the disk. */
  readonly storedBytes: number;
  /** How long its oldest call to the disk has been under way. */
  readonly diskWaitMs: number;
  /** The latest failure to write. */
  readonly diskFault?: string;
}

/** What a node has spent on one job since its last heartbeat. */
export interface Spending {
  readonly job: number;
  cpuMs: number;
  bytesSent: number;
  /** How far it is with the join at hand, from 0 to 1. */
  joined?: number;
}
