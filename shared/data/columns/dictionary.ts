import { type Column, takeColumn } from "./column.ts";
import type { Frame } from "./frame.ts";
import type { KeyTable } from "./key-table.ts";
import { pickRows, rowsWith } from "./rows.ts";

/** A column as its distinct keys, and for each row the number of its key. */
export interface Dictionary {
  readonly keys: Column;
  readonly codes: Int32Array;
}

/**
 * Dictionaries are kept beside their columns. A projection passes a column on unchanged, so the dictionary reaches a
 * grouping without any step knowing of it.
 */
const dictionaries = new WeakMap<Column, Dictionary>();

/** `frame`, with a dictionary for one of its columns. */
export function withDictionary(frame: Frame, index: number, { keys, codes }: Dictionary): Frame {
  return {
    length: frame.length,
    column(asked) {
      if (asked !== index) return frame.column(asked);
      // A copy, or the codes would live as long as the run.
      const column = { ...frame.column(index) };
      dictionaries.set(column, { keys, codes });
      return column;
    },
    subset: (rows) => withDictionary(frame.subset(rows), index, { keys, codes: pickRows(codes, rows) }),
  };
}

/** As `table.intern`, but hashing each key only once. Undefined if the column has no dictionary. */
export function internByDictionary(table: KeyTable, column: Column): Int32Array | undefined {
  const dictionary = dictionaries.get(column);
  if (!dictionary) return undefined;
  const { keys, codes } = dictionary;
  const isUsed = new Uint8Array(keys.values.length);
  for (let row = 0; row < codes.length; row++) isUsed[codes[row]] = 1;
  const used = rowsWith(isUsed, 1);
  const interned = table.intern({ columns: [takeColumn(keys, used)], length: used.length });
  const numbers = new Int32Array(isUsed.length);
  for (let i = 0; i < used.length; i++) numbers[used[i]] = interned[i];
  return pickRows(numbers, codes);
}
