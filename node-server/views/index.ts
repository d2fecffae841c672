/**
 * A node's side of a batch (`batch/`), the rows and partial results that flow between stages (`flow/`), and the views'
 * aggregate states (`states/`).
 */

export { emitChanges } from "./batch/emit.ts";
export { countPairs, runJoinRound } from "./batch/join-round.ts";
export { findLinks } from "./batch/links.ts";
export { lookup } from "./batch/lookup.ts";
export { mergeDeliveries } from "./batch/merge.ts";
export { findShort } from "./batch/reaches.ts";
export { rewriteChunks } from "./batch/rewrite.ts";
export { AggregationSink } from "./flow/aggregation-sink.ts";
export { areFull, deliverFrom, lastDeliveries, receive } from "./flow/deliver.ts";
export { pendingOf } from "./flow/pending.ts";
export { AnchoredRows, type RowStates } from "./states/anchored-rows.ts";
export { bucketRows } from "./states/bucket-rows.ts";
export { CopyStore, type Holdings } from "./states/copy-store.ts";
export { VersionedStates } from "./states/versioned-states.ts";
export { NO_RUN, type StoredStates, ViewCopy } from "./states/view-copy.ts";
