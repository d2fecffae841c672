/** The messages that build indexes, and copy runs into a layout. */

import type { KeySummary } from "../../compute/indexes/summary.ts";
import type { SizedChunk } from "./messages.ts";
import type { NamedLayout, Snapshots } from "./scans.ts";

export interface IndexRequest {
  readonly column: number;
  readonly source: Snapshots | { readonly kind: "runs"; readonly chunks: readonly SizedChunk[] };
  /** Set if it must give way to all other requests. It may then leave runs out. */
  readonly isPreemptible: boolean;
}

/** A summary of the index of each run, by the run's id. */
export type IndexReply = ReadonlyMap<number, KeySummary>;

export interface ArrangeRequest extends NamedLayout {
  readonly chunks: readonly SizedChunk[];
  /** As in an `IndexRequest`. */
  readonly isPreemptible: boolean;
}

export interface ArrangeReply {
  readonly runs: readonly number[];
  /** How many rows the node had to copy, and how long that took without its pauses. */
  readonly rows: number;
  readonly ms: number;
}

export interface TuningApi {
  index(request: IndexRequest): IndexReply;
  /** Frees the indexes of one column of some runs, and whole snapshots. */
  unindex(request: { column: number; runs: readonly number[]; snapshots: readonly number[] }): void;
  arrange(request: ArrangeRequest): ArrangeReply;
  /** Frees the copies of some runs in one layout. */
  unarrange(request: { id: number; runs: readonly number[] }): void;
  /** Puts preemptible requests aside, or lets them go on. */
  hold(isHeld: boolean): void;
}
