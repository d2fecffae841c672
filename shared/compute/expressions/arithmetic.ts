import { fail } from "../../base/errors.ts";
import { asNumbers, numberColumn } from "../../data/columns/column.ts";
import { type DataType, fitsInt64, isFloating, isInteger, isNumeric, narrow } from "../../data/types.ts";
import { checkedTimestamp } from "../../data/values/timestamps.ts";
import type { Expression } from "./expression.ts";
import { anyNull, Failures, rowByRow, type ScalarFunction, type Signature } from "./function.ts";

type Operator = "+" | "-" | "*" | "/" | "//" | "%";

export function checkedInteger(value: bigint): number | bigint {
  return fitsInt64(value) ? narrow(value) : fail("bad_input", `integer overflow: ${value} does not fit an int64`);
}

/** Integers stay integers, and any other mix of numbers is a double. */
export function numericSignature(args: readonly DataType[]): Signature | undefined {
  if (!args.every(isNumeric)) return undefined;
  const result = args.every(isInteger) ? "int64" : "double";
  return { args: args.map(() => result), result };
}

/** What the operators do with times. Any number stands here as a double. */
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
  const args = given.map((type) => (isNumeric(type) ? "double" : type));
  const result = TIME_RESULTS.get(args.join(` ${operator} `));
  return result && { args, result };
}

function onDoubles(operator: Operator, a: number, b: number): number {
  if (operator === "+") return a + b;
  if (operator === "-") return a - b;
  if (operator === "*") return a * b;
  if (operator === "/") return a / b;
  return operator === "%" ? a % b : Math.trunc(a / b);
}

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
    const micros = Math.round(onDoubles(operator, Number(a), Number(b)));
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
      const limit = isFloating(result) ? Infinity : Number.MAX_SAFE_INTEGER;
      const nulls = anyNull([a, b]);
      const failures = new Failures(nulls, a.values.length, onFailure);
      const results = new Float64Array(a.values.length);
      for (let row = 0; row < results.length; row++) {
        if (nulls !== null && nulls[row] === 1) continue;
        if (divides && b.values[row] === 0) failures.add(row, byZero(a.values[row]));
        else results[row] = onDoubles(operator, a.values[row], b.values[row]) + 0;
        if (Math.abs(results[row]) > limit) return exactly(args, call);
      }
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
