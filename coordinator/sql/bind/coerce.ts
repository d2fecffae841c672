import { evaluate } from "../../../shared/compute/expressions/evaluate.ts";
import { call, type Expression, literal } from "../../../shared/compute/expressions/expression.ts";
import { valueAt } from "../../../shared/data/columns/column.ts";
import { frameOf } from "../../../shared/data/columns/frame.ts";
import { type DataType, fitsInt64, isInteger, isNumeric, isTime, type Value } from "../../../shared/data/types.ts";
import { toJson } from "../../../shared/data/values/display.ts";
import { hasDeferred } from "./deferred.ts";

const ONE_ROW = frameOf({ columns: [], length: 1 });

/** A quoted string or NULL takes its type from its place, as in `time < '2024-01-01'`. */
export function isUntyped(expression: Expression): boolean {
  return expression.kind === "literal" && expression.type === "string";
}

/** The value of an expression that reads no column. */
export function constantOf(expression: Expression): Value {
  return expression.kind === "literal" ? expression.value : valueAt(evaluate(expression, ONE_ROW), 0);
}

/**
 * Computes at once what depends on no row, so that chunks can be skipped by it. What fails is left for a row to meet.
 */
export function folded(expression: Expression): Expression {
  if (!("args" in expression) || !expression.args.every((arg) => arg.kind === "literal") || hasDeferred(expression))
    return expression;
  try {
    return literal(constantOf(expression), expression.type);
  } catch {
    return expression;
  }
}

/** Stands for a parameter whose value is yet to come. It is an untyped NULL that learns which type its place wants. */
export type Placeholder = Expression & { standIn(type: DataType, isList?: boolean): Expression };

export function isPlaceholder(expression: Expression): expression is Placeholder {
  return "standIn" in expression;
}

/** Throws if `expression` is a literal that does not convert. */
export function castTo(expression: Expression, type: DataType): Expression {
  if (isPlaceholder(expression)) return expression.standIn(type);
  if (expression.type === type) return expression;
  const cast = call("CAST", [expression], type);
  if (expression.kind !== "literal") return cast;
  return literal(expression.value === null ? null : constantOf(cast), type);
}

/** The one type in which all of `expressions` can be given, if there is one. */
export function commonType(expressions: readonly Expression[]): DataType | undefined {
  const types = [...new Set(expressions.filter((expression) => !isUntyped(expression)).map(({ type }) => type))];
  if (types.includes("float") && types.every(isNumeric)) return expressions.every(fitsFloat) ? "float" : "double";
  if (types.length <= 1) return types[0] ?? "string";
  if (!types.every(isNumeric)) return types.every(isTime) ? "timestamp" : undefined;
  return types.every(isInteger) ? "int64" : "double";
}

/**
 * Whether it is a float, or a literal that would print back unchanged as one: 0.1 does, and 60000.123456789 does not.
 */
function fitsFloat(expression: Expression): boolean {
  if (expression.type === "float" || expression.kind !== "literal") return expression.type === "float";
  const value = Number(expression.value ?? 0);
  if (typeof expression.value === "bigint" && BigInt(value) !== expression.value) return false;
  return !Number.isFinite(value) || toJson(Math.fround(value), "float") === value;
}

/** Whether it is a quoted integer that a double would round. That is how our own JSON has one. */
export function isWideText(expression: Expression): boolean {
  const text = isUntyped(expression) && expression.kind === "literal" ? String(expression.value) : "";
  return /^-?\d{16,19}$/.test(text) && !Number.isSafeInteger(Number(text)) && fitsInt64(BigInt(text));
}

/**
 * `expression` as it is compared with a value of type `other`. Numbers of two types compare exactly, so only literals
 * change.
 */
export function forComparison(expression: Expression, other: DataType): Expression {
  if (isUntyped(expression)) return castTo(expression, other);
  if (other !== "float" || expression.kind !== "literal" || !isNumeric(expression.type) || expression.value === null)
    return expression;
  const rounded = Math.fround(Number(expression.value));
  return Number.isFinite(rounded) ? literal(rounded, "float") : expression;
}
