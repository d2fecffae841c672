import { sumOf } from "../../shared/collections.ts";
import { frameOf } from "../../shared/columns/frame.ts";
import { sliceRows, type Table } from "../../shared/columns/table.ts";
import { rowsWhere } from "../../shared/expressions/evaluate.ts";
import { allOf } from "../../shared/expressions/expression.ts";
import { isTotal } from "../../shared/expressions/registry.ts";
import { soughtBy } from "../../shared/indexes/sought.ts";
import type { Read } from "../query/access.ts";
import type { Need } from "./need.ts";
import { FOUND_ROW_COST } from "./rates.ts";

/** So many of a sample's rows tell a selective condition from one that is not. */
const ROWS_TRIED = 2048;

/** How many fewer rows a scan would have read with an index on `column`, going by a sample of its array of `arrayRows` rows. */
export function rowsSpared(
  { scan, rowsScanned }: Read,
  column: number,
  { own, first, isFiltered }: Need,
  sample: Table,
  arrayRows: number,
): number {
  const condition = allOf(own.filter((part) => isTotal(part) && soughtBy(part, column)));
  const tried = sliceRows(sample, 0, ROWS_TRIED);
  const share = condition ? rowsWhere(condition, frameOf(tried)).length / Math.max(1, tried.length) : 1;
  const runs = sumOf(scan.chunks, (chunk) => chunk.runs.length);
  const firsts = first && !isFiltered ? runs * first.count * first.ends.length : Infinity;
  // The chunks that it read may hold any share of the rows that are sought.
  return Math.max(0, rowsScanned - FOUND_ROW_COST * Math.min(share * arrayRows, firsts));
}
