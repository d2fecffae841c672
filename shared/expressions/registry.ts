import { ARITHMETIC } from "./arithmetic.ts";
import { cast } from "./cast.ts";
import { COMPARISONS } from "./comparisons.ts";
import type { Expression } from "./expression.ts";
import type { ScalarFunction } from "./function.ts";
import { MATHS } from "./maths.ts";
import { SPATIAL } from "./spatial.ts";
import { TEXT } from "./text.ts";
import { plusMonths, TIME } from "./time.ts";

/** SQL calls functions by their names in capitals, so those in small letters are for plans alone. */
export const FUNCTIONS = new Map<string, ScalarFunction>(
  Object.entries({
    ...COMPARISONS,
    ...ARITHMETIC,
    ...MATHS,
    ...TEXT,
    ...TIME,
    ...SPATIAL,
    CAST: cast,
    "plus months": plusMonths,
  }),
);

/** Whether no input can make `expression` fail. */
export function isTotal(expression: Expression): boolean {
  if (expression.kind === "column" || expression.kind === "literal") return true;
  return (
    expression.args.every(isTotal) &&
    (expression.kind !== "call" || FUNCTIONS.get(expression.name)?.isTotal?.(expression.args, expression.type) === true)
  );
}

/** The one column that `expression` only rises or only falls with, if it is that column shifted, scaled or floored. */
export function monotoneColumn(expression: Expression): number | undefined {
  if (expression.kind === "column") return expression.index;
  if (expression.kind !== "call") return undefined;
  const varying = expression.args.filter((arg) => arg.kind !== "literal");
  const isMonotone = FUNCTIONS.get(expression.name)?.isMonotone?.(expression.args, expression.type);
  return varying.length === 1 && isMonotone ? monotoneColumn(varying[0]) : undefined;
}
