import type { Frame } from "../../data/columns/frame.ts";
import { project, rowsWhere } from "../expressions/evaluate.ts";
import { columnAt, columnsIn, conjunctsOf, type Expression, substitute } from "../expressions/expression.ts";
import { expressionsOf, type Grouping } from "./aggregation-spec.ts";
import { readsOnly } from "./join-spec.ts";
import { type Match, probesOf } from "./match.ts";
import type { Computing } from "./pace.ts";
import { allCopiesOf, type Repeat } from "./repeat.ts";

/** An operator that treats each row alone, and so runs wherever the rows are. */
export type Step =
  | { readonly kind: "filter"; readonly condition: Expression }
  | { readonly kind: "project"; readonly expressions: readonly Expression[] }
  | Match
  | Repeat;

export function applySteps(steps: readonly Step[], input: Frame): Frame {
  return steps.reduce((frame, step) => {
    if (step.kind === "match") return probesOf(step).join(frame, step);
    if (step.kind === "repeat") return allCopiesOf(step, frame);
    return step.kind === "filter" ? frame.subset(rowsWhere(step.condition, frame)) : project(step.expressions, frame);
  }, input);
}

/**
 * An expression over the output of `steps`, restated over their input. Undefined if it reads something that
 * they compute from several columns, as it could then double in size with each step.
 */
export function inlined(expression: Expression, steps: readonly Step[]): Expression | undefined {
  let restated = expression;
  for (const step of steps.toReversed()) {
    if (step.kind === "match" && !readsOnly(restated, 0)) return undefined;
    if (step.kind === "repeat" && columnsIn(restated).includes(step.column)) return undefined;
    if (step.kind !== "project") continue;
    if (columnsIn(restated).some((column) => columnsIn(step.expressions[column]).length > 1)) return undefined;
    restated = substitute(restated, (column) => step.expressions[column]);
  }
  return restated;
}

/**
 * Each condition that `steps` set, restated over their input, or undefined where that cannot be done. A match or a
 * repetition always adds an undefined, as conditions do not say all that it does.
 */
export function conditionsOf(steps: readonly Step[]): (Expression | undefined)[] {
  return steps.flatMap((step, index) => {
    if (step.kind === "project") return [];
    if (step.kind === "repeat" || (step.kind === "match" && step.isOuter)) return [undefined];
    const parts = step.kind === "filter" ? conjunctsOf(step.condition) : probesOf(step).conditionsOn(step.keys);
    const restated = parts.map((part) => inlined(part, steps.slice(0, index)));
    return step.kind === "match" ? [...restated, undefined] : restated;
  });
}

/** All that `steps` evaluate, each over its own step's input. */
export function expressionsIn(steps: readonly Step[]): Expression[] {
  return steps.flatMap((step) => {
    if (step.kind === "filter") return step.condition;
    if (step.kind === "repeat") return columnAt(step.column, "int64");
    return step.kind === "project" ? step.expressions : step.keys;
  });
}

/**
 * The expressions that are evaluated over the input of `steps`: those up to the first projection or, if there is none,
 * those of all the steps and of the grouping `end`.
 */
export function readBy(steps: readonly Step[], end: Grouping | { readonly width: number }): Expression[] {
  const projection = steps.findIndex(({ kind }) => kind === "project");
  if (projection >= 0) return expressionsIn(steps.slice(0, projection + 1));
  return [...expressionsIn(steps), ...("keys" in end ? expressionsOf(end) : [])];
}

/** What `steps`, and then any grouping at their `end`, compute of their input. */
export function computingOf(steps: readonly Step[], end: Grouping | { readonly width: number }): Computing {
  // What follows a match reads its columns too, which the input lacks.
  const match = steps.findIndex(({ kind }) => kind === "match");
  return {
    all: [...expressionsIn(steps), ...("keys" in end ? expressionsOf(end) : [])],
    read: match < 0 ? readBy(steps, end) : readBy(steps.slice(0, match + 1), { width: 0 }),
  };
}
