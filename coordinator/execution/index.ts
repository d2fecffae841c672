/**
 * Has the nodes do work: a `Round` of joins (`round/`), or a scan of a feed (`scan/`). Batches, builds and queries all
 * go through it.
 */

export { type FoundRows, findRows, someOf } from "./find-rows.ts";
export { countNewPairs } from "./round/count-pairs.ts";
export {
  type ChunkDelta,
  chunkDeltasOf,
  type Delta,
  type HeldDelta,
  openedChunkOf,
  type StoredRows,
} from "./round/delta.ts";
export { gaugeSizes } from "./round/gauges.ts";
export type { JoinRound, Slot } from "./round/pairs.ts";
export { planRound } from "./round/plan-round.ts";
export { chunksNear, linksOf } from "./round/probe-rows.ts";
export { Round } from "./round/round.ts";
export { mergeAggregations, runAndMerge, runRound } from "./round/run-round.ts";
export { heldSlicesOf, rowsInStep, slicesOf } from "./round/slices.ts";
export { dealFeed } from "./scan/deal.ts";
export { isInPartition } from "./scan/partitions.ts";
export {
  aggregationPartsOf,
  BUCKET_ROWS,
  chunksWhere,
  type Part,
  type PartFilter,
  partOf,
  partsOf,
  probingChunks,
  roundsOf,
  sizeOf,
} from "./scan/parts.ts";
export { endOf, feedWhere, readFeed } from "./scan/read.ts";
export { accessesFor, pairPasses, scanFeed, scanPasses } from "./scan/scan.ts";
export { placedRowsWhere } from "./scan/stored-rows.ts";
export {
  conditionOn,
  followsRows,
  inPasses,
  type Narrowing,
  passesOf,
  stepsFromArray,
  storedScanOf,
} from "./scan/stored-scan.ts";
