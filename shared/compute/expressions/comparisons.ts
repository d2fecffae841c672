import { fail } from "../../base/errors.ts";
import { isWorthKernel, kernels } from "../../base/kernels.ts";
import { blank } from "../../base/workspace.ts";
import { asNumbers, buildColumn, type Column, isNull, numberColumn, valueAt } from "../../data/columns/column.ts";
import { compareCells } from "../../data/columns/order.ts";
import { countOfTexts } from "../../data/columns/texts.ts";
import { type DataType, isNumeric, isTime } from "../../data/types.ts";
import { numericSignature } from "./arithmetic.ts";
import { always, anyNull, fixed, rowByRow, type ScalarFunction, type Signature, unlisted } from "./function.ts";
import { like } from "./like.ts";

function ofComparison([a, b]: readonly DataType[]): Signature | undefined {
  const areAlike = a === b || (isNumeric(a) && isNumeric(b)) || (isTime(a) && isTime(b));
  return areAlike ? { args: [a, b], result: "bool" } : undefined;
}

/** As `=`, but NULL equals NULL and nothing else. */
const sameness: ScalarFunction = {
  isTotal: always,
  signature: ofComparison,
  apply: ([a, b]) =>
    buildColumn("bool", a.length, (row) =>
      Number(isNull(a, row) || isNull(b, row) ? isNull(a, row) === isNull(b, row) : compareCells(a, row, b, row) === 0),
    ),
};

/** Whether a subquery that gives so many rows has one value, which is an error otherwise. */
const atMostOne: ScalarFunction = {
  signature: unlisted,
  apply: rowByRow(([rows]) =>
    Number(rows) > 1 ? fail("bad_input", `a subquery that stands for one value gives ${rows} rows`) : 1,
  ),
};

/** A comparison, given as its results where the first argument is less, equal and greater. */
function comparison(less: number, equal: number, greater: number): ScalarFunction {
  return {
    isTotal: always,
    signature: ofComparison,
    apply([a, b]) {
      const nulls = anyNull([a, b]);
      const results = blank(Float64Array, a.length).fill(0);
      const isWithOneText = a.kind === "string" && b.kind === "string" && countOfTexts(b.texts) === 1;
      if (isWithOneText && !nulls && isWorthKernel(a.length, a.texts.offsets)) {
        const other = b.texts.bytes.subarray(b.texts.offsets[0], b.texts.offsets[1]);
        const outcomes = Float64Array.of(less, equal, greater);
        kernels.compareWithText(
          a.texts.bytes,
          a.texts.offsets,
          a.codes,
          a.length,
          other,
          other.length,
          outcomes,
          results,
        );
        return numberColumn(results);
      }
      for (let row = 0; row < results.length; row++) {
        if (nulls !== null && nulls[row] === 1) continue;
        const order = compareCells(a, row, b, row);
        results[row] = order < 0 ? less : order > 0 ? greater : equal;
      }
      return numberColumn(results, nulls);
    },
  };
}

function negate(column: Column): Column {
  const { values, nulls } = asNumbers(column);
  const negated = values.map((value, row) => (isNull(column, row) ? 0 : 1 - value));
  return numberColumn(negated, nulls);
}

/** As in PostgreSQL, NULLs are passed over. The arguments are all of one type. */
function extreme(direction: number): ScalarFunction {
  return {
    isTotal: always,
    keepsFloats: always,
    signature: (args) => {
      if (args.every((type) => type === args[0])) return { args, result: args[0] };
      return (
        numericSignature(args) ??
        fixed(
          args.map(() => "timestamp"),
          "timestamp",
        )(args)
      );
    },
    apply: (args, { result }) =>
      extremeOfPlain(args, direction) ??
      buildColumn(result, args[0].length, (row) => {
        const beats = (a: Column, b: Column): boolean => isNull(b, row) || direction * compareCells(a, row, b, row) > 0;
        const winner = args.reduce((best, arg) => (!isNull(arg, row) && beats(arg, best) ? arg : best));
        return valueAt(winner, row);
      }),
  };
}

/** Undefined unless all are numbers that a double holds, and none is NULL. NaN is the greatest. */
function extremeOfPlain(args: readonly Column[], direction: number): Column | undefined {
  if (!args.every((arg) => arg.kind === "number" && !arg.nulls && !arg.low)) return undefined;
  const [first, ...others] = args.map((arg) => asNumbers(arg).values);
  const best = blank(Float64Array, first.length);
  best.set(first);
  for (const values of others) {
    for (let row = 0; row < best.length; row++) {
      const gain = direction * (values[row] - best[row]);
      if (gain > 0 || Number.isNaN(direction > 0 ? values[row] : best[row])) best[row] = values[row];
    }
  }
  return numberColumn(best);
}

export const COMPARISONS: Record<string, ScalarFunction> = {
  "=": comparison(0, 1, 0),
  "<>": comparison(1, 0, 1),
  "<": comparison(1, 0, 0),
  "<=": comparison(1, 1, 0),
  ">": comparison(0, 0, 1),
  ">=": comparison(0, 1, 1),
  "IS NOT DISTINCT FROM": sameness,
  "at most one": atMostOne,
  GREATEST: extreme(1),
  LEAST: extreme(-1),
  NOT: { isTotal: always, signature: fixed(["bool"], "bool"), apply: ([column]) => negate(column) },
  "IS NULL": {
    isTotal: always,
    signature: (args) => ({ args, result: "bool" }),
    apply: ([{ length, nulls }]) => numberColumn(nulls ? new Float64Array(nulls) : new Float64Array(length)),
  },
  LIKE: like,
};
