import { decodeTable } from "../../../shared/data/columns/encoding.ts";
import { allRows } from "../../../shared/data/columns/rows.ts";
import { numbersOf, sliceRows, type Table, takeRows } from "../../../shared/data/columns/table.ts";
import { sortEachIntoStrips } from "../../../shared/data/runs/sort.ts";
import type { SortAxes } from "../../../shared/data/schema.ts";
import type { Borders, DeltaShare } from "../../../shared/wire/protocol/messages.ts";
import type { Change } from "../../join/operands.ts";
import { runsIn } from "../../storage/excerpts.ts";
import { Run } from "../../storage/run.ts";

/** One chunk's whole share of a slice. */
export interface Piece extends Change {
  readonly chunk: number;
  /** Whether this node is the chunk's home. */
  readonly durable: boolean;
}

/** Makes a run of each chunk's new rows. */
export function piecesIn({ pieces, kills, sortAxes, ...tables }: DeltaShare): Piece[] {
  const given = decodeTable(tables.inserted);
  const inserted = sortAxes ? sortEach(given, pieces, sortAxes) : given;
  const removed = tables.removed && decodeTable(tables.removed);
  let [end, killsEnd] = [0, 0];
  return pieces.map((piece) => {
    const [start, killsStart] = [end, killsEnd];
    end += piece.inserted;
    killsEnd += piece.removed;
    return {
      chunk: piece.chunk,
      run: new Run(piece.run, sliceRows(inserted, start, end), kills.slice(killsStart, killsEnd)),
      removed: removed && piece.removed > 0 ? sliceRows(removed, killsStart, killsEnd) : undefined,
      durable: piece.durable,
    };
  });
}

function sortEach(table: Table, pieces: DeltaShare["pieces"], sortAxes: SortAxes): Table {
  const [ys, xs] = sortAxes.map((axis) => numbersOf(table, axis));
  const order = allRows(table.length);
  sortEachIntoStrips(
    ys,
    xs,
    order,
    pieces.map(({ inserted }) => inserted),
  );
  return takeRows(table, order);
}

export function changesIn({ inserted, removed }: Borders): Change[] {
  const gone = new Map((removed ? runsIn(removed) : []).map(({ id, table }) => [id, table]));
  return runsIn(inserted).map((run) => ({ run, removed: gone.get(run.id) }));
}
