import { checkLimit } from "../../shared/base/limits.ts";
import { bytesOf, sliceRows, type Table } from "../../shared/data/columns/table.ts";

/** Each piece of a result becomes one string or buffer, and those have a longest length. */
export const PIECE_BYTES = 16 * 2 ** 20;

/** Nothing that a later version replaces is freed while a result is being read, so a reader may pause only this long. */
export const STALL_MS = 600_000;

export function* piecesOf(table: Table): Generator<Table> {
  const bytes = bytesOf(table);
  if (table.length === 1) checkLimit(bytes, "resultRowBytes", "the size in bytes of a row of a result");
  if (bytes <= PIECE_BYTES || table.length === 1) return yield table;
  const half = table.length >> 1;
  yield* piecesOf(sliceRows(table, 0, half));
  yield* piecesOf(sliceRows(table, half, table.length));
}

export async function* inPieces(tables: AsyncIterable<Table>): AsyncGenerator<Table> {
  for await (const table of tables) yield* piecesOf(table);
}
