/** Operators on the 64 bits of integers, in two's complement. */
import { fail } from "../../base/errors.ts";
import { narrow } from "../../data/types.ts";
import { checkedInteger } from "./arithmetic.ts";
import { always, fixed, rowByRow, type ScalarFunction } from "./function.ts";

const signature = fixed(["int64", "int64"], "int64");

function bitwise(combine: (a: bigint, b: bigint) => bigint): ScalarFunction {
  return { signature, isTotal: always, apply: rowByRow(([a, b]) => narrow(combine(BigInt(a), BigInt(b)))) };
}

/**
 * As multiplying, or as dividing and rounding down: the sign stays, and bits that would be lost at the top are an
 * overflow.
 */
function shift(operator: "<<" | ">>"): ScalarFunction {
  return {
    signature,
    isMonotone: ([, places]) => places.kind === "literal",
    isTotal: ([, places]) => operator === ">>" && places.kind === "literal" && Number(places.value) >= 0,
    apply: rowByRow(([value, given]) => {
      if (Number(given) < 0) fail("bad_input", `${value} ${operator} ${given} shifts by a negative number of places`);
      const places = BigInt(Math.min(Number(given), 64));
      return checkedInteger(operator === "<<" ? BigInt(value) << places : BigInt(value) >> places);
    }),
  };
}

export const BITS: Record<string, ScalarFunction> = {
  "&": bitwise((a, b) => a & b),
  "|": bitwise((a, b) => a | b),
  "<<": shift("<<"),
  ">>": shift(">>"),
};
