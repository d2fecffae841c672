/**
 * What the coordinator asks of nodes, and nodes of each other.
 *
 * Runs, view copies, checkpoints and jobs are named by numbers from one counter that never repeats, so a run
 * or copy whose number is above a job's was made during that job. A node is named by its place in the cluster's list.
 */
import type { AggregateCall } from "../aggregates/aggregation.ts";
import type { States } from "../aggregates/states.ts";
import type { SortKey } from "../columns/order.ts";
import type { ArrowBytes } from "../columns/to-arrow.ts";
import type { Expression } from "../expressions/expression.ts";
import type { Box } from "../geometry/box.ts";
import type { Cuts } from "../geometry/cuts.ts";
import type { Step } from "../plan/steps.ts";
import type { ViewSpec } from "../plan/view-spec.ts";
import type { Layout } from "../schema.ts";
import type { Side } from "../shapes/shape.ts";

/** One version of a chunk: its runs, oldest first, and the node to fetch them from. */
export interface ChunkRef {
  readonly runs: readonly number[];
  readonly home: number;
}

/** The states of one view chunk, as held by one node. Moving or rewriting a view chunk makes a new copy. */
export interface CopyRef {
  readonly copy: number;
  readonly home: number;
}

/** Finds the stored rows that equal some probes. */
export interface LookupRequest {
  readonly layout: Layout;
  /** Each chunk, and how many consecutive probes fall in it. */
  readonly chunks: readonly { readonly chunk: ChunkRef; readonly probes: number }[];
  /** The first columns of the array, dimensions included, that a row must equal. No two probes are equal. */
  readonly probes: ArrowBytes;
  /** Further columns to compare, at these places in the array. They follow the dimensions in `probes`. */
  readonly compared: readonly number[];
  /** For each probe, the most rows to return. */
  readonly wanted: Int32Array;
}

export interface LookupReply {
  /** Absent if nothing was found. */
  readonly rows?: ArrowBytes;
  /** For each row, its probe, and its number among all the rows of its chunk's runs. */
  readonly probes: Int32Array;
  readonly places: Int32Array;
}

/** One array's changes, for the chunks that a node needs. Rows lie in the order of `pieces`. */
export interface StagedDelta {
  readonly layout: Layout;
  readonly inserted: ArrowBytes;
  /** The removed rows, if there are any, and the place of each in its chunk. */
  readonly removed?: ArrowBytes;
  readonly kills: Int32Array;
  readonly pieces: readonly {
    readonly run: number;
    readonly inserted: number;
    readonly removed: number;
    readonly durable: boolean;
  }[];
}

export interface Operand {
  /** The chunk as it was before the delta. */
  readonly chunk: ChunkRef;
  /** The run that this slice adds to it. */
  readonly delta?: number;
  /** Where the results for its rows go, if the view is anchored to them. */
  readonly target?: CopyRef;
}

/** Rows of the operand `probe`, which is on `side`, look for partners in the operand `stored`. */
export interface JoinTask {
  readonly probe: number;
  readonly stored: number;
  readonly side: Side;
}

export interface ViewWork {
  readonly view: number;
  /** For messages. */
  readonly name: string;
  readonly spec: ViewSpec;
  /** Which rows probe: a batch's changes, all of a chunk's rows, or those whose states the last merge left stale. */
  readonly probing: "delta" | "all" | "stale";
  /** In a symmetric self-join one search serves both sides, and tasks are listed for the leading side alone. */
  readonly mirrored: boolean;
  readonly operands: readonly Operand[];
  readonly tasks: readonly JoinTask[];
  /** For a view with no anchor: where each bucket's results go, or null if they are not wanted. */
  readonly buckets: readonly (CopyRef | null)[];
}

/** Makes a copy on this node: empty, or with the states of `source`. */
export interface NewCopy {
  readonly copy: number;
  readonly source?: CopyRef;
}

export interface JoinRequest {
  readonly deltas: readonly StagedDelta[];
  /** Chunks whose home this node becomes. It writes their runs to its disk. */
  readonly adopted: readonly ChunkRef[];
  readonly copies: readonly NewCopy[];
  readonly views: readonly ViewWork[];
}

/** Consecutive states of a delivery that belong to one copy and, in an anchored view, to one run. */
export interface DeliveryPart {
  readonly copy: number;
  readonly run: number;
  readonly runRows: number;
  readonly sign: 1 | -1;
  readonly count: number;
}

/** All the partial results that one node has for another, for one view. */
export interface Delivery {
  readonly view: number;
  readonly parts: readonly DeliveryPart[];
  readonly states: States;
  /** Which group each state is for: its row's offset in the run, or else its key. */
  readonly groups: { readonly offsets: Int32Array } | { readonly keys: ArrowBytes };
}

export interface MergeRequest {
  /** `repairing` takes results only for the groups that the last merge left stale. */
  readonly views: readonly { readonly view: number; readonly spec: ViewSpec; readonly repairing: boolean }[];
}

export interface MergeReply {
  readonly rowsUpdated: number;
  /** Copies with groups whose `MIN` or `MAX` must be recomputed, and those groups' keys where the view has no anchor. */
  readonly stale: readonly { readonly view: number; readonly copy: number; readonly keys?: ArrowBytes }[];
}

/** Merges a chunk's runs from the one at `from` on, and divides their live rows by `cuts`. */
export interface Rewrite {
  readonly chunk: ChunkRef;
  readonly from: number;
  readonly cuts: Cuts;
  /** The leaves that this node is to make a run of. The states of anchored views follow their rows into `copies`. */
  readonly outputs: readonly {
    readonly chunk: number;
    readonly run: number;
    readonly durable: boolean;
    readonly copies: readonly Required<NewCopy>[];
  }[];
}

export interface RunSummary {
  readonly id: number;
  readonly rows: number;
  /** How many rows of earlier runs it deletes. */
  readonly kills: number;
  readonly bytes: number;
}

export type ScanSource =
  | { readonly kind: "array"; readonly chunks: readonly ChunkRef[] }
  | {
      readonly kind: "view";
      readonly spec: ViewSpec;
      /** The last job whose changes the reader sees. */
      readonly stamp: number;
      readonly parts: readonly { readonly copy: number; readonly chunk?: ChunkRef }[];
    };

export interface ScanRequest {
  readonly source: ScanSource;
  readonly steps: readonly Step[];
  readonly end:
    | { readonly kind: "rows"; readonly width: number; readonly order: readonly SortKey[]; readonly limit: number }
    | { readonly kind: "groups"; readonly keys: readonly Expression[]; readonly aggregates: readonly AggregateCall[] };
}

export interface ScanReply {
  readonly scanned: number;
  /** The rows, or the groups' keys. Absent if there are none. */
  readonly rows?: ArrowBytes;
  readonly states?: States;
}

/** What a node really spent on a job. */
export interface Usage {
  readonly cpuMs: number;
  readonly bytesSent: number;
  readonly bytesReceived: number;
}

export interface Release {
  /** No reader is left that sees less than this job. */
  readonly stamp: number;
  readonly runs: readonly number[];
  /** Runs that now have another home. They may stay in the cache. */
  readonly disowned: readonly number[];
  readonly copies: readonly number[];
  readonly checkpoints: readonly number[];
}

/** A view copy in a form for another node, or for the disk. */
export interface CopyImage {
  readonly id: number;
  readonly keys?: ArrowBytes;
  readonly states: ReadonlyMap<number, States>;
}

export interface NodeApi {
  /** Forgets all that is not on disk, and deletes all on disk that is not listed. */
  reset(request: {
    cluster: string;
    self: number;
    firstJob: number;
    runs: readonly number[];
    checkpoints: readonly { copy: number; checkpoint: number }[];
  }): { restored: number[] };
  setPeers(addresses: readonly string[]): void;

  lookup(request: LookupRequest): LookupReply;
  join(request: JoinRequest): void;
  merge(request: MergeRequest): MergeReply;
  rewrite(request: { layout: Layout; rewrites: readonly Rewrite[] }): { run: RunSummary; bounds: Box }[];
  checkpoint(copies: readonly { copy: number; checkpoint: number }[]): void;
  /** Returns once all that the job wrote is durable. Also lists the replicas that the cache has dropped. */
  seal(request: null): Usage & { evicted: number[] };
  /** Ends a job. Unless it committed, all that it did is undone. */
  finish(committed: boolean): void;
  release(release: Release): void;
  scan(request: ScanRequest): ScanReply;

  fetchRuns(runs: readonly number[]): Uint8Array[];
  fetchCopies(copies: readonly number[]): CopyImage[];
  deliver(deliveries: readonly Delivery[]): void;
}

export interface Heartbeat {
  readonly id: string;
  readonly address: string;
  readonly pid: number;
  /** Changes when the node restarts. */
  readonly incarnation: number;
  /** The cluster whose data its folder holds, if any. */
  readonly cluster?: string;
}

export interface CoordinatorApi {
  heartbeat(heartbeat: Heartbeat): void;
}

export const HEARTBEAT_INTERVAL_MS = 500;
