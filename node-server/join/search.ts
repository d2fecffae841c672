/** What all the ways of searching a run have in common. */

import type { Outline } from "../../shared/compute/shapes/shape.ts";
import type { KdTree } from "../../shared/data/runs/kd-tree.ts";
import type { Strips } from "../../shared/data/runs/strips.ts";
import type { Effort } from "../../shared/wire/protocol/effort.ts";
import type { Probe } from "./probe.ts";
import type { Ring } from "./ring.ts";

/** Candidates are handed on in blocks of about this many, which stay in the processor's cache. */
export const BLOCK_PAIRS = 2048;
/** A block, and room for one more whole strip. */
export const PAIR_CAPACITY = BLOCK_PAIRS + 8192 + 2;
/** A step of a search ends with the window in which it passes this many blocks, so that its caller can wait or stop. */
export const BLOCKS_PER_STEP = 64;

/**
 * Takes a block of candidates, which `areInOutline` if they are known to lie in the shape whose outline that is, and in
 * no hole of a ring. It may reorder or overwrite them, and must be done with them when it returns.
 */
export type OnCandidates = (
  probeRows: Int32Array,
  storedRows: Int32Array,
  count: number,
  areInOutline?: boolean,
) => void;

/** One probe's search of one run. */
export interface Search {
  readonly probe: Probe;
  readonly strips: Strips;
  /** If set, it is searched in place of the strips. It may be set between two steps. */
  tree?: KdTree;
  /** Set once the run has proved too crowded for a grid, so that none is tried again. */
  hasFailedGrid: boolean;
  /** The outline of a shape that spans just the strips' two axes. */
  readonly outline?: Outline;
  /** If set, most of the rows that lie outside it are left out. */
  readonly ring?: Ring;
  readonly effort: Effort;
  readonly onCandidates: OnCandidates;
}

/** Hands on candidates whose stored rows are given by their places in the strips. */
export function handOn(
  { strips: { rows }, onCandidates }: Search,
  probeRows: Int32Array,
  places: Int32Array,
  count: number,
  areInOutline = false,
): void {
  if (rows) for (let i = 0; i < count; i++) places[i] = rows[places[i]];
  onCandidates(probeRows, places, count, areInOutline);
}
