import { decodeTable } from "../../../shared/data/columns/encoding.ts";
import { allRows } from "../../../shared/data/columns/rows.ts";
import { numbersOf, sliceRows, type Table, takeRows } from "../../../shared/data/columns/table.ts";
import { sortEachIntoStrips } from "../../../shared/data/runs/sort.ts";
import type { SortAxes } from "../../../shared/data/schema.ts";
import type { Borders, NodeDelta } from "../../../shared/wire/protocol/messages.ts";
import type { Change } from "../../join/index.ts";
import { Run, runsIn } from "../../storage/index.ts";

/** All that a slice changes in one chunk. */
export interface ChunkDelta extends Change {
  readonly chunk: number;
  /** Whether this node is the chunk's home. */
  readonly durable: boolean;
}

/** Makes a run of each chunk's new rows. */
export function chunkDeltasIn({ chunkDeltas, tombstones, sortAxes, ...tables }: NodeDelta): ChunkDelta[] {
  const given = decodeTable(tables.inserted);
  const inserted = sortAxes ? sortEach(given, chunkDeltas, sortAxes) : given;
  const removed = tables.removed && decodeTable(tables.removed);
  let [end, tombstonesEnd] = [0, 0];
  return chunkDeltas.map((chunkDelta) => {
    const [start, tombstonesStart] = [end, tombstonesEnd];
    end += chunkDelta.inserted;
    tombstonesEnd += chunkDelta.removed;
    return {
      chunk: chunkDelta.chunk,
      run: Run.of(chunkDelta.run, sliceRows(inserted, start, end), tombstones.slice(tombstonesStart, tombstonesEnd)),
      removed: removed && chunkDelta.removed > 0 ? sliceRows(removed, tombstonesStart, tombstonesEnd) : undefined,
      durable: chunkDelta.durable,
    };
  });
}

function sortEach(table: Table, chunkDeltas: NodeDelta["chunkDeltas"], sortAxes: SortAxes): Table {
  const [ys, xs] = sortAxes.map((axis) => numbersOf(table, axis));
  const order = allRows(table.length);
  const lengths = chunkDeltas.map(({ inserted }) => inserted);
  sortEachIntoStrips(ys, xs, order, lengths);
  return takeRows(table, order);
}

export function changesIn({ inserted, removed }: Borders): Change[] {
  const gone = new Map((removed ? runsIn(removed) : []).map(({ id, table }) => [id, table]));
  return runsIn(inserted).map((run) => ({ run, removed: gone.get(run.id) }));
}
