import { entryOf } from "../../../shared/base/collections.ts";
import type { States } from "../../../shared/compute/aggregates/states.ts";
import type { Job } from "../../jobs/index.ts";
import type { Spillable } from "../../memory/index.ts";
import type { Draft } from "../states/draft.ts";
import type { StoredStates } from "../states/view-copy.ts";
import type { Backlog } from "./backlog.ts";
import { Faults } from "./faults.ts";
import type { Inbox } from "./inbox.ts";
import { Tap } from "./tap.ts";
/** Some groups that a merge changed, and their states before it, in the same order. */
export interface Before {
  readonly groups: Int32Array;
  readonly states: States;
}

/** What the steps of one job leave for each other: a join for the merge, and the merge for what follows it. */
class Pending {
  /** How many other nodes have sent their last deliveries, less those that the merges so far have waited for. */
  sendersDone = 0;
  onSendersDone?: () => void;
  /** Why a delivery could not be kept. Its sender may have asked for no reply, so the merge must fail. */
  lostDelivery?: { readonly error: unknown };
  /** Partial results that wait for the merge, by aggregation. */
  inboxes = new Map<number, Inbox>();
  /** The groups that joins have changed ahead of the merge, which counts them. */
  readonly changedInPlace = new Map<StoredStates, readonly Int32Array[]>();
  /** For each view copy and run, what the last merge overwrote, until it has been emitted. */
  readonly before = new Map<number, Spillable<ReadonlyMap<number, Before>>>();
  /** For each view copy and run, the groups that the last merge left stale. */
  readonly stale = new Map<number, Map<number, Int32Array>>();
  /** Rows that wait for the coordinator to take them, by materialisation. */
  readonly backlogs = new Map<number, Backlog>();
  /** The runs that were rewritten beside the batches, by their ids. */
  drafts = new Map<number, Draft>();
  private readonly taps = new Map<number, Tap>();
  readonly faults = new Faults();

  tapOf(view: number): Tap {
    return entryOf(this.taps, view, () => new Tap());
  }
}

const byJob = new WeakMap<Job, Pending>();

export function pendingOf(job: Job): Pending {
  return entryOf(byJob, job, () => new Pending());
}
