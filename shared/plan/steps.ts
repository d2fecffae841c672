import type { Frame } from "../columns/frame.ts";
import { project, rowsWhere } from "../expressions/evaluate.ts";
import { columnsIn, conjunctsOf, type Expression, substitute } from "../expressions/expression.ts";

/** An operator that treats each row alone, and so runs wherever the rows are. */
export type Step =
  | { readonly kind: "filter"; readonly condition: Expression }
  | { readonly kind: "project"; readonly expressions: readonly Expression[] };

export function applySteps(steps: readonly Step[], input: Frame): Frame {
  return steps.reduce(
    (frame, step) =>
      step.kind === "filter" ? frame.subset(rowsWhere(step.condition, frame)) : project(step.expressions, frame),
    input,
  );
}

/**
 * An expression over the output of `steps`, restated over their input. Undefined if it reads something that
 * they compute from several columns, as it could then double in size with each step.
 */
export function inlined(expression: Expression, steps: readonly Step[]): Expression | undefined {
  let restated = expression;
  for (const step of steps.toReversed()) {
    if (step.kind === "filter") continue;
    if (columnsIn(restated).some((column) => columnsIn(step.expressions[column]).length > 1)) return undefined;
    restated = substitute(restated, (column) => step.expressions[column]);
  }
  return restated;
}

/** Each condition that the filters among `steps` set, restated over their input where that can be done. */
export function conditionsOf(steps: readonly Step[]): (Expression | undefined)[] {
  return steps.flatMap((step, index) =>
    step.kind === "filter" ? conjunctsOf(step.condition).map((part) => inlined(part, steps.slice(0, index))) : [],
  );
}
