import { KeyTable, NOT_FOUND } from "../../shared/columns/key-table.ts";
import { allRows } from "../../shared/columns/rows.ts";
import { concatTables, type Table, takeRows } from "../../shared/columns/table.ts";
import { encodeTable } from "../../shared/columns/to-arrow.ts";
import { checkLimit } from "../../shared/limits.ts";
import type { Changes, Sign } from "../../shared/protocol/messages.ts";

/** The changes to one store that have arisen on this node. Nothing is added once some have been taken. */
export class Backlog {
  private gained: Table[] = [];
  private lost: Table[] = [];
  private values = 0;
  private isNet = false;

  add(table: Table, sign: Sign): void {
    this.values += table.length * table.columns.length;
    checkLimit(
      this.values,
      "changedValues",
      "the number of values that one slice of a batch changes in a view, on one node,",
      "; lower batch.slice_rows",
    );
    (sign === 1 ? this.gained : this.lost).push(table);
  }

  /** About `rows` of the changes. Losses come first, which keeps the joins of a large change small. */
  take(rows: number): Changes {
    if (!this.isNet && this.gained.length > 0 && this.lost.length > 0) this.cancel();
    this.isNet = true;
    let room = rows;
    const [lost, gained] = [this.lost, this.gained].map((tables) => {
      let count = 0;
      while (room > 0 && count < tables.length) room -= tables[count++].length;
      return count > 0 ? encodeTable(concatTables(tables.splice(0, count))) : undefined;
    });
    return { gained, lost, hasMore: this.gained.length + this.lost.length > 0 };
  }

  /** Drops each row that is both lost and gained, as when a group changed only in columns that the store leaves out. */
  private cancel(): void {
    const distinct = new KeyTable();
    const lostNumbers = this.lost.map((table) => distinct.intern(table));
    const unmatched = new Int32Array(distinct.size);
    for (const numbers of lostNumbers) for (let row = 0; row < numbers.length; row++) unmatched[numbers[row]]++;
    this.gained = this.gained.flatMap((table) => {
      const numbers = distinct.find(table);
      return keepRows(table, (row) => numbers[row] === NOT_FOUND || unmatched[numbers[row]]-- <= 0);
    });
    this.lost = this.lost.flatMap((table, i) => keepRows(table, (row) => unmatched[lostNumbers[i][row]]-- > 0));
  }
}

function keepRows(table: Table, keep: (row: number) => boolean): Table[] {
  const rows = allRows(table.length).filter(keep);
  return rows.length > 0 ? [takeRows(table, rows)] : [];
}
