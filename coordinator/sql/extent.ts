/**
 * How large a plan is once all that it shares is written out: each view wherever it is read, and each computed column
 * wherever it is used. Later steps walk it in that form, so forty short subqueries that each double would never end.
 */
import { entryOf, largestOf, sumOf } from "../../shared/base/collections.ts";
import { checkLimit, type LIMITS } from "../../shared/base/limits.ts";
import type { Expression } from "../../shared/compute/expressions/expression.ts";
import type { Plan } from "./plan.ts";

interface Extent {
  readonly size: number;
  readonly depth: number;
}

/** A plan's `size` is the number of arrays that it reads, and an expression's is the number of its terms. */
interface PlanExtent extends Extent {
  readonly columns: readonly Extent[];
}

const LEAF: Extent = { size: 1, depth: 1 };
const known = new WeakMap<Plan, PlanExtent>();

/** Fails if `plan` is past a limit. Its inputs are measured only once, so every `SELECT` can afford this. */
export function checkExtent(plan: Plan): PlanExtent {
  const extent = entryOf(known, plan, () => measure(plan));
  check(extent.size, "planSources", "the number of arrays that a statement reads");
  check(extent.depth, "planDepth", "the depth of a statement");
  return extent;
}

function measure(plan: Plan): PlanExtent {
  if (plan.kind === "array" || plan.kind === "table") return { ...LEAF, columns: [] };
  if (plan.kind === "view") return checkExtent(plan.view.plan);
  if (plan.kind === "union") {
    const inputs = plan.inputs.map(checkExtent);
    const columns = plan.fields.map(
      (_, i) =>
        largestOf(
          inputs.map((input) => input.columns[i] ?? LEAF),
          ({ size }) => size,
        ) ?? LEAF,
    );
    return { size: sumOf(inputs, ({ size }) => size), depth: above(inputs).depth, columns };
  }
  if (plan.kind === "join") {
    const inputs = plan.inputs.map(checkExtent);
    const columns = plan.inputs.flatMap(({ fields }, side) => fields.map((_, i) => inputs[side].columns[i] ?? LEAF));
    if (plan.condition) extentOver(plan.condition, columns);
    return { size: inputs[0].size + inputs[1].size, depth: above(inputs).depth, columns };
  }
  const input = checkExtent(plan.input);
  const over = (expression: Expression): Extent => extentOver(expression, input.columns);
  const same = { ...input, depth: input.depth + 1 };
  if (plan.kind === "aggregate")
    return { ...same, columns: [...plan.keys.map(over), ...plan.aggregates.map(({ args }) => above(args.map(over)))] };
  if (plan.kind !== "step") return same;
  if (plan.step.kind === "project") return { ...same, columns: plan.step.expressions.map(over) };
  over(plan.step.condition);
  return same;
}

function extentOver(expression: Expression, columns: readonly Extent[]): Extent {
  if (expression.kind === "literal") return LEAF;
  if (expression.kind === "column") return columns[expression.index] ?? LEAF;
  const extent = above(expression.args.map((arg) => extentOver(arg, columns)));
  check(extent.size, "expressionTerms", "the number of terms in an expression");
  check(extent.depth, "planDepth", "the depth of an expression");
  return extent;
}

function check(count: number, limit: keyof typeof LIMITS, what: string): void {
  checkLimit(count, limit, `with its subqueries and views written out, ${what}`);
}

function above(parts: readonly Extent[]): Extent {
  return {
    size: 1 + sumOf(parts, ({ size }) => size),
    depth: 1 + parts.reduce((most, { depth }) => Math.max(most, depth), 0),
  };
}
