import { atOnce, type Stepwise } from "../../base/runtime/stepwise.ts";
import { type Column, isNull } from "./column.ts";
import { type Frame, materialize } from "./frame.ts";
import { labelRows } from "./label-rows.ts";
import { compareBy, type SortKey, sortedRows } from "./order.ts";
import { allRows } from "./rows.ts";
import { bytesOf, concatTables, type Table, takeRows, withTrimmedTexts } from "./table.ts";

/** Sorting has a fixed cost, so it waits for this many rows more than are wanted. */
const SLACK_ROWS = 256;

/**
 * Keeps the first `limit` rows of an order, among all that it is given. Once it has that many, the last of them is a
 * bar: a row whose first key comes after it is dropped before its other columns are computed.
 */
export class TopRows {
  length = 0;
  bytes = 0;
  private readonly parts: Table[] = [];
  /** The first key of the rows that were last kept. */
  private bar?: Column;

  constructor(
    private readonly width: number,
    private readonly order: readonly SortKey[],
    private readonly limit: number,
  ) {}

  add(frame: Frame): void {
    const { bar, order } = this;
    const passing = bar ? frame.subset(rowsUpTo(bar, frame.column(order[0].column), order[0])) : frame;
    if (passing.length === 0) return;
    this.hold(materialize(passing, this.width));
    if (order.length > 0 && this.length > 2 * this.limit + SLACK_ROWS) this.hold(atOnce(this.takeSorted()));
  }

  /** Hands over its rows in order. It must have some. Later rows must still pass the bar. */
  *takeSorted(): Stepwise<Table> {
    const all = this.takeAll();
    const sorted = takeRows(all, (yield* sortedRows(all, this.order)).subarray(0, this.limit));
    if (sorted.length === this.limit && this.limit > 0) this.bar = sorted.columns[this.order[0].column];
    return sorted;
  }

  /** Hands over its rows as they are, which may be more than `limit`. It must have some. */
  takeAll(): Table {
    [this.length, this.bytes] = [0, 0];
    return concatTables(this.parts.splice(0));
  }

  private hold(table: Table): void {
    this.parts.push(withTrimmedTexts(table));
    this.length += table.length;
    this.bytes += bytesOf(table);
  }
}

/** The rows of `column` that may not come after the last of `bar`. */
function rowsUpTo(bar: Column, column: Column, key: SortKey): Int32Array {
  const last = bar.length - 1;
  const rows = new Int32Array(column.length);
  let count = 0;
  if (column.kind === "number" && bar.kind === "number" && !column.nulls && !isNull(bar, last)) {
    const [{ values }, sign] = [column, key.descending ? -1 : 1];
    const most = sign * bar.values[last];
    for (let row = 0; row < values.length; row++) if (!(sign * values[row] > most)) rows[count++] = row;
  } else {
    const { labels = allRows(column.length), firsts = labels } = labelRows([column]) ?? {};
    const passes = new Uint8Array(firsts.length);
    for (let label = 0; label < firsts.length; label++)
      passes[label] = +(compareBy(key, column, firsts[label], bar, last) <= 0);
    for (let row = 0; row < labels.length; row++) if (passes[labels[row]] === 1) rows[count++] = row;
  }
  return rows.subarray(0, count);
}
