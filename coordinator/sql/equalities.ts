/** How a plain join is a similarity join: by the equalities between its two sides. */
import { checkLimit } from "../../shared/base/limits.ts";
import {
  allOf,
  call,
  columnsIn,
  type Expression,
  isNullOf,
  not,
  onlyIf,
  orElse,
  shiftColumns,
  TRUE,
} from "../../shared/compute/expressions/expression.ts";
import type { ShapeSpec } from "../../shared/compute/shapes/shape.ts";
import type { JoinPlan, Mapped } from "./plan.ts";
import { traitsOf } from "./traits.ts";

/** A join's shapes, and the parts of its `ON` that they do not cover. */
export interface Matching {
  readonly factors: JoinPlan["factors"];
  readonly others: readonly Expression[];
  readonly equalities?: JoinPlan["equalities"];
}

export const EXACTLY: ShapeSpec = { name: "BOX", values: [[0, 0]] };
export const NOT_DISTINCT = "IS NOT DISTINCT FROM";

/** The two sides of `part`, if it equates something of the columns before `offset` with something of the others. */
export function equalityOf(part: Expression, { offset }: { readonly offset: number }): Mapped | undefined {
  const operands = part.kind === "call" && part.name === "=" ? part.args : [];
  const reading = (isJoined: boolean): Expression | undefined =>
    operands.find((operand) => {
      const columns = columnsIn(operand);
      return columns.length > 0 && columns.every((column) => column >= offset === isJoined);
    });
  const [origin, target] = [reading(false), reading(true)];
  return origin && target && [origin, shiftColumns(target, -offset)];
}

/**
 * A plain join is a similarity join whose shape is a point. Where it equates dimensions, they are its axes.
 * Otherwise each row is placed at the hash of its keys, and the keys themselves are compared as a condition.
 */
export function equalityFactors(given: readonly Expression[], inputs: JoinPlan["inputs"]): Matching {
  const joined = { offset: inputs[0].fields.length };
  const parts = given.flatMap((part) => asEqualities(part, joined));
  const equalities = parts.map((part) => equalityOf(part, joined)).filter((mapped) => mapped !== undefined);
  if (equalities.length === 0) return { factors: [], others: parts, equalities: [] };
  checkLimit(equalities.length, "columns", "the number of equalities in a JOIN");
  const isDimension = (key: Expression, side: number): boolean =>
    key.kind === "column" && traitsOf(inputs[side]).dimensions[key.index] !== undefined;
  if (equalities.every((mapped) => mapped.every(isDimension))) {
    const others = parts.filter((part) => !equalityOf(part, joined));
    return { factors: equalities.map((mapped) => ({ shape: EXACTLY, axes: [mapped] })), others };
  }
  const [origin, target] = [0, 1].map((side) => hashOf(equalities.map((mapped) => mapped[side])));
  const factors = [{ shape: EXACTLY, axes: [[origin, target] as const] }];
  return { factors, others: parts, equalities: parts.filter((part) => equalityOf(part, joined)) };
}

/** Two values are not distinct if both or neither are NULL, and they are equal with any constant in place of NULL. */
function asEqualities(part: Expression, joined: { readonly offset: number }): Expression[] {
  if (part.kind !== "call" || part.name !== NOT_DISTINCT || !equalityOf({ ...part, name: "=" }, joined)) return [part];
  const known = part.args.map((arg) => orElse(arg, arg.type === "string" ? "" : 0));
  return [call("=", part.args.map(isNullOf), "bool"), call("=", known, "bool")];
}

/** The hash of the keys. It is NULL if any key is NULL, as such a row matches nothing. */
function hashOf(keys: readonly Expression[]): Expression {
  return onlyIf(allOf(keys.map((key) => not(isNullOf(key)))) ?? TRUE, call("hash", keys, "int64"));
}
