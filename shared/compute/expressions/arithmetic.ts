import { fail } from "../../base/errors.ts";
import { kernels } from "../../base/kernels.ts";
import { blank } from "../../base/workspace.ts";
import { asNumbers, numberColumn } from "../../data/columns/column.ts";
import { endsOf } from "../../data/columns/ends.ts";
import { type DataType, fitsInt64, isFloating, isInteger, isNumeric, narrow } from "../../data/types.ts";
import { checkedTimestamp } from "../../data/values/timestamps.ts";
import type { Expression } from "./expression.ts";
import { anyNull, Failures, rowByRow, type ScalarFunction, type Signature } from "./function.ts";
import { rowsComparing } from "./select.ts";

type Operator = "+" | "-" | "*" | "/" | "//" | "%";

/** Whether none is beyond the integers that a double holds exactly. */
export function areSafe(values: Float64Array): boolean {
  const { least, most } = endsOf(values);
  return least >= Number.MIN_SAFE_INTEGER && most <= Number.MAX_SAFE_INTEGER;
}

export function checkedInteger(value: bigint): number | bigint {
  return fitsInt64(value) ? narrow(value) : fail("bad_input", `integer overflow: ${value} does not fit an int64`);
}

/** Integers stay integers, and any other mix of numbers is a double. */
export function numericSignature(args: readonly DataType[]): Signature | undefined {
  if (!args.every(isNumeric)) return undefined;
  const result = args.every(isInteger) ? "int64" : "double";
  return { args: args.map(() => result), result };
}

/** What the operators do with times. Any number stands here as a double, and a date as a timestamp. */
const TIME_RESULTS = new Map<string, DataType>([
  ["timestamp + interval", "timestamp"],
  ["interval + timestamp", "timestamp"],
  ["timestamp - interval", "timestamp"],
  ["timestamp - timestamp", "interval"],
  ["interval + interval", "interval"],
  ["interval - interval", "interval"],
  ["interval * double", "interval"],
  ["double * interval", "interval"],
  ["interval / double", "interval"],
  ["interval / interval", "double"],
]);

function timeSignature(operator: Operator, given: readonly DataType[]): Signature | undefined {
  const args = given.map((type) => (isNumeric(type) ? "double" : type === "date" ? "timestamp" : type));
  const result = TIME_RESULTS.get(args.join(` ${operator} `));
  return result && { args, result };
}

/** Adding 0 turns −0 into 0. */
const ON_DOUBLES: Record<Operator, typeof kernels.add> = {
  "+": kernels.add,
  "-": kernels.subtract,
  "*": kernels.multiply,
  "/": kernels.divide,
  "//"(a, b, count, results) {
    for (let row = 0; row < count; row++) results[row] = Math.trunc(a[row] / b[row]) + 0;
  },
  "%"(a, b, count, results) {
    for (let row = 0; row < count; row++) results[row] = (a[row] % b[row]) + 0;
  },
};

function onIntegers(operator: Operator, a: bigint, b: bigint): bigint {
  if (operator === "+") return a + b;
  if (operator === "-") return a - b;
  if (operator === "*") return a * b;
  return operator === "%" ? a % b : a / b;
}

function isLiteral(expression: Expression, test: (value: unknown) => boolean): boolean {
  return expression.kind === "literal" && test(expression.value);
}

/** Works in doubles, and starts again in big integers if an integer turns out to be beyond 53 bits. */
function arithmetic(operator: Operator): ScalarFunction {
  const divides = operator === "/" || operator === "//" || operator === "%";
  const byZero = (a: unknown): string => `division by zero in ${a} ${operator} 0`;
  const exactly = rowByRow(([a, b], result) => {
    if (divides && b === 0) fail("bad_input", byZero(a));
    return (result === "timestamp" ? checkedTimestamp : checkedInteger)(onIntegers(operator, BigInt(a), BigInt(b)));
  });
  const scaled = rowByRow(([a, b]) => {
    if (divides && b === 0) fail("bad_input", byZero("an interval"));
    const micros = Math.round(divides ? Number(a) / Number(b) : Number(a) * Number(b));
    return Number.isFinite(micros)
      ? checkedInteger(BigInt(micros))
      : fail("bad_input", `an interval cannot be ${micros}`);
  });
  return {
    signature: (args) =>
      operator === "/" && args.every(isNumeric)
        ? { args: ["double", "double"], result: "double" }
        : (numericSignature(args) ?? timeSignature(operator, args)),
    isMonotone: ([, divisor]) => operator !== "%" && (!divides || divisor.kind === "literal"),
    // The least int64 has no opposite, so `// -1` can overflow.
    isTotal: ([, divisor], result) =>
      divides ? isLiteral(divisor, (value) => value !== 0 && (operator !== "//" || value !== -1)) : isFloating(result),
    // The parser writes `-x` as `0 - x`.
    keepsFloats: ([first]) => (operator === "-" || operator === "+") && isLiteral(first, (value) => value === 0),
    apply(args, call) {
      const { result, types, onFailure } = call;
      const [a, b] = args.map(asNumbers);
      if (result === "interval" && types.includes("double")) return scaled(args, call);
      if ((a.low || b.low) && !isFloating(result)) return exactly(args, call);
      const nulls = anyNull([a, b]);
      const results = blank(Float64Array, a.length);
      ON_DOUBLES[operator](a.values, b.values, a.length, results);
      const byZeros = divides && rowsComparing(b, "=", 0).length > 0;
      if (nulls || byZeros)
        for (let row = 0; row < results.length; row++)
          if (nulls?.[row] || (byZeros && b.values[row] === 0)) results[row] = 0;
      if (!isFloating(result) && !areSafe(results)) return exactly(args, call);
      const failures = new Failures(nulls, a.length, onFailure);
      for (let row = 0; byZeros && row < results.length; row++)
        if (b.values[row] === 0 && !nulls?.[row]) failures.add(row, byZero(a.values[row]));
      return numberColumn(results, failures.nulls);
    },
  };
}

export const ARITHMETIC: Record<string, ScalarFunction> = {
  "+": arithmetic("+"),
  "-": arithmetic("-"),
  "*": arithmetic("*"),
  "/": arithmetic("/"),
  "//": arithmetic("//"),
  "%": arithmetic("%"),
};
