import { isBadInput } from "../../base/errors.ts";
import { buildColumn, type Column, valueAt } from "../../data/columns/column.ts";
import type { OnFailure } from "../../data/columns/frame.ts";
import type { DataType, Value } from "../../data/types.ts";
import type { Range } from "../shapes/shape.ts";
import type { Expression } from "./expression.ts";

/** The types that a call's arguments are converted to, and the type that it returns. */
export interface Signature {
  readonly args: readonly DataType[];
  readonly result: DataType;
}

/** What a function is told of a call besides the arguments' values. */
export interface Call {
  readonly result: DataType;
  readonly types: readonly DataType[];
  readonly onFailure: OnFailure;
}

/** An operator or a scalar function. */
export interface ScalarFunction {
  /** Undefined if the function does not take these types. */
  signature(args: readonly DataType[]): Signature | undefined;
  apply(args: readonly Column[], call: Call): Column;
  /**
   * Whether no row can make this call fail, so that it may be evaluated early, on rows that will be dropped.
   * That decides what a view's stages hold, so it is part of the stored format.
   */
  isTotal?(args: readonly Expression[], result: DataType): boolean;
  /**
   * For a call that cannot fail but is not marked `isTotal`. Marking it would change the stages of stored views, so
   * this only spares their rows the check.
   */
  neverFails?(args: readonly Expression[], result: DataType): boolean;
  /** Whether it only picks among its arguments, or mirrors one, so that floats stay floats. */
  keepsFloats?(args: readonly Expression[]): boolean;
  /** Whether, with all arguments but one constant, it is a shift, a scaling or a rounding down of that one. */
  isMonotone?(args: readonly Expression[], result: DataType): boolean;
  /** Why a call is invalid although its types are right, or undefined if it is valid. */
  objection?(args: readonly Expression[]): string | undefined;
  /** For a condition: false only if it holds for no arguments in these ranges. An absent range is not known. */
  mayHold?(ranges: readonly (Range | undefined)[], args: readonly Expression[]): boolean;
}

/** The `signature` of a function that only plans may call: it accepts no arguments from SQL. */
export function unlisted(): undefined {
  return undefined;
}

export function always(): boolean {
  return true;
}

/** Applies `compute` row by row, giving NULL wherever an argument is NULL. For functions that are not hot. */
export function rowByRow(compute: (values: NonNullable<Value>[], result: DataType) => Value): ScalarFunction["apply"] {
  return (args, { result, onFailure }) =>
    computeColumn(result, args[0].length, onFailure, (row) => {
      const values = args.map((arg) => valueAt(arg, row));
      return values.every((value) => value !== null) ? compute(values, result) : null;
    });
}

/** As `buildColumn`, where `valueFor` may fail with `bad_input`. */
export function computeColumn(
  type: DataType,
  length: number,
  onFailure: OnFailure,
  valueFor: (row: number) => Value,
): Column {
  return buildColumn(type, length, (row) => {
    try {
      return valueFor(row);
    } catch (error) {
      if (!isBadInput(error)) throw error;
      onFailure(row, error.message);
      return null;
    }
  });
}

/** For a function with a loop of its own: reports the rows that fail, and adds them to the NULLs of its arguments. */
export class Failures {
  private own?: Uint8Array;

  constructor(
    private readonly given: Uint8Array | null,
    private readonly length: number,
    private readonly onFailure: OnFailure,
  ) {}

  add(row: number, reason: string): void {
    this.onFailure(row, reason);
    this.own ??= this.given?.slice() ?? new Uint8Array(this.length);
    this.own[row] = 1;
  }

  get nulls(): Uint8Array | null {
    return this.own ?? this.given;
  }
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
    (wanted === "timestamp" && given === "date") ||
    (wanted === "double" && /^(int|float)/.test(given));
  return (given) =>
    given.length === args.length && given.every((type, i) => accepts(type, args[i])) ? { args, result } : undefined;
}

/** The signature of a function that takes any one of these lists of types. */
export function oneOf(lists: readonly (readonly DataType[])[], result: DataType): ScalarFunction["signature"] {
  return (given) => lists.map((args) => fixed(args, result)(given)).find((signature) => signature !== undefined);
}
