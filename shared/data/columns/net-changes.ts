import type { Stepwise } from "../../base/runtime/stepwise.ts";
import { KeyTable, NOT_FOUND } from "./key-table.ts";
import { allRows } from "./rows.ts";
import { type Table, takeRows } from "./table.ts";

interface Changes {
  readonly lost: readonly Table[];
  readonly gained: readonly Table[];
}

/** The changes to a bag of rows, without each row that is both lost and gained. No table that it gives is empty. */
export function* netChanges(changes: Changes): Stepwise<{ lost: Table[]; gained: Table[] }> {
  const distinct = new KeyTable();
  const lostNumbers: Int32Array[] = [];
  for (const table of changes.lost) {
    lostNumbers.push(distinct.intern(table));
    yield;
  }
  const unmatched = new Int32Array(distinct.size);
  for (const numbers of lostNumbers) for (let row = 0; row < numbers.length; row++) unmatched[numbers[row]]++;
  const some = (table: Table, isKept: (row: number) => boolean): Table[] => {
    const rows = allRows(table.length).filter(isKept);
    return rows.length === 0 ? [] : [rows.length === table.length ? table : takeRows(table, rows)];
  };
  const gained: Table[] = [];
  for (const table of changes.gained) {
    const numbers = distinct.find(table);
    gained.push(...some(table, (row) => numbers[row] === NOT_FOUND || unmatched[numbers[row]]-- <= 0));
    yield;
  }
  return {
    gained,
    lost: changes.lost.flatMap((table, i) => some(table, (row) => unmatched[lostNumbers[i][row]]-- > 0)),
  };
}
