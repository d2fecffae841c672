/** A delta's rows as a node is sent them. */

import { encodeTables } from "../../../shared/data/columns/encoding.ts";
import { allRows, concatRows } from "../../../shared/data/columns/rows.ts";
import { sliceRows } from "../../../shared/data/columns/table.ts";
import type { Box } from "../../../shared/data/geometry/box.ts";
import { excerptOf, packExcerpts } from "../../../shared/data/runs/excerpts.ts";
import type { Borders, DeltaShare } from "../../../shared/wire/protocol/messages.ts";
import type { Delta, Piece } from "./delta.ts";

export function packPieces(
  delta: Delta,
  own: readonly { piece: Piece; durable: boolean }[],
): Omit<DeltaShare, "outlets"> {
  const inserted = own.flatMap(({ piece }) => piece.inserted?.table ?? []);
  const removed = own.flatMap(({ piece }) => piece.removed?.table ?? []);
  return {
    inserted: encodeTables(inserted.length > 0 ? inserted : [sliceRows(delta.inserted, 0, 0)]),
    removed: removed.length > 0 ? encodeTables(removed) : undefined,
    sortAxes: own[0].piece.isSorted ? undefined : delta.chunks.runOrder.sortAxes,
    kills: concatRows(own.map(({ piece }) => piece.kills)),
    pieces: own.map(({ piece: { chunk, run }, durable }) => ({
      chunk,
      run: run.id,
      inserted: run.rows,
      removed: run.kills,
      durable,
    })),
  };
}

export function packBorders(delta: Delta, own: readonly { piece: Piece; boxes: Box[] }[], columns: number[]): Borders {
  const [inserted, removed] = (["inserted", "removed"] as const).map((kind) =>
    own.map(({ piece, boxes }) => {
      const table = piece[kind]?.table ?? sliceRows(delta.inserted, 0, 0);
      return excerptOf(piece.run.id, table, columns, piece[kind]?.search.rows(boxes) ?? allRows(0));
    }),
  );
  const gone = removed.filter(({ table }) => table.length > 0);
  return {
    inserted: packExcerpts(columns, inserted),
    removed: gone.length > 0 ? packExcerpts(columns, gone) : undefined,
  };
}
