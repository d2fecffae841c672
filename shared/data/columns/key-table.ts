import { fail } from "../../base/errors.ts";
import { asNumbers, type Column, codedColumn, type NumberColumn, numberColumn, sliceColumn, takeColumn } from "./column.ts";
import { hashRows } from "./hash.ts";
import { labelRows } from "./label-rows.ts";
import { pickRows } from "./rows.ts";
import { type Table, takeRows } from "./table.ts";
import { NOT_FOUND, respread, TextTable } from "./text-table.ts";

export { NOT_FOUND };

/** One column of the keys, with room for more. A text is held as its number in `texts`. */
interface KeyColumn {
  numbers: NumberColumn;
  readonly texts?: TextTable;
}

/**
 * Numbers distinct rows 0, 1, 2… in order of first appearance: a hash table whose keys are rows of columns.
 * NULL equals NULL here, as in `GROUP BY`.
 */
export class KeyTable {
  size = 0;
  /** Open addressing. A slot is a hash, and then a key's number plus one, or 0 where it is free. */
  private slots = new Int32Array(0);
  private columns: KeyColumn[] = [];

  /** Roughly what it takes in memory. */
  get bytes(): number {
    return this.columns.reduce(
      (sum, { numbers, texts }) => sum + numbers.length * (numbers.low ? 16 : 8) + (texts?.bytes ?? 0),
      this.slots.byteLength,
    );
  }

  /** The distinct rows so far, in the order of their numbers. */
  get keys(): Table {
    return this.keysAt((column) => sliceColumn(column, 0, this.size), this.size);
  }

  /** The keys with the given numbers. That costs nothing for the others. */
  take(numbers: Int32Array): Table {
    return this.keysAt((column) => takeColumn(column, numbers), numbers.length);
  }

  /** The number of each row, adding those that are new. */
  intern(rows: Table): Int32Array {
    if (rows.columns.length === 0) {
      // Rows with no columns are all one row.
      this.size ||= Math.min(1, rows.length);
      return new Int32Array(rows.length);
    }
    return this.onceForEqualRows(rows, true);
  }

  /** The number of each row, or `NOT_FOUND`. */
  find(rows: Table): Int32Array {
    if (this.size === 0) return new Int32Array(rows.length).fill(NOT_FOUND);
    return rows.columns.length === 0 ? new Int32Array(rows.length) : this.onceForEqualRows(rows, false);
  }

  private keysAt(pick: (column: Column) => Column, length: number): Table {
    const columns = this.columns.map(({ numbers, texts }) => {
      const own = asNumbers(pick(numbers));
      return texts ? codedColumn(texts.texts, new Int32Array(own.values), own.nulls) : own;
    });
    return { columns, length };
  }

  private onceForEqualRows(rows: Table, adds: boolean): Int32Array {
    const { labels, firsts } = labelRows(rows.columns) ?? {};
    if (!labels || !firsts || firsts.length === rows.length) return this.search(rows, adds);
    return pickRows(this.search(takeRows(rows, firsts), adds), labels);
  }

  private search({ columns, length }: Table, adds: boolean): Int32Array {
    const theirs = columns.map((column, i) => this.asNumbers(column, i, adds));
    if (adds) this.makeRoom(theirs, length);
    const mine = this.columns.map(({ numbers }) => numbers);
    const { slots } = this;
    const mask = slots.length - 2;
    const numbers = hashRows({ columns: theirs, length });
    for (let row = 0; row < length; row++) {
      const hash = numbers[row];
      let slot = hash & mask;
      while (slots[slot + 1] !== 0 && !(slots[slot] === hash && areEqual(mine, slots[slot + 1] - 1, theirs, row)))
        slot = (slot + 2) & mask;
      if (slots[slot + 1] === 0 && adds) {
        copyRow(theirs, row, mine, this.size);
        slots[slot] = hash;
        slots[slot + 1] = ++this.size;
      }
      numbers[row] = slots[slot + 1] - 1;
    }
    return numbers;
  }

  private asNumbers(column: Column, index: number, adds: boolean): NumberColumn {
    const empty = (): NumberColumn => numberColumn(new Float64Array(0));
    const own = (this.columns[index] ??= { numbers: empty(), ...(column.kind === "string" && { texts: new TextTable() }) });
    if (column.kind === "number") return column;
    const texts = own.texts ?? fail("internal", "a key of numbers is given strings");
    return numberColumn(new Float64Array(texts.numbersOf(column.texts, column.codes, adds)), column.nulls);
  }

  /** Makes sure that `count` more rows like `incoming` could be added, so that the search need not check. */
  private makeRoom(incoming: readonly NumberColumn[], count: number): void {
    let capacity = Math.max(8, this.slots.length / 4);
    while (capacity < this.size + count) capacity *= 2;
    if (4 * capacity > this.slots.length) this.slots = respread(this.slots, 4 * capacity);
    for (const [i, own] of this.columns.entries()) {
      const { values, low, nulls } = own.numbers;
      own.numbers = numberColumn(
        grown(values, Float64Array, capacity),
        nulls || incoming[i].nulls ? grown(nulls, Uint8Array, capacity) : null,
        low || incoming[i].low ? grown(low, Float64Array, capacity) : null,
      );
    }
  }
}

function areEqual(mine: readonly NumberColumn[], key: number, theirs: readonly NumberColumn[], row: number): boolean {
  for (let i = 0; i < mine.length; i++) {
    const a = mine[i];
    const b = theirs[i];
    if (a.values[key] !== b.values[row] && !(Number.isNaN(a.values[key]) && Number.isNaN(b.values[row]))) return false;
    if ((a.low === null ? 0 : a.low[key]) !== (b.low === null ? 0 : b.low[row])) return false;
    if ((a.nulls === null ? 0 : a.nulls[key]) !== (b.nulls === null ? 0 : b.nulls[row])) return false;
  }
  return true;
}

function copyRow(theirs: readonly NumberColumn[], row: number, mine: readonly NumberColumn[], key: number): void {
  for (let i = 0; i < mine.length; i++) {
    const from = theirs[i];
    const to = mine[i];
    to.values[key] = from.values[row];
    if (to.low !== null && from.low !== null) to.low[key] = from.low[row];
    if (to.nulls !== null && from.nulls !== null) to.nulls[key] = from.nulls[row];
  }
}

function grown<T extends Uint8Array | Float64Array>(array: T | null, Type: new (length: number) => T, capacity: number): T {
  if (array?.length === capacity) return array;
  const larger = new Type(capacity);
  if (array) larger.set(array);
  return larger;
}
