import { asNumbers, isNull, numberColumn } from "../columns/column.ts";
import { fail } from "../errors.ts";
import type { DataType } from "../values/types.ts";
import { ARITHMETIC, checkedInteger, numericSignature } from "./arithmetic.ts";
import { always, fixed, rowByRow, type ScalarFunction } from "./function.ts";

/** A function of doubles. As in PostgreSQL, an argument outside its domain is an error and not NaN. */
function real(name: string, compute: (a: number, b: number) => number, arity = 1): ScalarFunction {
  return {
    signature: fixed(new Array<DataType>(arity).fill("double"), "double"),
    apply: rowByRow((values) => {
      // −0 equals 0, so a view may hold either in place of the other, and no result may tell them apart.
      const numbers = values.map((value) => Number(value) + 0);
      const result = compute(numbers[0], numbers[1]);
      if (Number.isFinite(result) || !numbers.every(Number.isFinite)) return result + 0;
      return fail("bad_input", `${name}(${numbers.join(", ")}) is undefined or out of range`);
    }),
  };
}

/** A function that keeps its argument's type. */
function typed(
  onDouble: (value: number) => number,
  onInteger: (value: bigint) => bigint = (value) => value,
): ScalarFunction {
  const exactly = rowByRow(([value]) => checkedInteger(onInteger(BigInt(value))));
  return {
    signature: (args) => (args.length === 1 ? numericSignature(args) : undefined),
    isTotal: (_, result) => result === "double",
    apply(args, result, types) {
      const column = asNumbers(args[0]);
      if (column.low) return exactly(args, result, types);
      const results = new Float64Array(column.values.length);
      for (let row = 0; row < results.length; row++)
        if (!isNull(column, row)) results[row] = onDouble(column.values[row]) + 0;
      return numberColumn(results, column.nulls);
    },
  };
}

/** Halves go away from zero. */
export function round(value: number): number {
  return Math.sign(value) * Math.round(Math.abs(value)) + 0;
}

const absolute = typed(Math.abs, (value) => (value < 0n ? -value : value));
const roundWhole = typed(round);
const roundToDigits = real("ROUND", roundTo, 2);

/** Shifts the decimal spelling rather than multiplying, so that 1.005 rounds to 1.01 as it reads. */
function roundTo(value: number, digits: number): number {
  const shift = (number: number, by: number): number => {
    const [mantissa, exponent] = number.toExponential().split("e");
    return Number(`${mantissa}e${Number(exponent) + by}`);
  };
  const rounded = shift(round(shift(value, digits)), -digits);
  return Number.isFinite(rounded) ? rounded : value;
}

export const MATHS: Record<string, ScalarFunction> = {
  ABS: { ...absolute, signature: (args) => absolute.signature(args) ?? fixed(["interval"], "interval")(args) },
  SIGN: typed(Math.sign, (value) => BigInt(Math.sign(Number(value)))),
  FLOOR: { ...typed(Math.floor), isMonotone: always },
  CEIL: typed(Math.ceil),
  CEILING: typed(Math.ceil),
  TRUNC: typed(Math.trunc),
  ROUND: {
    signature: (args) =>
      roundWhole.signature(args) ?? (fixed(["double", "int64"], "double")(args) && roundToDigits.signature(args)),
    apply: (args, result, types) => (args.length === 1 ? roundWhole : roundToDigits).apply(args, result, types),
  },
  MOD: { ...ARITHMETIC["%"], signature: (args) => (args.length === 2 ? numericSignature(args) : undefined) },
  SQRT: real("SQRT", Math.sqrt),
  EXP: real("EXP", Math.exp),
  LN: real("LN", Math.log),
  LOG: real("LOG", Math.log10),
  LOG10: real("LOG10", Math.log10),
  POWER: real("POWER", Math.pow, 2),
  POW: real("POW", Math.pow, 2),
  SIN: real("SIN", Math.sin),
  COS: real("COS", Math.cos),
  TAN: real("TAN", Math.tan),
  ASIN: real("ASIN", Math.asin),
  ACOS: real("ACOS", Math.acos),
  ATAN: real("ATAN", Math.atan),
  ATAN2: real("ATAN2", Math.atan2, 2),
  RADIANS: real("RADIANS", (degrees) => degrees * (Math.PI / 180)),
  DEGREES: real("DEGREES", (radians) => radians / (Math.PI / 180)),
};
