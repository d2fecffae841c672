/** What a round is made of: chunks, the pairs of them that are joined, and the view chunks that the pairs feed. */

import type { Expression } from "../../../shared/compute/expressions/expression.ts";
import type { Neighbourhood } from "../../../shared/compute/shapes/neighbourhood.ts";
import type { Box } from "../../../shared/data/geometry/box.ts";
import type { AnchoredEnd, JoinTask, JoinWork, Outlet } from "../../../shared/wire/protocol/messages.ts";
import type { Chunk, Size, ViewChunk } from "../../catalog/index.ts";
import type { Cargo, ChunkPair, Rows, Target } from "../../planner/index.ts";
import type { Join } from "../../sql/index.ts";
import type { ChunkSet } from "../../storage/index.ts";
import type { ChunkDelta } from "./delta.ts";
import type { Estimate, Layers } from "./estimate.ts";

/** An array chunk that takes part in a round. */
export interface Slot {
  readonly chunks: ChunkSet;
  /** Its runs and home are as before the round; its bounds already hold the chunk delta. */
  readonly chunk: Chunk;
  /** Its live rows before the round. */
  readonly rows: number;
  readonly chunkDelta?: ChunkDelta;
  /** What a search meets in the chunk, its chunk delta included. */
  readonly layers: Layers;
  /** Its existing runs and its chunk delta, as things to be sent. */
  readonly runsCargo: Cargo;
  readonly chunkDeltaCargo: Cargo;
  /** The share of a lasting transfer that this batch is charged. The rest is credited to the window's batches. */
  readonly chargedShare: number;
  /** Its array's `packing`, as the plan took it. */
  readonly packing: number;
  /** The factors by which guesses of the chunk's joins have fallen short in recent batches. */
  readonly correction?: Size;
  /** Its home after the round. */
  home: number;
}

/** A view chunk that a round affects. */
export interface ViewTarget extends Target {
  readonly slot: Slot;
  readonly before?: ViewChunk;
  /** The size of its states. */
  readonly stateBytes: number;
  /** Two entries: the view chunk's rows that probe, then its rows that are stored. */
  readonly rows: Rows<ViewTarget>[];
}

/** The rows of a chunk delta that come within reach of a stored chunk: how many, and the boxes that they lie in. */
export interface Border {
  readonly rows: number;
  readonly boxes: readonly Box[];
}

export interface Pair extends ChunkPair, Pick<JoinTask, "side" | "part"> {
  readonly probe: Slot;
  readonly stored: Slot;
  /** Set if it must run at this view chunk's home. */
  readonly pinnedTo?: ViewTarget;
  /** Absent if the probe has no chunk delta whose rows are here, or is the stored chunk itself. */
  readonly border?: Border;
  /** These hold all the stored rows that the probe can match. */
  readonly reaches: readonly Box[];
  readonly results: readonly { readonly rows: Rows<ViewTarget>; readonly bytes: number }[];
  /** Its size as the bounds alone suggest, before the window corrects that. */
  readonly guessed: Estimate;
}

/** How a round is to run a join. */
export interface Probing extends Pick<JoinWork, "probing" | "stride" | "phase" | "outward" | "draft"> {
  /** Where its pairs go. Absent if a scan takes them, which then says what it `reads` of them. */
  readonly into?: AnchoredEnd | Outlet;
  readonly reads?: readonly Expression[];
  /** Whether what a scan makes of the pairs can fail. */
  readonly canFail?: boolean;
  /** Chunks of the leading side whose pairs are left out, as a build has yet to reach them. */
  readonly unbuilt?: Pick<ReadonlySet<number>, "has">;
}

/** What a round does for one join. */
export interface JoinRound extends Probing, Pick<JoinWork, "mirrored" | "naming"> {
  readonly join: Join;
  readonly neighbourhood: Neighbourhood;
  /** For each side, the columns that must come with its rows. */
  readonly columns: readonly (readonly number[])[];
  pairs: Pair[];
  /** The chunks that probe from the leading side, whether or not they are in a pair. */
  readonly leading: Slot[];
  /** Set if the pairs are for an anchored aggregation, whose chunks are then the targets. */
  readonly anchored?: { readonly aggregation: number; readonly lanes: number };
  readonly targets: Map<Slot, ViewTarget>;
}
