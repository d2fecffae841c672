/**
 * A *layout* says which of a run's rows share a block. It decides only how much a scan skips, as each block is judged
 * by the values that it really has.
 */
import { z } from "zod";
import { LIMITS } from "../../base/limits.ts";
import type { Stepwise } from "../../base/runtime/stepwise.ts";
import { bucketsOf } from "../../data/columns/buckets.ts";
import { takeColumn } from "../../data/columns/column.ts";
import { allRows, concatRows, rowsByLabel } from "../../data/columns/rows.ts";
import type { Table } from "../../data/columns/table.ts";
import { Blocks } from "./blocks.ts";
import { columnsOfSplit, leavesOf, SPLIT } from "./qd-tree.ts";

export const MOST_BLOCKS = 128;
/** A block's number has seven bits, and each column of a Z-order needs at least one of them. */
export const MOST_Z_COLUMNS = 7;
const LEAST_BLOCK_ROWS = 16;

const COLUMN = z.int().min(0).max(LIMITS.columns);

/** Layouts are stored, as JSON, so this schema is part of the stored format. */
export const LAYOUT = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("position") }),
  z.strictObject({ kind: z.literal("sorted"), column: COLUMN }),
  z.strictObject({ kind: z.literal("zorder"), columns: z.array(COLUMN).min(2).max(MOST_Z_COLUMNS).readonly() }),
  z.strictObject({ kind: z.literal("qdtree"), root: SPLIT }),
]);

export type Layout = Readonly<z.infer<typeof LAYOUT>>;

export const BY_POSITION: Layout = { kind: "position" };

export function columnsOfLayout(layout: Layout): readonly number[] {
  if (layout.kind === "position") return [];
  if (layout.kind === "qdtree") return [...new Set(columnsOfSplit(layout.root))].sort((a, b) => a - b);
  return layout.kind === "sorted" ? [layout.column] : layout.columns;
}

/** A copy of a table in a layout. */
export interface Arrangement {
  readonly blocks: Blocks;
  /** For each row of the copy, its row in the original. */
  readonly rows: Int32Array;
}

export function* arrange(table: Table, layout: Layout): Stepwise<Arrangement> {
  const groups = (yield* groupsOf(table, layout)).filter(({ length }) => length > 0);
  const rows = concatRows(groups);
  const columns = [];
  for (const column of table.columns) {
    yield;
    columns.push(takeColumn(column, rows));
  }
  let end = 0;
  const ends = groups.map(({ length }) => (end += length));
  return { blocks: new Blocks({ columns, length: table.length }, ends), rows };
}

function* groupsOf(table: Table, layout: Layout): Stepwise<Int32Array[]> {
  const { length } = table;
  const bits = Math.floor(Math.log2(Math.max(1, Math.min(MOST_BLOCKS, length / LEAST_BLOCK_ROWS))));
  if (layout.kind === "qdtree") return yield* leavesOf(layout.root, table, allRows(length));
  const labels =
    layout.kind === "position"
      ? allRows(length).map((row) => (row * 2 ** bits) / length)
      : yield* interleaved(table, columnsOfLayout(layout), bits);
  yield;
  return rowsByLabel(labels, 2 ** bits);
}

/**
 * Each row's cell of a grid over the columns' quantiles, numbered along the Z-curve. With one column that is their
 * order.
 */
function* interleaved(table: Table, columns: readonly number[], bits: number): Stepwise<Int32Array> {
  const labels = new Int32Array(table.length);
  for (const [turn, column] of columns.slice(0, bits).entries()) {
    const ownBits = Math.ceil((bits - turn) / columns.length);
    const spread = allRows(2 ** ownBits).map((bucket) => {
      let label = 0;
      for (let bit = 0; bit < ownBits; bit++)
        label |= ((bucket >> (ownBits - 1 - bit)) & 1) << (bits - 1 - turn - bit * columns.length);
      return label;
    });
    const buckets = yield* bucketsOf(table.columns[column], 2 ** ownBits);
    for (let row = 0; row < labels.length; row++) labels[row] |= spread[buckets[row]];
  }
  return labels;
}
