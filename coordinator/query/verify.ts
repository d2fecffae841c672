import { jsonRows } from "../../formats/result-writers.ts";
import { COUNT_ALL } from "../../shared/compute/aggregates/aggregator.ts";
import { KeyTable } from "../../shared/data/columns/key-table.ts";
import { numbersOf, takeRows } from "../../shared/data/columns/table.ts";
import type { Verification } from "../../shared/wire/protocol/api.ts";
import type { ViewDefinition } from "../catalog/index.ts";
import { isInPartition } from "../execution/index.ts";
import { aggregated, checkBuilt, compileView, type Plan, viewPlan, withoutViews } from "../sql/index.ts";
import type { Reader } from "../storage/index.ts";
import { Execution } from "./execute.ts";

const ROWS_PER_COMPARISON = 1_000_000;
const SAMPLES = 10;

/**
 * Recomputes a view from its arrays at the reader's version, and compares it with what is stored, a partition of the
 * rows at a time. If `query` is given, it is computed in place of the view's own query.
 */
export async function verifyView(view: ViewDefinition, reader: Reader, query?: Plan): Promise<Verification> {
  checkBuilt(view);
  const stored = viewPlan(compileView(view, reader.catalog));
  const { fields } = stored;
  const execution = new Execution(reader, "never");
  let rows = 0;
  for await (const table of execution.rows(aggregated(stored, [], [COUNT_ALL], []))) rows = numbersOf(table, 0)[0];

  const partitions = Math.max(1, Math.ceil(rows / ROWS_PER_COMPARISON));
  const samples: Verification["samples"][number][] = [];
  let differences = 0;
  for (let partition = 0; partition < partitions; partition++) {
    const distinct = new KeyTable();
    const surplus: number[] = [];
    for (const [plan, sign] of [[stored, 1] as const, [withoutViews(query ?? stored), -1] as const]) {
      for await (const table of execution.rows(partitionOf(plan, partition, partitions)))
        for (const number of distinct.intern(table)) surplus[number] = (surplus[number] ?? 0) + sign;
    }
    for (const [number, extra] of surplus.entries()) {
      differences += Math.abs(extra);
      if (extra === 0 || samples.length >= SAMPLES) continue;
      const [row] = jsonRows(fields, takeRows(distinct.keys, Int32Array.of(number)));
      samples.push({ only: extra > 0 ? "view" : "recomputed", row });
    }
  }
  return { view: view.name, version: reader.version, rows, differences, columns: fields, samples };
}

/** The rows whose hash leaves the remainder `partition`. */
function partitionOf(input: Plan, partition: number, partitions: number): Plan {
  if (partitions === 1) return input;
  const condition = isInPartition(input.fields, partition, partitions);
  return { kind: "step", input, step: { kind: "filter", condition }, fields: input.fields };
}
