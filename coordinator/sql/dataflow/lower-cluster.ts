import { isDeepStrictEqual } from "node:util";
import {
  columnAt,
  columnsIn,
  conjunctsOf,
  type Expression,
  literal,
  shiftColumns,
  substitute,
} from "../../../shared/compute/expressions/expression.ts";
import { RIGHT } from "../../../shared/compute/plan/join-spec.ts";
import { runOrderOf } from "../../../shared/data/schema.ts";
import type { PlanOf } from "../plan.ts";
import { type Clustering, columnsLike, type Feed, projectFeed } from "../stages.ts";
import { hasPositionIn, orScattered, placingOf } from "./array-input.ts";
import { joinSpecOf, positionsIn, sizesIn } from "./join-spec.ts";
import { type Lowerer, type Needed, neededBy } from "./lowerer.ts";
import { addMaterialisation } from "./materialise.ts";

/** The input's rows go into a clustered materialisation. Its dimensions are their positions on both sides of the join. */
export function lowerCluster(plan: PlanOf<"cluster">, needed: Needed, lowering: Lowerer): Feed {
  const { input, factors, condition, ranked } = plan;
  const width = input.fields.length;
  const sides = ([0, 1] as const).map((side) => positionsIn(factors, side));
  const all = sides.flatMap(({ positions }) => positions);
  const placeOf = (position: Expression, among = positions): number =>
    among.findIndex((other) => isDeepStrictEqual(other, position));
  const positions: Expression[] = all.filter((position, i) => placeOf(position, all) === i);
  const paired = [...conjunctsOf(condition), ...sizesIn(factors)].flatMap(columnsIn).map((column) => column % width);
  const read = new Set([...needed, ...paired].filter((column) => column < width));
  const kept = columnsLike(input.fields).filter((_, column) => read.has(column));

  const isLatitude = (position: Expression): boolean =>
    sides.some((side) =>
      side.positions.some((other, axis) => side.latitudes[axis] && isDeepStrictEqual(other, position)),
    );
  const { placing, order } = placingOf(input, positions, (position) => {
    const hasPosition = hasPositionIn(input, [position]);
    return hasPosition ? orScattered(position, hasPosition, kept, isLatitude(position)) : position;
  });
  const runOrder = runOrderOf({ dimensions: placing.map(({ dimension }) => dimension) });
  const placed = sides.map((side) => hasPositionIn(input, side.positions));
  const values = [...kept, ...ranked.flat(), ...placed.filter((each) => each !== undefined)];

  let columns: Expression[] = [];
  const clusteringOf = (held: readonly Expression[], component: number): Clustering => {
    const holding = (value: Expression): Expression => held[values.indexOf(value)];
    const own = input.fields.map(({ type }, column) => {
      const value = kept.find((each) => columnsIn(each)[0] === column);
      return value ? holding(value) : literal(null, type);
    });
    let end = component;
    columns = [...own, ...ranked.map((entry) => columnAt((end += entry.length), entry[entry.length - 1].type))];
    const overPair = (expression: Expression): Expression =>
      substitute(expression, (column) => shiftColumns(own[column % width], column < width ? 0 : RIGHT));
    const inputs = sides.map((side, i) => ({
      runOrder,
      filter: placed[i] && holding(placed[i]),
      axes: side.positions.map((position) => order.indexOf(placeOf(position))),
    }));
    const join = joinSpecOf(factors, inputs, overPair, conjunctsOf(condition).map(overPair));
    return { join, ranked: ranked.map((entry) => entry.flatMap((each) => columnsIn(holding(each)))), component };
  };
  const feeds = lowering.lower(input, neededBy([...positions, ...values]));
  const { source } = addMaterialisation(feeds, placing, values, lowering, clusteringOf);
  return projectFeed({ source, steps: [] }, columns);
}
