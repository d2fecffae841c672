/** What the coordinator knows of the rows that nodes have staged. It takes the same memory however many they are. */

import { numberColumn, takeNumbers } from "../../../shared/data/columns/column.ts";
import { KeyTable } from "../../../shared/data/columns/key-table.ts";
import { RowList } from "../../../shared/data/columns/rows.ts";
import { bytesOf, bytesPerRow, coordinatesOf, sizesOf, type Table } from "../../../shared/data/columns/table.ts";
import { cellsOf } from "../../../shared/data/geometry/routes.ts";
import { directoryRows } from "../../../shared/data/key-directory.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import { rowsOfNewChunk, type Snapshot, stepBytesIn } from "../../storage/index.ts";
import type { Forecast } from "./groups.ts";
import { Sample } from "./sample.ts";

/** A block that a node has staged. Its rows have the ordinals from `start` up to `end`. */
export interface Block {
  readonly id: number;
  readonly node: number;
  readonly start: number;
  readonly end: number;
  readonly bytes: number;
}

/** A small block is dealt within the processor's cache. Each makes a packet for each group, so they grow with the load. */
const [LEAST_BLOCK_ROWS, BLOCK_SHARE] = [32_768, 1 / 128];

export class Staged {
  readonly blocks: Block[] = [];
  rows = 0;
  bytes = 0;
  private deletes = 0;
  /** What the rows' entries in the key directory take. */
  private entryBytes = 0;
  /** Of the rows that are no deletes. Its columns are the position, the row's size, and for a keyed array the key's hash. */
  private readonly sample = new Sample();
  private readonly cells = new KeyTable();
  private readonly cellRows: Float64Array[][] = [];
  /** A bit for each row that a key directory has found not to end up stored. */
  private dropped?: Uint8Array;

  /** Notes some rows, of which those `arriving` are no deletes, and returns the block that they are added to. */
  add({ schema, directory }: ArrayEntry, table: Table, arriving: Table, snapshot: Snapshot): Block {
    const rank = schema.dimensions.length;
    const bytes = bytesOf(table);
    const block = this.blockFor(table.length, bytes, snapshot);
    this.rows = block.end;
    this.bytes += bytes;
    this.deletes += table.length - arriving.length;
    const chunkCount = Math.max(this.rows / rowsOfNewChunk(snapshot, this.rows), this.bytes / stepBytesIn(snapshot));
    this.sample.add(arriving, chunkCount, (picked) => {
      const columns = [...picked.columns.slice(0, rank), numberColumn(sizesOf(picked))];
      if (directory === undefined) return { columns, length: picked.length };
      const entries = directoryRows(schema, picked);
      this.entryBytes += table.length * Math.max(8 * entries.columns.length, bytesPerRow(entries));
      return { columns: [...columns, entries.columns[0]], length: picked.length };
    });
    return block;
  }

  drop(ordinals: Float64Array): void {
    const bits = (this.dropped ??= new Uint8Array(Math.ceil(this.rows / 8)));
    for (const ordinal of ordinals) bits[Math.floor(ordinal / 8)] |= 1 << (ordinal % 8);
  }

  /** The block's rows that are not dropped, by their places in it. Undefined if those are all. */
  keptIn({ start, end }: Block): Int32Array | undefined {
    const { dropped: bits } = this;
    if (!bits) return undefined;
    const kept = new RowList();
    for (let ordinal = start; ordinal < end; ordinal++)
      if ((bits[Math.floor(ordinal / 8)] & (1 << (ordinal % 8))) === 0) kept.push(ordinal - start);
    return kept.length < end - start ? kept.rows : undefined;
  }

  private blockFor(length: number, bytes: number, snapshot: Snapshot): Block {
    const { blocks, rows } = this;
    const last = blocks.at(-1);
    const mostRows = Math.min(snapshot.settings["batch.slice_rows"], Math.max(LEAST_BLOCK_ROWS, BLOCK_SHARE * rows));
    const end = rows + length;
    if (last && last.end - last.start < mostRows && last.bytes + bytes <= stepBytesIn(snapshot))
      return (blocks[blocks.length - 1] = { ...last, end, bytes: last.bytes + bytes });
    const block = { id: snapshot.context.nextId(), node: blocks.length % snapshot.nodeCount, start: rows, end, bytes };
    blocks.push(block);
    return block;
  }

  /** Keeps and returns the position of one row from each cell of the grid that is met for the first time. */
  meetCells({ schema: { dimensions } }: ArrayEntry, table: Table): Float64Array[] {
    const coordinates = coordinatesOf(table, dimensions.length);
    const known = this.cells.size;
    const cells = this.cells.intern(cellsOf(dimensions, coordinates));
    const firsts = new RowList();
    for (let row = 0; row < cells.length; row++) if (cells[row] === known + firsts.length) firsts.push(row);
    const positions = coordinates.map((values) => takeNumbers(values, firsts.rows));
    if (firsts.length > 0) this.cellRows.push(positions);
    return positions;
  }

  forecastOfDirectory(rank: number): Forecast {
    const { rows, deletes, entryBytes, sample } = this;
    const hashes = coordinatesOf(sample.rows, rank + 2).slice(-1);
    // Even an empty directory must be dealt the deletes, as only its homes can say that they are dropped.
    const cellRows = [[new Float64Array(1)]];
    return { rows, deletes, rowBytes: entryBytes / rows, sample: hashes, weight: sample.weight, cellRows };
  }

  forecastOfArray(rank: number): Forecast {
    const { rows, deletes, bytes, sample, cellRows } = this;
    const columns = coordinatesOf(sample.rows, rank + 1);
    const rowBytes = bytes / rows;
    // A row of several times the mean size counts as so many, so chunks are cut smaller where rows are wide.
    const picks = new RowList();
    for (const [row, size] of columns[rank].entries())
      for (let count = Math.max(1, Math.floor(size / rowBytes)); count > 0; count--) picks.push(row);
    const positions = columns.slice(0, rank).map((values) => takeNumbers(values, picks.rows));
    return { rows, deletes, rowBytes, sample: positions, weight: sample.weight, cellRows };
  }
}
