/** Plain joins, as plans. */
import { sumOf, upTo } from "../../shared/base/collections.ts";
import {
  allOf,
  columnAt,
  columnsIn,
  type Expression,
  substitute,
} from "../../shared/compute/expressions/expression.ts";
import { NOT_DISTINCT } from "./equalities.ts";
import { filtered, withCondition } from "./filters.ts";
import { outputsOf, type Plan, type PlanOf, projected, unionOf } from "./plan.ts";

/** With `isOuter`, it keeps the left rows that have no match. */
export function plainJoin(left: Plan, right: Plan, conditions: readonly Expression[], isOuter = false): PlanOf<"join"> {
  const fields = [...left.fields, ...right.fields];
  const join = {
    kind: "join",
    inputs: [left, right],
    factors: [],
    equalities: [],
    keeps: isOuter ? "all" : "matches",
    fields,
  } as const;
  return withCondition(join, allOf(conditions), !isOuter);
}

/** A `LEFT` join with the sides swapped, and its columns swapped back. It `keeps` all right rows, or those with no match. */
export function rightJoin(
  left: Plan,
  right: Plan,
  conditions: readonly Expression[],
  keeps: "all" | "unmatched" = "all",
): Plan {
  const [leftWidth, rightWidth] = [left.fields.length, right.fields.length];
  const swap = (expression: Expression): Expression =>
    substitute(expression, (column, type) =>
      columnAt(column < leftWidth ? column + rightWidth : column - leftWidth, type),
    );
  const outputs = outputsOf({ fields: [...left.fields, ...right.fields] });
  const join = { ...plainJoin(right, left, conditions.map(swap), true), keeps };
  return projected(
    join,
    outputs.map(({ name, expression }) => ({ name, expression: swap(expression) })),
  );
}

export function fullJoin(left: Plan, right: Plan, conditions: readonly Expression[]): Plan {
  return unionOf([plainJoin(left, right, conditions, true), rightJoin(left, right, conditions, "unmatched")]);
}

/**
 * The rows of all the inputs side by side, that meet the conditions. It joins next an input that a condition equates with
 * those that it has, so no two are multiplied without need.
 */
export function joinedAll(inputs: readonly Plan[], conditions: readonly Expression[]): Plan {
  if (inputs.length === 1) return filtered(inputs[0], allOf(conditions));
  const owners = inputs.flatMap(({ fields }, input) => fields.map(() => input));
  const order = joinOrder(inputs.length, conditions, owners);
  const startIn = (sequence: readonly number[], input: number): number =>
    sumOf(sequence.slice(0, sequence.indexOf(input)), (each) => inputs[each].fields.length);
  const shifts = upTo(inputs.length).map((input) => startIn(order, input) - startIn(upTo(inputs.length), input));
  const restate = (expression: Expression): Expression =>
    substitute(expression, (column, type) => columnAt(column + shifts[owners[column]], type));

  let [plan, open] = [inputs[order[0]], conditions.map(restate)];
  for (const next of order.slice(1)) {
    const width = plan.fields.length + inputs[next].fields.length;
    const isDue = (condition: Expression): boolean => columnsIn(condition).every((column) => column < width);
    [plan, open] = [plainJoin(plan, inputs[next], open.filter(isDue)), open.filter((condition) => !isDue(condition))];
  }
  if (shifts.every((shift) => shift === 0)) return plan;
  const outputs = outputsOf({ fields: inputs.flatMap(({ fields }) => fields) });
  return projected(
    plan,
    outputs.map(({ name, expression }) => ({ name, expression: restate(expression) })),
  );
}

/** `owners` has the input of each column. */
function joinOrder(count: number, conditions: readonly Expression[], owners: readonly number[]): number[] {
  const links = conditions
    .filter((condition) => condition.kind === "call" && (condition.name === "=" || condition.name === NOT_DISTINCT))
    .map((condition) => [...new Set(columnsIn(condition).map((column) => owners[column]))])
    .filter(({ length }) => length > 1);
  const order = new Set([0]);
  while (order.size < count) {
    const lacking = links.map((link) => link.filter((input) => !order.has(input)));
    order.add(lacking.find(({ length }) => length === 1)?.[0] ?? upTo(count).findIndex((input) => !order.has(input)));
  }
  return [...order];
}
