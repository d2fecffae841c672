/** All that the coordinator asks of nodes, and nodes of each other. */

import type { Dealing } from "../../compute/plan/partitioning.ts";
import type { TableBytes } from "../../data/columns/encoding.ts";
import type { Excerpts } from "../../data/runs/excerpts.ts";
import type { BulkApi } from "./bulk.ts";
import type { CatalogCopyApi } from "./catalog-copy.ts";
import type { Dismissal, Reset } from "./membership.ts";
import type {
  Changes,
  ChunkRef,
  CopyImage,
  Delivery,
  EmitRequest,
  ExcerptRequest,
  FaultWeights,
  JoinReply,
  JoinRequest,
  LookupReply,
  LookupRequest,
  MergeReply,
  MergeRequest,
  Release,
  Seal,
} from "./messages.ts";
import type { NeighbourApi } from "./neighbours.ts";
import type { RewriteRequest, Rewritten } from "./rewrites.ts";
import type { ScanReply, ScanRequest } from "./scans.ts";
import type { TuningApi } from "./tuning.ts";

export type NodeApi = MemberApi & CatalogCopyApi & WorkApi & NeighbourApi & BulkApi & TuningApi;

/** About a node's place in its cluster. */
export interface MemberApi {
  /** Ends every job, and frees all that is not listed. Also tells the node's budget, which its work must be cut to. */
  reset(request: Reset): { lostCopies: number[]; cacheBytes: number };
  setPeers(addresses: readonly string[]): void;
  /** Pings the addresses, and returns those that do not answer. */
  survey(addresses: readonly string[]): string[];
  /** Tells a node why it cannot join. One that is `retired` frees its data and stops. */
  dismiss(notice: Dismissal): void;
  /** Returns the node's incarnation. */
  ping(request: null): number;
}

export interface WorkApi {
  lookup(request: LookupRequest): LookupReply;
  join(request: JoinRequest): JoinReply;
  /** Stores nothing, and counts the rows that the joins would give their outlets, less those that they would take. */
  countPairs(request: JoinRequest): number;
  /** Merges the partial results that were delivered. */
  merge(request: MergeRequest): MergeReply;
  emit(request: EmitRequest): void;
  /** About `rows` of the changes that have arisen on this node for a materialisation. */
  takeChanges(request: { materialisation: number; rows: number }): Changes;
  /** The rows that a tap has collected on this node. Undefined if it had to give up. */
  takeTapped(view: number): { lost: TableBytes[]; gained: TableBytes[] } | undefined;
  rewrite(request: RewriteRequest): Rewritten[];
  /** Begins the job, so that other jobs can deliver to its draft. */
  open(request: null): void;
  /** Makes another job's drafts, of runs or of partial results, this one's. */
  takeDrafts(job: number): void;
  /** Makes the runs durable here too. */
  keep(chunks: readonly ChunkRef[]): void;
  /** Makes durable runs of rows that lie end to end. */
  keepRows(request: { runs: readonly { id: number; rows: number }[]; rows: TableBytes }): void;
  checkpoint(copies: readonly { copy: number; checkpoint: number }[]): void;
  /** Returns once all that the job wrote is durable. */
  seal(request: null): Seal;
  /** Gives the faults of a job that only reads, and so never gets them from a `seal`. */
  faults(request: null): FaultWeights;
  /** Ends a job. If it committed, it gets its stamp's `lastJob`. Otherwise all that it did is undone. */
  finish(lastJob: number | null): void;
  release(release: Release): void;
  scan(request: ScanRequest): ScanReply;
  /** Keeps some bytes for the coordinator, in memory or not, until they are fetched with `frees` or the job ends. */
  stash(request: { id: number; bytes: Uint8Array }): void;
  fetchStashed(request: { id: number; frees: boolean }): Uint8Array;
  /** Keeps pieces for a stage that works by partition, until the job ends. There is a place for each of the node's piles. */
  takePartials(dealing: Dealing): void;
  resumeScan(cursor: number): ScanReply;
  /** Leaves the job only a small share of the processor from now on. */
  throttle(request: null): void;
  fetchRuns(runs: readonly number[]): Uint8Array[];
  /** Returns those of the runs that the node can read undamaged, for a peer whose own are damaged. */
  fetchIntact(runs: readonly number[]): Uint8Array[];
  fetchExcerpts(request: ExcerptRequest): Excerpts;
  /** Returns the first few of the copies: as many as fit one message, and at least one. */
  fetchCopies(copies: readonly number[]): CopyImage[];
  deliver(request: { deliveries: readonly Delivery[]; isAwaited: boolean }): void;
}
