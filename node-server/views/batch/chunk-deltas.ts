import { decodeTable } from "../../../shared/data/columns/encoding.ts";
import { allRows } from "../../../shared/data/columns/rows.ts";
import { numbersOf, sliceRows, type Table, takeRows } from "../../../shared/data/columns/table.ts";
import { sortEachIntoStrips } from "../../../shared/data/runs/sort.ts";
import type { SortAxes } from "../../../shared/data/schema.ts";
import type {
  Borders,
  HeldChange,
  HeldNodeDelta,
  JoinRequest,
  JoinWork,
  NodeDelta,
} from "../../../shared/wire/protocol/messages.ts";
import { type Change, Operands } from "../../join/index.ts";
import { Run, runsIn } from "../../storage/index.ts";
import type { Holdings } from "../states/copy-store.ts";

/** All that a slice changes in one chunk. */
export interface ChunkDelta extends Change {
  readonly chunk: number;
  /** Whether this node is the chunk's home. */
  readonly durable: boolean;
}

/** The changes that a request brings, and what its joins read. */
export async function operandsOf(
  { deltas, borders, supplies }: Pick<JoinRequest, "deltas" | "borders" | "supplies">,
  works: readonly JoinWork[],
  holdings: Holdings,
): Promise<{ chunkDeltas: ChunkDelta[][]; operands: Operands }> {
  const chunkDeltas: ChunkDelta[][] = [];
  for (const delta of deltas)
    chunkDeltas.push("held" in delta ? await heldChunkDeltas(delta, supplies.columns, holdings) : chunkDeltasIn(delta));
  const changes = [...chunkDeltas.flat(), ...borders.flatMap(changesIn)];
  return { chunkDeltas, operands: new Operands(works, supplies, changes, holdings.runs, holdings.job) };
}

/** Makes a run of each chunk's new rows. */
function chunkDeltasIn({ chunkDeltas, tombstones, sortAxes, ...tables }: NodeDelta): ChunkDelta[] {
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

/** Gets the runs of changes that a bulk load has written. If no outlet takes them, only the joins' `columns` are read. */
async function heldChunkDeltas(
  { held, outlets }: HeldNodeDelta,
  columns: readonly number[],
  { runs, job }: Holdings,
): Promise<ChunkDelta[]> {
  const removedIn = ({ run, copy }: HeldChange): number[] => (run.tombstones > 0 && copy ? [copy.run] : []);
  const wanted = held.map((change) => ({ runs: [change.run.id, ...removedIn(change)], home: change.home }));
  const loaded = await runs.load(wanted, job, outlets.length > 0 ? undefined : columns);
  return held.map((change) => ({
    chunk: change.chunk,
    run: loaded(change.run.id),
    removed: removedIn(change).map(loaded).at(0)?.table,
    durable: change.home === job.self,
  }));
}

function sortEach(table: Table, chunkDeltas: NodeDelta["chunkDeltas"], sortAxes: SortAxes): Table {
  const [ys, xs] = sortAxes.map((axis) => numbersOf(table, axis));
  const order = allRows(table.length);
  const lengths = chunkDeltas.map(({ inserted }) => inserted);
  sortEachIntoStrips(ys, xs, order, lengths);
  return takeRows(table, order);
}

function changesIn({ inserted, removed }: Borders): Change[] {
  const gone = new Map((removed ? runsIn(removed) : []).map(({ id, table }) => [id, table]));
  return runsIn(inserted).map((run) => ({ run, removed: gone.get(run.id) }));
}
