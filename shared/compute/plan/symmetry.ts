import { isDeepStrictEqual } from "node:util";
import { entryOf } from "../../base/collections.ts";
import { columnAt, type Expression, substitute } from "../expressions/expression.ts";
import { RIGHT } from "./join-spec.ts";

/** The calls whose first arguments can change places with the next as many. */
const HALVES_COMMUTE = /^(=|<>|\+|\*|GREATEST|LEAST|(distance|in) (?!BOX)\w+)$/;

const known = new WeakMap<Expression, boolean>();

/**
 * Whether an expression over a pair of one array's rows surely keeps its value, to the last bit, when the two change
 * sides. A self-join then computes `a.id <> b.id` or `DISTANCE(a, b)` once for both orders.
 */
export function isSymmetric(expression: Expression): boolean {
  if (!("args" in expression)) return expression.kind === "literal";
  return entryOf(known, expression, () => {
    const { args } = expression;
    const name = expression.kind === "call" ? expression.name : "";
    const half = HALVES_COMMUTE.test(name) && (args.length === 2 || name.includes(" ")) ? args.length >> 1 : 0;
    const areMirrored = args.slice(0, half).every((arg, i) => isDeepStrictEqual(mirrored(arg), args[half + i]));
    return args.slice(areMirrored ? 2 * half : 0).every(isSymmetric);
  });
}

function mirrored(expression: Expression): Expression {
  return substitute(expression, (index, type) => columnAt(index < RIGHT ? index + RIGHT : index - RIGHT, type));
}
