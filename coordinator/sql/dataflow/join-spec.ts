import { allOf, call, type Expression, literal } from "../../../shared/compute/expressions/expression.ts";
import { coordinatesIn, type JoinInput, type JoinSpec, restrictJoin } from "../../../shared/compute/plan/join-spec.ts";
import type { Side } from "../../../shared/compute/shapes/shape.ts";
import type { JoinPlan } from "../plan.ts";

type Factors = JoinPlan["factors"];

/** The sizes by row, over the plan's columns. */
export function sizesIn(factors: Factors): Expression[] {
  return factors.flatMap(({ sizes = [] }) => sizes.map(({ expression }) => expression));
}

/** Where a row on `side` lies along each axis, and whether that is a latitude. */
export function positionsIn(factors: Factors, side: Side): { positions: Expression[]; latitudes: boolean[] } {
  return {
    positions: factors.flatMap(({ axes }) => axes.map((mapped) => mapped[side])),
    latitudes: factors.flatMap(({ shape, axes }) => axes.map((_, axis) => shape.name === "SPHERE" && axis === 1)),
  };
}

/** A join of two arrays, whose dimensions `axes` hold the positions. `overPair` restates an expression of the plan. */
export function joinSpecOf(
  given: Factors,
  sides: readonly (JoinInput & { readonly axes: readonly number[] })[],
  overPair: (expression: Expression) => Expression,
  conditions: readonly Expression[],
): JoinSpec {
  const [left, right] = sides;
  let axis = 0;
  const factors = given.map(({ shape, axes }) => {
    const own = axes.map(() => axis++);
    return { shape, dimensions: [own.map((i) => left.axes[i]), own.map((i) => right.axes[i])] as const };
  });
  const sizes = given.flatMap((each, factor) =>
    (each.sizes ?? []).map(({ place, expression }) => ({ factor, place, expression: overPair(expression) })),
  );
  const tests = factors.flatMap((each, factor) => {
    if (!given[factor].sizes) return [];
    const valueAt = (value: number, place: number): Expression =>
      sizes.find((size) => size.factor === factor && size.place === place)?.expression ?? literal(value, "double");
    return call(`in ${each.shape.name}`, [...coordinatesIn(each), ...each.shape.values.flat().map(valueAt)], "bool");
  });
  const inputOf = ({ runOrder, filter }: JoinInput): JoinInput => ({ runOrder, filter });
  const join = { inputs: [inputOf(left), inputOf(right)], factors, ...(sizes.length > 0 && { sizes }) } as const;
  return restrictJoin(join, allOf([...tests, ...conditions]));
}
