/**
 * Splits chunks along the dimensions that have no declared chunk length, so that none grows too large.
 *
 * `makeRoom` runs within a batch, and splits only the chunks that the batch would overfill. `splitNearlyFull` runs
 * between batches, a little earlier, so that a batch seldom has to. Both plan the cuts on the coordinator, enter them
 * in the router, and then have the nodes rewrite the rows. A draft rewrites the rows first, so `drafts.ts` calls
 * `planSplit` and `enterSplit` apart.
 */

import { NO_ROWS } from "../../../shared/data/columns/rows.ts";
import { type Box, boxAround } from "../../../shared/data/geometry/box.ts";
import { type Chunk, liveRowsOf } from "../../catalog/index.ts";
import type { ChunkSet } from "../chunks/chunk-set.ts";
import { type Placement, placementFor } from "../chunks/placement.ts";
import { type CutRules, planClosingCut, planCuts, type Region } from "../chunks/plan-cuts.ts";
import { rowBytesOf, stateBytesOf, stepBytesIn } from "../sizes.ts";
import type { Snapshot } from "../transaction/snapshot.ts";
import type { Transaction } from "../transaction/transaction.ts";
import type { RewriteQuota } from "./quota.ts";
import { type RewritePlan, rewriteChunks } from "./rewrite.ts";

/** A chunk is not split for its bytes below this, however little memory the nodes have. */
const LEAST_CHUNK_BYTES = 2 ** 20;
/** New chunks are at most this full, so that they have room to grow. */
const FILL_SHARE = 0.7;

/** The array is cut into a few chunks for each node, which the planner can share out. More would only cost time. */
const CHUNKS_PER_NODE = 4;
/** Spreading an array over the nodes never lowers the limit on a chunk's rows below this. */
const LEAST_CHUNK_ROWS = 65_536;

function mostRowsIn({ settings, nodeCount }: Snapshot, arrayRows: number): number {
  const even = Math.ceil(arrayRows / (CHUNKS_PER_NODE * nodeCount));
  return Math.min(settings["chunk.max_rows"], Math.max(LEAST_CHUNK_ROWS, even));
}

/** How full a chunk that adapts should be when it is made. */
export function rowsOfNewChunk(snapshot: Snapshot, arrayRows: number): number {
  return Math.ceil(FILL_SHARE * mostRowsIn(snapshot, arrayRows));
}

/**
 * The row count at which a chunk is split between batches: from three quarters of `mostRows` to all of it. It varies by
 * chunk, so that chunks which grow in step are not all split together.
 */
function markOf({ id }: Chunk, mostRows: number): number {
  const scattered = (Math.imul(id, 0x9e3779b1) >>> 0) / 2 ** 32;
  return Math.ceil(mostRows * (1 - scattered / 4));
}

/** Those of the given chunks that should be split between batches, and can be. */
export function nearlyFull(snapshot: Snapshot, chunks: ChunkSet, ids: Iterable<number>): Chunk[] {
  const mostRows = mostRowsIn(snapshot, chunks.rows);
  return [...ids]
    .flatMap((id) => chunks.find(id) ?? [])
    .filter((chunk) => liveRowsOf(chunk) > markOf(chunk, mostRows) && canCut(chunks, chunk));
}

export function canCut({ schema }: ChunkSet, { bounds: { low, high } }: Chunk): boolean {
  return schema.dimensions.some(({ chunkLength }, axis) => chunkLength === null && low[axis] < high[axis]);
}

/** Splits chunks into parts of about `rows` rows at most, as far as that can be done. */
export function splitDownTo(
  transaction: Transaction,
  chunks: ChunkSet,
  ids: Iterable<number>,
  rows: number,
): Promise<void> {
  const splitter = Splitter.ofStored(transaction, chunks);
  splitter.allowedRows = Math.min(splitter.allowedRows, rows);
  for (const id of ids) splitter.halve(id, NO_ROWS);
  return splitter.rewrite();
}

/** The split of a chunk's stored rows, if they are too many. It changes nothing. */
export function planSplit(transaction: Transaction, chunks: ChunkSet, chunk: Chunk): RewritePlan | undefined {
  const planned = Splitter.ofStored(transaction, chunks).plan(chunk.id, NO_ROWS);
  return planned && { chunk, from: 0, ...planned };
}

/** Has rows routed to a chunk's parts from now on. */
export function enterSplit(
  { context, snapshot, writes }: Transaction,
  chunks: ChunkSet,
  id: number,
  { cuts, parts }: Pick<RewritePlan, "cuts" | "parts">,
): void {
  writes.willChange(chunks);
  snapshot.routerOf(chunks).split(id, cuts);
  const into = parts.map((part) => part.id);
  context.builds.noteSplit(chunks.array, id, into);
  chunks.density.noteSplit(id, into);
}

export function splitNearlyFull(
  transaction: Transaction,
  chunks: ChunkSet,
  ids: Iterable<number>,
  quota: RewriteQuota,
): Promise<void> {
  const splitter = Splitter.ofStored(transaction, chunks);
  for (const chunk of nearlyFull(transaction.snapshot, chunks, ids))
    if (quota.take(chunk, liveRowsOf(chunk))) splitter.halve(chunk.id, NO_ROWS);
  return splitter.rewrite();
}

/**
 * Splits the chunks that rows arriving at `coordinates`, of `rowBytes` each, would overfill, before any of them is
 * joined.
 */
export async function makeRoom(
  transaction: Transaction,
  chunks: ChunkSet,
  coordinates: readonly Float64Array[],
  rowBytes = 8 * chunks.width,
  /** For a sample: how many rows each stands for. */
  weight = 1,
): Promise<void> {
  const router = transaction.snapshot.routerOf(chunks);
  if (router.freeAxes.length === 0) return;
  const splitter = new Splitter(transaction, chunks, coordinates, rowBytes, weight);
  for (const [id, arriving] of router.route(coordinates)) {
    const chunk = chunks.find(id);
    const share = chunk ? (liveRowsOf(chunk) + weight * arriving.length) / splitter.mostRowsOf(chunk) : Infinity;
    const isClosed = share > 1 / 2 && splitter.close(id, arriving);
    if (!isClosed && share > 1) splitter.halve(id, arriving);
  }
  transaction.profile.stopwatch.lap("route");
  await splitter.rewrite();
  transaction.profile.stopwatch.lap("split");
}

/** Cuts chunks in the router, one by one, and then has the nodes rewrite them all. A chunk need not have rows yet. */
class Splitter {
  allowedRows: number;
  private readonly plans: RewritePlan[] = [];
  private readonly mostBytes: number;
  private readonly leastRowBytes: number;
  private place?: Placement;

  constructor(
    private readonly transaction: Transaction,
    private readonly chunks: ChunkSet,
    private readonly coordinates: readonly Float64Array[],
    rowBytes: number,
    private readonly weight = 1,
  ) {
    this.allowedRows = mostRowsIn(transaction.snapshot, chunks.rows + weight * coordinates[0].length);
    this.mostBytes = Math.max(LEAST_CHUNK_BYTES, stepBytesIn(transaction.snapshot));
    this.leastRowBytes = Math.max(rowBytes, stateBytesOf(transaction.snapshot, chunks.array));
  }

  /** A splitter of the stored rows alone, with none arriving. */
  static ofStored(transaction: Transaction, chunks: ChunkSet): Splitter {
    const coordinates = chunks.schema.dimensions.map(() => new Float64Array(0));
    return new Splitter(transaction, chunks, coordinates, 8 * chunks.width);
  }

  /** A chunk must fit in one step of a node's work, and so must its states. */
  mostRowsOf(chunk: Chunk | undefined): number {
    const fitting = Math.floor(this.mostBytes / Math.max(this.leastRowBytes, chunk ? rowBytesOf(chunk) : 0));
    return Math.min(this.allowedRows, Math.max(2, fitting));
  }

  /** Closes the chunk with a cut beside it, if the arriving rows all lie beyond it. Returns whether it did. */
  close(id: number, arriving: Int32Array): boolean {
    const rules = this.rulesFor(id, this.transaction.job.nextId);
    const cuts = planClosingCut(id, this.regionOf(id, arriving), rules);
    if (!cuts) return false;
    this.transaction.writes.willChange(this.chunks);
    this.transaction.snapshot.routerOf(this.chunks).split(id, cuts);
    return true;
  }

  halve(id: number, arriving: Int32Array): void {
    const [chunk, planned] = [this.chunks.find(id), this.plan(id, arriving)];
    if (!planned) return;
    enterSplit(this.transaction, this.chunks, id, planned);
    if (chunk) this.plans.push({ chunk, from: 0, ...planned });
  }

  /** A chunk that has no rows yet gets cuts, but no parts to rewrite. */
  plan(id: number, arriving: Int32Array): Pick<RewritePlan, "cuts" | "parts"> | undefined {
    const chunk = this.chunks.find(id);
    const parts: { id: number; home: number }[] = [];
    const nameLeaf = (rows: number, bounds: Box): number => {
      const part = this.transaction.job.nextId();
      if (chunk) parts.push({ id: part, home: this.placement(bounds, rows, chunk.home) });
      return part;
    };
    const cuts = planCuts(this.regionOf(id, arriving), this.rulesFor(id, nameLeaf));
    return cuts && { cuts, parts };
  }

  async rewrite(): Promise<void> {
    if (this.plans.length > 0) await rewriteChunks(this.transaction, this.chunks, this.plans);
  }

  private get placement(): Placement {
    const { snapshot } = this.transaction;
    const { chunks, coordinates } = this;
    return (this.place ??= placementFor(chunks, snapshot, this.weight * coordinates[0].length, boxAround(coordinates)));
  }

  private regionOf(id: number, arriving: Int32Array): Region {
    const chunk = this.chunks.find(id);
    const stored = chunk && { rows: liveRowsOf(chunk), bounds: chunk.bounds };
    return { stored, arriving, depth: this.transaction.snapshot.routerOf(this.chunks).depthOf(id) };
  }

  private rulesFor(id: number, nameLeaf: CutRules["nameLeaf"]): CutRules {
    const { chunks, coordinates } = this;
    const { freeAxes } = this.transaction.snapshot.routerOf(chunks);
    const maxRows = Math.ceil(FILL_SHARE * this.mostRowsOf(chunks.find(id)));
    return { coordinates, weight: this.weight, freeAxes, sortAxes: chunks.runOrder.sortAxes, maxRows, nameLeaf };
  }
}
