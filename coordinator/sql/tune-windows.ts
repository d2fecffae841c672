import { conjunctsOf, type Expression } from "../../shared/compute/expressions/expression.ts";
import { inlined } from "../../shared/compute/plan/steps.ts";
import { withAllColumns } from "../../shared/data/columns/order.ts";
import { inputsOf, type Plan, type PlanOf, picksRows, plansWithin, withInputs } from "./plan.ts";

/**
 * Tells a query's windows and limits what the whole plan shows. One that is computed twice must pick the same rows twice,
 * as must all if the plan `isRepeated`. Of any other window, only the `firsts` may be wanted.
 */
export function withTunedWindows(root: Plan, isRepeated: boolean): Plan {
  const pickers = plansWithin(root).filter(picksRows);
  const isShared = (plan: Plan): boolean => isRepeated || pickers.indexOf(plan) !== pickers.lastIndexOf(plan);
  // The conditions are those that the rows of `plan` are about to be filtered by.
  const tuned = (plan: Plan, conditions: readonly Expression[]): Plan => {
    if (plan.kind === "window") {
      const input = tuned(plan.input, []);
      return isShared(plan)
        ? { ...plan, input, isShared: true }
        : { ...plan, input, firsts: firstsOf(plan, conditions) };
    }
    if (plan.kind === "sort" && picksRows(plan) && isShared(plan))
      return { ...plan, input: tuned(plan.input, []), order: withAllColumns(plan.order, plan.fields.length) };
    const step = plan.kind === "step" ? plan.step : undefined;
    const below = step ? conditions.flatMap((condition) => inlined(condition, [step]) ?? []) : [];
    const all = step?.kind === "filter" ? [...below, ...conjunctsOf(step.condition)] : below;
    return withInputs(
      plan,
      inputsOf(plan).map((input) => tuned(input, all)),
    );
  };
  return pickers.length > 0 ? tuned(root, []) : root;
}

/** The greatest `ROW_NUMBER` that the conditions allow, if the window computes nothing else. */
function firstsOf({ input, calls }: PlanOf<"window">, conditions: readonly Expression[]): number | undefined {
  const bounds = conditions.flatMap((condition) => {
    const [name, [number, bound]] = condition.kind === "call" ? [condition.name, condition.args] : ["", []];
    const isBound = ["=", "<=", "<"].includes(name) && number.kind === "column" && number.index >= input.fields.length;
    return isBound && bound.kind === "literal" && Number(bound.value) >= 1 ? Math.floor(Number(bound.value)) : [];
  });
  return bounds.length > 0 && calls.every(({ name }) => name === "ROW_NUMBER") ? Math.min(...bounds) : undefined;
}
