/**
 * What the planner sees of a batch: sizes and places, never rows. Costs are seconds.
 * A plan costs the largest load that it leaves on any node: on its processor, or on its link in either direction.
 */

export interface CostModel {
  readonly networkPerByte: number;
  /** Charged to the processors at both ends, which pack and unpack. */
  readonly cpuPerByte: number;
  readonly cpuPerJoinUnit: number;
  readonly cpuPerMergedByte: number;
  /** For each node, how many times as long as these its processor takes. */
  readonly slowness: readonly number[];
}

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
  /** The bytes of partial results that each node has for it. Stage 1 fills this in. */
  readonly partials: Map<number, number>;
}

/** Some rows of a view chunk. A node sums up its results for them, so it sends each row once, however many of its joins meet it. */
export interface Rows<Into extends Target = Target> {
  readonly target: Into;
  /** The bytes of results for all of them. */
  readonly most: number;
  /** The bytes that each node has so far. */
  readonly found: Map<number, number>;
}

/** The join of one changed chunk with one chunk that it can match. */
export interface ChunkPair {
  /** The stored operand comes first. */
  readonly needs: readonly Cargo[];
  /** Where the stored operand lives, or `NO_NODE` if it is new. */
  readonly usualNode: number;
  /** Whether it must run on `usualNode`. */
  readonly pinned: boolean;
  readonly work: number;
  readonly results: readonly { readonly rows: Rows; readonly bytes: number }[];
  /** Set if only one of several equal parts of the changed chunk's rows probes. */
  readonly part?: readonly [index: number, count: number];
  /** Where it runs. The plan fills this in. */
  node: number;
}
