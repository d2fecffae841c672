/**
 * Reads the tables and runs of data folders of format 4. A node rewrites such files one at a time, by the compaction
 * that frees any file, so they stay readable wherever that is stopped. Each part is padded to eight bytes:
 *
 *     runs      f64 count; f64 id, rows and tombstones of each; all tombstones as i32; one table of all the rows
 *     table     u32 rows, u32 columns; u32 flags of each column; the columns
 *     numbers   f64 values, and if `WIDE` their f64 low parts
 *     strings   u32 end of each in the text, and the text as UTF-8
 *     NULLs     after either, if `NULLABLE`: a byte for each row
 */
import { sumOf } from "../../shared/base/collections.ts";
import { type Column, codedColumn, numberColumn } from "../../shared/data/columns/column.ts";
import { encodeTable, type TableBytes, viewable } from "../../shared/data/columns/encoding.ts";
import { PartReader } from "../../shared/data/columns/packing.ts";
import { allRows, concatRows } from "../../shared/data/columns/rows.ts";
import { sliceRows, type Table } from "../../shared/data/columns/table.ts";
import { Run } from "./run.ts";

const [STRINGS, WIDE, NULLABLE] = [1, 2, 4];

export function unpackOldRuns(block: Uint8Array): Run[] {
  const reader = new PartReader(viewable(block));
  const [count] = reader.next(Float64Array, 1);
  const listed = Array.from({ length: count }, () => reader.next(Float64Array, 3));
  const tombstoneCount = sumOf(listed, ([, , tombstones]) => tombstones);
  const tombstones = reader.next(Int32Array, tombstoneCount);
  const table = nextTable(reader);
  let [row, next] = [0, 0];
  return listed.map(([id, rows, own]) =>
    Run.of(id, sliceRows(table, row, (row += rows)), tombstones.slice(next, (next += own))),
  );
}

export function upgradeTable(old: Uint8Array): TableBytes {
  return encodeTable(nextTable(new PartReader(viewable(old))));
}

function nextTable(reader: PartReader): Table {
  const [length, count] = reader.next(Uint32Array, 2);
  const columns = Array.from(reader.next(Uint32Array, count), (flags): Column => {
    const nextNulls = (): Uint8Array | null => (flags & NULLABLE ? reader.next(Uint8Array, length) : null);
    if (flags & STRINGS) {
      const offsets = concatRows([[0], reader.next(Uint32Array, length)]);
      const bytes = Buffer.from(reader.next(Uint8Array, offsets[length]));
      return codedColumn({ bytes, offsets }, allRows(length), nextNulls());
    }
    const values = reader.next(Float64Array, length);
    const low = flags & WIDE ? reader.next(Float64Array, length) : null;
    return numberColumn(values, nextNulls(), low);
  });
  return { columns, length };
}
