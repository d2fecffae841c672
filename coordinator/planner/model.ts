/**
 * What the planner sees of a batch: sizes and places, never rows. Costs are seconds.
 * A plan costs the largest network or processor load that it leaves on any node.
 */

export interface CostModel {
  /** Charged to the sender's network. */
  readonly networkPerByte: number;
  /** Charged to the processors at both ends, which pack and unpack. */
  readonly cpuPerByte: number;
  readonly cpuPerJoinUnit: number;
  readonly cpuPerMergedByte: number;
}

/** Loopback or a fast local network, and one core. A unit of join work is one candidate pair. */
export const DEFAULT_COSTS: CostModel = {
  networkPerByte: 1e-9,
  cpuPerByte: 3e-9,
  cpuPerJoinUnit: 1e-8,
  cpuPerMergedByte: 1e-9,
};

/** Something that a node must hold to do its part: a stored chunk, a batch's rows for one chunk, or a view chunk's states. */
export interface Cargo {
  /** Who sends it. `NO_NODE` is the coordinator, whose load is the same under every plan. */
  readonly home: number;
  /** For each node, the bytes that it still lacks. A plan that sends them sets this to 0. */
  readonly missing: number[];
  /** The share of a transfer that this batch is charged. The rest is credited to the window's batches, which it would have served too. */
  readonly share: number;
}

/** A view chunk that the batch affects. */
export interface Target {
  /** `NO_NODE` until stage 2 gives a new one its home. */
  home: number;
  /** What its home must hold: its states, and the chunk that they follow. */
  readonly needs: readonly Cargo[];
  /** The partial results for it. Stage 1 fills this in. */
  readonly partials: { readonly node: number; readonly bytes: number }[];
}

/** The join of one changed chunk with one chunk that it can match. */
export interface ChunkPair {
  readonly needs: readonly Cargo[];
  /** Where the stored operand lives, or `NO_NODE` if it is new. */
  readonly usualNode: number;
  /** Whether it must run on `usualNode`. */
  readonly pinned: boolean;
  readonly work: number;
  readonly results: readonly { readonly target: Target; readonly bytes: number }[];
  /** Where it runs. The plan fills this in. */
  node: number;
}
