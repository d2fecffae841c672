import type { Frame } from "../columns/frame.ts";
import { project, rowsWhere } from "../expressions/evaluate.ts";
import type { Expression } from "../expressions/expression.ts";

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
