import { entryOf, firstWhere } from "../../base/collections.ts";
import { ArrayViewError } from "../../base/errors.ts";
import { buildColumn, valueAt } from "../../data/columns/column.ts";
import type { Frame } from "../../data/columns/frame.ts";
import type { Box } from "../../data/geometry/box.ts";
import type { Value } from "../../data/types.ts";
import type { Range } from "../shapes/shape.ts";
import { evaluate } from "./evaluate.ts";
import type { Expression } from "./expression.ts";
import { FUNCTIONS, monotoneColumn } from "./registry.ts";

/** Each comparison that gives a range, with the one that holds when its operands change sides. */
export const MIRRORED: Record<string, string> = { "=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<=" };

/** False only if `condition` holds for no row inside `bounds`, whose axes are the first columns of the frame. */
export function mayHoldIn(condition: Expression, bounds: Box): boolean {
  switch (condition.kind) {
    case "literal":
      return condition.value === 1;
    case "and":
      return condition.args.every((arg) => mayHoldIn(arg, bounds));
    case "or":
      return condition.args.some((arg) => mayHoldIn(arg, bounds));
    case "in": {
      const range = rangeOf(condition.args[0], bounds);
      return !range || mayBeAmong(range, condition.values);
    }
    case "call": {
      const { name, args } = condition;
      if (!Object.hasOwn(MIRRORED, name))
        return (
          FUNCTIONS.get(name)?.mayHold?.(
            args.map((arg) => rangeOf(arg, bounds)),
            args,
          ) ?? true
        );
      const [a, b] = args;
      if (b.kind === "literal") return mayCompare(rangeOf(a, bounds), name, b.value);
      return a.kind !== "literal" || mayCompare(rangeOf(b, bounds), MIRRORED[name], a.value);
    }
    default:
      return true;
  }
}

/** For each comparison, the comparisons that cover the cases where it is false. */
const OPPOSITES: Record<string, readonly string[]> = {
  "=": ["<", ">"],
  "<": [">="],
  "<=": [">"],
  ">": ["<="],
  ">=": ["<"],
};

/**
 * True only if `condition` holds for every row inside `bounds`. It knows only comparisons of an axis with a number. The
 * axes must hold no NULL, NaN or wide integer, as dimensions never do.
 */
export function holdsThroughout(condition: Expression, bounds: Box): boolean {
  if (condition.kind === "and") return condition.args.every((arg) => holdsThroughout(arg, bounds));
  if (condition.kind === "or") return condition.args.some((arg) => holdsThroughout(arg, bounds));
  if (condition.kind !== "call" || !Object.hasOwn(OPPOSITES, condition.name)) return false;
  const [a, b] = condition.args;
  if (a.kind !== "column" || b.kind !== "literal" || typeof b.value !== "number") return false;
  return !OPPOSITES[condition.name].some((opposite) => mayCompare(rangeOf(a, bounds), opposite, b.value));
}

/** A join can make a list of many thousand values, which is then tried on every strip. */
const sortedLists = new WeakMap<readonly Value[], Float64Array>();

function mayBeAmong([low, high]: Range, values: readonly Value[]): boolean {
  const sorted = entryOf(sortedLists, values, () =>
    new Float64Array(values.filter((value) => value !== null).map(Number)).sort(),
  );
  return Number.isNaN(sorted.at(-1)) || sorted[firstWhere(0, sorted.length, (i) => sorted[i] >= low)] <= high;
}

function mayCompare(range: Range | undefined, operator: string, value: Value): boolean {
  if (!range || typeof value === "string" || Number.isNaN(value)) return true;
  if (value === null) return false;
  const [low, high] = range;
  if (operator === "=") return low <= value && value <= high;
  if (operator === "<") return low < value;
  if (operator === "<=") return low <= value;
  return operator === ">" ? high > value : high >= value;
}

/** The least and the greatest value that `expression` takes inside `bounds`, if its values at their ends tell. */
function rangeOf(expression: Expression, { low, high }: Box): Range | undefined {
  if (expression.kind === "literal") return finiteRange(expression.value, expression.value);
  const axis = monotoneColumn(expression) ?? Infinity;
  const range = finiteRange(low[axis], high[axis]);
  if (!range || expression.kind === "column") return range;
  if (range.some((end) => Math.abs(end) > Number.MAX_SAFE_INTEGER)) return undefined;
  const ends: Frame = { length: 2, column: () => buildColumn("double", 2, (end) => range[end]), subset: () => ends };
  try {
    const values = evaluate(expression, ends);
    return finiteRange(valueAt(values, 0), valueAt(values, 1));
  } catch (error) {
    // The rows may meet the same error, and must then be read to report it.
    if (error instanceof ArrayViewError) return undefined;
    throw error;
  }
}

function finiteRange(a: Value | undefined, b: Value | undefined): Range | undefined {
  if (typeof a !== "number" || typeof b !== "number" || !Number.isFinite(a) || !Number.isFinite(b)) return undefined;
  return a <= b ? [a, b] : [b, a];
}
