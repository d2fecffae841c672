import { checkLimit } from "../../base/limits.ts";
import { asNumbers, buildColumn, type Column, isNull, numberColumn, valueAt } from "../../data/columns/column.ts";
import { compareCells } from "../../data/columns/order.ts";
import { isNumeric } from "../../data/types.ts";
import { numericSignature } from "./arithmetic.ts";
import { always, anyNull, fixed, rowByRow, type ScalarFunction } from "./function.ts";

/** A comparison, given as its results where the first argument is less, equal and greater. */
function comparison(less: number, equal: number, greater: number): ScalarFunction {
  return {
    isTotal: always,
    signature: ([a, b]) => (a === b || (isNumeric(a) && isNumeric(b)) ? { args: [a, b], result: "bool" } : undefined),
    apply([a, b]) {
      const nulls = anyNull([a, b]);
      const results = new Float64Array(a.values.length);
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

/** `%` is any text, `_` any one character, and `\` makes the next one literal. Never takes more than n × m steps. */
function like(text: readonly string[], pattern: readonly string[]): boolean {
  let at = 0;
  let next = 0;
  let undone = 0;
  let retry: { at: number; next: number } | undefined;
  while (at < text.length) {
    const escaped = pattern[next] === "\\" && next + 1 < pattern.length;
    if (pattern[next] === "%") {
      retry = { at, next: ++next };
    } else if (pattern[next] === "_" || pattern[next + Number(escaped)] === text[at]) {
      at++;
      next += escaped ? 2 : 1;
    } else if (retry) {
      if (at > retry.at)
        checkLimit((undone += at - retry.at), "likeSteps", "the number of steps that LIKE takes back in one value");
      at = ++retry.at;
      next = retry.next;
    } else {
      return false;
    }
  }
  return pattern.slice(next).every((character) => character === "%");
}

/** As in PostgreSQL, NULLs are passed over. The arguments are all of one type. */
function extreme(direction: number): ScalarFunction {
  return {
    isTotal: always,
    keepsFloats: always,
    signature: (args) => (args.every((type) => type === args[0]) ? { args, result: args[0] } : numericSignature(args)),
    apply: (args, { result }) =>
      buildColumn(result, args[0].values.length, (row) => {
        const beats = (a: Column, b: Column): boolean => isNull(b, row) || direction * compareCells(a, row, b, row) > 0;
        const winner = args.reduce((best, arg) => (!isNull(arg, row) && beats(arg, best) ? arg : best));
        return valueAt(winner, row);
      }),
  };
}

export const COMPARISONS: Record<string, ScalarFunction> = {
  "=": comparison(0, 1, 0),
  "<>": comparison(1, 0, 1),
  "<": comparison(1, 0, 0),
  "<=": comparison(1, 1, 0),
  ">": comparison(0, 0, 1),
  ">=": comparison(0, 1, 1),
  GREATEST: extreme(1),
  LEAST: extreme(-1),
  NOT: { isTotal: always, signature: fixed(["bool"], "bool"), apply: ([column]) => negate(column) },
  "IS NULL": {
    isTotal: always,
    signature: (args) => ({ args, result: "bool" }),
    apply: ([{ values, nulls }]) => numberColumn(nulls ? new Float64Array(nulls) : new Float64Array(values.length)),
  },
  LIKE: {
    isTotal: always,
    signature: fixed(["string", "string"], "bool"),
    apply: rowByRow(([text, pattern]) => Number(like([...String(text)], [...String(pattern)]))),
  },
};
