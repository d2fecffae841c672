/** The bodies of the HTTP routes, which the library also returns. */

import type { Field } from "../../data/types.ts";
import type { JsonValue } from "../../data/values/display.ts";

export const BATCH_MODES = ["insert", "upsert", "ignore", "delete", "changes"] as const;

export type BatchMode = (typeof BATCH_MODES)[number];

export interface Reject {
  /** The line of a text file, or else the row's number from 1. */
  readonly line: number;
  /** Null where the fault is the whole row's. */
  readonly column: string | null;
  readonly value: string | null;
  readonly reason: string;
  readonly file?: string;
}

/** What a node spent on a batch: measured, not modelled. */
export interface NodeReport {
  readonly id: string;
  readonly cpuMs: number;
  /** The one figure here that is modelled. */
  readonly predictedCpuMs: number;
  readonly bytesSent: number;
  readonly bytesReceived: number;
}

/**
 * The steps of a batch, in order. The commit is not among them, as it stores the report and so cannot be timed in it.
 */
export const BATCH_STEPS = [
  "decode",
  "wait",
  "route",
  "split",
  "lookup",
  "plan",
  "transfer",
  "join",
  "merge",
  "sync",
] as const;

export type BatchStep = (typeof BATCH_STEPS)[number];

export interface BatchReport {
  /** From the batch's arrival until it was ready to commit. */
  readonly totalMs: number;
  readonly planMs: number;
  /** These add up to `totalMs`. */
  readonly stepsMs: Record<BatchStep, number>;
  /** The busiest node's processor time, or the time of its bytes in one direction at 1 Gbit/s, whichever is longest. */
  readonly predictedLoadMs: number;
  readonly measuredLoadMs: number;
  /** Array and view chunks that changed home. */
  readonly chunksMoved: number;
  /** Groups that gained or lost a row, and rows that came or went in views' materialisations. */
  readonly viewRowsUpdated: number;
  readonly nodes: readonly NodeReport[];
}

export interface BatchResult {
  /** Of a stream's batch: the checksum of its source's rows so far. */
  readonly checksum?: number;
  readonly version: number;
  /** The rows that were accepted, whether or not they changed anything. */
  readonly rows: number;
  /** Under `ON CONFLICT DO NOTHING`: those of them whose keys were taken. */
  readonly passedOver?: number;
  readonly rejected: number;
  /** The first 1,000 rejected rows. */
  readonly rejects: readonly Reject[];
  readonly notices: readonly string[];
  readonly duplicate: boolean;
  readonly report: BatchReport;
}

export interface QueryStats {
  readonly ms: number;
  /** The stored rows examined, after skipping. */
  readonly rowsScanned: number;
  readonly views: readonly string[];
  readonly indexes: readonly string[];
}

export interface SqlResult {
  readonly version: number;
  readonly columns: readonly Field[];
  readonly rows: readonly (readonly JsonValue[])[];
  readonly stats: QueryStats;
  /** What is worth knowing of statements that were not wrong. */
  readonly notices: readonly string[];
  /** What a statement that returns no rows did. */
  readonly message?: string;
  /** Set by `INSERT`, `UPDATE` and `DELETE`. */
  readonly batch?: BatchResult;
}

/** The parts of a query for the rows that a view's join matched with one of the view's rows. */
export interface Neighbours {
  /** `SELECT … FROM …`. If it `hasDistance`, that is its first column. */
  readonly select: string;
  readonly hasDistance: boolean;
  /** The view's own condition. */
  readonly where: string | null;
  /** Each `term` must also have the value that the row has in `column`. */
  readonly keys: readonly { readonly column: string; readonly term: string }[];
}

/** A row that a version added to a view (1) or took from it (−1), or the mark that ends that version's changes. */
export type Change =
  { readonly version: number; readonly diff: 1 | -1; readonly row: Readonly<Record<string, JsonValue>> } | CommitMark;

/** A snapshot's mark is of no batch, and so has no `array` and no counts. */
export interface CommitMark {
  readonly version: number;
  readonly commit: true;
  readonly array?: string;
  /** How many rows the batch added to the array, and took away. A row that it replaced counts in both. */
  readonly inserted?: number;
  readonly deleted?: number;
}

export interface Verification {
  readonly view: string;
  readonly version: number;
  readonly rows: number;
  /** Rows that are on one side only. 0 means that the view is right. */
  readonly differences: number;
  readonly columns: readonly Field[];
  readonly samples: readonly { readonly only: "view" | "recomputed"; readonly row: readonly JsonValue[] }[];
}

export interface NodeStatus {
  readonly id: string;
  readonly pid: number | null;
  readonly state: "up" | "down";
  readonly address: string | null;
  readonly chunks: number;
  readonly rows: number;
  readonly bytes: number;
  /** The bytes of the chunks that the node mirrors. `chunks`, `rows` and `bytes` count those whose home it is. */
  readonly mirroredBytes: number;
  /** Runs that it should hold, cannot read, and could not get from another node so far. */
  readonly damagedRuns: number;
}

export interface IndexStatus {
  readonly name: string;
  /** An array or a view. */
  readonly relation: string;
  readonly column: string;
  readonly origin: "user" | "auto";
  readonly state: "building" | "ready" | "dropped";
  /** The share of the rows that it covers. */
  readonly coverage: number;
  readonly bytes: number;
  /** The statements that it has served since the coordinator started. */
  readonly uses: number;
  /** What it saved recent queries, less its cost: in time, in money, and in both weighted by `indexes.alpha`. */
  readonly timeGainMs: number;
  readonly moneyGain: number;
  readonly gain: number;
  /** Why it was built, or dropped. */
  readonly reason: string;
}

export interface LayoutStatus {
  readonly array: string;
  readonly layout: string;
  /** One that is `waiting` becomes a `candidate` with the next phase. */
  readonly state: "current" | "building" | "candidate" | "waiting";
  readonly pinned: boolean;
  /** What this phase's queries would have read in it, in whole arrays. It is full at `alpha`. */
  readonly counter: number | null;
  /** `alpha`, `phase` and `switches` belong to the array and not the layout, and count from the coordinator's start. */
  readonly alpha: number;
  readonly phase: number;
  readonly switches: number;
  /** The share of the array that the latest queries would skip in it. Null if there were none. */
  readonly skipped: number | null;
  /** The share of the rows that are in it, and what their copy takes. */
  readonly coverage: number;
  readonly bytes: number;
}

/** How the recorded workload would fare on a cluster of one size. */
export interface SizeAdvice {
  readonly nodes: number;
  /** The time of all its jobs together, and the mean for each kind of job that it has. */
  readonly busyMs: number;
  readonly meanMs: Partial<Record<JobKind, number>>;
  /** The rent for as long as the workload would last, in whole quanta. */
  readonly money: number;
  /** Whether it would do the jobs as fast as they came. */
  readonly keepsUp: boolean;
}

export const JOB_KINDS = ["batch", "query", "build"] as const;

export type JobKind = (typeof JOB_KINDS)[number];

export interface NodesAdvice {
  /** How many jobs of each kind were recorded, and over how long. */
  readonly jobs: Record<JobKind, number>;
  readonly spanMs: number;
  readonly current: number;
  /** Null if nothing was recorded. */
  readonly advised: number | null;
  readonly reason: string;
  /** The current size, and those that no other beats in both time and money. */
  readonly sizes: readonly SizeAdvice[];
}

export interface Status {
  readonly version: number;
  /** The URL at which it serves PostgreSQL's protocol, if it does. */
  readonly postgres: string | null;
  /** How many nodes should hold each run, and how many runs are on fewer. */
  readonly replicas: number;
  readonly runsToCopy: number;
  /** The view chunks that were lost with a node. */
  readonly viewChunksToRecompute: number;
  readonly nodes: readonly NodeStatus[];
  readonly arrays: readonly {
    readonly name: string;
    readonly rows: number;
    readonly chunks: number;
    readonly bytes: number;
  }[];
  readonly views: readonly { readonly name: string; readonly arrays: readonly string[]; readonly chunks: number }[];
  /** The views that `CREATE ARRAY VIEW` is building. `share` rises from 0 to 1, with an equal part for each stage. */
  readonly builds: readonly { readonly view: string; readonly share: number }[];
  readonly indexes: readonly IndexStatus[];
  readonly layouts: readonly LayoutStatus[];
  /** The latest batches since the coordinator started, oldest first. */
  readonly batches: readonly BatchSummary[];
}

export interface BatchSummary extends BatchReport {
  readonly commitMs: number;
  readonly version: number;
  readonly array: string;
  readonly id: string | null;
  readonly rows: number;
}
