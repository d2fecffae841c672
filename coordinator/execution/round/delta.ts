import { entryOf } from "../../../shared/base/collections.ts";
import { takeNumbers } from "../../../shared/data/columns/column.ts";
import { concatRows, NO_ROWS, pickRows, rowsByLabel } from "../../../shared/data/columns/rows.ts";
import {
  bytesOf,
  coordinatesOf,
  numbersOf,
  sliceRows,
  type Table,
  takeRows,
} from "../../../shared/data/columns/table.ts";
import { type Box, boxAround, contains, overlaps, union } from "../../../shared/data/geometry/box.ts";
import { BoxSearch } from "../../../shared/data/runs/excerpts.ts";
import { sortEachIntoStrips } from "../../../shared/data/runs/sort.ts";
import { Strips } from "../../../shared/data/runs/strips.ts";
import type { RunOrder } from "../../../shared/data/schema.ts";
import type { HeldChange, RunSummary } from "../../../shared/wire/protocol/messages.ts";
import { type Chunk, type HistoryRun, NO_NODE } from "../../catalog/index.ts";
import { joinsIn } from "../../sql/index.ts";
import type { ChunkSet, Transaction } from "../../storage/index.ts";

/** Rows that are stored, with where each lies. */
export interface StoredRows {
  readonly table: Table;
  readonly chunks: Float64Array;
  readonly places: Int32Array;
}

export function takeStored({ table, chunks, places }: StoredRows, rows: Int32Array): StoredRows {
  return { table: takeRows(table, rows), chunks: takeNumbers(chunks, rows), places: pickRows(places, rows) };
}

/** The numbers of the rows that lie in each chunk, by its id. */
export function rowsByChunkOf({ chunks }: StoredRows): Map<number, Int32Array> {
  const labels = new Int32Array(chunks.length);
  const known = new Map<number, number>();
  // A chunk's rows mostly follow each other.
  for (let row = 0; row < labels.length; row++)
    labels[row] =
      row > 0 && chunks[row] === chunks[row - 1] ? labels[row - 1] : entryOf(known, chunks[row], () => known.size);
  const rows = rowsByLabel(labels, known.size);
  return new Map([...known].map(([id, label]) => [id, rows[label]]));
}

export interface Uniqueness {
  /** The columns of a row's identity, which begin with the dimensions. */
  readonly columns: readonly number[];
  /** Fails the batch, given some of the identities that are stored already. */
  refuse(taken: Table): never;
}

/** A slice's net effect on one array: rows of weight +1, and rows of weight −1. */
export interface Delta {
  readonly chunks: ChunkSet;
  readonly inserted: Table;
  readonly removed?: StoredRows;
  /** If set, the homes also keep its rows as history, in runs that are listed here. */
  readonly history?: HistoryRun[];
  /** If set, the homes look for stored rows that equal an inserted one. One delta of a round at most has this. */
  readonly unique?: Uniqueness;
}

/** A delta whose rows the coordinator never sees. It has at most one change for each chunk. */
export interface HeldDelta {
  readonly chunks: ChunkSet;
  readonly held: readonly HeldChange[];
}

/** The rows of a delta that fall in one chunk. They become the chunk's newest run. */
export interface ChunkDelta {
  readonly delta: Delta | HeldDelta;
  /** If set, the rows are not here. */
  readonly held?: HeldChange;
  readonly chunk: number;
  readonly run: RunSummary;
  readonly inserted?: DeltaRows;
  readonly removed?: DeltaRows;
  /** Whether the inserted and removed rows are in the order of a run. Only then can they be searched. */
  readonly isSorted: boolean;
  /** The place of each removed row in its chunk. */
  readonly tombstones: Int32Array;
  /** A box around the inserted and the removed rows. */
  readonly bounds: Box;
  /** A box around the rows that its chunk had before, if it had any. */
  readonly storedBounds?: Box;
}

/** The rows that a delta adds to one chunk, or those that it removes. */
class DeltaRows {
  readonly bounds: Box;
  private known?: BoxSearch;

  constructor(
    readonly table: Table,
    /** Each row's number in the whole delta. */
    readonly rows: Int32Array,
    private readonly runOrder: RunOrder,
  ) {
    this.bounds = boxAround(coordinatesOf(table, runOrder.rank));
  }

  countInside(boxes: readonly Box[]): number {
    if (boxes.length !== 1) return this.search.rows(boxes).length;
    const [box] = boxes;
    if (contains(box, this.bounds)) return this.table.length;
    return overlaps(box, this.bounds) ? this.search.count(box) : 0;
  }

  get search(): BoxSearch {
    const { rank, sortAxes } = this.runOrder;
    return (this.known ??= new BoxSearch(coordinatesOf(this.table, rank), Strips.of(this.table, sortAxes, sortAxes)));
  }
}

/**
 * The chunk deltas of an array that is joined are sorted here. That fixes each row's offset in its run, so a node can
 * be sent just some of the rows. Any other chunk delta goes to its home alone, and the homes sort faster together.
 */
export function chunkDeltasOf(
  delta: Delta | HeldDelta,
  { snapshot, job }: Transaction,
  isJoined = false,
): ChunkDelta[] {
  if ("held" in delta) return delta.held.map((held) => ({ ...held, delta, held, isSorted: true, tombstones: NO_ROWS }));
  const { chunks, inserted, removed } = delta;
  const { runOrder } = chunks;
  const isSorted = isJoined || snapshot.stages.flatMap(joinsIn).some(({ arrays }) => arrays.includes(chunks.array));
  const routes = snapshot.routerOf(chunks).route(coordinatesOf(inserted, runOrder.rank));
  const arriving = byChunk(inserted, routes, runOrder, isSorted);
  const leaving = removed && byChunk(removed.table, rowsByChunkOf(removed), runOrder, isSorted);
  const rowBytes = bytesOf(inserted) / Math.max(1, inserted.length);
  return [...new Set([...arriving.keys(), ...(leaving?.keys() ?? [])])].map((chunk) => {
    const [own, gone] = [arriving.get(chunk), leaving?.get(chunk)];
    const rows = own?.table.length ?? 0;
    const tombstones = removed && gone ? pickRows(removed.places, gone.rows) : NO_ROWS;
    const bytes = Math.round(rows * rowBytes) + tombstones.byteLength;
    const run = { id: job.nextId(), rows, tombstones: tombstones.length, bytes };
    const bounds = [own, gone].flatMap((each) => each?.bounds ?? []).reduce(union);
    const stored = chunks.find(chunk);
    const storedBounds = stored?.runs.length ? stored.bounds : undefined;
    return { delta, chunk, run, inserted: own, removed: gone, isSorted, tombstones, bounds, storedBounds };
  });
}

/**
 * The chunk delta's chunk, widened or newly made, so that the chunk deltas of one round find each other as neighbours.
 * A chunk delta that an earlier round stored is taken off its chunk again, for a join that had to wait for its other
 * array.
 */
export function openedChunkOf({ delta, chunk: id, bounds, run, held }: ChunkDelta): Chunk {
  const old = delta.chunks.find(id);
  if (!old) return { id, home: held?.home ?? NO_NODE, bounds, runs: [] };
  return { ...old, bounds: union(old.bounds, bounds), runs: old.runs.filter((each) => each.id !== run.id) };
}

function byChunk(
  table: Table,
  rowsByChunk: ReadonlyMap<number, Int32Array>,
  runOrder: RunOrder,
  isSorted: boolean,
): Map<number, DeltaRows> {
  const [ys, xs] = runOrder.sortAxes.map((axis) => numbersOf(table, axis));
  const order = concatRows([...rowsByChunk.values()]);
  const lengths = [...rowsByChunk.values()].map(({ length }) => length);
  if (isSorted) sortEachIntoStrips(ys, xs, order, lengths);
  const ordered = takeRows(table, order);
  const rows = new Map<number, DeltaRows>();
  let from = 0;
  for (const [chunk, { length }] of rowsByChunk) {
    const to = from + length;
    rows.set(chunk, new DeltaRows(sliceRows(ordered, from, to), order.subarray(from, to), runOrder));
    from = to;
  }
  return rows;
}
