import { fail } from "../../base/errors.ts";
import { kernels } from "../../base/kernels.ts";
import { blank } from "../../base/workspace.ts";
import { asNumbers, numberColumn } from "../../data/columns/column.ts";
import { type DataType, isFloating } from "../../data/types.ts";
import { ARITHMETIC, checkedInteger, numericSignature } from "./arithmetic.ts";
import { always, anyNull, Failures, fixed, rowByRow, type ScalarFunction } from "./function.ts";

/** A function of doubles. As in PostgreSQL, an argument outside its domain is an error and not NaN. */
function real(name: string, compute: (a: number, b: number) => number, arity = 1): ScalarFunction {
  return {
    signature: fixed(new Array<DataType>(arity).fill("double"), "double"),
    apply(args, { onFailure }) {
      const [firsts, seconds = firsts] = args.map((arg) => asNumbers(arg).values);
      const nulls = anyNull(args);
      const failures = new Failures(nulls, firsts.length, onFailure);
      const results = blank(Float64Array, firsts.length).fill(0);
      let [lastA, lastB, result] = [Number.NaN, Number.NaN, 0];
      for (let row = 0; row < results.length; row++) {
        if (nulls !== null && nulls[row] === 1) continue;
        // −0 equals 0, so a view may hold either in place of the other, and no result may tell them apart.
        const a = firsts[row] + 0;
        const b = seconds[row] + 0;
        // Neighbouring rows often have the same argument, such as their zone of a grid.
        if (a !== lastA || b !== lastB) result = compute((lastA = a), (lastB = b));
        if (Number.isFinite(result) || !Number.isFinite(a) || !Number.isFinite(b)) results[row] = result + 0;
        else failures.add(row, `${name}(${arity === 1 ? a : `${a}, ${b}`}) is undefined or out of range`);
      }
      return numberColumn(results, failures.nulls);
    },
  };
}

/** A function of doubles that has a value everywhere. */
function everywhere(name: string, compute: (a: number, b: number) => number, arity = 1): ScalarFunction {
  return { ...real(name, compute, arity), neverFails: always };
}

function test(holds: (value: number) => boolean): ScalarFunction {
  return {
    isTotal: always,
    signature: fixed(["double"], "bool"),
    apply: rowByRow(([value]) => Number(holds(Number(value)))),
  };
}

/** The number of the value's bucket, of `count` equal ones from `low` to `high`. Those outside get 0 and `count` + 1. */
const widthBucket: ScalarFunction = {
  signature: fixed(["double", "double", "double", "int64"], "int64"),
  apply: rowByRow((values) => {
    const [value, low, high, count] = values.map(Number);
    const share = (value - low) / (high - low);
    if (Number.isNaN(share) || low === high || count < 1 || count >= 2 ** 31)
      fail("bad_input", `WIDTH_BUCKET(${values.join(", ")}) is undefined`);
    return share < 0
      ? 0
      : share >= 1
        ? count + 1
        : Math.min(count, Math.floor((count * (value - low)) / (high - low)) + 1);
  }),
};

/** A function that keeps its argument's type. */
function typed(
  onDouble: (value: number) => number,
  onInteger: (value: bigint) => bigint = (value) => value,
): ScalarFunction {
  const exactly = rowByRow(([value]) => checkedInteger(onInteger(BigInt(value))));
  return {
    signature: (args) => (args.length === 1 ? numericSignature(args) : undefined),
    isTotal: (_, result) => isFloating(result),
    apply(args, call) {
      const column = asNumbers(args[0]);
      if (column.low && !isFloating(call.result)) return exactly(args, call);
      const { values } = column;
      const results = blank(Float64Array, values.length);
      // Grids are made with FLOOR.
      if (onDouble === Math.floor) kernels.roundDown(values, values.length, results);
      else for (let row = 0; row < values.length; row++) results[row] = onDouble(values[row]) + 0;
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

/** An integer has no digits after the point, so only a negative number of them changes it. */
const roundInteger = rowByRow(([value, digits]) => {
  const step = 10n ** BigInt(Math.min(Math.max(0, -Number(digits)), 20));
  const whole = BigInt(value);
  return checkedInteger(((whole + (whole < 0n ? -step : step) / 2n) / step) * step);
});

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
  ABS: {
    ...absolute,
    keepsFloats: always,
    signature: (args) => absolute.signature(args) ?? fixed(["interval"], "interval")(args),
  },
  SIGN: typed(Math.sign, (value) => BigInt(Math.sign(Number(value)))),
  FLOOR: { ...typed(Math.floor), isMonotone: always },
  CEIL: typed(Math.ceil),
  CEILING: typed(Math.ceil),
  TRUNC: typed(Math.trunc),
  ROUND: {
    signature: (args) =>
      roundWhole.signature(args) ??
      fixed(["int64", "int64"], "int64")(args) ??
      (fixed(["double", "int64"], "double")(args) && roundToDigits.signature(args)),
    neverFails: (args, result) => args.length === 1 || result === "double",
    apply(args, call) {
      if (args.length === 1) return roundWhole.apply(args, call);
      return call.result === "int64" ? roundInteger(args, call) : roundToDigits.apply(args, call);
    },
  },
  MOD: { ...ARITHMETIC["%"], signature: (args) => (args.length === 2 ? numericSignature(args) : undefined) },
  SQRT: real("SQRT", Math.sqrt),
  CBRT: everywhere("CBRT", Math.cbrt),
  EXP: real("EXP", Math.exp),
  LN: real("LN", Math.log),
  LOG: real("LOG", Math.log10),
  LOG2: real("LOG2", Math.log2),
  LOG10: real("LOG10", Math.log10),
  POWER: real("POWER", Math.pow, 2),
  POW: real("POW", Math.pow, 2),
  SIN: everywhere("SIN", Math.sin),
  COS: everywhere("COS", Math.cos),
  TAN: everywhere("TAN", Math.tan),
  COT: real("COT", (angle) => 1 / Math.tan(angle)),
  ASIN: real("ASIN", Math.asin),
  ACOS: real("ACOS", Math.acos),
  ATAN: everywhere("ATAN", Math.atan),
  ATAN2: everywhere("ATAN2", Math.atan2, 2),
  SINH: real("SINH", Math.sinh),
  COSH: real("COSH", Math.cosh),
  TANH: everywhere("TANH", Math.tanh),
  ASINH: everywhere("ASINH", Math.asinh),
  ACOSH: real("ACOSH", Math.acosh),
  ATANH: real("ATANH", Math.atanh),
  ISNAN: test(Number.isNaN),
  ISINF: test((value) => Math.abs(value) === Infinity),
  ISFINITE: test(Number.isFinite),
  WIDTH_BUCKET: widthBucket,
  RADIANS: everywhere("RADIANS", (degrees) => degrees * (Math.PI / 180)),
  DEGREES: real("DEGREES", (radians) => radians / (Math.PI / 180)),
};
