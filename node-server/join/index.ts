/** The join kernel. `ChunkJoin` finds the pairs that a change gains and loses, and hands them to its `Results`. */

export { addInputs, inputsOf } from "./add-pairs.ts";
export { CoincidentSums } from "./coincident.ts";
export { equalRows } from "./equal-rows.ts";
export { gaugeRuns } from "./gauge-runs.ts";
export { ChunkJoin } from "./join-chunks.ts";
export { NearestJoin } from "./nearest/nearest-join.ts";
export { Reaches } from "./nearest/reaching-walk.ts";
export type { NodeJoin } from "./node-join.ts";
export { type Change, Operands, type Search } from "./operands.ts";
export type { Collector, Matches } from "./pairs.ts";
export { pointsOf } from "./points.ts";
export { pairsInto, type Results } from "./results.ts";
export { PAIR_CAPACITY } from "./search.ts";
export { DenseTally, SparseTally, type Tally } from "./tally.ts";
