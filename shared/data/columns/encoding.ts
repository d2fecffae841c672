/** Tables in our own messages and files: u32 rows, u32 columns, each one's u32 size, and then the columns of `packing.ts`. */

import { blank, briefly, isBrief } from "../../base/workspace.ts";
import { type Column, LEFT_OUT } from "./column.ts";
import { packedFormOf } from "./deferred.ts";
import { laidOut, packColumn, padded, sizeOfParts, unpackColumn } from "./packing.ts";
import { concatTables, type Table } from "./table.ts";

export type TableBytes = Uint8Array;

/** A table whose packed columns lie apart. */
export interface PackedTable {
  readonly columns: readonly Uint8Array[];
  readonly length: number;
}

const FEWEST_SHARED_BYTES = 2 ** 14;

export function encodeTable({ columns, length }: Table): TableBytes {
  return briefly(() => {
    const packed = columns.map(packColumn);
    return laidOut([Uint32Array.of(length, columns.length), Uint32Array.from(packed, sizeOfParts), ...packed.flat()]);
  });
}

/** One or more tables with the same columns, as one. */
export function encodeTables(tables: readonly Table[]): TableBytes {
  return briefly(() => encodeTable(concatTables(tables)));
}

/** Its columns may share memory with `bytes`. If some are `wanted`, the others are left out. */
export function decodeTable(given: TableBytes, wanted?: readonly number[]): Table {
  if (wanted) return unpackTable(packedColumnsOf(given), wanted);
  const { length, columns } = packedColumnsOf(viewable(given));
  return { columns: columns.map((bytes) => unpackColumn(bytes, length)), length };
}

/** As `decodeTable`, for columns that lie apart. */
export function unpackTable({ length, columns }: PackedTable, wanted?: readonly number[]): Table {
  const unpack = (bytes: Uint8Array, index: number): Column =>
    (wanted?.includes(index) ?? true) ? unpackColumn(viewable(bytes), length) : LEFT_OUT;
  return { columns: columns.map(unpack), length };
}

export function packedColumnsOf(bytes: TableBytes): PackedTable {
  const header = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const [length, count] = [header.getUint32(0, true), header.getUint32(4, true)];
  const columns: Uint8Array[] = [];
  for (let end = padded(8 + 4 * count); columns.length < count; )
    columns.push(bytes.subarray(end, (end += header.getUint32(8 + 4 * columns.length, true))));
  return { columns, length };
}

/**
 * `bytes`, or a copy, on which numbers can be viewed. Short ones are always copied: they would keep all of a message
 * in memory, and be charged for it, by the chance of where they lay in it. So are all for brief work, which would
 * otherwise copy them for each kernel.
 */
export function viewable(bytes: Uint8Array): Uint8Array {
  if (bytes.byteOffset % 8 === 0 && bytes.length >= FEWEST_SHARED_BYTES && !isBrief) return bytes;
  const copy = blank(Uint8Array, bytes.length);
  copy.set(bytes);
  return copy;
}

export function packedTableOf({ columns, length }: Table): PackedTable {
  return { columns: columns.map(packedFormOf), length };
}
