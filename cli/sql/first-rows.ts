import type { PackedResult } from "../../formats/packed/result.ts";
import { jsonRows } from "../../formats/result-writers.ts";
import { sliceRows } from "../../shared/data/columns/table.ts";
import type { JsonValue } from "../../shared/data/values/display.ts";
import { cutTo } from "../terminal.ts";

/** Room for a view's SQL or a line of a plan. */
const WIDEST_VALUE = 500;

/** The first `most` rows of a result, with long values cut. Later tables are not fetched. */
export async function firstRows(
  { fields, tables }: PackedResult,
  most: number,
): Promise<{ rows: JsonValue[][]; hasMore: boolean }> {
  const rows: JsonValue[][] = [];
  for await (const table of tables) {
    const room = most - rows.length;
    for (const row of jsonRows(fields, sliceRows(table, 0, room)))
      rows.push(row.map((value) => (typeof value === "string" ? cutTo(WIDEST_VALUE, value) : value)));
    if (table.length > room) return { rows, hasMore: true };
  }
  return { rows, hasMore: false };
}
