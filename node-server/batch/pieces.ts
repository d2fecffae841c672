import { decodeTable } from "../../shared/columns/from-arrow.ts";
import { allRows } from "../../shared/columns/rows.ts";
import { numbersOf, sliceRows, type Table, takeRows } from "../../shared/columns/table.ts";
import type { DeltaShare } from "../../shared/protocol/messages.ts";
import { Run } from "../store/run.ts";
import { sortIntoStrips } from "../store/sort.ts";

/** One chunk's share of a slice. */
export interface SortedPiece {
  readonly chunk: number;
  readonly run: Run;
  /** The rows that the run deletes. */
  readonly removed?: Table;
  /** Whether this node is the chunk's home. */
  readonly durable: boolean;
}

/** Sorts each chunk's new rows into a run. */
export function sortPieces({ layout, pieces, kills, ...tables }: DeltaShare): SortedPiece[] {
  const unsorted = decodeTable(tables.inserted);
  const removed = tables.removed && decodeTable(tables.removed);
  const [ys, xs] = layout.sortAxes.map((axis) => numbersOf(unsorted, axis));
  const order = allRows(unsorted.length);
  let row = 0;
  for (const piece of pieces) {
    sortIntoStrips(ys, xs, order.subarray(row, row + piece.inserted));
    row += piece.inserted;
  }

  const sorted = takeRows(unsorted, order);
  let [end, killsEnd] = [0, 0];
  return pieces.map((piece) => {
    const [start, killsStart] = [end, killsEnd];
    end += piece.inserted;
    killsEnd += piece.removed;
    return {
      chunk: piece.chunk,
      run: new Run(piece.run, sliceRows(sorted, start, end), kills.slice(killsStart, killsEnd)),
      removed: removed && piece.removed > 0 ? sliceRows(removed, killsStart, killsEnd) : undefined,
      durable: piece.durable,
    };
  });
}
