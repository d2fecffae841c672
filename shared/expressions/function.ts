import { buildColumn, type Column, valueAt } from "../columns/column.ts";
import type { Range } from "../shapes/shape.ts";
import type { DataType, Value } from "../values/types.ts";
import type { Expression } from "./expression.ts";

/** The types that a call's arguments are converted to, and the type that it returns. */
export interface Signature {
  readonly args: readonly DataType[];
  readonly result: DataType;
}

/** An operator or a scalar function. */
export interface ScalarFunction {
  /** Undefined if the function does not take these types. */
  signature(args: readonly DataType[]): Signature | undefined;
  apply(args: readonly Column[], result: DataType, types: readonly DataType[]): Column;
  /** Whether no row can make this call fail, so that it may be evaluated early, on rows that will be dropped. */
  isTotal?(args: readonly Expression[], result: DataType): boolean;
  /** Whether, with all arguments but one constant, it is a shift, a scaling or a rounding down of that one. */
  isMonotone?(args: readonly Expression[], result: DataType): boolean;
  /** Why a call with the right types is wrong all the same. */
  objection?(args: readonly Expression[]): string | undefined;
  /** For a condition: false only if it holds for no arguments in these ranges. An absent range is not known. */
  mayHold?(ranges: readonly (Range | undefined)[]): boolean;
}

/** The signature of a function that SQL cannot call by its name. */
export function unlisted(): undefined {
  return undefined;
}

export function always(): boolean {
  return true;
}

/** Applies `compute` row by row, giving NULL wherever an argument is NULL. For functions that are not hot. */
export function rowByRow(compute: (values: NonNullable<Value>[], result: DataType) => Value): ScalarFunction["apply"] {
  return (args, result) =>
    buildColumn(result, args[0].values.length, (row) => {
      const values = args.map((arg) => valueAt(arg, row));
      return values.every((value) => value !== null) ? compute(values, result) : null;
    });
}

/** The rows at which any of the columns is NULL. */
export function anyNull(columns: readonly Column[]): Uint8Array | null {
  return columns.reduce<Uint8Array | null>(
    (all, { nulls }) => (all && nulls ? all.map((flag, row) => flag | nulls[row]) : (all ?? nulls)),
    null,
  );
}

/** The signature of a function that takes exactly these types. */
export function fixed(args: readonly DataType[], result: DataType): ScalarFunction["signature"] {
  const accepts = (given: DataType, wanted: DataType): boolean =>
    given === wanted ||
    (wanted === "int64" && given === "int32") ||
    (wanted === "double" && /^(int|float)/.test(given));
  return (given) =>
    given.length === args.length && given.every((type, i) => accepts(type, args[i])) ? { args, result } : undefined;
}
