import type { Frame } from "../../shared/columns/frame.ts";
import type { RowNaming } from "../../shared/plan/naming.ts";
import type { Effort } from "../../shared/protocol/effort.ts";
import type { Job } from "../job.ts";
import type { RunStore } from "../store/run-store.ts";
import type { CopyStore } from "../views/copy-store.ts";

/** What a node holds, and the job that reads it. */
export interface Stores {
  readonly runs: RunStore;
  readonly copies: CopyStore;
  readonly job: Job;
}

/** Where a source's rows go. */
export interface Reading extends Stores {
  /** Counts what is done. */
  readonly effort: Effort;
  /** Lists the runs whose copies in a layout turn out to be gone. */
  readonly unarranged: number[];
  readonly naming?: RowNaming;
  take(frame: Frame): void;
  /** How many rows `take` would keep of these. */
  countOutput(frame: Frame): number;
  /** Whether `take` has had enough for now. */
  isFull(): boolean;
}
