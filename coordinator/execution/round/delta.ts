import { groupBy } from "../../../shared/base/collections.ts";
import { concatRows, NO_ROWS, pickRows } from "../../../shared/data/columns/rows.ts";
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
import type { RunSummary } from "../../../shared/wire/protocol/messages.ts";
import type { HistoryRun } from "../../catalog/index.ts";
import { feedsOf, joinsOf } from "../../sql/index.ts";
import type { ChunkSet, Transaction } from "../../storage/index.ts";

/** Rows that are stored, with where each lies. */
export interface StoredRows {
  readonly table: Table;
  readonly chunks: Float64Array;
  readonly places: Int32Array;
}

/** A slice's net effect on one array: rows of weight +1, and rows of weight −1. */
export interface Delta {
  readonly chunks: ChunkSet;
  readonly inserted: Table;
  readonly removed?: StoredRows;
  /** If set, the homes also keep its rows as history, in runs that are listed here. */
  readonly history?: HistoryRun[];
  /** Fails if the delta must not be stored. A round is planned while this is still under way. */
  readonly check?: Promise<void>;
}

/** One chunk's share of a delta. It becomes the chunk's newest run. */
export interface ChunkDelta {
  readonly delta: Delta;
  readonly chunk: number;
  readonly run: RunSummary;
  readonly inserted?: DeltaRows;
  readonly removed?: DeltaRows;
  /** Whether those are in the order of a run. Only then can they be searched. */
  readonly isSorted: boolean;
  /** The place of each removed row in its chunk. */
  readonly tombstones: Int32Array;
  /** Around both. */
  readonly bounds: Box;
}

/** The rows that a delta adds to one chunk, or those that it removes. */
class DeltaRows {
  readonly bounds: Box;
  private known?: BoxSearch;

  constructor(
    readonly table: Table,
    /** Where each is in the delta. */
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
    const { table, runOrder } = this;
    this.known ??= new BoxSearch(
      coordinatesOf(table, runOrder.rank),
      Strips.of(table, runOrder.sortAxes, runOrder.sortAxes),
    );
    return this.known;
  }
}

/**
 * The chunk deltas of an array that is joined are sorted here. That fixes each row's offset in its run, so a node can be sent
 * just some of the rows. Any other chunk delta goes to its home alone, and the homes sort faster together.
 */
export function chunkDeltasOf(delta: Delta, transaction: Transaction): ChunkDelta[] {
  const { chunks, inserted, removed } = delta;
  const { runOrder } = chunks;
  const isSorted = joinsOf(transaction.snapshot.stages.flatMap(feedsOf)).some(({ arrays }) =>
    arrays.includes(chunks.array),
  );
  const routes = transaction.snapshot.routerOf(chunks).route(coordinatesOf(inserted, runOrder.rank));
  const arriving = byChunk(inserted, routes, runOrder, isSorted);
  const leaving =
    removed &&
    byChunk(
      removed.table,
      groupBy(removed.chunks.keys(), (row) => removed.chunks[row]),
      runOrder,
      isSorted,
    );
  const rowBytes = bytesOf(inserted) / Math.max(1, inserted.length);
  return [...new Set([...arriving.keys(), ...(leaving?.keys() ?? [])])].map((chunk) => {
    const [own, gone] = [arriving.get(chunk), leaving?.get(chunk)];
    const rows = own?.table.length ?? 0;
    const tombstones = removed && gone ? pickRows(removed.places, gone.rows) : NO_ROWS;
    const run = {
      id: transaction.job.nextId(),
      rows,
      tombstones: tombstones.length,
      bytes: Math.round(rows * rowBytes) + tombstones.byteLength,
    };
    const bounds = [own, gone].flatMap((each) => each?.bounds ?? []).reduce(union);
    return { delta, chunk, run, inserted: own, removed: gone, isSorted, tombstones, bounds };
  });
}

function byChunk(
  table: Table,
  rowsByChunk: ReadonlyMap<number, ArrayLike<number>>,
  runOrder: RunOrder,
  isSorted: boolean,
): Map<number, DeltaRows> {
  const [ys, xs] = runOrder.sortAxes.map((axis) => numbersOf(table, axis));
  const order = concatRows([...rowsByChunk.values()]);
  let end = 0;
  const ranges = [...rowsByChunk].map(([chunk, { length }]) => ({ chunk, from: end, to: (end += length) }));
  if (isSorted)
    sortEachIntoStrips(
      ys,
      xs,
      order,
      ranges.map(({ from, to }) => to - from),
    );
  const ordered = takeRows(table, order);
  return new Map(
    ranges.map(({ chunk, from, to }) => [
      chunk,
      new DeltaRows(sliceRows(ordered, from, to), order.subarray(from, to), runOrder),
    ]),
  );
}
