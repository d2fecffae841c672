import type { DataType } from "../../data/types.ts";
import { ARITHMETIC } from "./arithmetic.ts";
import { BITS } from "./bits.ts";
import { cast } from "./cast.ts";
import { COMPARISONS } from "./comparisons.ts";
import type { Expression } from "./expression.ts";
import type { ScalarFunction } from "./function.ts";
import { healpix } from "./healpix.ts";
import { MATHS } from "./maths.ts";
import { PATTERNS } from "./patterns.ts";
import { withinPolygon } from "./polygon.ts";
import { POSTGRES } from "./postgres.ts";
import { SPATIAL } from "./spatial.ts";
import { TEXT } from "./text.ts";
import { plusMonths, TIME } from "./time.ts";

/** SQL calls functions by their names in capitals, so those in small letters are for plans alone. */
export const FUNCTIONS = new Map<string, ScalarFunction>(
  Object.entries({
    ...COMPARISONS,
    ...ARITHMETIC,
    ...BITS,
    ...MATHS,
    ...TEXT,
    ...PATTERNS,
    ...POSTGRES,
    ...TIME,
    ...SPATIAL,
    HEALPIX: healpix,
    WITHIN_POLYGON: withinPolygon,
    CAST: cast,
    "plus months": plusMonths,
  }),
);

/** Whether `expression` may be evaluated early, on rows that will be dropped, as no input can make it fail. */
export function isTotal(expression: Expression): boolean {
  return callsAll(expression, (scalar, args, type) => scalar.isTotal?.(args, type));
}

export function canFail(expression: Expression): boolean {
  return !callsAll(expression, (scalar, args, type) => scalar.isTotal?.(args, type) || scalar.neverFails?.(args, type));
}

/** `expression`, or NULL where it fails. */
export function orNull(expression: Expression): Expression {
  return canFail(expression) ? { kind: "try", args: [expression], type: expression.type } : expression;
}

/** Whether all the calls in `expression` pass `test`, but for those under a `TRY`. */
function callsAll(
  expression: Expression,
  test: (scalar: ScalarFunction, args: readonly Expression[], type: DataType) => boolean | undefined,
): boolean {
  if (expression.kind === "column" || expression.kind === "literal" || expression.kind === "try") return true;
  const { args, type } = expression;
  const scalar = expression.kind === "call" ? FUNCTIONS.get(expression.name) : undefined;
  return args.every((arg) => callsAll(arg, test)) && (!scalar || test(scalar, args, type) === true);
}

/** The one column that `expression` only rises or only falls with, if it is that column shifted, scaled or floored. */
export function monotoneColumn(expression: Expression): number | undefined {
  if (expression.kind === "column") return expression.index;
  if (expression.kind === "try") return monotoneColumn(expression.args[0]);
  if (expression.kind !== "call") return undefined;
  const varying = expression.args.filter((arg) => arg.kind !== "literal");
  const isMonotone = FUNCTIONS.get(expression.name)?.isMonotone?.(expression.args, expression.type);
  return varying.length === 1 && isMonotone ? monotoneColumn(varying[0]) : undefined;
}
