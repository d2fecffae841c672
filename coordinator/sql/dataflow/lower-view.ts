import type { Expression } from "../../../shared/compute/expressions/expression.ts";
import { canFail } from "../../../shared/compute/expressions/registry.ts";
import { canFailToRead } from "../../../shared/compute/plan/aggregation-spec.ts";
import { expressionsIn } from "../../../shared/compute/plan/steps.ts";
import type { Dimension } from "../../../shared/data/schema.ts";
import type { Plan } from "../plan.ts";
import { columnsLike, type Feed, projectFeed, type Stage } from "../stages.ts";
import { traitsOf } from "../traits.ts";
import { Lowering } from "./lowering.ts";
import { addMaterialisation, byHashOf, openDimension } from "./materialise.ts";

/**
 * The stages of a view, and the feed that reads it. A view that ends in an aggregation of its own is read from that
 * aggregation's states, and one that ends in clusters from those. Any other keeps its rows in a materialisation, as does one with `declared` dimensions, so that
 * a row outside them fails its batch.
 */
export function lowerView(
  plan: Plan,
  owner: string,
  nextId: () => number,
  declared: boolean,
): { stages: Stage[]; output: Feed } {
  const lowering = new Lowering(owner, nextId, false);
  const { stages } = lowering;
  const feeds = lowering.lower(plan);
  const [{ source, steps }] = feeds;
  const isPlain = feeds.length === 1 && !declared && steps.every(({ kind }) => kind !== "repeat");
  if (isPlain && source.kind === "aggregation" && source.aggregation.id === stages.at(-1)?.id) {
    const isChecked = canFailToRead(source.aggregation.spec) || expressionsIn(steps).some(canFail);
    if (isChecked) stages[stages.length - 1] = { ...source.aggregation, checked: steps };
    return { stages, output: feeds[0] };
  }

  const last = stages.at(-1);
  const isClustered =
    last?.kind === "materialisation" && last.clustering && source.kind === "array" && source.array === last.id;
  if (isPlain && isClustered && !expressionsIn(steps).some(canFail)) return { stages, output: feeds[0] };

  const columns = columnsLike(plan.fields);
  const { dimensions, nullable } = traitsOf(plan);
  const positions = columns.flatMap((position, column): { position: Expression; dimension: Dimension }[] => {
    const dimension = dimensions[column];
    if (!dimension || nullable[column]) return [];
    return [{ position, dimension: declared ? dimension : openDimension(plan.fields[column].name, dimension.type) }];
  });
  if (positions.length === 0) positions.push(byHashOf(columns));
  const materialisation = addMaterialisation(feeds, positions, columns, lowering);
  return { stages, output: projectFeed({ source: materialisation.source, steps: [] }, materialisation.values) };
}
