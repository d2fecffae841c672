/**
 * Versions of the data. The `Database` hands out `Transaction`s, each a `Snapshot` to read and a `WriteSet` to commit,
 * and looks after chunks, copies and garbage.
 */

export { cancellableReader, cancellableWrite, checkWanted, requestedReader, requestedWrite } from "./cancellation.ts";
export type { ChunkSet } from "./chunks/chunk-set.ts";
export { alongCurve } from "./chunks/curve.ts";
export { MOST_SHARES, placementFor } from "./chunks/placement.ts";
export { Router, slabsAlong } from "./chunks/router.ts";
export { Database, type Reader, type Write } from "./database.ts";
export { HistoryRecord } from "./history-record.ts";
export { Housekeeping } from "./housekeeping.ts";
export { Copying, checkCopies, hasEnoughNodes, mirrorCount, withMirrors } from "./mirrors.ts";
export type { Answer, Outcome } from "./requests/answer.ts";
export { type Asking, type Caller, OpenRequest } from "./requests/request.ts";
export type { Ending, OpenTransaction } from "./requests/requests.ts";
export { withoutSecrets } from "./requests/secrets.ts";
export { isScattered, mergeOwnRuns, planMerge, releaseOwnGarbage } from "./rewriting/merge.ts";
export { RewriteQuota } from "./rewriting/quota.ts";
export { type RewritePlan, rewriteChunks } from "./rewriting/rewrite.ts";
export { canCut, makeRoom, nearlyFull, rowsOfNewChunk, splitDownTo, splitNearlyFull } from "./rewriting/split.ts";
export { failOnFaults, seal } from "./seal.ts";
export {
  cacheBytesIn,
  lanesOf,
  PROBE_BYTES,
  refuseChunk,
  rowBytesOf,
  sizedRefOf,
  stateBytesOf,
  stepBytesIn,
  wholeBytesIn,
} from "./sizes.ts";
export type { Spool, SpoolFile } from "./spool.ts";
export type { Access, Read, ScanPass, StoredScan, StoredSource } from "./transaction/access.ts";
export { BuildDraft } from "./transaction/build-draft.ts";
export type { Unbuilt } from "./transaction/builds.ts";
export type { Context } from "./transaction/context.ts";
export type { Following, TappedChanges } from "./transaction/followings.ts";
export type { Ledger } from "./transaction/ledger.ts";
export { canLag } from "./transaction/lost-views.ts";
export type { MemoryShare } from "./transaction/request-memory.ts";
export type { Snapshot, Tap } from "./transaction/snapshot.ts";
export { type AccessPath, inTurns, type Transaction } from "./transaction/transaction.ts";
export type { WriteSet } from "./transaction/write-set.ts";
export { Claim } from "./turns/claim.ts";
