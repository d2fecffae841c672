import { sumOf } from "../../../shared/base/collections.ts";
import { concatRows } from "../../../shared/data/columns/rows.ts";
import { bytesOf, coordinatesOf, sliceRows, type Table, takeRows } from "../../../shared/data/columns/table.ts";
import { feedsOf, joinsOf } from "../../sql/index.ts";
import { PROBE_BYTES, type Snapshot, stateBytesOf, stepBytesIn } from "../../storage/index.ts";
import { type Delta, rowsByChunkOf, takeStored } from "./delta.ts";

/**
 * Cuts deltas into *slices* that any one node could take whole. Mostly they are one slice as they are.
 *
 * Otherwise a delta's removals go first, so that no new row meets an old one that the delta removes. Rows go chunk by
 * chunk, so that cutting makes few more runs, and has few chunks read more often.
 */
export function* slicesOf(deltas: readonly Delta[], snapshot: Snapshot): Generator<readonly Delta[]> {
  const stepBytes = stepBytesIn(snapshot);
  const joins = joinsOf(snapshot.stages.flatMap(feedsOf));
  const stepsFor = ({ chunks: { array } }: Delta, table?: Table): number => {
    const probeBytes = PROBE_BYTES * joins.filter(({ arrays }) => arrays.includes(array)).length;
    // Rows are copied several times on their way to the disk, and what a join keeps for them is not.
    return table ? (bytesOf(table) + (table.length * (probeBytes + stateBytesOf(snapshot, array))) / 2) / stepBytes : 0;
  };
  if (sumOf(deltas, (delta) => stepsFor(delta, delta.inserted) + stepsFor(delta, delta.removed?.table)) <= 1)
    return yield deltas;

  for (const delta of deltas) {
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

/** Cuts the rows of all the lists, which take `steps` steps of a node's work, into equal slices of at most one. */
function* cut(lists: Iterable<ArrayLike<number>>, steps: number): Generator<Int32Array> {
  const rows = concatRows([...lists]);
  const length = Math.ceil(rows.length / Math.ceil(steps));
  for (let from = 0; from < rows.length; from += length) yield rows.subarray(from, from + length);
}
