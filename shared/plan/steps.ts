import type { Frame } from "../columns/frame.ts";
import { project, rowsWhere } from "../expressions/evaluate.ts";
import { columnsIn, conjunctsOf, type Expression, substitute } from "../expressions/expression.ts";
import { expressionsOf, type Grouping } from "./fold-spec.ts";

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

/** All that is evaluated over the input of `steps`, whose rows go to `end`. That is a grouping, unless some step projects. */
export function readBy(steps: readonly Step[], end: Grouping | { readonly width: number }): Expression[] {
  const read: Expression[] = [];
  for (const step of steps) {
    if (step.kind === "project") return [...read, ...step.expressions];
    read.push(step.condition);
  }
  return "keys" in end ? [...read, ...expressionsOf(end)] : read;
}
