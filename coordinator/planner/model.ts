/**
 * What the planner sees of a batch: sizes and places, never rows. Costs are seconds.
 * A plan costs the largest load that it leaves on any node: on its processor, or on its link in either direction.
 */
import type { Traffic } from "./traffic.ts";

export interface CostModel {
  /** For each node's link, in either direction. */
  readonly networkPerByte: readonly number[];
  /** Charged to the processors at both ends, which pack and unpack. */
  readonly cpuPerByte: number;
  readonly cpuPerJoinUnit: number;
  /** For each chunk pair, however small. */
  readonly cpuPerTask: number;
  readonly cpuPerMergedByte: number;
  /** What it takes a node to have any part in a round. 0 until it has been measured. */
  readonly cpuPerRound: number;
  /** Charged at both ends, if one node sends another anything. */
  readonly cpuPerExchange: number;
  /** By what share a node's time typically strays from its prediction. */
  readonly error: number;
  /** For each node: by how much a second of its work delays the others on its host. 0 if each has a core. */
  readonly crowding: readonly number[];
  /** For each node, how many times as long as these rates say its processor takes. */
  readonly slowness: readonly number[];
}

export function joinSeconds(work: number, { cpuPerJoinUnit, cpuPerTask }: CostModel): number {
  return cpuPerTask + work * cpuPerJoinUnit;
}

/**
 * Something that a node must hold to do its part: a stored chunk, a batch's rows for one chunk, or a view chunk's
 * states.
 */
export interface Cargo {
  /** The node that sends it. `NO_NODE` is the coordinator, whose load is the same under every plan. */
  readonly home: number;
  /** Other nodes that have had a replica. */
  readonly holders: readonly number[];
  /** Capped at what this batch is charged for bringing a node all of it. A node that reaches the cap is brought all. */
  readonly traffic: Traffic;
}

/** More bytes than any cargo has, and few enough that sums stay exact. */
export const WHOLE = 2 ** 36;

export interface Need {
  readonly cargo: Cargo;
  /** The size of the excerpt that would do, or `WHOLE`. Like all bytes here, a whole number. */
  readonly bytes: number;
}

/** A view chunk that the batch affects. */
export interface Target {
  /** `NO_NODE` until the plan gives a new one its home. */
  home: number;
  /** Set if it has moved along with its joins. */
  isSettled?: boolean;
  /** What its home must hold: its states, and the chunk that they follow. */
  readonly needs: readonly Need[];
  readonly rows: Rows[];
}

/** Some rows of a view chunk, and the partial results that each node has for them. */
export interface Rows<Into extends Target = Target> {
  readonly target: Into;
  /** Set if a join on the view chunk's home changes their states itself, and leaves nothing to merge. */
  readonly isInPlace?: boolean;
  readonly traffic: Traffic;
}

export function needsMerge({ isInPlace }: Rows, from: number, home: number): boolean {
  return from !== home || !isInPlace;
}

/** The join of one changed chunk with one chunk that it can match. */
export interface ChunkPair {
  /** The stored operand comes first. */
  readonly needs: readonly Need[];
  readonly work: number;
  readonly results: readonly { readonly rows: Rows; readonly bytes: number }[];
  /** Where it runs. `NO_NODE` until the plan says. */
  node: number;
}

/** The pairs that run where one chunk lives, unless the plan finds a better place. */
export interface Bundle {
  readonly pairs: readonly ChunkPair[];
  /** The view chunks that follow its rows, if they may move with it. */
  readonly targets: readonly Target[];
  /** `NO_NODE` for a new chunk, until the plan says. */
  node: number;
  /** Whether its pairs must stay. */
  readonly pinned: boolean;
  /** Set if the chunk may follow it. */
  readonly storage?: Storage;
}

/** An array chunk's size, and the space for it. */
export interface Storage {
  readonly rows: number;
  /** How many more rows of its array each node may take. The chunks of one array share this. */
  readonly room: number[];
  /** A node that is this many rows past its room must give up some chunks. */
  readonly slack: number;
}

/** What the planner may move. */
export interface Plan {
  /** Neighbours come together. */
  readonly bundles: readonly Bundle[];
  readonly targets: readonly Target[];
}
