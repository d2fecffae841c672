import { conjunctsOf, type Expression } from "../../shared/compute/expressions/expression.ts";
import { inlined } from "../../shared/compute/plan/steps.ts";
import { inputsOf, type Plan, type PlanOf, plansWithin, withInputs } from "./plan.ts";

/** Tells each of a query's windows what the whole plan shows: whether it `isShared`, and if only its `firsts` are wanted. */
export function withTunedWindows(root: Plan): Plan {
  const windows = plansWithin(root).filter(({ kind }) => kind === "window");
  // The conditions are those that the rows of `plan` are about to be filtered by.
  const tuned = (plan: Plan, conditions: readonly Expression[]): Plan => {
    if (plan.kind === "window") {
      const input = tuned(plan.input, []);
      const isShared = windows.indexOf(plan) !== windows.lastIndexOf(plan);
      return isShared ? { ...plan, input, isShared } : { ...plan, input, firsts: firstsOf(plan, conditions) };
    }
    const step = plan.kind === "step" ? plan.step : undefined;
    const below = step ? conditions.flatMap((condition) => inlined(condition, [step]) ?? []) : [];
    const all = step?.kind === "filter" ? [...below, ...conjunctsOf(step.condition)] : below;
    return withInputs(
      plan,
      inputsOf(plan).map((input) => tuned(input, all)),
    );
  };
  return windows.length > 0 ? tuned(root, []) : root;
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
