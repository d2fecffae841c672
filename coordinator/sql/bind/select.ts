/**
 * Turns a `SELECT` into a plan, clause by clause. `SELECT x, SUM(v) FROM A WHERE v > 0 GROUP BY x ORDER BY MAX(v)` is
 *
 *     A ─▶ filter v > 0 ─▶ aggregate by x ─▶ project x, SUM(v), MAX(v) ─▶ sort ─▶ project x, SUM(v)
 *
 * What only `ORDER BY` uses is carried as a further column, and the last projection drops it.
 */

import { isDeepStrictEqual } from "node:util";
import { entryOf, upTo } from "../../../shared/base/collections.ts";
import { checkLimit } from "../../../shared/base/limits.ts";
import { columnAt, columnsIn, type Expression } from "../../../shared/compute/expressions/expression.ts";
import { foldName, indexOfName } from "../../../shared/data/schema.ts";
import { checkExtent } from "../extent.ts";
import { filtered } from "../filters.ts";
import { aggregated, type Output, type Plan, projected } from "../plan.ts";
import { columnsLike } from "../stages.ts";
import type { Select, SelectItem, Term } from "../syntax.ts";
import type { Span, SqlText } from "../text.ts";
import { bindClusters } from "./clusters.ts";
import { fanOutNotice } from "./fan-out.ts";
import { bindFrom } from "./from.ts";
import { Grouping } from "./grouping.ts";
import type { Binding, Scope } from "./scope.ts";
import { bindCount, TermBinder } from "./terms.ts";

interface Item extends Output {
  readonly at: Span;
}

/** With `keepsPositions`, as in a view, grouping by a key also gives the dimensions of the rows that it tells apart. */
export function bindSelect(select: Select, binding: Binding, keepsPositions = false): Plan {
  checkLimit(select.items.length, "columns", "the number of columns in a result");
  checkLimit(select.groupBy?.length ?? 0, "columns", "the number of terms in GROUP BY");
  checkLimit(select.orderBy?.length ?? 0, "columns", "the number of terms in ORDER BY");
  const plan = planOf(select, binding, keepsPositions);
  checkExtent(plan);
  return plan;
}

function planOf(select: Select, binding: Binding, keepsPositions: boolean): Plan {
  const ordering = select.orderBy?.[0].term ?? select.limit ?? select.offset;
  const { sql } = binding;
  if (ordering && binding.isView)
    sql.refuse(ordering, "a view has no order, so ORDER BY, LIMIT and OFFSET belong in the query that reads it");
  const subqueries = new Map<Select, Plan>();
  const bindSubquery = (subquery: Select): Plan => entryOf(subqueries, subquery, () => bindSelect(subquery, binding));
  const clusters = bindClusters(select, binding, (own) => bindFrom(own, binding, bindSubquery));
  const { plan: source, scope } = bindFrom(select, binding, bindSubquery, clusters?.plan);
  const where = select.where && new TermBinder(binding, scope).condition(select.where);
  const rows = filtered(source, where);
  const grouping = new Grouping(binding, scope, rows, clusters);
  const listed = select.items.flatMap((item) => bindItem(item, grouping.binder(), scope, binding));
  checkLimit(listed.length, "columns", "the number of columns in a result");
  const keys = (select.groupBy ?? []).map((term) => bindKey(term, listed, scope, binding));
  for (const key of keys) grouping.addKey(key.expression);
  const having = select.having && { expression: grouping.binder(listed).condition(select.having), at: select.having };

  const positions = select.groupBy && keepsPositions ? grouping.positions() : [];
  const shown = select.distinct ? listed : withGroupingColumns(listed, keys, positions, select);
  const all = [...shown];
  const order = (select.orderBy ?? []).map(({ term, descending, nullsFirst }) => {
    const expression = referredTo(term, listed, binding)?.expression ?? grouping.binder(listed).bind(term);
    let column = all.findIndex((item) => isDeepStrictEqual(item.expression, expression));
    if (column < 0 && select.distinct)
      sql.refuse(term, "with DISTINCT, ORDER BY may use only what is in the select list");
    if (column < 0) column = all.push({ name: "", expression, at: term }) - 1;
    return { column, descending, nullsFirst };
  });

  let plan: Plan;
  if (select.groupBy || having || grouping.aggregates.length > 0) {
    for (const { expression, at } of having ? [...all, having] : all) grouping.admit(expression, at);
    const notice = fanOutNotice(scope, grouping.aggregates);
    if (notice) binding.notices.add(notice);
    const groups =
      clusters?.groupsWithoutJoin(grouping.keys, grouping.aggregates, where) ??
      aggregated(rows, grouping.keys, grouping.aggregates, grouping.identity());
    const outputs = all.map(({ name, expression }) => ({ name, expression: grouping.over(expression) }));
    plan = projected(filtered(groups, having && grouping.over(having.expression)), outputs);
  } else {
    plan = projected(rows, all);
  }
  const columns = shown.map(({ name, expression }, index) => ({ name, expression: columnAt(index, expression.type) }));
  if (select.distinct) plan = projected(aggregated(plan, columnsLike(plan.fields), [], upTo(columns.length)), columns);
  if (order.length === 0 && !select.limit && !select.offset) return plan;
  const offset = select.offset ? bindCount(select.offset, binding) : 0;
  const limit = select.limit ? bindCount(select.limit, binding) : Infinity;
  return projected({ kind: "sort", input: plan, order, offset, limit, fields: plan.fields }, columns);
}

/** The select list, after the keys that it lacks, and before the positions that it lacks. */
function withGroupingColumns(
  listed: readonly Item[],
  keys: readonly Item[],
  positions: readonly Output[],
  at: Span,
): Item[] {
  const shown = [...keys.filter((key, i) => lacks([...listed, ...keys.slice(0, i)], key)), ...listed];
  for (const position of positions)
    if (lacks(shown, position) && indexOfName(shown, position.name) < 0) shown.push({ ...position, at });
  return shown;
}

function lacks(items: readonly Output[], { expression }: Output): boolean {
  return !items.some((item) => isDeepStrictEqual(item.expression, expression));
}

function bindItem(item: SelectItem, binder: TermBinder, scope: Scope, binding: Binding): Item[] {
  if (item.kind === "term") {
    const expression = binder.bind(item.term);
    return [{ name: item.alias?.text ?? nameOf(item.term, expression, scope, binding), expression, at: item.term }];
  }
  const columns = scope.columnsOf(item.table);
  if (columns.length === 0) binding.sql.refuse(item, "* needs a FROM");
  return columns.map(({ name, expression }) => ({ name, expression, at: item }));
}

/** A column keeps its name, a function gives its own, and anything else is named by its text. `TRY` changes no name. */
function nameOf(term: Term, expression: Expression, scope: Scope, binding: Binding): string {
  if (term.kind === "call" && term.name === "TRY")
    return nameOf(term.args[0], expression.kind === "try" ? expression.args[0] : expression, scope, binding);
  if (term.kind === "column" && expression.kind === "column") return scope.columns[expression.index].name;
  return nameOfComputed(term, binding.sql);
}

export function nameOfComputed(term: Term, sql: SqlText): string {
  const text = sql.of(term).replace(/\s+/g, " ");
  return term.kind === "call" && text.toUpperCase().startsWith(`${term.name}(`) ? term.name.toLowerCase() : text;
}

/** A name in `GROUP BY` is a column before it is an item of the select list. */
function bindKey(term: Term, listed: readonly Item[], scope: Scope, binding: Binding): Item {
  const item = term.kind === "column" && scope.has(term.name) ? undefined : referredTo(term, listed, binding);
  if (item && columnsIn(item.expression).some((column) => column >= scope.columns.length))
    binding.sql.refuse(term, `${item.name} is an aggregate, so nothing can be grouped by it`);
  if (item) return item;
  const expression = new TermBinder(binding, scope).bind(term);
  return { name: nameOf(term, expression, scope, binding), expression, at: term };
}

/** The item of the select list that `term` names or numbers, if it does. */
function referredTo(term: Term, listed: readonly Item[], { sql }: Binding): Item | undefined {
  if (term.kind === "number")
    return listed[Number(term.text) - 1] ?? sql.refuse(term, `the select list has no item ${term.text}`);
  if (term.kind !== "column" || term.table) return undefined;
  const named = listed.filter((item) => foldName(item.name) === foldName(term.name.text));
  if (named.some((item) => lacks([named[0]], item)))
    sql.refuse(term, `the select list has two items named ${term.name.text}`);
  return named[0];
}
