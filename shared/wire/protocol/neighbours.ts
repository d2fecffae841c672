/** The messages for joins whose reach follows their rows: sizes by row, the nearest however far, and clusters. */

import type { Span } from "../../compute/expressions/spans.ts";
import type { AnchoredSpec } from "../../compute/plan/aggregation-spec.ts";
import type { Gauge } from "../../compute/plan/sizing.ts";
import type { TableBytes } from "../../data/columns/encoding.ts";
import type { JoinRequest, JoinWork, SizedChunk, Stale } from "./messages.ts";

export interface NeighbourApi {
  /** For each run of the chunks, in their order: the spans of the gauge's parts. */
  gauge(request: { gauge: Gauge; chunks: readonly SizedChunk[] }): Span[][];
  /** Makes stale the rows that have not found all their nearest matches within a distance. */
  findShort(request: ShortRequest): Stale[];
  /** Joins some rows with a clustered array, stores nothing, and says which are linked. */
  link(request: LinkRequest): Links;
}

export interface ShortRequest {
  readonly aggregation: number;
  readonly spec: AnchoredSpec;
  /** In the join's unit. */
  readonly distance: number;
  /** The rows that have probed: those of each chunk's last run, all, or the stale ones. */
  readonly probing: JoinWork["probing"];
  readonly parts: readonly { readonly copy: number; readonly chunk: SizedChunk }[];
}

export interface LinkRequest extends Pick<JoinRequest, "deltas" | "borders" | "supplies"> {
  readonly work: JoinWork;
  /** The column that numbers a stored row's component. The probe with the number i has −1 − i there. */
  readonly component: number;
  /** The components whose rows are wanted one by one. Of any other, one row stands for all. */
  readonly mayHaveSplit: Float64Array;
}

/** The stored rows and the probes that have a link. */
export interface Links {
  readonly rows?: TableBytes;
  readonly probes: Int32Array;
  /** For each of those rows, and then each of those probes: the place, in that order, of one that it is linked to. */
  readonly roots: Int32Array;
}
