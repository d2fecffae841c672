/** Tables in our own messages and files: u32 rows, u32 columns, each one's u32 size, and then the columns of `packing.ts`. */
import { upTo } from "../../base/collections.ts";
import { blank, briefly, isBrief } from "../../base/workspace.ts";
import { type Column, LEFT_OUT } from "./column.ts";
import { laidOut, packColumn, padded, sizeOfParts, unpackColumn } from "./packing.ts";
import { concatTables, type Table } from "./table.ts";

export type TableBytes = Uint8Array;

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
  const bytes = wanted ? given : viewable(given);
  const header = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const [length, count] = [header.getUint32(0, true), header.getUint32(4, true)];
  let end = padded(8 + 4 * count);
  const columns = upTo(count).map((index): Column => {
    const own = bytes.subarray(end, (end += header.getUint32(8 + 4 * index, true)));
    if (!wanted) return unpackColumn(own, length);
    return wanted.includes(index) ? unpackColumn(viewable(own), length) : LEFT_OUT;
  });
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
