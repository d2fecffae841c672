import type { RowNaming } from "../../shared/compute/plan/naming.ts";
import type { Computing } from "../../shared/compute/plan/pace.ts";
import type { Frame } from "../../shared/data/columns/frame.ts";
import type { Effort } from "../../shared/wire/protocol/effort.ts";
import type { ScanReply } from "../../shared/wire/protocol/scans.ts";
import type { Holdings } from "../views/index.ts";
import type { AccessPath } from "./access.ts";

/** What a node holds, and the access paths by which a scan may read it. */
export interface Stores extends Holdings {
  readonly paths: readonly AccessPath[];
}

/** Where a source's rows go. */
export interface Reading extends Stores {
  /** Counts what is done. */
  readonly effort: Effort;
  /** Lists the runs whose copies in a layout turn out to be gone. */
  readonly unarranged: number[];
  readonly naming?: RowNaming;
  /** The columns of the source that `take` may read. */
  readonly columns: readonly number[];
  /** If set, an array's rows have their places as the column with this number. */
  readonly placesAt?: number;
  /** What `take` computes, by which the source sizes its frames. */
  readonly computing: Computing;
  /** `areMatches` says that every row is known to meet the source's skipping condition. */
  take(frame: Frame, areMatches?: boolean): void;
  /** How many rows `take` would keep of these. */
  countOutput(frame: Frame): number;
  /** Whether `take` has had enough for now. */
  isFull(): boolean;
}

/** What a scan makes of its rows. Groups that fill a reply are sent as they are, to be merged with the rest of them. */
export interface Ending {
  add(frame: Frame): void;
  isFull(): boolean;
  take(): Promise<Pick<ScanReply, "rows" | "states">>;
  /** Whether the last `take` has left some rows for the next. */
  hasRest?(): boolean;
}

/** Does all the steps, in the job's turns. Yields whenever the reading is full. */
export async function* untilFull(steps: Iterable<void>, { job, isFull }: Reading): AsyncGenerator<void> {
  for (const _ of steps) {
    if (job.turnIsOver) await job.pause();
    if (isFull()) yield;
  }
}
