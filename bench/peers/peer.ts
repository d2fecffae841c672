import type { Table } from "../../shared/data/columns/table.ts";
import type { Answer } from "../workloads/answers.ts";
import type { Batch, Workload } from "../workloads/workload.ts";

export interface Task {
  readonly workload: Workload;
  readonly base: Table;
  readonly batches: readonly Batch[];
  /** Empty, and removed afterwards. */
  readonly folder: string;
}

export interface Timings {
  /** The versions that ran. */
  readonly software: string;
  /** Absent if the peer does not build the view in a way of its own. */
  readonly buildMs?: number;
  readonly batchMs: readonly number[];
}

/** What a capable user might run instead of arrayview. */
export interface Peer {
  /** Its name in `--peers`. */
  readonly name: string;
  readonly title: string;
  /** What a reader of its figures should know. */
  readonly method: string;
  /** For a slow peer. It is given only the last batches, with the earlier ones already in its base. */
  readonly mostBatches?: number;
  /** Why it cannot run the workload here, if so. For something that is not installed, this says how to get it. */
  obstacle(workload: Workload): string | undefined;
  /** Builds the view of the base, applies the batches, and leaves nothing running. Handing it the rows is not timed. */
  run(task: Task): Promise<Timings & { readonly answer: Answer }>;
}
