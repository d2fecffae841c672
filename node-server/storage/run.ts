import { largestOf, sumOf } from "../../shared/base/collections.ts";
import { type Column, copyColumn } from "../../shared/data/columns/column.ts";
import { decodeTable, encodeTables, padded, viewable } from "../../shared/data/columns/encoding.ts";
import { concatRows } from "../../shared/data/columns/rows.ts";
import { bytesOf, sliceRows, type Table, withNullColumns } from "../../shared/data/columns/table.ts";
import type { Origin } from "../../shared/data/runs/excerpts.ts";
import { PlaceFilter } from "../../shared/data/runs/place-filter.ts";
import { Strips, sameAxes } from "../../shared/data/runs/strips.ts";
import type { RunOrder, SortAxes } from "../../shared/data/schema.ts";
import type { RunSummary } from "../../shared/wire/protocol/messages.ts";

/** A string that was decoded is a slice of a longer one, and takes this much more than `bytesOf` says. */
const SLICED_STRING_BYTES = 16;

/**
 * An immutable step in a chunk's life: some sorted rows, and the deletion of some rows of earlier runs.
 * A row's *place* is its number among the rows of all the chunk's runs, oldest first.
 */
export class Run {
  readonly bytes: number;
  /** Called with the bytes that the run gains or loses in memory after it is made. */
  onGrowth?: (bytes: number) => void;
  /** How many places have been sought in the run, which decides when it gets a filter. */
  placesSought = 0;
  private filter?: PlaceFilter;
  /** Which places are deleted in the chunk that ends with this run. `chunkOf` fills it in on first use. */
  dead?: Uint8Array | null;
  private readonly strips: Strips[] = [];

  constructor(
    readonly id: number,
    public table: Table,
    /** The places that it deletes. */
    readonly tombstones: Int32Array,
    /** Set if it is only an excerpt of the run with its id. */
    readonly origin?: Origin,
  ) {
    this.bytes = bytesOf(table) + tombstones.byteLength;
  }

  get summary(): RunSummary {
    return { id: this.id, rows: this.table.length, tombstones: this.tombstones.length, bytes: this.bytes };
  }

  /** The buffers that hold the run's numbers, none of which can be freed while the run lives. */
  get buffers(): ArrayBufferLike[] {
    const buffers = this.tombstones.length > 0 ? [this.tombstones.buffer] : [];
    for (const { values, low, nulls } of this.table.columns) {
      for (const array of [values, low, nulls])
        if (ArrayBuffer.isView(array) && array.buffer !== buffers.at(-1)) buffers.push(array.buffer);
    }
    return buffers;
  }

  /** What the run takes in memory besides its `buffers`. */
  get otherBytes(): number {
    const { columns, length } = this.table;
    const texts = columns.filter(({ kind }) => kind === "string");
    const textBytes = bytesOf({ columns: texts, length }) + texts.length * length * SLICED_STRING_BYTES;
    return textBytes + (this.dead?.length ?? 0) + sumOf(this.strips, ({ bytes }) => bytes) + (this.filter?.bytes ?? 0);
  }

  /** A run that is a small part of its block is copied out, or it would keep all the block in memory. */
  detached(): Run {
    if (sumOf(new Set(this.buffers), ({ byteLength }) => byteLength) <= 1.25 * this.bytes) return this;
    const { columns, length } = this.table;
    return new Run(this.id, { columns: columns.map(copyColumn), length }, this.tombstones.slice());
  }

  /** Gives it the columns that its array has gained, all NULL. Readers of earlier versions do not look at those. */
  widen(kinds: readonly Column["kind"][]): void {
    const gained = kinds.length - this.table.columns.length;
    if (gained <= 0) return;
    this.table = withNullColumns(this.table, kinds);
    this.onGrowth?.(9 * gained * this.table.length);
  }

  stripsAlong(axes: SortAxes, runOrder: RunOrder): Strips {
    for (const strips of this.strips) if (sameAxes(strips.axes, axes)) return strips;
    const strips = Strips.of(this.table, axes, this.origin ? undefined : runOrder.sortAxes);
    this.strips.push(strips);
    this.onGrowth?.(strips.bytes);
    return strips;
  }

  /** The run's filter of places, made on first use. The strips must be those that the run is sorted into. */
  filterOf({ ys, xs }: Strips): PlaceFilter {
    if (this.filter) return this.filter;
    this.filter = new PlaceFilter(ys, xs);
    this.onGrowth?.(this.filter.bytes);
    return this.filter;
  }
}

/**
 * Runs of one array as one block, for the disk or for a peer. All is little-endian, and aligned to 8 bytes:
 * f64 run count; f64 id, rows and tombstones for each run; every run's tombstones as i32; one table of all the rows.
 */
export function packRuns(runs: readonly Run[]): Uint8Array {
  const directory = new Float64Array([
    runs.length,
    ...runs.flatMap((run) => [run.id, run.table.length, run.tombstones.length]),
  ]);
  const tombstones = concatRows(runs.map((run) => run.tombstones));
  // A reader may have widened some of them since they were put together, with nothing but NULLs.
  const widest = largestOf(runs, ({ table }) => table.columns.length) ?? runs[0];
  const kinds = widest.table.columns.map((column) => column.kind);
  const tables = runs.map((run) => withNullColumns(run.table, kinds));
  return encodeTables(tables, [directory, tombstones]);
}

export function unpackRuns(bytes: Uint8Array): Run[] {
  const { buffer, byteOffset, length } = viewable(bytes);
  const [count] = new Float64Array(buffer, byteOffset, 1);
  const directory = new Float64Array(buffer, byteOffset + 8, 3 * count);
  const tombstoneCount = directory.reduce((sum, value, i) => (i % 3 === 2 ? sum + value : sum), 0);
  const tombstones = new Int32Array(buffer, directory.byteOffset + directory.byteLength, tombstoneCount);
  const rowsOffset = tombstones.byteOffset + padded(tombstones.byteLength);
  const table = decodeTable(new Uint8Array(buffer, rowsOffset, byteOffset + length - rowsOffset));
  const runs: Run[] = [];
  for (let i = 0, row = 0, tombstone = 0; i < directory.length; i += 3) {
    const rowsEnd = row + directory[i + 1];
    const tombstonesEnd = tombstone + directory[i + 2];
    runs.push(new Run(directory[i], sliceRows(table, row, rowsEnd), tombstones.subarray(tombstone, tombstonesEnd)));
    [row, tombstone] = [rowsEnd, tombstonesEnd];
  }
  return runs;
}
