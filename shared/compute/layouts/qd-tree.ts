/** A Qd-tree divides rows by cuts that were taken from queries' predicates. Each leaf is a block. */

import { z } from "zod";
import type { Stepwise } from "../../base/runtime/stepwise.ts";
import type { Column } from "../../data/columns/column.ts";
import { pickRows, rowsWith } from "../../data/columns/rows.ts";
import type { Table } from "../../data/columns/table.ts";
import { compareTexts, textsOf } from "../../data/columns/texts.ts";

/**
 * Divides rows by one column. Values less than `key` lie below the cut, and with `takesKey` so does `key` itself. NULL
 * lies above.
 */
export interface Cut {
  readonly column: number;
  readonly key: number | string;
  readonly takesKey: boolean;
}

/** A side with no further split is a leaf. */
export interface Split extends Cut {
  readonly below?: Split;
  readonly above?: Split;
}

export const SPLIT: z.ZodType<Split> = z.strictObject({
  column: z.int().min(0),
  key: z.union([z.number(), z.string()]),
  takesKey: z.boolean(),
  get below() {
    return SPLIT.optional();
  },
  get above() {
    return SPLIT.optional();
  },
});

export function columnsOfSplit(split: Split | undefined): number[] {
  return split ? [split.column, ...columnsOfSplit(split.below), ...columnsOfSplit(split.above)] : [];
}

/** For each of `rows`, 1 if it lies below the cut. */
export function sidesOf({ key, takesKey }: Cut, column: Column, rows: Int32Array): Uint8Array {
  const sides = new Uint8Array(rows.length);
  const { nulls } = column;
  if (column.kind === "string") {
    const border = textsOf([String(key)]);
    for (let i = 0; i < rows.length; i++)
      sides[i] = +(Math.sign(compareTexts(column.texts, column.codes[rows[i]], border, 0)) < +takesKey);
  } else {
    const [{ values }, border] = [column, Number(key)];
    for (let i = 0; i < rows.length; i++) sides[i] = +(takesKey ? values[rows[i]] <= border : values[rows[i]] < border);
  }
  if (nulls) for (let i = 0; i < rows.length; i++) sides[i] &= 1 - nulls[rows[i]];
  return sides;
}

export function* leavesOf(split: Split | undefined, table: Table, rows: Int32Array): Stepwise<Int32Array[]> {
  if (!split || rows.length === 0) return [rows];
  yield;
  const sides = sidesOf(split, table.columns[split.column], rows);
  const [below, above] = [1, 0].map((side) => pickRows(rows, rowsWith(sides, side)));
  return [...(yield* leavesOf(split.below, table, below)), ...(yield* leavesOf(split.above, table, above))];
}
