import { NO_ROWS } from "../../shared/columns/rows.ts";
import { type Box, boxAround } from "../../shared/geometry/box.ts";
import { type Chunk, liveRowsOf } from "../catalog/model.ts";
import type { Transaction } from "../transaction.ts";
import type { ChunkSet } from "./chunk-set.ts";
import { type Placement, placementFor } from "./placement.ts";
import { planClosingCut, planCuts } from "./plan-cuts.ts";
import type { Ration } from "./ration.ts";
import { type RewritePlan, rewriteChunks } from "./rewrite.ts";
import type { Routes } from "./router.ts";
import { rowBytesOf, stateBytesOf, stepBytesIn } from "./sizes.ts";

/** A chunk is not split for its bytes below this, however little memory the nodes have. */
const LEAST_CHUNK_BYTES = 2 ** 20;
/** New chunks are at most this full, so that they have room to grow. */
const FILL_SHARE = 0.7;

/** The array is cut into a few chunks for each node, which the planner can share out. More would only cost time. */
const CHUNKS_PER_NODE = 4;
/** But not into chunks that are smaller than this. */
const LEAST_CHUNK_ROWS = 65_536;

function mostRowsIn({ settings, job }: Transaction, arrayRows: number): number {
  const even = Math.ceil(arrayRows / (CHUNKS_PER_NODE * job.nodeCount));
  return Math.min(settings["chunk.max_rows"], Math.max(LEAST_CHUNK_ROWS, even));
}

/** Those of the given chunks that should be split between batches. The mark varies, so that they do not reach it together. */
export function nearlyFull(transaction: Transaction, chunks: ChunkSet, ids: Iterable<number>): Chunk[] {
  if (chunks.schema.dimensions.every(({ chunkLength }) => chunkLength !== null)) return [];
  const mostRows = mostRowsIn(transaction, chunks.rows);
  const markOf = (id: number): number => Math.ceil(mostRows * (1 - (Math.imul(id, 0x9e3779b1) >>> 0) / 2 ** 34));
  return [...ids].flatMap((id) => chunks.find(id) ?? []).filter((chunk) => liveRowsOf(chunk) > markOf(chunk.id));
}

export function splitNearlyFull(
  transaction: Transaction,
  chunks: ChunkSet,
  ids: Iterable<number>,
  ration: Ration,
): Promise<void> {
  const full = nearlyFull(transaction, chunks, ids).filter((chunk) => ration.take(chunk.home, liveRowsOf(chunk)));
  const coordinates = chunks.schema.dimensions.map(() => new Float64Array(0));
  const routes = new Map(full.map(({ id }) => [id, NO_ROWS]));
  return split(transaction, chunks, { coordinates, routes, rowBytes: 8 * chunks.width }, 0);
}

/** Splits the chunks that rows arriving at `coordinates`, of `rowBytes` each, would overfill, before any of them is joined. */
export async function makeRoom(
  transaction: Transaction,
  chunks: ChunkSet,
  coordinates: readonly Float64Array[],
  rowBytes = 8 * chunks.width,
): Promise<void> {
  const router = transaction.routerOf(chunks);
  if (router.freeAxes.length === 0) return;
  await split(transaction, chunks, { coordinates, routes: router.route(coordinates), rowBytes }, 1);
}

interface Arrival {
  readonly coordinates: readonly Float64Array[];
  readonly routes: Routes;
  readonly rowBytes: number;
}

/** Leaves alone the chunks that would be at most `sparedShare` full. */
async function split(
  transaction: Transaction,
  chunks: ChunkSet,
  { coordinates, routes, rowBytes }: Arrival,
  sparedShare: number,
): Promise<void> {
  const router = transaction.routerOf(chunks);
  const { job, settings } = transaction;
  const mostBytes = Math.max(LEAST_CHUNK_BYTES, stepBytesIn(transaction));
  const stateBytes = stateBytesOf(transaction, chunks.array);
  const allowedRows = mostRowsIn(transaction, chunks.rows + coordinates[0].length);
  const plans: RewritePlan[] = [];
  let place: Placement | undefined;
  for (const [id, arriving] of routes) {
    const chunk = chunks.find(id);
    const parts: { id: number; home: number }[] = [];
    const nameLeaf = (rows: number, bounds: Box): number => {
      const part = job.nextId();
      place ??= placementFor(chunks, settings, job.nodeCount, {
        rows: coordinates[0].length,
        bounds: boxAround(coordinates),
      });
      if (chunk) parts.push({ id: part, home: place(bounds, rows, chunk.home) });
      return part;
    };
    // A chunk must fit in one step of a node's work, and so must its states.
    const fitting = Math.floor(mostBytes / Math.max(rowBytes, stateBytes, chunk ? rowBytesOf(chunk) : 0));
    const mostRows = Math.min(allowedRows, Math.max(2, fitting));
    const stored = chunk && { rows: liveRowsOf(chunk), bounds: chunk.bounds };
    const rows = (stored?.rows ?? 0) + arriving.length;
    if (stored && rows <= (sparedShare * mostRows) / 2) continue;
    const region = { stored, arriving, depth: router.depthOf(id) };
    const maxRows = Math.ceil(FILL_SHARE * mostRows);
    const rules = { coordinates, freeAxes: router.freeAxes, sortAxes: chunks.layout.sortAxes, maxRows, nameLeaf };
    const closing = planClosingCut(id, region, { ...rules, nameLeaf: job.nextId });
    if (!closing && stored && rows <= sparedShare * mostRows) continue;
    const cuts = closing ?? planCuts(region, rules);
    if (!cuts) continue;
    transaction.willChange(chunks);
    router.split(id, cuts);
    if (closing) continue;
    const into = parts.map((part) => part.id);
    transaction.context.builds.noteSplit(chunks.array, id, into);
    chunks.crowding.noteSplit(id, into);
    if (!chunk) continue;
    plans.push({ chunk, from: 0, cuts, parts });
  }
  transaction.stopwatch.lap("route");
  if (plans.length > 0) await rewriteChunks(transaction, chunks, plans);
  transaction.stopwatch.lap("split");
}
