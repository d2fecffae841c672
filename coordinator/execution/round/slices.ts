import { groupBy, inGroups, sumOf } from "../../../shared/base/collections.ts";
import { concatRows, cutRows } from "../../../shared/data/columns/rows.ts";
import { bytesPerRow, coordinatesOf, sliceRows, type Table, takeRows } from "../../../shared/data/columns/table.ts";
import type { HeldChange } from "../../../shared/wire/protocol/messages.ts";
import { joinsIn } from "../../sql/index.ts";
import {
  alongCurve,
  type ChunkSet,
  PROBE_BYTES,
  type Snapshot,
  stateBytesOf,
  stepBytesIn,
} from "../../storage/index.ts";
import { type Delta, type HeldDelta, rowsByChunkOf, takeStored } from "./delta.ts";

/**
 * Cuts deltas into *slices* that any one node could take whole. Mostly they are one slice as they are.
 *
 * Otherwise a delta's removals go first, so that no new row meets an old one that the delta removes. Rows go chunk by
 * chunk, so that cutting makes few more runs, and has few chunks read more often.
 */
export function* slicesOf(deltas: readonly Delta[], snapshot: Snapshot): Generator<readonly Delta[]> {
  const stepsFor = ({ chunks }: Delta, table?: Table): number =>
    table?.length ? table.length / rowsInStep(snapshot, chunks.array, bytesPerRow(table)) : 0;
  if (sumOf(deltas, (delta) => stepsFor(delta, delta.inserted) + stepsFor(delta, delta.removed?.table)) <= 1)
    return yield deltas;

  // A key that is taken is refused before any view has worked on its row.
  for (const delta of deltas.toSorted((a, b) => Number("unique" in b) - Number("unique" in a))) {
    const { chunks, inserted, removed } = delta;
    if (removed) {
      for (const rows of cut(rowsByChunkOf(removed).values(), stepsFor(delta, removed.table)))
        yield [{ ...delta, inserted: sliceRows(inserted, 0, 0), removed: takeStored(removed, rows) }];
    }
    const routes = snapshot.routerOf(chunks).route(coordinatesOf(inserted, chunks.runOrder.rank));
    for (const rows of cut(routes.values(), stepsFor(delta, inserted)))
      yield [{ ...delta, inserted: takeRows(inserted, rows), removed: undefined }];
  }
}

/** How many of an array's changed rows, of `rowBytes` each, make one step of a node's work. */
export function rowsInStep(snapshot: Snapshot, array: number, rowBytes: number): number {
  const joins = snapshot.stages.flatMap(joinsIn).filter(({ arrays }) => arrays.includes(array));
  // Rows are copied several times on their way to the disk, and what a join keeps for them is not.
  return stepBytesIn(snapshot) / (rowBytes + (PROBE_BYTES * joins.length + stateBytesOf(snapshot, array)) / 2);
}

/**
 * Puts held changes into slices of about `rows` rows, each with at most one change for a chunk. A slice has neighbouring
 * chunks of each home, so all nodes have work, and few chunks are read often.
 */
export function* heldSlicesOf(chunks: ChunkSet, changes: readonly HeldChange[], rows: number): Generator<HeldDelta> {
  const byChunk = [...groupBy(changes, ({ chunk }) => chunk).values()];
  for (let left = alongCurve(byChunk, ([first]) => first.bounds, chunks.runOrder); left.length > 0; ) {
    const lanes = [...groupBy(left, ([first]) => first.home).values()];
    const inTurn = lanes.flatMap((lane) => [...lane.entries()]).sort(([a], [b]) => a - b);
    const [own] = inGroups(inTurn, rows, ([, [{ run }]]) => run.rows + run.tombstones);
    yield { chunks, held: own.flatMap(([, waiting]) => waiting.splice(0, 1)) };
    left = left.filter((waiting) => waiting.length > 0);
  }
}

/** Cuts the rows of all the lists, which take `steps` steps of a node's work, into equal slices of at most one. */
function cut(lists: Iterable<ArrayLike<number>>, steps: number): Iterable<Int32Array> {
  const rows = concatRows([...lists]);
  return cutRows(rows, Math.ceil(rows.length / Math.ceil(steps)));
}
