import { ARITHMETIC } from "./arithmetic.ts";
import { cast } from "./cast.ts";
import { COMPARISONS } from "./comparisons.ts";
import type { Expression } from "./expression.ts";
import type { ScalarFunction } from "./function.ts";
import { MATHS } from "./maths.ts";
import { TEXT } from "./text.ts";

export const FUNCTIONS = new Map<string, ScalarFunction>(
  Object.entries({ ...COMPARISONS, ...ARITHMETIC, ...MATHS, ...TEXT, CAST: cast }),
);

/** Whether no input can make `expression` fail. */
export function isTotal(expression: Expression): boolean {
  if (expression.kind === "column" || expression.kind === "literal") return true;
  return (
    expression.args.every(isTotal) &&
    (expression.kind !== "call" || FUNCTIONS.get(expression.name)?.isTotal?.(expression.args, expression.type) === true)
  );
}
