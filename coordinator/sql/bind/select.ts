/** Checks the names and types of a `SELECT`, clause by clause. `clauses.ts` makes a plan of the result. */

import { isDeepStrictEqual } from "node:util";
import { entryOf } from "../../../shared/base/collections.ts";
import { checkLimit } from "../../../shared/base/limits.ts";
import { allOf, columnsIn, conjunctsOf, type Expression } from "../../../shared/compute/expressions/expression.ts";
import { foldName, indexOfName } from "../../../shared/data/schema.ts";
import { checkExtent } from "../extent.ts";
import { joinedAll } from "../joins.ts";
import { inputsOf, type Output, type Plan, plansWithin } from "../plan.ts";
import type { Query, Select, SelectItem, Term } from "../syntax.ts";
import type { Span, SqlText } from "../text.ts";
import { traitsOf } from "../traits.ts";
import { type Binding, sealed } from "./binding.ts";
import type { Clauses } from "./clauses.ts";
import { bindClusters } from "./clusters.ts";
import { deferredIn, hasDeferred, isWindow } from "./deferred.ts";
import { fanOutNotice } from "./fan-out.ts";
import { type AddedColumns, bindFrom, type SubqueryBinder } from "./from.ts";
import { Grouping } from "./grouping.ts";
import { OUTER, readsOuter, type Scope } from "./scope.ts";
import { bindCount, TermBinder } from "./terms.ts";

interface Item extends Output {
  readonly at: Span;
}

export function bindClauses(written: Select, binding: Binding, given: SubqueryBinder, added: AddedColumns): Clauses {
  const { sql, dialect } = binding;
  const select = dialect?.restate(written) ?? written;
  checkClauses(select, binding);
  // `CLUSTER_MIN` has the `FROM` bound several times.
  const subqueries = new Map<Query, Plan>();
  const nested: SubqueryBinder = {
    ...given,
    bindQuery: (query, ...how) => entryOf(subqueries, query, () => given.bindQuery(query, ...how)),
  };
  const clusters = bindClusters(select, binding, (chains) => bindFrom(chains, sealed(binding), nested));
  const { inputs, scope, conditions } = bindFrom(select.from, binding, nested, clusters?.plan);
  const plain = new TermBinder(binding, scope, nested);
  const where = [...conditions, ...conjunctsOf(select.where && plain.condition(select.where))];
  for (const input of inputs) checkExtent(input);
  if (binding.isView) refuseProducts(select, inputs, where, sql);

  const grouping = new Grouping(binding, scope, nested, clusters);
  const listed = select.items.flatMap((item) => bindItem(item, grouping.windowBinder(select.windows), scope, binding));
  checkLimit(listed.length, "columns", "the number of columns in a result");
  const keys = bindKeys(select.groupBy ?? [], listed, plain);
  for (const key of keys) grouping.addKey(key.expression);
  const late = grouping.windowBinder(select.windows, listed);
  const having = select.having && { expression: grouping.binder(listed).condition(select.having), at: select.having };
  if (having && hasWindow(having.expression)) sql.refuse(having.at, "HAVING comes before the windows; write QUALIFY");
  const qualify = select.qualify && { expression: late.condition(select.qualify), at: select.qualify };

  const positions = select.groupBy && added === "positions" ? grouping.positions() : [];
  const isAsWritten = added === "nothing" || select.distinct || select.distinctOn;
  const shown = isAsWritten ? listed : withGroupingColumns(listed, keys, positions, select);
  const { all, order, distinctOn } = bindOrdering(select, shown, listed, late);

  const isGrouped = select.groupBy || having || grouping.aggregates.length > 0;
  if (isGrouped)
    for (const { expression, at } of [...all, having, qualify].filter((each) => each !== undefined))
      grouping.admit(expression, at);
  const { keys: admitted, aggregates } = grouping;
  const notice = fanOutNotice(scope, aggregates);
  if (notice) binding.notices.add(notice);
  const over = (expression: Expression): Expression => (isGrouped ? grouping.over(expression) : expression);
  return {
    inputs,
    where,
    groups: isGrouped
      ? {
          keys: admitted,
          aggregates,
          identity: grouping.identity(),
          shortcut: clusters?.groupsWithoutJoin(admitted, aggregates, allOf(where)),
        }
      : undefined,
    having: having && over(having.expression),
    qualify: qualify && over(qualify.expression),
    outputs: all.map(({ name, expression }) => ({ name, expression: over(expression) })),
    width: shown.length,
    distinct: select.distinct,
    distinctOn,
    order,
    offset: select.offset ? bindCount(select.offset, binding) : 0,
    limit: select.limit ? bindCount(select.limit, binding) : Infinity,
  };
}

/** `ORDER BY` and `DISTINCT ON`, as places in `all`: the items that are `shown`, and then those that only these two read. */
function bindOrdering(
  { orderBy = [], distinct, distinctOn }: Select,
  shown: readonly Item[],
  listed: readonly Item[],
  binder: TermBinder,
): Pick<Clauses, "order" | "distinctOn"> & { all: Item[] } {
  const all = [...shown];
  const placeOf = (term: Term): number => {
    const expression = referredTo(term, listed, binder.binding)?.expression ?? binder.bind(term);
    const column = all.findIndex((item) => isDeepStrictEqual(item.expression, expression));
    if (column < 0 && distinct) binder.refuse(term, "with DISTINCT, ORDER BY may use only what is in the select list");
    return column < 0 ? all.push({ name: "", expression, at: term }) - 1 : column;
  };
  const order = orderBy.flatMap(({ term, ...direction }) => {
    const columns = isAll(term, binder.scope, listed) ? listed.map((item) => all.indexOf(item)) : [placeOf(term)];
    return columns.map((column) => ({ column, ...direction }));
  });
  return { all, order, distinctOn: distinctOn?.map(placeOf) };
}

function checkClauses(
  { items, groupBy = [], orderBy = [], distinctOn = [], qualify, limit, offset }: Select,
  { sql, isView }: Binding,
): void {
  checkLimit(items.length, "columns", "the number of columns in a result");
  checkLimit(groupBy.length, "columns", "the number of terms in GROUP BY");
  checkLimit(orderBy.length + distinctOn.length, "columns", "the number of terms in ORDER BY");
  if (!isView) return;
  const [first = qualify] = distinctOn;
  if (first)
    sql.refuse(
      first,
      `a view cannot keep ${first === qualify ? "QUALIFY" : "DISTINCT ON"} current; for each group's latest row, write ARG_MAX(x, time) with GROUP BY`,
    );
  const ordering = orderBy.at(0)?.term ?? limit ?? offset;
  if (ordering)
    sql.refuse(ordering, "a view has no order, so ORDER BY, LIMIT and OFFSET belong in the query that reads it");
}

/** In a view, each new row would meet every row of the other side. That is allowed where those are constant, or only one. */
function refuseProducts(select: Select, inputs: readonly Plan[], where: readonly Expression[], sql: SqlText): void {
  const isFew = (side: Plan): boolean =>
    traitsOf(side).identity?.length === 0 || plansWithin(side).every(({ kind }) => kind !== "array" && kind !== "view");
  const rows = joinedAll(
    inputs,
    where.filter((condition) => !hasDeferred(condition) && !readsOuter(condition)),
  );
  const isProduct = (plan: Plan): boolean =>
    plan.kind === "join" && plan.factors.length === 0 && !plan.inputs.some(isFew);
  // What lies under a lookup or an aggregate is a subquery's, and has been checked there.
  const hasProduct = (plan: Plan): boolean =>
    plan.kind === "join" && plan.isLookup
      ? hasProduct(plan.inputs[0])
      : plan.kind !== "aggregate" && (isProduct(plan) || inputsOf(plan).some(hasProduct));
  if (hasProduct(rows))
    sql.refuse(
      select.from.at(1)?.first ?? select.from[0].joins.at(0) ?? select,
      "a view cannot keep a cross join current, so each JOIN needs an equality between its two sides; to join by distance or by a range, write SIMILARITY JOIN",
    );
}

function hasWindow(expression: Expression): boolean {
  return deferredIn(expression).some(isWindow);
}

/** Whether it is the keyword `ALL`, which it is unless something has that name. */
function isAll(term: Term, scope: Scope, listed: readonly Item[]): boolean {
  return (
    term.kind === "column" &&
    !term.table &&
    foldName(term.name.text) === "all" &&
    !scope.has(term.name) &&
    indexOfName(listed, "all") < 0
  );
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
  if (term.kind === "column")
    return (expression.kind === "column" && scope.columns.at(expression.index)?.name) || term.name.text;
  if (term.kind === "cast" && term.operand.kind === "column" && binding.dialect) return term.operand.name.text;
  if (term.kind === "exists") return "exists";
  const [item] = term.kind === "value of" && term.query.kind === "select" ? term.query.items : [];
  if (item?.kind === "term")
    return (
      item.alias?.text ?? (item.term.kind === "column" ? item.term.name.text : nameOfComputed(item.term, binding.sql))
    );
  return nameOfComputed(term, binding.sql);
}

export function nameOfComputed(term: Term, sql: SqlText): string {
  const text = sql
    .of(term)
    .replace(/\s+/g, " ")
    .replace(/^pg_catalog\.(?=\w+\()/i, "");
  return term.kind === "call" && text.toUpperCase().startsWith(`${term.name}(`) ? term.name.toLowerCase() : text;
}

/** A name in `GROUP BY` is a column before it is an item of the select list. */
function bindKeys(terms: readonly Term[], listed: readonly Item[], binder: TermBinder): Item[] {
  const { scope, binding } = binder;
  const isComputedLater = ({ expression }: Item): boolean =>
    hasWindow(expression) || columnsIn(expression).some((column) => column >= scope.columns.length && column < OUTER);
  return terms.flatMap((term) => {
    if (isAll(term, scope, listed))
      return listed.filter((item) => !isComputedLater(item) && item.expression.kind !== "literal");
    const item = term.kind === "column" && scope.has(term.name) ? undefined : referredTo(term, listed, binding);
    if (item && isComputedLater(item))
      binder.refuse(
        term,
        `${item.name} is an aggregate or a window function, so nothing can be grouped by it; compute it in a subquery, and group that`,
      );
    if (item) return item;
    const expression = binder.bind(term);
    return { name: nameOf(term, expression, scope, binding), expression, at: term };
  });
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
