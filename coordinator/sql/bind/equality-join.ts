import { checkLimit } from "../../../shared/base/limits.ts";
import {
  allOf,
  call,
  columnsIn,
  type Expression,
  literal,
  shiftColumns,
} from "../../../shared/compute/expressions/expression.ts";
import type { ShapeSpec } from "../../../shared/compute/shapes/shape.ts";
import type { JoinPlan, Mapped, Plan } from "../plan.ts";
import type { Join } from "../syntax.ts";
import type { SqlText } from "../text.ts";
import { traitsOf } from "../traits.ts";
import type { Relation } from "./scope.ts";

/** A join's shapes, and the parts of its `ON` that they do not cover. */
export interface Matching {
  readonly factors: JoinPlan["factors"];
  readonly others: readonly Expression[];
  readonly equalities?: JoinPlan["equalities"];
}

export const EXACTLY: ShapeSpec = { name: "BOX", values: [[0, 0]] };

/** The two sides of `part`, if it equates something of the earlier relations with something of the joined one. */
export function equalityOf(part: Expression, { offset }: Pick<Relation, "offset">): Mapped | undefined {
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
export function equalityFactors(
  join: Join,
  parts: readonly Expression[],
  left: Plan,
  joined: Relation,
  sql: SqlText,
): Matching {
  const equalities = parts.map((part) => equalityOf(part, joined)).filter((mapped) => mapped !== undefined);
  if (equalities.length === 0)
    sql.refuse(
      join.on,
      "a JOIN needs an equality between its two sides in ON; to join by distance, write SIMILARITY JOIN",
    );
  checkLimit(equalities.length, "columns", "the number of equalities in a JOIN");
  const traits = [traitsOf(left), traitsOf(joined.plan)];
  const isDimension = (key: Expression, side: number): boolean =>
    key.kind === "column" && traits[side].dimensions[key.index] !== undefined;
  if (equalities.every((mapped) => mapped.every(isDimension))) {
    const others = parts.filter((part) => !equalityOf(part, joined));
    return { factors: equalities.map((mapped) => ({ shape: EXACTLY, axes: [mapped] })), others };
  }
  const [origin, target] = [0, 1].map((side) => hashOf(equalities.map((mapped) => mapped[side])));
  const factors = [{ shape: EXACTLY, axes: [[origin, target] as const] }];
  return { factors, others: parts, equalities: parts.filter((part) => equalityOf(part, joined)) };
}

/** The hash of the keys. It is NULL if any key is NULL, as such a row matches nothing. */
function hashOf(keys: readonly Expression[]): Expression {
  const known = keys.map((key) => call("NOT", [call("IS NULL", [key], "bool")], "bool"));
  const args = [allOf(known) ?? literal(1, "bool"), call("hash", keys, "int64"), literal(null, "int64")];
  return { kind: "case", args, type: "int64" };
}
