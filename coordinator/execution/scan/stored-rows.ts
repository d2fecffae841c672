import type { Expression } from "../../../shared/compute/expressions/expression.ts";
import { decodeTable } from "../../../shared/data/columns/encoding.ts";
import { bytesOf, concatTables, firstColumns, numbersOf, type Table } from "../../../shared/data/columns/table.ts";
import { stepBytesIn, type Transaction } from "../../storage/index.ts";
import { scanFeed } from "./scan.ts";

/** Whole rows of an array, each with its place in its chunk. */
export interface PlacedRows {
  readonly table: Table;
  readonly places: Int32Array;
}

/** The rows that meet a condition, or "none". Once they would fill a slice, it gives up with "too many". */
export async function placedRowsWhere(
  transaction: Transaction,
  array: number,
  condition: Expression | undefined,
): Promise<PlacedRows | "none" | "too many"> {
  const { snapshot } = transaction;
  const { runOrder, width } = snapshot.chunksOf(array);
  const steps = condition ? [{ kind: "filter", condition } as const] : [];
  const end = { kind: "rows", width: width + 1, order: [], limit: Infinity, hasPlaces: true } as const;
  const tables: Table[] = [];
  let [rows, bytes] = [0, 0];
  for await (const reply of scanFeed(transaction, { source: { kind: "array", array, runOrder }, steps }, end)) {
    if (!reply.rows) continue;
    const table = decodeTable(reply.rows);
    tables.push(table);
    rows += table.length;
    bytes += bytesOf(table);
    if (rows >= snapshot.settings["batch.slice_rows"] || bytes > stepBytesIn(snapshot)) return "too many";
  }
  if (tables.length === 0) return "none";
  const all = concatTables(tables);
  return { table: firstColumns(all, width), places: new Int32Array(numbersOf(all, width)) };
}
