import { valueAt } from "../../../shared/columns/column.ts";
import { frameOf } from "../../../shared/columns/frame.ts";
import { evaluate } from "../../../shared/expressions/evaluate.ts";
import { call, type Expression, literal } from "../../../shared/expressions/expression.ts";
import { type DataType, isInteger, isNumeric, type Value } from "../../../shared/values/types.ts";

const ONE_ROW = frameOf({ columns: [], length: 1 });

/** A quoted string or NULL takes its type from its place, as in `time < '2024-01-01'`. */
export function isUntyped(expression: Expression): boolean {
  return expression.kind === "literal" && expression.type === "string";
}

/** The value of an expression that reads no column. */
export function constantOf(expression: Expression): Value {
  return expression.kind === "literal" ? expression.value : valueAt(evaluate(expression, ONE_ROW), 0);
}

/** Computes at once what depends on no row, so that chunks can be skipped by it. What fails is left for a row to meet. */
export function folded(expression: Expression): Expression {
  if (!("args" in expression) || !expression.args.every((arg) => arg.kind === "literal")) return expression;
  try {
    return literal(constantOf(expression), expression.type);
  } catch {
    return expression;
  }
}

/** Throws if `expression` is a literal that does not convert. */
export function castTo(expression: Expression, type: DataType): Expression {
  if (expression.type === type) return expression;
  const cast = call("CAST", [expression], type);
  if (expression.kind !== "literal") return cast;
  return literal(expression.value === null ? null : constantOf(cast), type);
}

/** The one type in which all of `expressions` can be given, if there is one. */
export function commonType(expressions: readonly Expression[]): DataType | undefined {
  const types = [...new Set(expressions.filter((expression) => !isUntyped(expression)).map(({ type }) => type))];
  if (types.length <= 1) return types[0] ?? "string";
  if (!types.every(isNumeric)) return undefined;
  return types.every(isInteger) ? "int64" : "double";
}

/** `expression` as it is compared with a value of type `other`. Numbers of two types compare exactly, so only literals change. */
export function forComparison(expression: Expression, other: DataType): Expression {
  if (isUntyped(expression)) return castTo(expression, other);
  if (other !== "float" || expression.kind !== "literal" || !isNumeric(expression.type) || expression.value === null)
    return expression;
  const rounded = Math.fround(Number(expression.value));
  return Number.isFinite(rounded) ? literal(rounded, "float") : expression;
}
