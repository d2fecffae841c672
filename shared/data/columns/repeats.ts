import type { Column } from "./column.ts";
import { hashKeys } from "./hash.ts";
import { KeyTable } from "./key-table.ts";
import { RowList } from "./rows.ts";
import { type Table, takeRows } from "./table.ts";

const BITS_PER_ROW = 16;

/** Whether two rows are equal. Only the few whose hashes meet in a bitmap are compared. */
export function hasRepeats(table: Table): boolean {
  if (isRising(table.columns[0])) return false;
  const hashes = hashKeys(table);
  const shift = Math.max(1, Math.clz32(BITS_PER_ROW * (table.length + 2)));
  // For each 32 slots, a word of those that were met once, and one of those that were met again.
  const met = new Int32Array(2 ** (33 - shift - 5));
  for (let row = 0; row < hashes.length; row++) {
    const slot = hashes[row] >>> shift;
    const at = 2 * (slot >> 5);
    met[at + 1] |= met[at] & (1 << slot);
    met[at] |= 1 << slot;
  }
  const suspects = new RowList();
  for (let row = 0; row < hashes.length; row++) {
    const slot = hashes[row] >>> shift;
    if (met[2 * (slot >> 5) + 1] & (1 << slot)) suspects.push(row);
  }
  const distinct = new KeyTable();
  distinct.intern(takeRows(table, suspects.rows));
  return distinct.size < suspects.length;
}

/** Ids mostly come in order. */
function isRising(column: Column): boolean {
  if (column.kind !== "number") return false;
  const { values, low } = column;
  for (let row = 1; row < values.length; row++)
    if (!(values[row] - values[row - 1] + (low === null ? 0 : low[row] - low[row - 1]) > 0)) return false;
  return true;
}
