import {
  allOf,
  columnsIn,
  conjunctsOf,
  type Expression,
  shiftColumns,
} from "../../shared/compute/expressions/expression.ts";
import { isTotal } from "../../shared/compute/expressions/registry.ts";
import { equalityFactors } from "./equalities.ts";
import type { Plan, PlanOf } from "./plan.ts";
import { traitsOf } from "./traits.ts";

/** The rows of `input` that meet `condition`. Each part of it goes as far down into a chain of joins as it may. */
export function filtered(input: Plan, condition: Expression | undefined): Plan {
  if (!condition) return input;
  if (input.kind !== "join") return withStep(input, condition);
  if (input.keeps === "matches" && !input.nearest) return withCondition(input, condition, true);

  // A condition on the right row would change which rows are nearest or unmatched, so it must follow the join.
  const [left, right] = input.inputs;
  const parts = conjunctsOf(condition);
  const early = parts.filter((part) => sideOf(part, left) === 0);
  const isAbsence = (part: Expression): boolean => {
    const column = part.kind === "call" && part.name === "IS NULL" ? part.args[0] : undefined;
    return column?.kind === "column" && traitsOf(right).nullable[column.index - left.fields.length] === false;
  };
  const keeps = input.keeps === "all" && !input.nearest && parts.some(isAbsence) ? "unmatched" : input.keeps;
  const join = { ...input, keeps, inputs: [filtered(left, allOf(early)), right] } as const;
  const late = allOf(parts.filter((part) => sideOf(part, left) !== 0));
  return late ? withStep(join, late) : join;
}

/**
 * `join` with a further condition on its matches, which may give it the equalities that it lacks. Unless `dropsLeft`, a left row that fails it must stay, as unmatched.
 */
export function withCondition(
  join: PlanOf<"join">,
  condition: Expression | undefined,
  dropsLeft: boolean,
): PlanOf<"join"> {
  const [left, right] = join.inputs;
  const parts = conjunctsOf(condition);
  if (join.factors.length === 0) {
    const { others, ...matching } = equalityFactors(parts, join.inputs);
    if (matching.factors.length > 0)
      return withCondition({ ...join, equalities: undefined, ...matching }, allOf(others), dropsLeft);
  }
  const onLeft = parts.filter((part) => dropsLeft && sideOf(part, left) === 0);
  const onRight = parts.filter((part) => sideOf(part, left) === 1);
  const moved = new Set([...onLeft, ...onRight]);
  const rest = parts.filter((part) => !moved.has(part));
  return {
    ...join,
    inputs: [
      filtered(left, allOf(onLeft)),
      filtered(right, allOf(onRight.map((part) => shiftColumns(part, -left.fields.length)))),
    ],
    condition: allOf([...conjunctsOf(join.condition), ...rest]),
  };
}

function withStep(input: Plan, condition: Expression): Plan {
  return { kind: "step", input, step: { kind: "filter", condition }, fields: input.fields };
}

/** The one side of a join that `part` reads, if it cannot fail and so may be tested on rows that never match. */
function sideOf(part: Expression, left: Plan): number | undefined {
  const onRight = columnsIn(part).map((column) => column >= left.fields.length);
  if (!isTotal(part) || new Set(onRight).size > 1) return undefined;
  return Number(onRight[0] ?? false);
}
