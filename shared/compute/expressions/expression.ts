import type { DataType, Field, Value } from "../../data/types.ts";
import type { ShapeSpec } from "../shapes/shape.ts";

/** A checked expression over the columns of a frame. It is data, never code: plans carry it to the nodes. */
export type Expression = Omit<Field, "name"> &
  (
    | { readonly kind: "column"; readonly index: number }
    | { readonly kind: "literal"; readonly value: Value }
    | { readonly kind: "call"; readonly name: string; readonly args: readonly Expression[] }
    /** These evaluate an argument only for the rows that the earlier ones left undecided. */
    | { readonly kind: "and" | "or" | "coalesce"; readonly args: readonly Expression[] }
    /** Its one argument, or NULL in the rows where that fails. */
    | { readonly kind: "try"; readonly args: readonly Expression[] }
    /** Conditions and results in turn, then the result for all other rows. */
    | { readonly kind: "case"; readonly args: readonly Expression[] }
    /** Whether the one argument is among `values`. */
    | { readonly kind: "in"; readonly args: readonly Expression[]; readonly values: readonly Value[] }
    /** Whether two positions, whose coordinates are the arguments, match in a join with this shape. */
    | { readonly kind: "inShape"; readonly args: readonly Expression[]; readonly shape: ShapeSpec }
  );

export function columnAt(index: number, type: DataType): Expression {
  return { kind: "column", index, type };
}

export function literal(value: Value, type: DataType): Expression {
  return { kind: "literal", value, type };
}

export function call(name: string, args: readonly Expression[], type: DataType): Expression {
  return { kind: "call", name, args, type };
}

export const TRUE = literal(1, "bool");

export function not(condition: Expression): Expression {
  return call("NOT", [condition], "bool");
}

export function isNullOf(value: Expression): Expression {
  return call("IS NULL", [value], "bool");
}

/** `value`, or else `otherwise` where that is NULL. */
export function orElse(value: Expression, otherwise: Value): Expression {
  return { kind: "coalesce", args: [value, literal(otherwise, value.type)], type: value.type };
}

/** `value` where `condition` holds, and else `otherwise`. */
export function onlyIf(condition: Expression, value: Expression, otherwise = literal(null, value.type)): Expression {
  return { kind: "case", args: [condition, value, otherwise], type: value.type };
}

export function anyOf(conditions: readonly Expression[]): Expression {
  return conditions.length === 1 ? conditions[0] : { kind: "or", args: conditions, type: "bool" };
}

export function allOf(conditions: readonly Expression[]): Expression | undefined {
  return conditions.length > 1 ? { kind: "and", args: conditions, type: "bool" } : conditions[0];
}

/** The conditions that must all hold for `condition` to hold. */
export function conjunctsOf(condition: Expression | undefined): Expression[] {
  if (condition === undefined) return [];
  return condition.kind === "and" ? condition.args.flatMap(conjunctsOf) : [condition];
}

export function columnsIn(expression: Expression): number[] {
  if (expression.kind === "column") return [expression.index];
  return expression.kind === "literal" ? [] : expression.args.flatMap(columnsIn);
}

/** `expression` with each column replaced. */
export function substitute(expression: Expression, replace: (index: number, type: DataType) => Expression): Expression {
  if (expression.kind === "column") return replace(expression.index, expression.type);
  if (expression.kind === "literal") return expression;
  return { ...expression, args: expression.args.map((arg) => substitute(arg, replace)) };
}

/** `expression` over a frame in which every column lies `by` places further right. */
export function shiftColumns(expression: Expression, by: number): Expression {
  return substitute(expression, (index, type) => columnAt(index + by, type));
}

export function countOfTerms(expression: Expression): number {
  return "args" in expression ? expression.args.reduce((sum, arg) => sum + countOfTerms(arg), 1) : 1;
}

export function textColumnsIn(expression: Expression): number[] {
  if ("args" in expression) return expression.args.flatMap(textColumnsIn);
  return expression.kind === "column" && expression.type === "string" ? [expression.index] : [];
}
