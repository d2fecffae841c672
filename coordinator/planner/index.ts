/**
 * Decides which node joins each pair of chunks, and where chunks live. It is pure: sizes and costs come in, and nodes'
 * numbers go out. `docs/internals/planner.md` has the model.
 */

export { assignArrayChunks, type Meeting, type Movable } from "./assign-array-chunks.ts";
export { type Amounts, Calibration, MESSAGES_PER_EXCHANGE, noAmounts } from "./calibration.ts";
export { Density } from "./density.ts";
export { improvePlan } from "./improve.ts";
export { Journal, type Move, type RoundRecord, type Search } from "./journal.ts";
export { ClusterLoad, expectedPeak } from "./load.ts";
export {
  type Bundle,
  type Cargo,
  type ChunkPair,
  type CostModel,
  needsMerge,
  type Rows,
  type Storage,
  type Target,
  WHOLE,
} from "./model.ts";
export { startPlan } from "./moves.ts";
export { Traffic } from "./traffic.ts";
export { addSize, Window } from "./window.ts";
