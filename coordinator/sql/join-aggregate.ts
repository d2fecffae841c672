import { fail } from "../../shared/errors.ts";
import type { Expression } from "../../shared/expressions/expression.ts";
import type { Anchor, JoinInput, JoinSpec, ViewSpec } from "../../shared/plan/view-spec.ts";
import { identityColumns, layoutOf } from "../../shared/schema.ts";
import type { ArrayEntry } from "../catalog/model.ts";
import { readsOnly, restrictJoin } from "./join-filters.ts";
import { type Plan, type PlanOf, peelSteps } from "./plan.ts";

/** An aggregate over a similarity join, in the form that nodes compute and maintain. */
export interface JoinAggregate {
  readonly spec: ViewSpec;
  readonly arrays: readonly [left: ArrayEntry, right: ArrayEntry];
}

/** Undefined if `plan` is anything else. */
export function asJoinAggregate(plan: Plan): JoinAggregate | undefined {
  if (plan.kind !== "aggregate") return undefined;
  const { base, steps } = peelSteps(plan.input);
  if (base.kind !== "join") return undefined;
  const [left, right] = base.inputs.map(arrayOf);
  const inputOf = ({ array, fields }: PlanOf<"array">): JoinInput => ({
    layout: layoutOf(array.schema),
    width: fields.length,
  });
  const join = steps.reduce<JoinSpec>(
    (restricted, step) =>
      step.kind === "filter"
        ? restrictJoin(restricted, step.condition)
        : fail("internal", "a join's pairs are projected"),
    { inputs: [inputOf(left), inputOf(right)], factors: base.factors },
  );
  const arrays = [left.array, right.array] as const;
  return {
    arrays,
    spec: {
      join,
      keys: plan.keys,
      aggregates: plan.aggregates,
      anchor: anchorOf(plan.keys, arrays, left.fields.length),
    },
  };
}

function arrayOf(plan: Plan): PlanOf<"array"> {
  return plan.kind === "array" ? plan : fail("internal", "a join reads something other than an array");
}

/** A side whose rows the groups follow: the keys read it alone, and fix either its identity or its position. */
function anchorOf(keys: readonly Expression[], arrays: JoinAggregate["arrays"], leftWidth: number): Anchor | undefined {
  for (const side of [0, 1] as const) {
    if (!keys.every((key) => readsOnly(key, side, leftWidth))) continue;
    const { schema } = arrays[side];
    const isKey = (column: number): boolean =>
      keys.some((key) => key.kind === "column" && key.index === column + side * leftWidth);
    if (schema.identity.kind !== "duplicates" && identityColumns(schema).every(isKey)) return { side, unique: true };
    if (schema.dimensions.every((_, column) => isKey(column))) return { side, unique: false };
  }
  return undefined;
}
