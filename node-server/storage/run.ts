import { sumOf } from "../../shared/base/collections.ts";
import { type Column, copyColumn, LEFT_OUT, takeColumn } from "../../shared/data/columns/column.ts";
import { NO_ROWS } from "../../shared/data/columns/rows.ts";
import { bytesOf, type Table, withDictionaries, withNullColumns } from "../../shared/data/columns/table.ts";
import type { Origin } from "../../shared/data/runs/excerpts.ts";
import type { KdTree } from "../../shared/data/runs/kd-tree.ts";
import { PlaceFilter } from "../../shared/data/runs/place-filter.ts";
import { Strips, sameAxes } from "../../shared/data/runs/strips.ts";
import type { RunOrder, SortAxes } from "../../shared/data/schema.ts";
import type { RunSummary } from "../../shared/wire/protocol/messages.ts";

/**
 * An immutable step in a chunk's life: some sorted rows, and the deletion of some rows of earlier runs.
 * A row's *place* is its number among the rows of all the chunk's runs, oldest first.
 */
export class Run {
  /** Called with the bytes that the run gains or loses in memory after it is made. */
  onGrowth?: (bytes: number) => void;
  /** How often a place was sought in the run and not found, which decides when it gets a filter. */
  searchesInVain = 0;
  /** What trees would have spared its searches, which decides when it gets one. */
  searchWaste = 0;
  /** By the names that their makers gave them. */
  trees?: Map<string, KdTree>;
  private filter?: PlaceFilter;
  /** Which places are deleted in the chunk that ends with this run. `chunkOf` fills it in on first use. */
  dead?: Uint8Array | null;
  private readonly strips: Strips[] = [];
  private grownBytes = 0;

  constructor(
    readonly id: number,
    /** A column that has not been read from the disk is `LEFT_OUT`. */
    public table: Table,
    /** The places that it deletes. */
    readonly tombstones: Int32Array,
    /** Set if it is only an excerpt of the run with its id. */
    readonly origin?: Origin,
    /** With all its columns, as `bytesOf` counts. */
    readonly bytes = bytesOf(table) + tombstones.byteLength,
  ) {}

  /** A run that is to be stored. Each of its columns of strings gets a dictionary. */
  static of(id: number, table: Table, tombstones: Int32Array): Run {
    return new Run(id, withDictionaries(table), tombstones);
  }

  /** Whether the given columns are in memory, or by default all. */
  has(columns?: readonly number[]): boolean {
    const own = this.table.columns;
    return columns ? columns.every((column) => own[column] !== LEFT_OUT) : !own.includes(LEFT_OUT);
  }

  /** Takes the columns that it lacks from another reading of the same run. */
  adopt({ table: { columns, length } }: Run): void {
    const both = this.table.columns.map((own, i) => (own === LEFT_OUT ? (columns[i] ?? own) : own));
    this.table = { columns: both, length };
  }

  /** The size of the columns that are in memory. */
  get residentBytes(): number {
    return sumOf(this.arrays, ({ byteLength }) => byteLength);
  }

  get summary(): RunSummary {
    return { id: this.id, rows: this.table.length, tombstones: this.tombstones.length, bytes: this.bytes };
  }

  /** The buffers that hold the run's numbers, none of which can be freed while the run lives. */
  get buffers(): ArrayBufferLike[] {
    return [...new Set(this.arrays.map(({ buffer }) => buffer))];
  }

  /** What the run takes in memory besides its `buffers`. */
  get otherBytes(): number {
    const searched = [...this.strips, ...(this.trees?.values() ?? [])];
    return (
      this.grownBytes + (this.dead?.length ?? 0) + sumOf(searched, ({ bytes }) => bytes) + (this.filter?.bytes ?? 0)
    );
  }

  /** A run that is a small part of its block is copied out, or it would keep all the block in memory. */
  detached(): Run {
    if (sumOf(this.buffers, ({ byteLength }) => byteLength) <= 1.25 * this.residentBytes) return this;
    const { columns, length } = this.table;
    return new Run(
      this.id,
      { columns: columns.map((column) => (column === LEFT_OUT ? column : copyColumn(column))), length },
      this.tombstones.slice(),
      undefined,
      this.bytes,
    );
  }

  /** Some of its rows, with the columns that are in memory. */
  excerpt(rows: Int32Array): Run {
    const { columns, length } = this.table;
    const own = columns.map((column) => (column === LEFT_OUT ? column : takeColumn(column, rows)));
    return new Run(this.id, { columns: own, length: rows.length }, NO_ROWS, { offsets: rows, rows: length }, 0);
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

  /** Counts something that is kept for as long as the run is. */
  grow(bytes: number): void {
    this.grownBytes += bytes;
    this.onGrowth?.(bytes);
  }

  keepTree(name: string, tree: KdTree): KdTree {
    (this.trees ??= new Map()).set(name, tree);
    this.searchWaste = 0;
    this.onGrowth?.(tree.bytes);
    return tree;
  }

  /** The run's filter of places, made on first use. The strips must be those that the run is sorted into. */
  filterOf({ ys, xs }: Strips): PlaceFilter {
    if (this.filter) return this.filter;
    this.filter = new PlaceFilter(ys, xs);
    this.onGrowth?.(this.filter.bytes);
    return this.filter;
  }

  private get arrays(): ArrayBufferView[] {
    const arrays: (ArrayBufferView | null)[] = [this.tombstones];
    for (const column of this.table.columns) {
      if (column === LEFT_OUT) continue;
      if (column.kind === "string") arrays.push(column.codes, column.texts.offsets, column.texts.bytes, column.nulls);
      else arrays.push(column.values, column.low, column.nulls);
    }
    return arrays.filter((array): array is ArrayBufferView => array !== null && array.byteLength > 0);
  }
}
