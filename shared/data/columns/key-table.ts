import { type Column, isNull, numberColumn, sliceColumn, stringColumn } from "./column.ts";
import { hashRows } from "./hash.ts";
import { compareCells } from "./order.ts";
import { STRING_OVERHEAD_BYTES, type Table } from "./table.ts";

export const NOT_FOUND = -1;

/**
 * Numbers distinct rows 0, 1, 2… in order of first appearance: a hash table whose keys are rows of columns.
 * NULL equals NULL here, as in `GROUP BY`.
 */
export class KeyTable {
  size = 0;
  /** Open addressing. Holds a key's number plus one, or 0 where the slot is free. */
  private slots = new Int32Array(0);
  private hashes = new Int32Array(0);
  private columns: Column[] = [];
  private textBytes = 0;

  /** Roughly what it takes in memory. */
  get bytes(): number {
    return this.slots.byteLength + this.hashes.length * (4 + 8 * this.columns.length) + this.textBytes;
  }

  /** The distinct rows so far, in the order of their numbers. */
  get keys(): Table {
    return { columns: this.columns.map((column) => sliceColumn(column, 0, this.size)), length: this.size };
  }

  /** The number of each row, adding those that are new. */
  intern(rows: Table): Int32Array {
    // Rows with no columns are all one row.
    if (rows.columns.length === 0 && rows.length > 1) {
      this.intern({ columns: [], length: 1 });
      return new Int32Array(rows.length);
    }
    this.makeRoom(rows);
    const numbers = hashRows(rows);
    for (let row = 0; row < rows.length; row++) {
      const slot = this.slotOf(rows, row, numbers[row]);
      if (this.slots[slot] === 0) this.slots[slot] = this.append(rows, row, numbers[row]);
      numbers[row] = this.slots[slot] - 1;
    }
    return numbers;
  }

  /** The number of each row, or `NOT_FOUND`. */
  find(rows: Table): Int32Array {
    const numbers = hashRows(rows);
    if (this.size === 0) return numbers.fill(NOT_FOUND);
    for (let row = 0; row < rows.length; row++) numbers[row] = this.slots[this.slotOf(rows, row, numbers[row])] - 1;
    return numbers;
  }

  private slotOf(rows: Table, row: number, hash: number): number {
    const mask = this.slots.length - 1;
    for (let slot = hash & mask; ; slot = (slot + 1) & mask) {
      const key = this.slots[slot] - 1;
      if (key === NOT_FOUND || (this.hashes[key] === hash && this.equals(key, rows, row))) return slot;
    }
  }

  private equals(key: number, rows: Table, row: number): boolean {
    for (let i = 0; i < this.columns.length; i++) {
      const mine = this.columns[i];
      const theirs = rows.columns[i];
      if (isNull(mine, key) !== isNull(theirs, row) || compareCells(mine, key, theirs, row) !== 0) return false;
    }
    return true;
  }

  private append(rows: Table, row: number, hash: number): number {
    const key = this.size;
    this.hashes[key] = hash;
    for (let i = 0; i < this.columns.length; i++) {
      const mine = this.columns[i];
      const theirs = rows.columns[i];
      if (mine.kind === "number" && theirs.kind === "number") mine.values[key] = theirs.values[row];
      else if (mine.kind === "string" && theirs.kind === "string") {
        mine.values[key] = theirs.values[row];
        this.textBytes += theirs.values[row].length + STRING_OVERHEAD_BYTES;
      }
      if (mine.low && theirs.low) mine.low[key] = theirs.low[row];
      if (mine.nulls && theirs.nulls) mine.nulls[key] = theirs.nulls[row];
    }
    return ++this.size;
  }

  /** Makes sure that every row of `rows` could be added, so that the loop above need not check. */
  private makeRoom(rows: Table): void {
    let capacity = Math.max(8, this.hashes.length);
    while (capacity < this.size + rows.length) capacity *= 2;
    this.columns = rows.columns.map((incoming, i) => widened(this.columns[i], incoming, capacity));
    if (capacity === this.hashes.length) return;
    this.hashes = grown(this.hashes, Int32Array, capacity);
    this.slots = new Int32Array(capacity * 2);
    const mask = this.slots.length - 1;
    for (let key = 0; key < this.size; key++) {
      let slot = this.hashes[key] & mask;
      while (this.slots[slot] !== 0) slot = (slot + 1) & mask;
      this.slots[slot] = key + 1;
    }
  }
}

/** `column` with room for `capacity` values of the kind that `incoming` holds. */
function widened(column: Column | undefined, incoming: Column, capacity: number): Column {
  const nulls = column?.nulls || incoming.nulls ? grown(column?.nulls, Uint8Array, capacity) : null;
  if (incoming.kind === "string") return stringColumn(column?.kind === "string" ? column.values : [], nulls);
  const low = column?.low || incoming.low ? grown(column?.low, Float64Array, capacity) : null;
  return numberColumn(grown(column?.kind === "number" ? column.values : null, Float64Array, capacity), nulls, low);
}

function grown<T extends Uint8Array | Int32Array | Float64Array>(
  array: T | null | undefined,
  Type: new (length: number) => T,
  capacity: number,
): T {
  if (array?.length === capacity) return array;
  const larger = new Type(capacity);
  if (array) larger.set(array);
  return larger;
}
