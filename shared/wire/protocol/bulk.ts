/** The messages of a bulk load, in the order in which they are sent. `coordinator/ingest/bulk/bulk-load.ts` explains them. */
import type { PackedTable, TableBytes } from "../../data/columns/encoding.ts";
import type { Box } from "../../data/geometry/box.ts";
import type { Cuts } from "../../data/geometry/cuts.ts";
import type { ArraySchema } from "../../data/schema.ts";
import type { ChunkRef, RunSummary } from "./messages.ts";

export interface BulkApi {
  /** Adds some rows to a block, which is kept until it is dealt. */
  stage(request: StagedRows & { readonly block: number }): void;
  beginDeal(plan: DealPlan): void;
  /** Sends a block's rows to their chunks' homes. Returns the bytes that each chunk got. */
  deal(request: DealRequest): Map<number, number>;
  /** From a peer that deals. */
  takeDealt(packets: readonly Packet[]): void;
  /** If a chunk has no room for its rows, it stores nothing and gives their bounds. */
  storeDealt(request: StoreRequest): StoreReply | { readonly overfull: Box };
}

/** The most conflicts that one reply describes. */
export const DESCRIBED_CONFLICTS = 1000;

export interface StagedRows {
  /** The ordinal of the first among all that are staged. */
  readonly start: number;
  readonly rows: PackedTable;
  /** Each row's file, by its number, and its line. Absent if no rows can conflict. */
  readonly origins?: PackedTable;
}

export interface Routing {
  /** The grid's cells, each with the cuts at its place in `roots`. */
  readonly cells: TableBytes;
  readonly roots: readonly Cuts[];
}

export interface DealPlan {
  /** Of the array that is loaded. */
  readonly schema: ArraySchema;
  /** Whether the rows are dealt as the entries of its key directory, or as they are. */
  readonly into: "directory" | "array";
  readonly routing: Routing;
  /** Each is some chunks with one home, whose rows that node gathers and later stores together. */
  readonly groups: readonly { readonly home: number; readonly chunks: readonly number[] }[];
}

export interface DealRequest {
  readonly block: number;
  /** The rows to deal, if some are left out. */
  readonly kept?: Int32Array;
}

/** Rows chunk by chunk. Where identities are checked, their origins follow their columns. */
export interface ChunkedRows {
  /** The bytes are those that the rows take unpacked, without origins. */
  readonly chunks: ReadonlyMap<number, { readonly length: number; readonly bytes: number }>;
  readonly rows: TableBytes;
}

/** One block's rows for one group of chunks. */
export interface Packet extends ChunkedRows {
  readonly group: number;
  readonly block: number;
}

export interface ChunkToStore {
  readonly id: number;
  /** Its runs so far. */
  readonly stored?: ChunkRef;
  /** The most bytes that it may gain. */
  readonly room: number;
  /** The ids of its new run, and of a copy of that as history. */
  readonly run: number;
  readonly history?: number;
}

export interface StoreRequest {
  readonly group: number;
  readonly chunks: readonly ChunkToStore[];
  /** Set if no more chunks of the group will be asked for. */
  readonly isLast: boolean;
}

export interface StoreReply {
  /** For each chunk. Absent if all its rows conflicted. */
  readonly runs: readonly ({ readonly run: RunSummary; readonly bounds: Box } | undefined)[];
  readonly conflicts: readonly Conflicts[];
}

/** Some rows of one chunk whose identities were taken, which are not stored. */
export interface Conflicts {
  readonly ordinals: Float64Array;
  /** For the first few: their identities, their origins, and the origins of the rows that came first. */
  readonly identities: TableBytes;
  readonly origins: TableBytes;
  /** A row that conflicts with a stored one has its own origin here. */
  readonly firsts: TableBytes;
}
