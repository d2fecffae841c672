/**
 * From the bound clauses of a `SELECT` to its plan. `SELECT x, SUM(v) FROM A WHERE v > 0 GROUP BY x ORDER BY MAX(v)` is
 *
 *     A ─▶ filter v > 0 ─▶ aggregate by x ─▶ project x, SUM(v), MAX(v) ─▶ sort ─▶ project x, SUM(v)
 *
 * A correlated subquery is computed for all outer rows at once. The values that tie it to those are *carried* along as
 * further columns, and each grouping, window and limit is also by them.
 */
import { upTo } from "../../../shared/base/collections.ts";
import { mapCall } from "../../../shared/compute/aggregates/aggregator.ts";
import {
  allOf,
  call,
  columnAt,
  conjunctsOf,
  type Expression,
  literal,
  substitute,
} from "../../../shared/compute/expressions/expression.ts";
import type { Grouping } from "../../../shared/compute/plan/aggregation-spec.ts";
import { expressionsOf } from "../../../shared/compute/plan/aggregation-spec.ts";
import type { SortKey } from "../../../shared/data/columns/order.ts";
import { checkExtent } from "../extent.ts";
import { filtered } from "../filters.ts";
import { aggregated, groupedBy, type Output, outputsOf, type Plan, projected, unnamed } from "../plan.ts";
import { columnsLike } from "../stages.ts";
import { Extension } from "./extension.ts";
import { OUTER, readsOuter } from "./scope.ts";
import { rowsMeeting } from "./where.ts";
import { rowNumber } from "./windows.ts";

export interface Clauses {
  /** The rows of `FROM` are those of these, side by side. */
  readonly inputs: readonly Plan[];
  readonly where: readonly Expression[];
  /** If set, all that follows reads the groups. Where they can be had with less work, that is their `shortcut`. */
  readonly groups?: Grouping & { readonly identity: readonly number[]; readonly shortcut?: Plan };
  readonly having?: Expression;
  readonly qualify?: Expression;
  /** The first `width` are the result. The others only order it, or are what it is distinct on. */
  readonly outputs: readonly Output[];
  readonly width: number;
  readonly distinct?: boolean;
  readonly distinctOn?: readonly number[];
  readonly order: readonly SortKey[];
  readonly offset: number;
  readonly limit: number;
}

/** Some rows, and the carried values over them. */
interface Carrying {
  readonly plan: Plan;
  readonly carried: readonly Expression[];
}

/** What a subquery carries, over the rows of its `FROM`. */
export interface Correlation {
  readonly carried: readonly Expression[];
  /** The outer row's columns that the first of those stand for. */
  readonly outerColumns: readonly number[];
}

const ALONE: Correlation = { carried: [], outerColumns: [] };

/** The result, followed by the carried values. */
export function planOfClauses(clauses: Clauses, correlation = ALONE): Plan {
  const { outputs, having, qualify, width, order, offset, limit } = clauses;
  const { plan: rows, carried } = rowsOrGroupsOf(clauses, correlation);
  const own = (expression: Expression): Expression => withCarried(expression, { ...correlation, carried });
  const extension = new Extension(having ? rowsMeeting([rows], conjunctsOf(own(having))) : rows, carried);
  extension.prepare([...outputs.map(({ expression }) => expression), ...conjunctsOf(qualify)].map(own));
  const resolved = outputs.map(({ name, expression }) => ({ name, expression: extension.resolve(own(expression)) }));
  const qualifies = qualify && extension.resolve(own(qualify));
  let plan: Plan = projected(filtered(extension.plan, qualifies), [...resolved, ...unnamed(carried)]);

  const all = outputsOf(plan);
  const keys = upTo(carried.length).map((i) => outputs.length + i);
  if (clauses.distinct) plan = projected(groupedBy(plan, columnsLike(plan.fields)), all);
  if (clauses.distinctOn) plan = rowsNumbered(plan, [...keys, ...clauses.distinctOn], order, 0, 1);
  const isCut = offset > 0 || limit < Infinity;
  if (keys.length > 0 && isCut) plan = rowsNumbered(plan, keys, order, offset, limit);
  else if (keys.length === 0 && (isCut || order.length > 0))
    plan = { kind: "sort", input: plan, order, offset, limit, fields: plan.fields };
  if (plan.kind !== "step" || width < outputs.length)
    plan = projected(plan, all.toSpliced(width, outputs.length - width));
  checkExtent(plan);
  return plan;
}

/** The groups have their keys, their aggregates and then the carried values. */
export function rowsOrGroupsOf({ inputs, where, groups }: Clauses, correlation: Correlation): Carrying {
  const { carried } = correlation;
  if (groups?.shortcut && carried.length === 0) return { plan: groups.shortcut, carried };
  const own = (expression: Expression): Expression => withCarried(expression, correlation);
  const keyed = new Extension(rowsMeeting(inputs, where.map(own)));
  const keys = [...(groups?.keys ?? []), ...carried].map((key) => keyed.resolve(own(key)));
  if (!groups) return { plan: keyed.plan, carried: keys };

  // `STRING_AGG` is a window over each group.
  const extension = new Extension(keyed.plan, keys);
  extension.prepare(expressionsOf({ ...groups, keys: [] }).map(own));
  const aggregates = groups.aggregates.map((each) => mapCall(each, (arg) => extension.resolve(own(arg))));
  const { length } = groups.keys;
  const plan = aggregated(extension.plan, keys, aggregates, [...groups.identity, ...upTo(keys.length).slice(length)]);
  if (carried.length === 0) return { plan, carried };
  const columns = outputsOf(plan);
  const moved = projected(plan, [...columns.toSpliced(length, carried.length), ...columns.slice(length, keys.length)]);
  return { plan: moved, carried: columnsLike(moved.fields).slice(-carried.length) };
}

/** Puts carried values in the place of the outer row's columns. */
function withCarried(expression: Expression, { carried, outerColumns }: Correlation): Expression {
  if (outerColumns.length === 0 || !readsOuter(expression)) return expression;
  return substitute(expression, (column, type) =>
    column < OUTER ? columnAt(column, type) : carried[outerColumns.indexOf(column)],
  );
}

/** Of the rows that agree in the columns `keys`, up to `limit` after the first `offset`. */
export function rowsNumbered(
  plan: Plan,
  keys: readonly number[],
  order: readonly SortKey[],
  offset: number,
  limit: number,
): Plan {
  const columns = columnsLike(plan.fields);
  const extension = new Extension(plan);
  const terms = order
    .filter(({ column }) => !keys.includes(column))
    .map(({ column, ...direction }) => ({ expression: columns[column], ...direction }));
  const number = extension.resolve(
    rowNumber(
      keys.map((key) => columns[key]),
      terms,
    ),
  );
  const bounds = [
    call(">", [number, literal(offset, "double")], "bool"),
    call("<=", [number, literal(offset + limit, "double")], "bool"),
  ];
  return projected(filtered(extension.plan, allOf(bounds)), outputsOf(plan));
}
