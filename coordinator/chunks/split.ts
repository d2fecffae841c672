import { NO_ROWS } from "../../shared/columns/rows.ts";
import { type Box, boxAround } from "../../shared/geometry/box.ts";
import { type Chunk, liveRowsOf } from "../catalog/model.ts";
import type { Settings } from "../catalog/settings.ts";
import type { Transaction } from "../transaction.ts";
import type { ChunkSet } from "./chunk-set.ts";
import { type Placement, placementFor } from "./placement.ts";
import { planCuts } from "./plan-cuts.ts";
import { type RewritePlan, rewriteChunks } from "./rewrite.ts";
import type { Routes } from "./router.ts";
import { rowBytesOf, stateBytesOf, stepBytesIn } from "./sizes.ts";

/** A chunk is not split for its bytes below this, however little memory the nodes have. */
const LEAST_CHUNK_BYTES = 2 ** 20;
/** New chunks are at most this full, so that they have room to grow. */
const FILL_SHARE = 0.7;

/** Whether a chunk should be split between batches. The mark varies, or chunks that grow in step would all be split at once. */
export function isNearlyFull(chunk: Chunk, settings: Settings): boolean {
  const share = 1 - (Math.imul(chunk.id, 0x9e3779b1) >>> 0) / 2 ** 34;
  return liveRowsOf(chunk) > Math.ceil(share * settings["chunk.max_rows"]);
}

/** Splits those of the given chunks that are nearly full. */
export function splitNearlyFull(transaction: Transaction, chunks: ChunkSet, ids: Iterable<number>): Promise<void> {
  const full = [...ids]
    .flatMap((id) => chunks.find(id) ?? [])
    .filter((chunk) => isNearlyFull(chunk, transaction.settings));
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
    const mostRows = Math.min(settings["chunk.max_rows"], Math.max(2, fitting));
    const stored = chunk && { rows: liveRowsOf(chunk), bounds: chunk.bounds };
    if (stored && stored.rows + arriving.length <= sparedShare * mostRows) continue;
    const cuts = planCuts(
      { stored, arriving, depth: router.depthOf(id) },
      {
        coordinates,
        freeAxes: router.freeAxes,
        sortAxes: chunks.layout.sortAxes,
        maxRows: Math.ceil(FILL_SHARE * mostRows),
        nameLeaf,
      },
    );
    if (!cuts) continue;
    transaction.willChange(chunks);
    router.split(id, cuts);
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
