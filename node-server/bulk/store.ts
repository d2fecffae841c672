import { upTo } from "../../shared/base/collections.ts";
import { must } from "../../shared/base/errors.ts";
import { briefly } from "../../shared/base/workspace.ts";
import { type Column, takeColumn, withDictionary } from "../../shared/data/columns/column.ts";
import { laidOut, packColumn } from "../../shared/data/columns/packing.ts";
import { concatRows, cutRows, NO_ROWS } from "../../shared/data/columns/rows.ts";
import { coordinatesOf } from "../../shared/data/columns/table.ts";
import { type Box, boxAround } from "../../shared/data/geometry/box.ts";
import { sortIntoStrips } from "../../shared/data/runs/sort.ts";
import type { BulkApi, StoreRequest } from "../../shared/wire/protocol/bulk.ts";
import type { HeldChange } from "../../shared/wire/protocol/messages.ts";
import { inBlocks, type PackedBlock } from "../files/index.ts";
import type { Job } from "../jobs/index.ts";
import { packBlock, type RunStore } from "../storage/index.ts";
import { Arrivals } from "./arrivals.ts";
import { type Deal, loadOf } from "./load.ts";
import { storeRemovals } from "./removals.ts";
import { StoredChunk } from "./stored-chunk.ts";

/** A run that is yet to be packed. */
interface Draft {
  readonly change: HeldChange;
  /** Places among the arrivals, in the run's order. */
  readonly rows: Int32Array;
  readonly bytes: number;
}

/**
 * Writes runs of what each chunk's dealt rows add up to. It works on one column at a time, so no run of inserted rows
 * is ever unpacked whole, nor cached: a query reads the columns that it needs.
 */
export async function storeDealt(
  request: StoreRequest,
  runs: RunStore,
  job: Job,
): Promise<ReturnType<BulkApi["storeDealt"]>> {
  const { deal } = loadOf(job);
  const chunks = new Map(request.chunks.map((asked) => [asked.id, new StoredChunk(asked, deal, runs, job)]));
  const arrivals = new Arrivals(chunks, deal, job);
  const packets = [...(deal.packets.get(request.group) ?? [])].sort(([a], [b]) => a - b);
  for (const [i, [, held]] of packets.entries()) {
    arrivals.add(await held.read(job));
    if (request.isLast) held.free();
    if (job.turnIsOver) await job.pause();
    if (!arrivals.needsSifting && i < packets.length - 1) continue;
    await arrivals.sift();
    const overfull = findOverfull(chunks, arrivals, deal);
    if (overfull) return { overfull };
  }

  const ids = request.ids.toReversed();
  const nextId = (): number => must(ids.pop(), "an id for a run");
  const removals = await storeRemovals(chunks.values(), request.changeRows, nextId, runs, job);
  const drafts = await draftsOf(request, arrivals, nextId, job);
  await runs.persistPacked(await blocksOf(drafts, arrivals, job), job);
  const { conflicts, dropped } = arrivals;
  return { changes: [...removals, ...drafts.map(({ change }) => change)], conflicts, dropped };
}

function positionsOf(arrivals: Arrivals, { runOrder: { rank } }: Deal): Float64Array[] {
  return coordinatesOf(arrivals.columns(upTo(rank)), rank);
}

/** The bounds of a chunk's rows, if it has no room for them. */
function findOverfull(chunks: ReadonlyMap<number, StoredChunk>, arrivals: Arrivals, deal: Deal): Box | undefined {
  const sizes = arrivals.bytesByChunk;
  const [overfull] = [...chunks].find(([id, { room }]) => (sizes.get(id) ?? 0) > Math.max(0, room)) ?? [];
  return overfull === undefined
    ? undefined
    : boxAround(positionsOf(arrivals, deal), arrivals.rowsByChunk.get(overfull));
}

async function draftsOf(request: StoreRequest, arrivals: Arrivals, nextId: () => number, job: Job): Promise<Draft[]> {
  const { deal } = loadOf(job);
  const { rowsByChunk, bytesByChunk } = arrivals;
  const drafts: Draft[] = [];
  const positions = rowsByChunk.size > 0 ? positionsOf(arrivals, deal) : [];
  const [across, along] = deal.runOrder.sortAxes.map((axis) => positions[axis]);
  for (const { id: chunk } of request.chunks) {
    const all = rowsByChunk.get(chunk) ?? NO_ROWS;
    for (const rows of cutRows(all, request.changeRows)) {
      const bytes = Math.round(((bytesByChunk.get(chunk) ?? 0) * rows.length) / all.length);
      const run = { id: nextId(), rows: rows.length, tombstones: 0, bytes };
      const copy = request.copiesInserted ? { run: nextId(), bytes } : undefined;
      drafts.push({ change: { chunk, home: job.self, run, bounds: boxAround(positions, rows), copy }, rows, bytes });
      sortIntoStrips(across, along, rows);
      if (job.turnIsOver) await job.pause();
    }
  }
  return drafts;
}

/** Small runs share a block. A block whose runs are copied comes twice. */
async function blocksOf(drafts: readonly Draft[], arrivals: Arrivals, job: Job): Promise<PackedBlock[]> {
  const blocks = inBlocks(drafts).map((own) => ({
    own,
    rows: concatRows(own.map(({ rows }) => rows)),
    columns: [] as Uint8Array[][],
  }));
  for (let index = 0; index < loadOf(job).deal.width && blocks.length > 0; index++) {
    briefly(() => {
      const [column] = arrivals.columns([index]).columns;
      for (const { rows, columns } of blocks) columns.push([briefly(() => storedForm(takeColumn(column, rows)))]);
    });
    if (job.turnIsOver) await job.pause();
  }
  return blocks.flatMap(({ own, columns }) =>
    [own.map(({ change }) => change.run.id), own.flatMap(({ change }) => change.copy?.run ?? [])].flatMap((ids) => {
      const items = ids.map((id, i) => ({ id, rows: own[i].rows.length, tombstones: NO_ROWS, bytes: own[i].bytes }));
      return items.length > 0 ? { items, bytes: packBlock(items, columns) } : [];
    }),
  );
}

function storedForm(column: Column): Uint8Array {
  return laidOut(packColumn(column.kind === "string" ? withDictionary(column) : column));
}
