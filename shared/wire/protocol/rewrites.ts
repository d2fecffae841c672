/** The messages by which a node writes a chunk's runs anew. */

import type { Box } from "../../data/geometry/box.ts";
import type { Cuts } from "../../data/geometry/cuts.ts";
import type { ChunkRef, CopyRef, LookupRequest, RunSummary } from "./messages.ts";

/**
 * Merges a chunk's runs from the one at `from` on, or all those of several chunks, and divides their live rows by
 * `cuts`.
 */
export interface Rewrite {
  readonly chunks: readonly ChunkRef[];
  readonly from: number;
  /** The place in its chunk of the first row that is merged. */
  readonly start: number;
  /** The size of the merged runs and their states. */
  readonly bytes: number;
  readonly cuts: Cuts;
  /**
   * The leaves that this node is to make a run of. The states of anchored aggregations follow their rows into `copies`.
   */
  readonly outputs: readonly {
    readonly chunk: number;
    readonly run: number;
    /** A drafted run, which has the leaf's rows of some runs just before the one at `from`, and goes before `run`. */
    readonly draft?: number;
    readonly durable: boolean;
    /**
     * The view copies to make. Each lists its source for every one of `chunks`, or undefined if that chunk has no
     * states.
     */
    readonly copies: readonly { readonly copy: number; readonly sources: readonly (CopyRef | undefined)[] }[];
  }[];
}

export interface RewriteRequest extends Pick<LookupRequest, "runOrder" | "width"> {
  readonly rewrites: readonly Rewrite[];
  /** Set if the runs are rewritten beside the batches, and a later job is to swap them in. */
  readonly areDrafts?: boolean;
}

/** A run that a rewrite has made, and a box around its rows. */
export interface Rewritten {
  readonly run: RunSummary;
  readonly bounds: Box;
}
