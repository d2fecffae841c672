import { indexes } from "../../shared/collections.ts";
import { type Column, takeColumn, valueAt } from "../../shared/columns/column.ts";
import type { Dictionary } from "../../shared/columns/dictionary.ts";
import { hashRows } from "../../shared/columns/hash.ts";
import { compareCells } from "../../shared/columns/order.ts";
import { concatRows, pickRows, rowsWith } from "../../shared/columns/rows.ts";
import { keyFilterOf } from "../../shared/indexes/key-filter.ts";
import { type KeySummary, listsEachKey, markOf } from "../../shared/indexes/summary.ts";
import type { SortedColumn } from "./sort-column.ts";

const BLOCK_ROWS = 16;
const MOST_MARKS = 17;

/**
 * One column of one run, as its rows in the order of their keys. A run never changes, and so neither does its index:
 * an append is a new run, and which rows a version has deleted is the chunk's business.
 *
 * A search goes through a short list of *heads* first, as each step through the order is a load from anywhere. Where
 * keys repeat, the heads are all the distinct keys, and a further row with the same key costs 4 bytes:
 *
 *     column  7 3 7 NULL 3 7      order  1 4 0 2 5 3      heads 3 7      starts 0 2 5
 */
export class RunIndex {
  readonly order: Int32Array;
  /** The place in the order at which the NULLs begin. */
  readonly known: number;
  private readonly distinct: number;
  private readonly hasEachKey: boolean;
  private readonly heads: Column;
  /** The place of each head, and then `known`. */
  private readonly starts: Int32Array;

  constructor(
    private readonly column: Column,
    { order, isFirst }: SortedColumn,
  ) {
    const firsts = rowsWith(isFirst, 1);
    this.order = order;
    this.known = isFirst.length;
    this.distinct = firsts.length;
    this.hasEachKey = listsEachKey(order.length, firsts.length);
    const blocks = (): number[] => indexes(Math.ceil(this.known / BLOCK_ROWS)).map((block) => block * BLOCK_ROWS);
    this.starts = concatRows([this.hasEachKey ? firsts : blocks(), [this.known]]);
    this.heads = takeColumn(column, pickRows(order, this.starts.subarray(0, -1)));
  }

  get bytes(): number {
    return 400 + this.order.byteLength + this.starts.length * (this.column.low ? 20 : 12);
  }

  /** The first place whose key is at least that in `keys` at `key`, or with `isAfter` greater. */
  placeOf(keys: Column, key: number, isAfter: boolean): number {
    const { column, heads, order, starts } = this;
    const least = +isAfter;
    let [low, high] = [0, starts.length - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (Math.sign(compareCells(heads, middle, keys, key)) < least) low = middle + 1;
      else high = middle;
    }
    if (this.hasEachKey || low === 0) return starts[low];
    [low, high] = [starts[low - 1] + 1, starts[low]];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (Math.sign(compareCells(column, order[middle], keys, key)) < least) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** The places of all the rows that equal the row at `place`. */
  tiesAt(place: number): [from: number, to: number] {
    const { column, order, known } = this;
    if (place >= known) return [known, order.length];
    return [this.placeOf(column, order[place], false), this.placeOf(column, order[place], true)];
  }

  /** Undefined if few keys repeat. */
  dictionary(): Dictionary | undefined {
    const { column, order, starts, known } = this;
    if (!this.hasEachKey) return undefined;
    const firsts = known < order.length ? starts : starts.subarray(0, -1);
    const codes = new Int32Array(order.length);
    for (let code = 0; code < firsts.length; code++) {
      const end = code + 1 < starts.length ? starts[code + 1] : order.length;
      for (let place = starts[code]; place < end; place++) codes[order[place]] = code;
    }
    return { keys: takeColumn(column, pickRows(order, firsts)), codes };
  }

  summary(): KeySummary {
    const { column, order, known, distinct, bytes } = this;
    const count = Math.min(known, MOST_MARKS);
    const marks = indexes(count).map((mark) =>
      markOf(valueAt(column, order[Math.round((mark * (known - 1)) / Math.max(1, count - 1))]) ?? 0),
    );
    const keys = this.hasEachKey ? this.heads : column;
    const filter = keyFilterOf(hashRows({ columns: [keys], length: keys.values.length }), distinct);
    return { rows: order.length, nulls: order.length - known, distinct, marks, filter, bytes };
  }
}
