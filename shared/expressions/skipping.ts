import type { Box } from "../geometry/box.ts";
import type { Value } from "../values/types.ts";
import type { Expression } from "./expression.ts";

const MIRRORED: Record<string, string> = { "=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<=" };

/** False only if `condition` holds for no row inside `bounds`, whose axes are the first columns of the frame. */
export function mayHoldIn(condition: Expression, bounds: Box): boolean {
  const isAxis = (expression: Expression): expression is Expression & { kind: "column" } =>
    expression.kind === "column" && expression.index < bounds.low.length;
  const mayCompare = (axis: number, operator: string, value: Value): boolean => {
    if (value === null) return false;
    if (typeof value === "string" || Number.isNaN(value)) return true;
    if (operator === "=") return bounds.low[axis] <= value && value <= bounds.high[axis];
    if (operator === "<") return bounds.low[axis] < value;
    if (operator === "<=") return bounds.low[axis] <= value;
    return operator === ">" ? bounds.high[axis] > value : bounds.high[axis] >= value;
  };

  switch (condition.kind) {
    case "literal":
      return condition.value === 1;
    case "and":
      return condition.args.every((arg) => mayHoldIn(arg, bounds));
    case "or":
      return condition.args.some((arg) => mayHoldIn(arg, bounds));
    case "in": {
      const [operand] = condition.args;
      return !isAxis(operand) || condition.values.some((value) => mayCompare(operand.index, "=", value));
    }
    case "call": {
      if (!Object.hasOwn(MIRRORED, condition.name)) return true;
      const [a, b] = condition.args;
      if (isAxis(a) && b.kind === "literal") return mayCompare(a.index, condition.name, b.value);
      if (isAxis(b) && a.kind === "literal") return mayCompare(b.index, MIRRORED[condition.name], a.value);
      return true;
    }
    default:
      return true;
  }
}
