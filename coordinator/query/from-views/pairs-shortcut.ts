/**
 * Answers a query's join from the pairs that a view stores. If the query has the shape q and the view the shape s,
 * the query's pairs are the stored pairs that lie in q, plus the join over q \ s.
 *
 * With a view of the pairs within 2 arcsec, a query for 1 arcsec only filters them. A query for 3 arcsec reads them
 * all, and joins over the ring between 2 and 3.
 */
import { isDeepStrictEqual } from "node:util";
import { upTo } from "../../../shared/base/collections.ts";
import {
  allOf,
  columnAt,
  columnsIn,
  type Expression,
  shiftColumns,
} from "../../../shared/compute/expressions/expression.ts";
import { type JoinSpec, RIGHT } from "../../../shared/compute/plan/join-spec.ts";
import { inlined } from "../../../shared/compute/plan/steps.ts";
import type { Factor } from "../../../shared/compute/shapes/neighbourhood.ts";
import { runOrderOf } from "../../../shared/data/schema.ts";
import type { Feed, Join, StageOf } from "../../sql/index.ts";
import { beyond, overDifference, type PairsFeed, pairsOf, type SchemaOf, type Shortcut } from "./compare-joins.ts";

export interface PairsShortcut extends Shortcut {
  readonly kept: StageOf<"materialisation">;
  /** The query's rows that the materialisation holds. */
  readonly stored: Feed;
}

/**
 * Undefined unless the materialisation has every pair of the query that lies in the view's shape, with all that the
 * query reads of it.
 */
export function pairsShortcutOf(
  own: PairsFeed,
  kept: StageOf<"materialisation">,
  schemaOf: SchemaOf,
): PairsShortcut | undefined {
  const other = pairsOf(kept.feeds);
  if (!other || !isDeepStrictEqual(own.source.join.arrays, other.source.join.arrays)) return undefined;
  const [{ join }, { join: viewJoin }] = [own.source, other.source];
  const [wanted, held] = [projectionOf(own), projectionOf(other)];
  const [asked, met] = [conditionOf(join.spec), conditionOf(viewJoin.spec)];
  const lacksPairs = held.steps < other.steps.length || beyond(met, asked).length > 0;
  if (lacksPairs || wanted.steps === 0 || !wanted.columns.every((column) => column !== undefined)) return undefined;

  const [q, s] = [join.spec.factors, viewJoin.spec.factors];
  const narrower = q.filter((factor) => overDifference(own, s, [factor], schemaOf));
  const conditions = [...narrower.map((factor) => inShape(factor, join, schemaOf)), ...beyond(asked, met)];
  const restated = [...conditions, ...wanted.columns].map((expression) =>
    overMaterialisation(expression, held.columns),
  );
  if (restated.flatMap(columnsIn).some((column) => column >= held.columns.length)) return undefined;

  const condition = allOf(restated.splice(0, conditions.length));
  const stored: Feed = {
    source: { kind: "array", array: kept.id, runOrder: runOrderOf(kept.schema) },
    steps: [
      ...(condition ? [{ kind: "filter", condition } as const] : []),
      { kind: "project", expressions: restated },
      ...own.steps.slice(wanted.steps),
    ],
  };
  return { kept, stored, isFiltered: condition !== undefined, added: overDifference(own, q, s, schemaOf) };
}

/**
 * What a feed's first `steps`, which are all projections, make of a pair. A column is undefined if it is too deep to
 * restate.
 */
function projectionOf({ steps }: Feed): { steps: number; columns: (Expression | undefined)[] } {
  const projections: (readonly Expression[])[] = [];
  for (const step of steps) {
    if (step.kind !== "project") break;
    projections.push(step.expressions);
  }
  const columns = upTo(projections.at(-1)?.length ?? 0).map((column) => {
    let step = projections.length - 1;
    let expression = projections[step][column];
    while (step > 0 && expression.kind === "column") expression = projections[--step][expression.index];
    return inlined(expression, steps.slice(0, step));
  });
  return { steps: projections.length, columns };
}

/** All that a pair must meet besides the shape. */
function conditionOf({ inputs, condition }: JoinSpec): Expression | undefined {
  const filters = inputs.flatMap(({ filter }, side) => (filter ? shiftColumns(filter, side * RIGHT) : []));
  return allOf(condition ? [...filters, condition] : filters);
}

function inShape({ shape, dimensions }: Factor, { arrays }: Join, schemaOf: SchemaOf): Expression {
  const args = dimensions.flatMap((own, side) =>
    own.map((dimension) => columnAt(dimension + side * RIGHT, schemaOf(arrays[side]).dimensions[dimension].type)),
  );
  return { kind: "inShape", args, shape, type: "bool" };
}

/** An expression over a pair, restated over the columns `held`. A column that they lack becomes one past their end. */
function overMaterialisation(expression: Expression, held: readonly (Expression | undefined)[]): Expression {
  if (expression.kind === "literal") return expression;
  const index = held.findIndex((column) => isDeepStrictEqual(column, expression));
  if (index >= 0 || expression.kind === "column") return columnAt(index < 0 ? held.length : index, expression.type);
  return { ...expression, args: expression.args.map((arg) => overMaterialisation(arg, held)) };
}
