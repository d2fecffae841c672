/** How nodes join a cluster, and show that they are alive. */

import type { LogEvent } from "../../base/events/logbook.ts";
import type { Stamp } from "./stamp.ts";
import type { Spending, Vitals } from "./vitals.ts";

export const HEARTBEAT_INTERVAL_MS = 500;

/** The machine that a process runs on. */
export interface Host {
  readonly name: string;
  readonly cores: number;
}

export interface Heartbeat {
  /** Absent if the node has a machine to itself. */
  readonly host?: Host;
  readonly id: string;
  readonly address: string;
  readonly pid: number;
  /** Changes when the node restarts, or has lost something that it held in memory. */
  readonly incarnation: number;
  /** The cluster whose data its folder holds, if any. */
  readonly cluster?: string;
  /** The epoch of the node's last reset, or 0. */
  readonly epoch: number;
  /** The `lastJob` of the last commit that it has heard of. */
  readonly lastJob: number;
  /** The `floor` of the last record in its copy of the catalog, if it has one. */
  readonly catalogFloor?: number;
  /** The longest that its messages to any one peer have waited with none getting through. */
  readonly stalledMs: number;
  /** The address of that peer. */
  readonly stalledPeer?: string;
  /** The runs that it should have on its disk, and can neither read nor get from a peer. */
  readonly damagedRuns: number;
  /** The time by the node's own clock, which also dates its `lines`. */
  readonly dateMs: number;
  readonly vitals: Vitals;
  readonly spending: readonly Spending[];
  /** What it has logged of late. */
  readonly lines: readonly LogEvent[];
}

export interface CoordinatorApi {
  heartbeat(heartbeat: Heartbeat): void;
}

/** All that the catalog says of one node. */
export interface Reset {
  readonly cluster: string;
  /** The incarnation of the node that the reset is meant for. */
  readonly incarnation: number;
  /**
   * Above the id of every job so far, by any coordinator. The node ignores those jobs from now on, and older resets.
   */
  readonly epoch: number;
  /** Which jobs have committed. The node may not have been told. */
  readonly stamp: Stamp;
  /** The address of the coordinator that sends the reset. */
  readonly coordinator: string;
  /** Unless it is set, the node removes any copy of the catalog, which would go stale. */
  readonly keepsCatalog: boolean;
  readonly self: number;
  readonly peers: readonly string[];
  readonly runs: readonly number[];
  /**
   * Runs that are short of copies. A returning node keeps any of them that it has, until it is told which runs to hold.
   */
  readonly spares: readonly number[];
  readonly copies: readonly { readonly copy: number; readonly checkpoint?: number }[];
}

export interface Dismissal {
  readonly incarnation: number;
  readonly reason: string;
  readonly isRetired: boolean;
}
