/**
 * The messages that change arrays and keep views current.
 *
 * Runs, view copies, checkpoints and jobs are named by numbers from one counter that never repeats, so a run
 * or copy whose number is above a job's was made during that job. A node is named by its place in the cluster's list.
 */

import type { AggregateCall } from "../../compute/aggregates/aggregator.ts";
import type { States } from "../../compute/aggregates/states.ts";
import type { AggregationSpec, Grouping, Measure } from "../../compute/plan/aggregation-spec.ts";
import type { JoinSpec } from "../../compute/plan/join-spec.ts";
import type { RowNaming } from "../../compute/plan/naming.ts";
import type { Step } from "../../compute/plan/steps.ts";
import type { Side } from "../../compute/shapes/shape.ts";
import type { Column } from "../../data/columns/column.ts";
import type { TableBytes } from "../../data/columns/encoding.ts";
import type { Box } from "../../data/geometry/box.ts";
import type { Excerpts } from "../../data/runs/excerpts.ts";
import type { RunOrder, SortAxes } from "../../data/schema.ts";
import type { Stamp } from "./stamp.ts";
import type { Usage } from "./usage.ts";

/** One version of a chunk: its runs, oldest first, and the node to fetch them from. */
export interface ChunkRef {
  readonly runs: readonly number[];
  readonly home: number;
  /** Set if the array has gained columns since some run was written. That run holds NULL in them. */
  readonly columns?: readonly Column["kind"][];
}

/** A chunk with the size of its runs, from which a node works out how many chunks it can load at a time. */
export interface SizedChunk extends ChunkRef {
  readonly bytes: number;
}

/** The weight of a row: gained, or lost. */
export type Sign = 1 | -1;

/** Rows are to be kept in a materialisation, which has this many columns. */
export interface MaterialisationEnd {
  readonly kind: "materialisation";
  readonly materialisation: number;
  readonly width: number;
}

/** Rows are to be summed up for a grouped aggregation, with their weights times `sign`. */
export interface AggregationEnd extends Grouping {
  readonly kind: "aggregation";
  readonly aggregation: number;
  readonly sign: Sign;
  /** Set in a repair, which leaves out the rows that fail, as the batch that it serves has set those aside. */
  readonly repairing?: boolean;
  /** Where each bucket's results go, or null if they are not wanted. */
  readonly buckets: readonly (CopyRef | null)[];
}

/** Rows are the changes of a view that has followers. If there are more than `mostBytes`, none are kept. */
export interface TapEnd {
  readonly kind: "tap";
  readonly view: number;
  readonly width: number;
  readonly mostBytes: number;
}

/** The way from a source's changes to a stage of a view that reads it, or to a view's followers. */
export interface Outlet {
  /** For messages: "the view V". */
  readonly name: string;
  /**
   * How an error names one of the source's rows. Every `naming` in these messages is left out where no row can fail.
   */
  readonly naming?: RowNaming;
  readonly steps: readonly Step[];
  readonly end: MaterialisationEnd | AggregationEnd | TapEnd;
  /** While the stage is being built: the source's chunks that it has yet to read, and so takes no changes from. */
  readonly unbuilt?: ReadonlySet<number>;
}

/** The states of one view chunk, as held by one node. Moving or rewriting a view chunk makes a new copy. */
export interface CopyRef {
  readonly copy: number;
  readonly home: number;
}

/** Finds the stored rows that equal some probes. */
export interface LookupRequest {
  readonly runOrder: RunOrder;
  /** How many columns the rows have in the version that is read. A run may have gained more since. */
  readonly width: number;
  /** Each chunk, and how many consecutive probes fall in it. */
  readonly chunks: readonly { readonly chunk: SizedChunk; readonly probes: number }[];
  /** The first columns of the array, dimensions included, that a row must equal. No two probes are equal. */
  readonly probes: TableBytes;
  /** Further columns to compare, at these places in the array. They follow the dimensions in `probes`. */
  readonly compared: readonly number[];
  /** For each probe, the most rows to return. */
  readonly wanted: Int32Array;
}

export interface LookupReply {
  /** Absent if nothing was found. */
  readonly rows?: TableBytes;
  /** For each row, its probe, and its number among all the rows of its chunk's runs. */
  readonly probes: Int32Array;
  readonly places: Int32Array;
}

/** Asks whether a row that is inserted equals a stored one. The chunk deltas are the probes, so none are sent. */
export interface UniqueCheck {
  readonly runOrder: RunOrder;
  /** The columns of a row's identity, which begin with the dimensions. */
  readonly columns: readonly number[];
  /** The chunks that may hold such a row, each with the run of its chunk delta. */
  readonly chunks: readonly { readonly chunk: SizedChunk; readonly delta: number }[];
}

/** One array's changes, for the chunks of which a node needs all. Rows lie in the order of `chunkDeltas`. */
export interface NodeDelta {
  readonly inserted: TableBytes;
  /** Set if each chunk delta's rows have yet to be sorted into a run. */
  readonly sortAxes?: SortAxes;
  /** The removed rows, if there are any, and the place of each in its chunk. */
  readonly removed?: TableBytes;
  readonly tombstones: Int32Array;
  /** The outlets, like `history`, take only the chunk deltas that are durable on this node. */
  readonly outlets: readonly Outlet[];
  /** The runs in which to keep the inserted and the removed rows, for reading earlier versions. */
  readonly history?: { readonly inserted?: number; readonly removed?: number };
  readonly chunkDeltas: readonly {
    readonly chunk: number;
    readonly run: number;
    readonly inserted: number;
    readonly removed: number;
    readonly durable: boolean;
  }[];
}

/** A run that a bulk load has written at a chunk's home, and that is yet to join the chunk. It inserts or it removes. */
export interface HeldChange {
  readonly chunk: number;
  readonly home: number;
  readonly run: RunSummary;
  /** A box around the rows that it inserts or removes, and a run with a copy of those. */
  readonly bounds: Box;
  readonly copy?: { readonly run: number; readonly bytes: number };
}

/** As `NodeDelta`, for changes that are fetched from their homes. */
export interface HeldNodeDelta extends Pick<NodeDelta, "outlets"> {
  readonly held: readonly HeldChange[];
}

/** From the changes to an array's other chunks, the rows that lie near the chunks that a node searches. */
export interface Borders {
  readonly inserted: Excerpts;
  readonly removed?: Excerpts;
}

/** Asks for some columns of those rows of one array's chunks that lie in the boxes. */
export interface ExcerptRequest {
  readonly runOrder: RunOrder;
  readonly columns: readonly number[];
  /** `bytes` is a guess at the excerpt's. */
  readonly chunks: readonly { readonly chunk: SizedChunk; readonly boxes: readonly Box[]; readonly bytes: number }[];
}

/** The stored rows that a node's joins read: whole chunks, of which it keeps replicas, and excerpts. */
export interface Supplies {
  /** The columns that the joins read, of either array. */
  readonly columns: readonly number[];
  readonly chunks: readonly SizedChunk[];
  readonly excerpts: readonly ExcerptRequest[];
}

export interface Operand {
  /** The chunk as it was before the delta. */
  readonly chunk: ChunkRef;
  /** The run that this slice adds to it. */
  readonly delta?: number;
  /** Where the results for its rows go, if an aggregation is anchored to them. */
  readonly target?: CopyRef;
}

/** Rows of the operand `probe`, which is on `side`, look for partners in the operand `stored`. */
export interface JoinTask {
  readonly probe: number;
  readonly stored: number;
  readonly side: Side;
  /** Set if only one of several equal parts of the rows probes. */
  readonly part?: readonly [index: number, count: number];
}

export interface Outward extends Measure {
  /** The k of `NEAREST k`. */
  readonly count: number;
  /** How far the left rows that probe must look in this round, in the terms of the axes. */
  readonly radius: number;
}

export interface JoinWork {
  readonly join: JoinSpec;
  readonly naming?: RowNaming;
  /** The side whose new rows probe the other as it is *after* a batch, and whose kept rows meet the other's changes. */
  readonly lead: Side;
  /** Which rows probe: a batch's changes, all of a chunk's rows, or those whose states the last merge left stale. */
  readonly probing: "delta" | "all" | "stale";
  /** For a sample, or a slice of a repair: only one in this many of those rows probes, from the one at `phase` on. */
  readonly stride?: number;
  readonly phase?: number;
  /** If set, only the pairs that can be among a left row's nearest are sought. */
  readonly outward?: Outward;
  /** Set if the results are for the draft that this other job holds. */
  readonly draft?: number;
  /** In a symmetric self-join one search serves both sides, and tasks are listed for the leading side alone. */
  readonly mirrored: boolean;
  readonly operands: readonly Operand[];
  readonly tasks: readonly JoinTask[];
}

/**
 * Pairs are to be summed up for an aggregation that is anchored to the leading side, with their weights times `sign`.
 */
export interface AnchoredEnd {
  /** For messages: "the view V". */
  readonly name: string;
  readonly aggregation: number;
  readonly aggregates: readonly AggregateCall[];
  readonly sign: Sign;
  /**
   * Set if nothing needs the states as they were, so that a view chunk's home may add its own results before the merge.
   */
  readonly inPlace?: boolean;
}

/** Makes a copy on this node: empty, or with the states of `source`. */
export interface NewCopy {
  readonly copy: number;
  readonly source?: CopyRef;
  /** Takes only some lanes of a source on this node, as they were at `stamp`. */
  readonly part?: { readonly stamp: Stamp; readonly lanes: readonly number[] };
}

export interface JoinRequest {
  readonly deltas: readonly (NodeDelta | HeldNodeDelta)[];
  readonly unique?: UniqueCheck;
  readonly borders: readonly Borders[];
  readonly supplies: Supplies;
  /** The supplied chunks whose home this node becomes. It writes their runs to its disk. */
  readonly adopted: readonly SizedChunk[];
  readonly copies: readonly NewCopy[];
  readonly joins: readonly { readonly work: JoinWork; readonly into: AnchoredEnd | Outlet }[];
  /** The other nodes whose merges wait for this node's last delivery, even if that is empty. */
  readonly awaitedBy: readonly number[];
  /** If set, it follows the joins, once so many other nodes have sent their last deliveries. */
  readonly merge?: MergeRequest & { readonly senders: number };
}

/** It is also the reply to the request's merge. With none, it has no rows and no seal. */
export interface JoinReply extends MergeReply {
  /** For each of the request's joins, and each of its operands: the work of searching it, and the pairs found in it. */
  readonly sizes: readonly {
    readonly work: Float64Array;
    readonly pairs: Float64Array;
    /** In an outward join, for the operands whose kept rows met changes: how far the farthest of them looks. */
    readonly reaches?: ReadonlyMap<number, number>;
  }[];
  /** The identities that a `UniqueCheck` found stored, if any. */
  readonly taken?: TableBytes;
}

/** Consecutive states of a delivery that belong to one copy and, in an anchored aggregation, to one run. */
export interface DeliveryPart {
  readonly copy: number;
  readonly run: number;
  readonly runRows: number;
  readonly sign: Sign;
  readonly count: number;
}

/** All the partial results that one node has for another, for one aggregation. */
export interface Delivery extends Pick<JoinWork, "draft"> {
  readonly aggregation: number;
  readonly parts: readonly DeliveryPart[];
  readonly states: States;
  /** Which group each state is for: its row's offset in the run, or else its key. */
  readonly groups: { readonly offsets: Int32Array } | { readonly keys: TableBytes };
}

/** Merges what was delivered for one aggregation. */
export interface Merge {
  /** For messages: "the view V". */
  readonly name: string;
  readonly aggregation: number;
  readonly aggregates: readonly AggregateCall[];
  /**
   * `watched` keeps what it overwrites for `emit`. `repairing` takes results only for the groups that the last merge
   * left stale.
   */
  readonly how: "plain" | "watched" | "repairing";
}

export interface MergeRequest {
  readonly merges: readonly Merge[];
  /** Whether the node then seals the job, which spares a call if no more work follows. */
  readonly seals: boolean;
}

/** The reply to a request that may seal the job. */
export interface Sealing {
  readonly seal?: Seal;
}

export interface MergeReply extends Sealing {
  readonly rowsUpdated: number;
  readonly stale: readonly Stale[];
}

/** A copy with groups that must be recomputed, as when they have lost an extreme. */
export interface Stale {
  readonly aggregation: number;
  readonly copy: number;
  readonly groups: number;
  /** How many rows those groups had, as far as that is known. */
  readonly inputs: number;
  /** Set where the aggregation has no anchor. */
  readonly keys?: TableBytes;
}

/** For each error that a view's rows met, their total weight. Unless those cancel over all nodes, the job must fail. */
export type FaultWeights = ReadonlyMap<string, number>;

export interface Seal extends Usage {
  /** The replicas that the cache has dropped since the last seal. */
  readonly evicted: readonly number[];
  readonly faults: FaultWeights;
}

/** One view chunk: a bucket's copy, or an anchor's chunk with its copy if any of its rows ever had a match. */
export interface AggregationPart {
  readonly id: number;
  readonly copy?: number;
  readonly chunk?: SizedChunk;
}

/** Hands the rows that a round changed in an aggregation to its outlets. */
export interface EmitRequest {
  /** For messages: "the view V". */
  readonly name: string;
  readonly spec: AggregationSpec;
  readonly naming?: RowNaming;
  /** `hasDelta` says that the last run of the anchor's chunk is the round's. */
  readonly parts: readonly (AggregationPart & { readonly hasDelta: boolean })[];
  readonly outlets: readonly Outlet[];
}

/** Some of the weighted rows that a node holds for a materialisation. Every lost row is in the materialisation. */
export interface Changes {
  readonly gained?: TableBytes;
  readonly lost?: TableBytes;
  readonly hasMore: boolean;
}

export interface RunSummary {
  readonly id: number;
  readonly rows: number;
  /** How many rows of earlier runs it deletes. */
  readonly tombstones: number;
  readonly bytes: number;
}

export interface Release {
  /** Every remaining reader sees these jobs' changes, so the states from before them can be forgotten. */
  readonly jobs: readonly number[];
  readonly runs: readonly number[];
  /** Runs that now have another home. They may stay in the cache. */
  readonly disowned: readonly number[];
  readonly copies: readonly number[];
  readonly checkpoints: readonly number[];
}

/** A view copy in a form for another node, or for the disk. */
export interface CopyImage {
  readonly id: number;
  readonly keys?: TableBytes;
  readonly states: ReadonlyMap<number, States>;
}
