import { must } from "../../base/errors.ts";
import { blank } from "../../base/workspace.ts";
import {
  asStrings,
  type Column,
  codedColumn,
  type NumberColumn,
  numberColumn,
  sliceColumn,
  takeColumn,
  takeNumbers,
} from "./column.ts";
import { hashKeys } from "./hash.ts";
import { labelRows } from "./label-rows.ts";
import { allRows, pickRows } from "./rows.ts";
import { fetchSlots, NOT_FOUND, SLOTS_AT_ONCE, withRoom } from "./slots.ts";
import { type Table, takeRows } from "./table.ts";
import { TextTable } from "./text-table.ts";

export { NOT_FOUND };

/**
 * One column of the keys, with room for more. A string is held as its number in `texts`. If it is the only column, that
 * is the key's number too, and `numbers` stays empty.
 */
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
  private slots: Int32Array = new Int32Array(0);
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
    const { size } = this;
    if (this.columns.some(({ texts }) => texts)) return this.take(allRows(size));
    return { columns: this.columns.map(({ numbers }) => sliceColumn(numbers, 0, size)), length: size };
  }

  /** The keys with the given numbers. That costs nothing for the others. */
  take(picks: Int32Array): Table {
    const columns = this.columns.map(({ numbers, texts }) => {
      if (!texts) return takeColumn(numbers, picks);
      const codes = this.columns.length === 1 ? picks : new Int32Array(takeNumbers(numbers.values, picks));
      const nulls = texts.nullNumber === NOT_FOUND ? null : new Uint8Array(codes.length);
      for (let row = 0; nulls && row < codes.length; row++) nulls[row] = +(codes[row] === texts.nullNumber);
      return codedColumn(texts.texts, codes, nulls);
    });
    return { columns, length: picks.length };
  }

  /** The number of each row, adding those that are new. */
  intern(rows: Table): Int32Array {
    if (rows.columns.length === 0) {
      // Rows with no columns are all one row.
      this.size ||= Math.min(1, rows.length);
      return blank(Int32Array, rows.length).fill(0);
    }
    return onceForEqualRows(rows.columns, (some) => this.search(some, true));
  }

  /** The number of each row, or `NOT_FOUND`. */
  find(rows: Table): Int32Array {
    if (this.size === 0) return new Int32Array(rows.length).fill(NOT_FOUND);
    if (rows.columns.length === 0) return new Int32Array(rows.length);
    return onceForEqualRows(rows.columns, (some) => this.search(some, false));
  }

  private search({ columns, length }: Table, adds: boolean): Int32Array {
    for (const [i, { kind }] of columns.entries())
      this.columns[i] ??= {
        numbers: numberColumn(new Float64Array(0)),
        texts: kind === "string" ? new TextTable() : undefined,
      };
    const textsOf = (index: number): TextTable => must(this.columns[index].texts, "a key's texts");
    if (columns.length === 1 && columns[0].kind === "string") {
      const numbers = textsOf(0).numbersOf(columns[0], adds);
      this.size = textsOf(0).size;
      return numbers;
    }

    const theirs = columns.map((column, i) => {
      if (column.kind === "number") return column;
      return numberColumn(
        new Float64Array(onceForEqualRows([column], (rows) => textsOf(i).numbersOf(asStrings(rows.columns[0]), adds))),
      );
    });
    if (adds) this.makeRoom(theirs, length);
    const mine = this.columns.map(({ numbers }) => numbers);
    const numbers = hashKeys({ columns: theirs, length });
    for (let start = 0; start < length; start += SLOTS_AT_ONCE) {
      const end = Math.min(length, start + SLOTS_AT_ONCE);
      fetchSlots(this.slots, numbers, start, end);
      for (let row = start; row < end; row++) numbers[row] = this.numberOf(numbers[row], mine, theirs, row, adds);
    }
    return numbers;
  }

  private numberOf(
    hash: number,
    mine: readonly NumberColumn[],
    theirs: readonly NumberColumn[],
    row: number,
    adds: boolean,
  ): number {
    const { slots } = this;
    const mask = slots.length - 2;
    let slot = hash & mask;
    for (; slots[slot + 1] !== 0; slot = (slot + 2) & mask)
      if (slots[slot] === hash && areEqual(mine, slots[slot + 1] - 1, theirs, row)) return slots[slot + 1] - 1;
    if (!adds) return NOT_FOUND;
    copyRow(theirs, row, mine, this.size);
    slots[slot] = hash;
    slots[slot + 1] = this.size + 1;
    return this.size++;
  }

  /** Makes sure that `count` more rows like `incoming` could be added, so that the search need not check. */
  private makeRoom(incoming: readonly NumberColumn[], count: number): void {
    this.slots = withRoom(this.slots, this.size + count);
    const capacity = this.slots.length / 4;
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

/** What `numbersOf` gives for all the rows. Where it is cheap to tell that some are equal, it is asked for only one of them. */
function onceForEqualRows(columns: readonly Column[], numbersOf: (rows: Table) => Int32Array): Int32Array {
  const rows = { columns, length: columns[0].length };
  const found = labelRows(columns);
  if (!found || found.firsts.length === rows.length) return numbersOf(rows);
  return pickRows(numbersOf(takeRows(rows, found.firsts)), found.labels);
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

function grown<T extends Uint8Array | Float64Array>(
  array: T | null,
  Type: new (length: number) => T,
  capacity: number,
): T {
  if (array?.length === capacity) return array;
  const larger = new Type(capacity);
  if (array) larger.set(array);
  return larger;
}
