import { sumOf } from "../../shared/collections.ts";
import { frameOf } from "../../shared/columns/frame.ts";
import { sliceRows } from "../../shared/columns/table.ts";
import { rowsWhere } from "../../shared/expressions/evaluate.ts";
import { allOf } from "../../shared/expressions/expression.ts";
import { isTotal } from "../../shared/expressions/registry.ts";
import { soughtBy } from "../../shared/indexes/sought.ts";
import type { StoredScan } from "../query/access.ts";
import type { Sample } from "../workload/samples.ts";
import type { Need } from "./need.ts";
import { FOUND_ROW_COST } from "./rates.ts";

/** So many of a sample's rows tell a selective condition from one that is not. */
const ROWS_TRIED = 2048;

/** What a scan would cost, in rows, with an index on `column`. */
export function costWithIndex(
  scan: StoredScan,
  column: number,
  { own, first, isFiltered }: Need,
  { table, arrayRows }: Sample,
): number {
  const condition = allOf(own.filter((part) => isTotal(part) && soughtBy(part, column)));
  const tried = sliceRows(table, 0, ROWS_TRIED);
  const share = condition ? rowsWhere(condition, frameOf(tried)).length / Math.max(1, tried.length) : 1;
  const runs = sumOf(scan.chunks, (chunk) => chunk.runs.length);
  const firsts = first && !isFiltered ? runs * first.count * first.ends.length : Infinity;
  // The chunks that it read may hold any share of the rows that are sought.
  return FOUND_ROW_COST * Math.min(share * arrayRows, firsts);
}
