/** The messages of a bulk load, in the order in which they are sent. `coordinator/ingest/bulk/bulk-load.ts` explains them. */
import type { PackedTable, TableBytes } from "../../data/columns/encoding.ts";
import type { Box } from "../../data/geometry/box.ts";
import type { Cuts } from "../../data/geometry/cuts.ts";
import type { ArraySchema } from "../../data/schema.ts";
import type { ChunkRef, HeldChange } from "./messages.ts";

export interface BulkApi {
  /** Adds some rows to a block, which is kept until it is dealt. */
  stage(request: StagedRows & { readonly block: number }): void;
  beginDeal(plan: DealPlan): void;
  /** Sends a block's rows to their chunks' homes. Returns what each chunk got. */
  deal(request: DealRequest): ChunkedRows["chunks"];
  /** From a peer that deals. */
  takeDealt(packets: readonly Packet[]): void;
  /** If a chunk has no room for its rows, it stores nothing and gives their bounds. */
  storeDealt(request: StoreRequest): StoreReply | { readonly overfull: Box };
}

/** The most conflicts that one reply describes. */
export const DESCRIBED_CONFLICTS = 1000;

/** The columns that follow a dealt row's own if identities are checked: its ordinal, its `Op`, and where it came from. */
export const Tag = { ORDINAL: 0, OP: 1, FILE: 2, LINE: 3 } as const;

export interface StagedRows {
  /** The ordinal of the first among all that are staged. */
  readonly start: number;
  readonly rows: PackedTable;
  /** Each row's tags but its ordinal. Absent if all rows are simply added. */
  readonly tags?: PackedTable;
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
  /** Set if the rows are to be played against the stored ones: the columns that are compared, dimensions first. */
  readonly identity?: { readonly columns: readonly number[]; readonly isUnique: boolean };
  /** The job that holds the staged blocks. */
  readonly stagedBy: number;
  readonly routing: Routing;
  /** Each is some chunks with one home, whose rows that node gathers and later stores together. */
  readonly groups: readonly { readonly home: number; readonly chunks: readonly number[] }[];
}

export interface DealRequest {
  readonly block: number;
  /** The rows to deal, if some are left out. */
  readonly kept?: Int32Array;
}

/** Rows chunk by chunk. Where identities are checked, their tags follow their columns. */
export interface ChunkedRows {
  /** The bytes are those that the rows take unpacked, without tags. */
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
}

export interface StoreRequest {
  readonly group: number;
  readonly chunks: readonly ChunkToStore[];
  /** Set if no more chunks of the group will be asked for. */
  readonly isLast: boolean;
  /** The most rows that one change may insert or remove. */
  readonly changeRows: number;
  /** Whether inserted rows are to be copied too, as history. Removed rows always are. */
  readonly copiesInserted: boolean;
  /** Enough unused ids for all the runs. */
  readonly ids: readonly number[];
}

export interface StoreReply {
  /** The copy of a directory's removed entries is no run but a staged block, whose rows delete those of the array. */
  readonly changes: readonly HeldChange[];
  /** For a directory: the ordinals of the rows that do not end up stored. */
  readonly dropped: readonly Float64Array[];
  readonly conflicts: readonly Conflicts[];
}

/** Some inserts of one chunk whose identities were taken. */
export interface Conflicts {
  readonly count: number;
  /** For the first few: their identities, their tags, and the tags of the rows that came first. */
  readonly identities: TableBytes;
  readonly tags: TableBytes;
  /** A row that conflicts with a stored one has its own tags here. */
  readonly firsts: TableBytes;
}
