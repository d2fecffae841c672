import { must } from "../../../shared/base/errors.ts";
import { columnAt } from "../../../shared/compute/expressions/expression.ts";
import { RIGHT } from "../../../shared/compute/plan/join-spec.ts";
import { inlined, type Step } from "../../../shared/compute/plan/steps.ts";
import { fieldsOf } from "../../../shared/data/schema.ts";
import type { Catalog, Relation } from "../../catalog/index.ts";
import { followsRows, stepsFromArray } from "../../execution/index.ts";
import { compileView, leadingArray } from "../../sql/index.ts";
import { RunSite } from "./run-site.ts";
import type { Site } from "./site.ts";
import { type SnapshotIds, SnapshotSite } from "./snapshot-site.ts";

/**
 * The site of a relation's column. A view's column lies in stored runs if it is a plain column of the view's
 * materialisation or anchor, and otherwise in snapshots.
 */
export function siteOf(relation: Relation, column: number, catalog: Catalog, snapshots: SnapshotIds): Site {
  if (relation.kind === "array")
    return new RunSite(relation.array.id, column, fieldsOf(relation.array.schema)[column].type);

  const { plan, output } = compileView(relation.view, catalog);
  const { source, steps } = output;
  const types = plan.fields.map(({ type }) => type);
  if ((source.kind === "array" || source.kind === "aggregation") && followsRows(source)) {
    const array = leadingArray(source);
    const stored = inputColumnOf(column, stepsFromArray(source, steps) ?? []);
    if (array !== undefined && stored !== undefined) return new RunSite(array, stored, types[column]);
  }
  const aggregation = must(source.kind === "aggregation" ? source.aggregation : undefined, "a view's aggregation");
  return new SnapshotSite(aggregation, steps, types, column, snapshots);
}

/** The input column that an output column of `steps` passes on unchanged. Undefined if the output is computed. */
export function inputColumnOf(column: number, steps: readonly Step[]): number | undefined {
  const restated = inlined(columnAt(column, "double"), steps);
  return restated?.kind === "column" && restated.index < RIGHT ? restated.index : undefined;
}
