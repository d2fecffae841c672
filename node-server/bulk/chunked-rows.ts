import { encodeTable } from "../../shared/data/columns/encoding.ts";
import { bytesOf, firstColumns, sliceRows, type Table } from "../../shared/data/columns/table.ts";
import type { ChunkedRows } from "../../shared/wire/protocol/bulk.ts";

/** Packs a table that has the rows of `routes` end to end. Its columns from `width` on are tags. */
export function chunkedRows(table: Table, width: number, routes: Iterable<[number, Int32Array]>): ChunkedRows {
  const own = firstColumns(table, width);
  let end = 0;
  const chunks = [...routes].map(
    ([chunk, { length }]) => [chunk, { length, bytes: bytesOf(sliceRows(own, end, (end += length))) }] as const,
  );
  return { chunks: new Map(chunks), rows: encodeTable(table) };
}
