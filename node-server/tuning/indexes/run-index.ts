import { firstWhere, upTo } from "../../../shared/base/collections.ts";
import { ROWS_PER_STEP, type Stepwise } from "../../../shared/base/runtime/stepwise.ts";
import { type KeyFilter, keyFilterOf } from "../../../shared/compute/indexes/key-filter.ts";
import type { Key } from "../../../shared/compute/indexes/sought.ts";
import { type KeySummary, markOf } from "../../../shared/compute/indexes/summary.ts";
import { type Column, takeColumn, valueAt } from "../../../shared/data/columns/column.ts";
import { hashRows } from "../../../shared/data/columns/hash.ts";
import { compareValues } from "../../../shared/data/columns/order.ts";
import { pickRows, rowsWith } from "../../../shared/data/columns/rows.ts";
import type { Stretch } from "../../../shared/data/runs/stretches.ts";
import { Attachments, type Run } from "../../storage/index.ts";
import { HashDirectory } from "./hash-directory.ts";
import { sortColumn } from "./sort-column.ts";
import { onWorkbench, type Workbench } from "./workbench.ts";

const MOST_MARKS = 17;
const OVERHEAD_BYTES = 600;

/**
 * One column of one run, as its rows in the order of their keys, with NULLs last. A run never changes, and so neither
 * does its index: an append is a new run, and which rows a version has deleted is the chunk's business.
 *
 *     column  7 3 7 NULL 3 7
 *     order   1 4 0 2 5 3        held as ~1 4 ~0 2 5 ~3, since a key's first row is marked by its complement
 *
 * A range is found by binary search, and a key through a hash directory. A further row with the same key costs 4 bytes.
 */
export class RunIndex {
  private constructor(
    private readonly column: Column,
    private readonly order: Int32Array,
    /** The place at which the NULLs begin. */
    readonly known: number,
    private readonly distinct: number,
    private readonly directory: HashDirectory,
    private filter?: KeyFilter,
  ) {}

  static of(column: Column): Stepwise<RunIndex> {
    return onWorkbench(column.length, (bench) => RunIndex.build(column, bench));
  }

  private static *build(column: Column, bench: Workbench): Stepwise<RunIndex> {
    const { order, isFirst } = yield* sortColumn(column, bench);
    const firsts = rowsWith(isFirst, 1, bench.labels);
    const hashes = bench.spareRows.subarray(0, firsts.length);
    for (let from = 0; from < firsts.length; from += ROWS_PER_STEP) {
      yield;
      hashes.set(hashesAt(column, pickRows(order, firsts.subarray(from, from + ROWS_PER_STEP))), from);
    }
    yield;
    const filter = keyFilterOf(hashes);
    yield;
    for (let key = 0; key < firsts.length; key++) order[firsts[key]] = ~order[firsts[key]];
    if (isFirst.length < order.length) order[isFirst.length] = ~order[isFirst.length];
    return new RunIndex(column, order, isFirst.length, firsts.length, new HashDirectory(hashes, firsts), filter);
  }

  get length(): number {
    return this.order.length;
  }

  get bytes(): number {
    return OVERHEAD_BYTES + this.order.byteLength + this.directory.bytes;
  }

  rowAt(place: number): number {
    return this.order[place] ^ (this.order[place] >> 31);
  }

  /** The first place whose key is at least `key`, or with `isAfter` greater. */
  placeOf(key: Key, isAfter: boolean): number {
    return firstWhere(0, this.known, (place) => Math.sign(compareValues(this.keyAt(place), key)) >= +isAfter);
  }

  /** The places of the rows of each key that may have one of the hashes, in the order of the keys. */
  stretchesOf(hashes: Int32Array): Stretch[] {
    const stretches: Stretch[] = [];
    for (const place of this.directory.placesOf(hashes)) stretches.push(this.tiesAt(place));
    return stretches;
  }

  /** The places of all the rows that equal the row at `place`. */
  tiesAt(place: number): Stretch {
    const { order } = this;
    let [from, to] = [place, place + 1];
    while (order[from] >= 0) from--;
    while (to < order.length && order[to] >= 0) to++;
    return [from, to];
  }

  /**
   * Describes the index for the coordinator. The filter is handed over and not kept, as only the coordinator reads it.
   */
  summary(): KeySummary {
    const { column, length, known, distinct, bytes } = this;
    const count = Math.min(known, MOST_MARKS);
    const marks = upTo(count).map((mark) =>
      markOf(this.keyAt(Math.round((mark * (known - 1)) / Math.max(1, count - 1)))),
    );
    const filter = this.filter ?? keyFilterOf(hashesAt(column, this.firstRows(known)));
    this.filter = undefined;
    return { rows: length, nulls: length - known, distinct, marks, filter, bytes };
  }

  private keyAt(place: number): Key {
    return valueAt(this.column, this.rowAt(place)) ?? 0;
  }

  /** One row for each key before the place `end`. */
  private firstRows(end: number): Int32Array {
    const { order } = this;
    const rows = new Int32Array(this.distinct + 1);
    let count = 0;
    for (let place = 0; place < end; place++) if (order[place] < 0) rows[count++] = ~order[place];
    return rows.subarray(0, count);
  }
}

/** The indexes of each run, by column. */
export const INDEXES = new Attachments<RunIndex>();

/** The index of a column of a run, built at once if it is missing. */
export function indexOf(run: Run, column: number): RunIndex {
  return INDEXES.get(run, column, () => RunIndex.of(run.table.columns[column]));
}

function hashesAt(column: Column, rows: Int32Array): Int32Array {
  return hashRows({ columns: [takeColumn(column, rows)], length: rows.length });
}
