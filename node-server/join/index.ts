/** The join kernel. `ChunkJoin` finds the pairs that a change gains and loses, and hands them to its `Results`. */

export { addInputs, inputsOf } from "./add-pairs.ts";
export { CoincidentSums } from "./coincident.ts";
export { equalRows } from "./equal-rows.ts";
export { ChunkJoin } from "./join-chunks.ts";
export { type Change, Operands } from "./operands.ts";
export type { Collector, Matches } from "./pairs.ts";
export { pointsOf } from "./points.ts";
export { pairsInto, type Results } from "./results.ts";
export { PAIR_CAPACITY } from "./search.ts";
export { DenseTally, SparseTally, type Tally } from "./tally.ts";
