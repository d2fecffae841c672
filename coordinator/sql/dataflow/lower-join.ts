import { upTo } from "../../../shared/base/collections.ts";
import type { AggregateCall } from "../../../shared/compute/aggregates/aggregator.ts";
import {
  call,
  columnAt,
  type Expression,
  literal,
  shiftColumns,
  substitute,
} from "../../../shared/compute/expressions/expression.ts";
import type { AnchoredSpec, Measure } from "../../../shared/compute/plan/aggregation-spec.ts";
import { type JoinSpec, RIGHT, unmatched } from "../../../shared/compute/plan/join-spec.ts";
import type { Side } from "../../../shared/compute/shapes/shape.ts";
import type { PlanOf } from "../plan.ts";
import { columnsLike, type Feed, projectFeed } from "../stages.ts";
import { traitsOf } from "../traits.ts";
import { type ArrayInput, arrayInputOf } from "./array-input.ts";
import { joinSpecOf, positionsIn, sizesIn } from "./join-spec.ts";
import { lowerProbing } from "./lower-probing.ts";
import { type Lowerer, type Needed, neededBy } from "./lowerer.ts";

/** A join of two arrays that stands for a join of two plans. */
export interface ArrayJoin {
  readonly spec: JoinSpec;
  readonly sides: readonly [left: ArrayInput, right: ArrayInput];
  readonly nearest?: AggregateCall;
  readonly measure?: Measure;
  /** Each needed column of the plan, over a pair as it is read. */
  readonly columns: readonly Expression[];
}

/**
 * The feeds of a join's rows. Pairs are found afresh whenever they are wanted. Whether a row has no match, and which
 * matches are nearest, depend on all its pairs, so those come from an aggregation: a late row then takes back an
 * earlier answer.
 *
 * So `a LEFT JOIN b` is two feeds: the pairs of a and b, and the rows of a whose count of matches is 0.
 */
export function lowerJoin(plan: PlanOf<"join">, needed: Needed, lowering: Lowerer): Feed[] {
  if (plan.probing) return lowerProbing(plan, plan.probing, needed, lowering);
  const join = arrayJoinOf(plan.factors.length > 0 ? plan : withOpenShape(plan, needed), needed, lowering);
  const { spec, sides, columns, nearest } = join;
  if (nearest) return [projectFeed(anchoredFeed(join, { side: 0, outer: plan.keeps === "all" }, lowering), columns)];
  const arrays = [sides[0].array, sides[1].array] as const;
  const pairs = projectFeed({ source: { kind: "pairs", join: { spec, arrays, lead: 0 } }, steps: [] }, columns);
  if (plan.keeps === "matches") return [pairs];

  const keys = columns.map(unmatched);
  const matches: AggregateCall = { name: "COUNT", args: [columnAt(RIGHT, "double")], type: "int64" };
  const grouping = { keys, aggregates: [matches], unique: true };
  const counts = anchoredFeed(join, { side: 0, outer: true, grouping }, lowering);
  const condition = call("=", [columnAt(keys.length, "int64"), literal(0, "int64")], "bool");
  const alone = { source: counts.source, steps: [{ kind: "filter", condition }] } as const;
  return plan.keeps === "all" ? [pairs, alone] : [alone];
}

/** Rows that all meet each other still need places, to be spread over chunks. Any dimension will do, or else their hash. */
function withOpenShape(plan: PlanOf<"join">, needed: Needed): PlanOf<"join"> {
  const read = neededBy([plan.condition], needed);
  const [origin, target] = plan.inputs.map((input, side) => {
    const [{ dimensions, nullable }, columns] = [traitsOf(input), columnsLike(input.fields)];
    const own = columns.filter((_, column) => column === 0 || read.has(column + side * plan.inputs[0].fields.length));
    return (
      columns.find((_, column) => dimensions[column] && !nullable[column]) ??
      call("hash", [literal(0, "int64"), ...own], "int64")
    );
  });
  return { ...plan, factors: [{ shape: { name: "BOX", values: [[-Infinity, Infinity]] }, axes: [[origin, target]] }] };
}

/** Makes an aggregation of `join` that is anchored to one of its sides. */
export function anchoredFeed(
  { spec: join, sides, nearest, measure }: ArrayJoin,
  { side, outer, grouping }: Pick<AnchoredSpec, "side" | "outer" | "grouping">,
  lowering: Lowerer,
): Feed {
  const keep = outer ? sides[side].filter : join.inputs[side].filter;
  const spec: AnchoredSpec = { kind: "anchored", join, side, outer, keep, nearest, measure, grouping };
  const aggregation = lowering.add({ kind: "anchored", spec, arrays: [sides[0].array, sides[1].array] });
  return { source: { kind: "aggregation", aggregation }, steps: [] };
}

export function arrayJoinOf(plan: PlanOf<"join">, needed: Needed, lowering: Lowerer): ArrayJoin {
  const { inputs, factors, condition, nearest } = plan;
  const [leftWidth, rightWidth] = inputs.map((input) => input.fields.length);
  // Among rows at one distance the smaller identity is nearer. Where there is none, the whole row stands for it.
  const tieBreakers = nearest ? (traitsOf(inputs[1]).identity ?? upTo(rightWidth)) : [];
  const tieColumns = tieBreakers.map((column) => column + leftWidth);
  const read = neededBy([condition, nearest?.by, ...sizesIn(factors)], [...needed, ...tieColumns]);
  const [left, right] = ([0, 1] as const).map((side) => inputAt(plan, side, read, lowering));
  const paired = [...left.columns, ...right.columns.map((column) => shiftColumns(column, RIGHT))];
  const overPair = (expression: Expression): Expression => substitute(expression, (column) => paired[column]);

  const spec = joinSpecOf(
    factors,
    [left, right],
    overPair,
    [left.placed ?? [], condition ? overPair(condition) : []].flat(),
  );
  if (!nearest) return { spec, sides: [left, right], columns: paired };

  const kept = [...new Set([...tieBreakers, ...upTo(rightWidth).filter((column) => needed.has(column + leftWidth))])];
  const args = [overPair(nearest.by), ...kept.map((column) => paired[column + leftWidth])];
  const partner = inputs[1].fields.map(({ type }, column) =>
    kept.includes(column) ? columnAt(RIGHT + 1 + kept.indexOf(column), type) : literal(null, type),
  );
  return {
    spec,
    sides: [left, right],
    nearest: { name: "nearest", args, count: nearest.count, type: "double" },
    measure: nearest.measure,
    columns: [...left.columns, ...partner, columnAt(RIGHT, nearest.by.type), columnAt(RIGHT + args.length, "int64")],
  };
}

function inputAt({ inputs, factors, keeps }: PlanOf<"join">, side: Side, read: Needed, lowering: Lowerer): ArrayInput {
  const offset = side * inputs[0].fields.length;
  const wanted = {
    needed: new Set(upTo(inputs[side].fields.length).filter((column) => read.has(column + offset))),
    ...positionsIn(factors, side),
    keepsAll: side === 0 && keeps !== "matches",
  };
  return arrayInputOf(inputs[side], wanted, lowering);
}
