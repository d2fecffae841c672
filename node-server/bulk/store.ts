import { upTo } from "../../shared/base/collections.ts";
import { must } from "../../shared/base/errors.ts";
import { briefly } from "../../shared/base/workspace.ts";
import { type Column, takeColumn, withDictionary } from "../../shared/data/columns/column.ts";
import { laidOut, packColumn } from "../../shared/data/columns/packing.ts";
import { concatRows, NO_ROWS } from "../../shared/data/columns/rows.ts";
import { coordinatesOf } from "../../shared/data/columns/table.ts";
import { type Box, boxAround } from "../../shared/data/geometry/box.ts";
import { sortIntoStrips } from "../../shared/data/runs/sort.ts";
import { runOrderOf } from "../../shared/data/schema.ts";
import type { BulkApi, ChunkToStore, StoreRequest } from "../../shared/wire/protocol/bulk.ts";
import { inBlocks, type PackedBlock } from "../files/index.ts";
import type { Job } from "../jobs/index.ts";
import { packBlock, type RunStore } from "../storage/index.ts";
import { Arrivals } from "./arrivals.ts";
import { type Deal, loadOf } from "./load.ts";

/** A run that is yet to be packed. */
interface Draft {
  readonly chunk: ChunkToStore;
  /** Places among the arrivals, in the run's order. */
  readonly rows: Int32Array;
  readonly bytes: number;
  readonly bounds: Box;
}

/**
 * Writes a run of each chunk's dealt rows, less those whose identities are taken. It works on one column at a time, so
 * no run is ever unpacked whole, nor cached: a query reads the columns that it needs.
 */
export async function storeDealt(
  { group, chunks, isLast }: StoreRequest,
  runs: RunStore,
  job: Job,
): Promise<ReturnType<BulkApi["storeDealt"]>> {
  const { deal } = loadOf(job);
  const arrivals = new Arrivals(chunks, deal, runs, job);
  const packets = [...(deal.packets.get(group) ?? [])].sort(([a], [b]) => a - b);
  for (const [i, [, held]] of packets.entries()) {
    arrivals.add(await held.read(job));
    if (isLast) held.free();
    if (job.turnIsOver) await job.pause();
    if (!arrivals.needsSifting && i < packets.length - 1) continue;
    await arrivals.sift();
    const overfull = findOverfull(chunks, arrivals, deal);
    if (overfull) return { overfull };
  }

  const drafts = await draftsOf(chunks, arrivals, deal, job);
  await runs.persistPacked(await blocksOf([...drafts.values()], arrivals, job), job);
  const made = chunks.map(({ id, run }) => {
    const draft = drafts.get(id);
    return (
      draft && { run: { id: run, rows: draft.rows.length, tombstones: 0, bytes: draft.bytes }, bounds: draft.bounds }
    );
  });
  return { runs: made, conflicts: arrivals.conflicts };
}

function positionsOf(arrivals: Arrivals, { schema: { dimensions } }: Deal): Float64Array[] {
  return coordinatesOf(arrivals.columns(upTo(dimensions.length)), dimensions.length);
}

/** The bounds of a chunk's rows, if it has no room for them. */
function findOverfull(chunks: readonly ChunkToStore[], arrivals: Arrivals, deal: Deal): Box | undefined {
  const sizes = arrivals.bytesByChunk;
  const overfull = chunks.find(({ id, room }) => (sizes.get(id) ?? 0) > Math.max(0, room));
  return overfull && boxAround(positionsOf(arrivals, deal), arrivals.rowsByChunk.get(overfull.id));
}

/** By chunk, for those that have rows. */
async function draftsOf(
  chunks: readonly ChunkToStore[],
  arrivals: Arrivals,
  deal: Deal,
  job: Job,
): Promise<Map<number, Draft>> {
  const { rowsByChunk, bytesByChunk } = arrivals;
  const drafts = new Map<number, Draft>();
  const positions = rowsByChunk.size > 0 ? positionsOf(arrivals, deal) : [];
  const [across, along] = runOrderOf(deal.schema).sortAxes.map((axis) => positions[axis]);
  for (const chunk of chunks) {
    const rows = rowsByChunk.get(chunk.id);
    if (!rows) continue;
    drafts.set(chunk.id, { chunk, rows, bytes: bytesByChunk.get(chunk.id) ?? 0, bounds: boxAround(positions, rows) });
    sortIntoStrips(across, along, rows);
    if (job.turnIsOver) await job.pause();
  }
  return drafts;
}

/** Small runs share a block. A block whose runs are kept as history comes twice. */
async function blocksOf(drafts: readonly Draft[], arrivals: Arrivals, job: Job): Promise<PackedBlock[]> {
  const blocks = inBlocks(drafts).map((own) => ({
    own,
    rows: concatRows(own.map(({ rows }) => rows)),
    columns: [] as Uint8Array[][],
  }));
  for (let index = 0; index < arrivals.width && blocks.length > 0; index++) {
    briefly(() => {
      const [column] = arrivals.columns([index]).columns;
      for (const { rows, columns } of blocks) columns.push([briefly(() => storedForm(takeColumn(column, rows)))]);
    });
    if (job.turnIsOver) await job.pause();
  }
  return blocks.flatMap(({ own, columns }) =>
    (own[0].chunk.history === undefined ? (["run"] as const) : (["run", "history"] as const)).map((use) => {
      const items = own.map(({ chunk, rows, bytes }) => ({
        id: must(chunk[use], "a run's id"),
        rows: rows.length,
        tombstones: NO_ROWS,
        bytes,
      }));
      return { items, bytes: packBlock(items, columns) };
    }),
  );
}

function storedForm(column: Column): Uint8Array {
  return laidOut(packColumn(column.kind === "string" ? withDictionary(column) : column));
}
