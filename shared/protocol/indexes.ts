/** The messages that build and search indexes. An index is kept for each *piece* of its column: a run, or a snapshot of a view chunk. */
import type { SortKey } from "../columns/order.ts";
import type { HashedSought } from "../indexes/sought.ts";
import type { KeySummary } from "../indexes/summary.ts";
import type { Step } from "../plan/steps.ts";
import type { DataType } from "../values/types.ts";
import type { ScanSource, SizedChunk } from "./messages.ts";

/** Only so many rows are wanted, from one end of the column's order or from both. */
export interface FirstRows {
  /** Counted after the scan's steps. */
  readonly count: number;
  readonly ends: readonly Omit<SortKey, "column">[];
  /** Set if other columns order the rows that are equal in this one. */
  readonly withTies: boolean;
}

export interface Seeking {
  readonly column: number;
  /** What to look for in each piece. Those that are not listed are scanned. */
  readonly pieces: ReadonlyMap<number, HashedSought>;
  readonly first?: FirstRows;
  /** Set if the rows are to be grouped by the column. */
  readonly isGrouped?: boolean;
}

/** A view's rows, from *snapshots*: each holds the rows of one view chunk like a run, until a batch changes that chunk. */
export interface Snapshots {
  readonly kind: "snapshots";
  readonly fold: ScanSource & { readonly kind: "fold" };
  /** What makes the view's rows of the fold's. */
  readonly output: readonly Step[];
  readonly types: readonly DataType[];
  /** By view chunk. One that has none is read from its states. */
  readonly ids: ReadonlyMap<number, number>;
  readonly seeking?: Seeking;
}

export interface IndexRequest {
  readonly column: number;
  readonly source: Snapshots | { readonly kind: "runs"; readonly chunks: readonly SizedChunk[] };
  /** Set if it must give way to all other requests. It may then leave pieces out. */
  readonly isPolite: boolean;
}

/** By piece. */
export type IndexReply = ReadonlyMap<number, KeySummary>;
