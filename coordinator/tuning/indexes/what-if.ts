/** What an index would have done for a read that had none. */
import { sumOf } from "../../../shared/base/collections.ts";
import { columnsIn } from "../../../shared/compute/expressions/expression.ts";
import { soughtBy } from "../../../shared/compute/indexes/sought.ts";
import { expressionsOf } from "../../../shared/compute/plan/aggregation-spec.ts";
import { followsRows, stepsFromArray } from "../../execution/index.ts";
import type { SampledRead } from "../workload/sampled-reads.ts";
import { shareMeeting } from "../workload/samples.ts";
import { needOf } from "./need.ts";
import { FOUND_ROW_COST } from "./rates.ts";
import { inputColumnOf } from "./sites.ts";

/** A range that holds more than this share of the rows spans several blocks of a layout, which serves it as well. */
const LEAST_WIDE_SHARE = 0.01;

export interface WhatIf {
  /** A column of the array that was read. */
  readonly column: number;
  /** What the read would have cost with an index on the column, in scanned rows. */
  readonly cost: number;
  readonly isWideRange: boolean;
}

/** An estimate for each column that the read filters, joins or orders by. */
export function whatIfs({ scan, sample }: SampledRead): WhatIf[] {
  const { source, end, condition, chunks } = scan;
  const steps = followsRows(source) ? stepsFromArray(source, scan.steps) : undefined;
  if (!steps) return [];
  const grouped = "keys" in end ? expressionsOf(end).flatMap(columnsIn) : [];
  const ordering = end.kind === "rows" ? end.order.map(({ column }) => column) : grouped;
  const columns = [
    ...(condition ? columnsIn(condition) : []),
    ...ordering.flatMap((column) => inputColumnOf(column, steps) ?? []),
  ];

  return [...new Set(columns)].flatMap((column) => {
    const need = column < sample.table.columns.length ? needOf(column, steps, end) : undefined;
    if (!need || (need.own.length === 0 && !need.first)) return [];
    const { own, sought, first, isFiltered } = need;
    const searchable = own.filter((part) => soughtBy(part, column));
    const share = shareMeeting(sample, searchable);
    const firsts =
      first && !isFiltered ? sumOf(chunks, ({ runs }) => runs.length) * first.count * first.ends.length : Infinity;
    // The chunks that it read may hold any share of the rows that are sought.
    const cost = FOUND_ROW_COST * Math.min(share * sample.arrayRows, firsts);
    return { column, cost, isWideRange: !first && sought.ranges.length > 0 && share > LEAST_WIDE_SHARE };
  });
}
