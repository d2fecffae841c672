/** Tables in our own messages and files: u32 rows, u32 columns, each one's u32 size, and then the columns of `packing.ts`. */
import { LEFT_OUT } from "./column.ts";
import { laidOut, PartReader, packColumn, sizeOfParts, unpackColumn } from "./packing.ts";
import { concatTables, type Table } from "./table.ts";

export type TableBytes = Uint8Array;

const FEWEST_SHARED_BYTES = 2 ** 14;

export function encodeTable({ columns, length }: Table): TableBytes {
  const packed = columns.map(packColumn);
  return laidOut([Uint32Array.of(length, columns.length), Uint32Array.from(packed, sizeOfParts), ...packed.flat()]);
}

/** One or more tables with the same columns, as one. */
export function encodeTables(tables: readonly Table[]): TableBytes {
  return encodeTable(concatTables(tables));
}

/** Its columns may share memory with `bytes`. If some are `wanted`, the others are left out. */
export function decodeTable(bytes: TableBytes, wanted?: readonly number[]): Table {
  const reader = new PartReader(viewable(bytes));
  const [length, count] = reader.next(Uint32Array, 2);
  const sizes = Array.from(reader.next(Uint32Array, count));
  const packed = sizes.map((size) => reader.next(Uint8Array, size));
  return {
    columns: packed.map((own, i) => (wanted && !wanted.includes(i) ? LEFT_OUT : unpackColumn(own, length))),
    length,
  };
}

/**
 * `bytes`, or a copy, on which numbers can be viewed. Short ones are always copied: they would keep all of a message
 * in memory, and be charged for it, by the chance of where they lay in it.
 */
export function viewable(bytes: Uint8Array): Uint8Array {
  return bytes.byteOffset % 8 === 0 && bytes.length >= FEWEST_SHARED_BYTES ? bytes : new Uint8Array(bytes);
}
