/**
 * Runs of one array as one block, for the disk or for a peer. Their rows lie end to end in packed columns. Each column
 * has a checksum of its own, so a scan can read just the header and the columns that it uses.
 *
 *     u32   the header's size, the CRC-32 of the rest of it, the number of runs, the number of columns
 *     f64   for each run: its id, rows, tombstones and bytes
 *     u32   for each column: its size and its CRC-32
 *     i32   all the tombstones
 *           the columns, as in `shared/data/columns/packing.ts`
 *
 * All is little-endian, and each part is padded to eight bytes.
 */
import { crc32 } from "@node-rs/crc32";
import { largestOf, sumOf } from "../../shared/base/collections.ts";
import { fail } from "../../shared/base/errors.ts";
import { briefly } from "../../shared/base/workspace.ts";
import { type Column, copyColumn, LEFT_OUT, sliceColumn } from "../../shared/data/columns/column.ts";
import { viewable } from "../../shared/data/columns/encoding.ts";
import { laidOut, PartReader, packColumn, sizeOfParts, unpackColumn } from "../../shared/data/columns/packing.ts";
import { concatRows, NO_ROWS } from "../../shared/data/columns/rows.ts";
import { concatTables, withNullColumns } from "../../shared/data/columns/table.ts";
import type { ReadRange } from "../files/index.ts";
import { Run } from "./run.ts";

/** The first read of a block takes this much, which holds most headers. */
const HEAD_BYTES = 4096;

/** What a block's header says of a run. */
interface Listed {
  readonly id: number;
  readonly rows: number;
  readonly tombstones: Int32Array;
  readonly bytes: number;
}

interface Header {
  readonly runs: readonly Listed[];
  readonly columns: readonly { offset: number; size: number; checksum: number }[];
  readonly rows: number;
}

export function packRuns(runs: readonly Run[]): Uint8Array {
  // A reader may have widened some of them since they were put together, with nothing but NULLs.
  const widest = largestOf(runs, ({ table }) => table.columns.length) ?? runs[0];
  const kinds = widest.table.columns.map((column) => column.kind);
  const listed = runs.map(({ id, table, tombstones, bytes }) => ({ id, rows: table.length, tombstones, bytes }));
  return briefly(() =>
    packBlock(listed, concatTables(runs.map((run) => withNullColumns(run.table, kinds))).columns.map(packColumn)),
  );
}

/** Each of the `columns` is the parts of a packed one, with the rows of all the runs. */
export function packBlock(runs: readonly Listed[], columns: readonly (readonly ArrayBufferView[])[]): Uint8Array {
  const header = [
    Uint32Array.of(0, 0, runs.length, columns.length),
    new Float64Array(runs.flatMap(({ id, rows, tombstones, bytes }) => [id, rows, tombstones.length, bytes])),
    new Uint32Array(2 * columns.length),
    concatRows(runs.map((run) => run.tombstones)),
  ];
  const block = laidOut([...header, ...columns.flat()]);
  const words = new Uint32Array(block.buffer);
  const headerBytes = sizeOfParts(header);
  let [offset, at] = [headerBytes, sizeOfParts(header.slice(0, 2)) / 4];
  for (const size of columns.map(sizeOfParts)) {
    words[at++] = size;
    words[at++] = crc32(block.subarray(offset, offset + size));
    offset += size;
  }
  words.set([headerBytes, crc32(block.subarray(8, headerBytes))]);
  return block;
}

/** The whole block must have been checked already, as a record or a message is. */
export function unpackRuns(given: Uint8Array): Run[] {
  const block = viewable(given);
  const header = headerIn(block);
  return runsOf(
    header,
    header.columns.map(({ offset, size }) => unpackColumn(block.subarray(offset, offset + size), header.rows)),
  );
}

/** A block's runs with only the `wanted` columns. Fails if what it reads is damaged. */
export async function readColumns(read: ReadRange, wanted: readonly number[]): Promise<Run[]> {
  const header = await readHeader(read);
  const columns = header.columns.map(async (place, index) =>
    wanted.includes(index) ? unpackColumn(checked(await read(place.offset, place.size), place), header.rows) : LEFT_OUT,
  );
  return runsOf(header, await Promise.all(columns));
}

/** An excerpt of one of a block's runs. Only its rows are unpacked. */
export async function readExcerpt(read: ReadRange, id: number, rows: Int32Array): Promise<Run[]> {
  const header = await readHeader(read);
  const index = header.runs.findIndex((run) => run.id === id);
  const start = sumOf(header.runs.slice(0, index), (run) => run.rows);
  const places = rows.map((row) => start + row);
  const [{ offset: first }] = header.columns;
  const all = await read(
    first,
    sumOf(header.columns, ({ size }) => size),
  );
  const columns = header.columns.map((place) => {
    const packed = checked(all.subarray(place.offset - first, place.offset - first + place.size), place);
    return copyColumn(unpackColumn(packed, header.rows, places));
  });
  return [new Run(id, { columns, length: rows.length }, NO_ROWS, { rows: header.runs[index].rows, offsets: rows })];
}

async function readHeader(read: ReadRange): Promise<Header> {
  const head = await read(0, HEAD_BYTES);
  const [headerBytes, checksum] = new PartReader(viewable(head)).next(Uint32Array, 2);
  const first = headerBytes <= head.length ? head : await read(0, headerBytes);
  if (crc32(first.subarray(8, headerBytes)) !== checksum) fail("corrupt", "a block's header fails its checksum");
  return headerIn(viewable(first));
}

function checked(bytes: Uint8Array, { checksum }: Header["columns"][number]): Uint8Array {
  return crc32(bytes) === checksum ? viewable(bytes) : fail("corrupt", "a part of a block fails its checksum");
}

function headerIn(block: Uint8Array): Header {
  const reader = new PartReader(block);
  const [headerBytes, , runCount, columnCount] = reader.next(Uint32Array, 4);
  const listed = Array.from({ length: runCount }, () => reader.next(Float64Array, 4));
  let end = headerBytes;
  const columns = Array.from({ length: columnCount }, () => {
    const [size, checksum] = reader.next(Uint32Array, 2);
    end += size;
    return { offset: end - size, size, checksum };
  });
  const all = reader.next(
    Int32Array,
    sumOf(listed, ([, , tombstones]) => tombstones),
  );
  let next = 0;
  const runs = listed.map(([id, rows, count, bytes]) => ({
    id,
    rows,
    bytes,
    tombstones: all.slice(next, (next += count)),
  }));
  return { runs, columns, rows: sumOf(runs, ({ rows }) => rows) };
}

function runsOf({ runs }: Header, columns: readonly Column[]): Run[] {
  let end = 0;
  return runs.map(({ id, rows, tombstones, bytes }) => {
    end += rows;
    const own = columns.map((column) => (column === LEFT_OUT ? column : sliceColumn(column, end - rows, end)));
    return new Run(id, { columns: own, length: rows }, tombstones, undefined, bytes);
  });
}
