/** A delta's rows as a node is sent them. */

import { sumOf } from "../../../shared/base/collections.ts";
import { encodeTables } from "../../../shared/data/columns/encoding.ts";
import { concatRows, NO_ROWS } from "../../../shared/data/columns/rows.ts";
import { bytesOf, sliceRows } from "../../../shared/data/columns/table.ts";
import type { Box } from "../../../shared/data/geometry/box.ts";
import { excerptOf, packExcerpts } from "../../../shared/data/runs/excerpts.ts";
import type { Borders, NodeDelta } from "../../../shared/wire/protocol/messages.ts";
import type { ChunkDelta, Delta } from "./delta.ts";

/** With fewer bytes, a table's header hides how well its rows pack. */
const LEAST_TELLING_BYTES = 4096;

/** A chunk delta that a node is sent whole. It is `durable` there if the node is the chunk's home. */
export type SentDelta = { readonly chunkDelta: ChunkDelta; readonly durable: boolean };

export function packChunkDeltas(delta: Delta, own: readonly SentDelta[]): Omit<NodeDelta, "outlets"> {
  const inserted = own.flatMap(({ chunkDelta }) => chunkDelta.inserted?.table ?? []);
  const removed = own.flatMap(({ chunkDelta }) => chunkDelta.removed?.table ?? []);
  const packed = encodeTables(inserted.length > 0 ? inserted : [sliceRows(delta.inserted, 0, 0)]);
  const bytes = sumOf(inserted, bytesOf);
  if (bytes >= LEAST_TELLING_BYTES) delta.chunks.packing = packed.length / bytes;
  return {
    inserted: packed,
    removed: removed.length > 0 ? encodeTables(removed) : undefined,
    sortAxes: own[0].chunkDelta.isSorted ? undefined : delta.chunks.runOrder.sortAxes,
    tombstones: concatRows(own.map(({ chunkDelta }) => chunkDelta.tombstones)),
    chunkDeltas: own.map(({ chunkDelta: { chunk, run }, durable }) => ({
      chunk,
      run: run.id,
      inserted: run.rows,
      removed: run.tombstones,
      durable,
    })),
  };
}

export function packBorders(
  delta: Delta,
  own: readonly { chunkDelta: ChunkDelta; boxes: Box[] }[],
  columns: number[],
): Borders {
  const [inserted, removed] = (["inserted", "removed"] as const).map((kind) =>
    own.map(({ chunkDelta, boxes }) => {
      const table = chunkDelta[kind]?.table ?? sliceRows(delta.inserted, 0, 0);
      return excerptOf(chunkDelta.run.id, table, columns, chunkDelta[kind]?.search.rows(boxes) ?? NO_ROWS);
    }),
  );
  const gone = removed.filter(({ table }) => table.length > 0);
  return {
    inserted: packExcerpts(columns, inserted),
    removed: gone.length > 0 ? packExcerpts(columns, gone) : undefined,
  };
}
