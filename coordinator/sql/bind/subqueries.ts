/**
 * A subquery in an expression becomes *lookups*: groupings of its rows, which are joined to the outer rows by their keys.
 *
 *     EXISTS (SELECT 1 FROM r WHERE r.code = s.code)     r by code, looked up at s.code
 *     x IN (SELECT v FROM r)                             r by v, looked up at x; and whether any v is NULL
 *     (SELECT v FROM r WHERE r.day > s.since)            r joined with each different s.since, by that, looked up there
 *
 * Equalities with the outer row give the keys. A subquery that reads that row in any other way is joined with its
 * *domain*, the different values that it reads there, and those are the keys.
 */
import { entryOf, sumOf } from "../../../shared/base/collections.ts";
import { type AggregateCall, COUNT_ALL, functionOf } from "../../../shared/compute/aggregates/aggregator.ts";
import {
  allOf,
  anyOf,
  call,
  columnAt,
  columnsIn,
  conjunctsOf,
  type Expression,
  isNullOf,
  literal,
  not,
  onlyIf,
  orElse,
  shiftColumns,
  substitute,
  TRUE,
} from "../../../shared/compute/expressions/expression.ts";
import { expressionsOf } from "../../../shared/compute/plan/aggregation-spec.ts";
import { equalityOf, NOT_DISTINCT } from "../equalities.ts";
import { filtered } from "../filters.ts";
import { plainJoin } from "../joins.ts";
import { groupedBy, type Mapped, type Plan, projected, unionOf, unnamed } from "../plan.ts";
import { columnsLike } from "../stages.ts";
import type { TermOf } from "../syntax.ts";
import { type Clauses, type Correlation, planOfClauses, rowsOrGroupsOf } from "./clauses.ts";
import { deferredIn, isWindow, type Lookup, lookupValue } from "./deferred.ts";
import { OUTER, readsOuter } from "./scope.ts";
import type { TermBinder } from "./terms.ts";

const FALSE = literal(0, "bool");

type DomainOf = Parameters<Lookup["rows"]>[0];

/** How a subquery's rows belong to the outer rows. */
interface Decorrelated extends Pick<Lookup, "nullableKeys"> {
  /** Over the outer row. */
  readonly keys: readonly Expression[];
  /** Clauses that read no outer row, and what they must carry to be found by the keys. */
  clausesFor(domainOf: DomainOf): [Clauses, Correlation];
}

/** A subquery's one row, over the outer row. */
interface OnlyRow {
  readonly values: readonly Expression[];
  /** `HAVING` or `LIMIT` may leave it out. */
  readonly exists: Expression;
  ifExists(value: Expression, otherwise?: Expression): Expression;
}

export function bindSubquery(
  term: TermOf<"value of" | "exists" | "any">,
  clauses: Clauses,
  binder: TermBinder,
): Expression {
  const shown = clauses.outputs.slice(0, clauses.width).map(({ expression }) => expression);
  const wanted = term.kind === "any" ? term.args.length : 1;
  if (term.kind !== "exists" && shown.length !== wanted)
    binder.refuse(
      term.query,
      `this subquery must give ${wanted === 1 ? "one column" : `${wanted} columns`}, and gives ${shown.length}`,
    );
  const row = clauses.groups?.keys.length === 0 ? onlyRowOf(clauses, clauses.groups.aggregates) : undefined;
  if (row && (clauses.qualify || shown.flatMap(deferredIn).some(isWindow)))
    binder.refuse(term.query, "a window over the one row of a subquery's aggregates says nothing; leave it out");
  if (term.kind === "exists") return row?.exists ?? new Rows(forExistence(clauses)).exists([]);
  if (term.kind === "value of") return row ? row.ifExists(row.values[0]) : new Rows(clauses).value();

  const { operator, args } = term;
  if (wanted > 1 && operator !== "=")
    binder.refuse(term, "several values can only be compared with a subquery by IN and NOT IN");
  const tests = args.map((arg, i) =>
    binder.compare(operator, [binder.bind(arg), row?.values[i] ?? columnAt(i, shown[i].type)], [arg, term], term),
  );
  if (row) return row.ifExists(allOf(tests) ?? TRUE, FALSE);
  return new Rows(clauses).any(
    operator,
    tests.map(({ args: [operand] }) => operand),
  );
}

/** `EXISTS` ignores the select list, `DISTINCT`, `ORDER BY` and a positive `LIMIT`. */
function forExistence(clauses: Clauses): Clauses {
  if (clauses.offset > 0 || clauses.limit === 0) return clauses;
  return { ...clauses, outputs: [], width: 0, distinct: false, distinctOn: undefined, order: [], limit: Infinity };
}

/**
 * Aggregates without `GROUP BY` give one row, even for an outer row that no rows belong to. So just they are looked up, and
 * all else is computed beside the outer row.
 */
function onlyRowOf(clauses: Clauses, aggregates: readonly AggregateCall[]): OnlyRow {
  const { outputs, width, having, offset, limit } = clauses;
  const { keys, nullableKeys, clausesFor } = decorrelate({
    ...clauses,
    outputs: [],
    having: undefined,
    qualify: undefined,
  });
  const lookup: Lookup = {
    nullableKeys,
    rows(domainOf) {
      const { plan, carried } = rowsOrGroupsOf(...clausesFor(domainOf));
      return projected(plan, unnamed([...carried, ...columnsLike(aggregates)]));
    },
  };
  const values = aggregates.map((each, column) => {
    const value = lookupValue(lookup, keys, column, each.type);
    return functionOf(each).isCount ? orElse(value, 0) : value;
  });
  const outside = (expression: Expression): Expression =>
    substitute(expression, (column, type) => (column < OUTER ? values[column] : columnAt(column - OUTER, type)));
  const exists = offset > 0 || limit === 0 ? FALSE : having ? orElse(outside(having), 0) : TRUE;
  return {
    values: outputs.slice(0, width).map(({ expression }) => outside(expression)),
    exists,
    ifExists: (value: Expression, otherwise?: Expression): Expression =>
      exists === TRUE ? value : onlyIf(exists, value, otherwise),
  };
}

function decorrelate(clauses: Clauses): Decorrelated {
  const { inputs, where, groups, outputs, having, qualify } = clauses;
  const pairs = where.map(keyPairOf);
  const plain = where.filter((_, i) => !pairs[i]);
  const others = [
    ...(groups ? expressionsOf(groups) : []),
    ...outputs.map(({ expression }) => expression),
    ...conjunctsOf(having),
    ...conjunctsOf(qualify),
  ];
  if (![...plain, ...others].some(readsOuter)) {
    const found = pairs.filter((pair) => pair !== undefined);
    const correlation = { carried: found.map(([inner]) => inner), outerColumns: [] };
    return {
      keys: found.map(([, outer]) => outer),
      nullableKeys: 0,
      clausesFor: () => [{ ...clauses, where: plain }, correlation],
    };
  }

  const read = new Map<number, Expression>();
  for (const expression of [...where, ...others])
    substitute(expression, (column, type) =>
      column < OUTER ? TRUE : entryOf(read, column, () => columnAt(column - OUTER, type)),
    );
  const width = sumOf(inputs, ({ fields }) => fields.length);
  const keys = [...read.values()];
  const correlation = { carried: keys.map(({ type }, i) => columnAt(width + i, type)), outerColumns: [...read.keys()] };
  return {
    keys,
    nullableKeys: keys.length,
    clausesFor: (domainOf) => [{ ...clauses, inputs: [...inputs, domainOf(keys.length)] }, correlation],
  };
}

/** The inner and the outer value that a condition equates. One on the outer row alone must equal `TRUE`. */
function keyPairOf(condition: Expression): Mapped | undefined {
  const columns = columnsIn(condition);
  if (columns.length > 0 && columns.every((column) => column >= OUTER)) return [TRUE, shiftColumns(condition, -OUTER)];
  return equalityOf(condition, { offset: OUTER });
}

/** What can be asked of the rows that a subquery gives for an outer row. */
class Rows {
  private readonly decorrelated: Decorrelated;
  /** The columns of those rows. */
  private readonly values: readonly Expression[];

  constructor(clauses: Clauses) {
    this.decorrelated = decorrelate(clauses);
    this.values = columnsLike(clauses.outputs.slice(0, clauses.width).map(({ expression }) => expression));
  }

  /** Whether there is a row whose first values equal `operands`. */
  exists(operands: readonly Expression[]): Expression {
    const { keys, nullableKeys } = this.decorrelated;
    return isFound([...keys, ...operands], nullableKeys, (domainOf) => {
      const { plan, carried } = this.rowsOf(domainOf);
      return [plan, [...carried, ...this.values.slice(0, operands.length)]];
    });
  }

  value(): Expression {
    const [value] = this.values;
    const [count, least] = this.aggregates([COUNT_ALL, { name: "MIN", args: [value], type: value.type }]);
    return onlyIf(call("at most one", [count], "bool"), least);
  }

  /** True if the comparison holds for some row, and else NULL if it is NULL for some. */
  any(operator: string, operands: readonly Expression[]): Expression {
    const holds = operator === "=" ? this.exists(operands) : this.holdsAtAnEnd(operator, operands[0]);
    const isInDoubt = operands.length === 1 ? this.meetsNull(operands[0]) : this.mayEqual(operands);
    return anyOf([holds, { kind: "and", args: [literal(null, "bool"), isInDoubt], type: "bool" }]);
  }

  private holdsAtAnEnd(operator: string, operand: Expression): Expression {
    const [value] = this.values;
    const ends = this.aggregates(["MIN", "MAX"].map((name) => ({ name, args: [value], type: value.type })));
    return orElse(anyOf(ends.map((end) => call(operator, [operand, end], "bool"))), 0);
  }

  /** Whether some row's value is NULL, or there is a row and the operand is NULL. */
  private meetsNull(operand: Expression): Expression {
    const [hasNull] = this.aggregates([{ name: "BOOL_OR", args: [isNullOf(this.values[0])], type: "bool" }]);
    return onlyIf(isNullOf(operand), not(isNullOf(hasNull)), orElse(hasNull, 0));
  }

  /** Whether some row, with a NULL on either side, differs from the operands in no value. */
  private mayEqual(operands: readonly Expression[]): Expression {
    const { keys, nullableKeys } = this.decorrelated;
    const all = [...keys, ...operands];
    return isFound(all, all.length, (domainOf) => {
      const [domain, { plan, carried }] = [domainOf(all.length), this.rowsOf(domainOf)];
      const given = columnsLike(domain.fields);
      const conditions = [...carried, ...this.values].map((own, i) => {
        const test = call(i < nullableKeys ? NOT_DISTINCT : "=", [given[i], shiftColumns(own, all.length)], "bool");
        return i < keys.length ? test : orElse(test, 1);
      });
      const withNull = (rows: Plan, columns: readonly Expression[]): Plan =>
        filtered(rows, anyOf(columns.map(isNullOf)));
      const joins = [
        plainJoin(withNull(domain, given.slice(keys.length)), plan, conditions),
        plainJoin(domain, withNull(plan, this.values), conditions),
      ];
      return [unionOf(joins), given];
    });
  }

  /** Where no rows match, a correlated aggregate is NULL, and an uncorrelated one has its value for no rows. */
  private aggregates(calls: readonly AggregateCall[]): Expression[] {
    const { keys, nullableKeys } = this.decorrelated;
    const rows = (domainOf: DomainOf): Plan => {
      const { plan, carried } = this.rowsOf(domainOf);
      return groupedBy(plan, carried, calls);
    };
    const lookup = { nullableKeys, rows };
    return calls.map(({ type }, column) => lookupValue(lookup, keys, column, type));
  }

  private rowsOf(domainOf: DomainOf): { plan: Plan; carried: Expression[] } {
    const plan = planOfClauses(...this.decorrelated.clausesFor(domainOf));
    return { plan, carried: columnsLike(plan.fields).slice(this.values.length) };
  }
}

/** Whether some row has the keys. `keyedRows` gives the rows, and their keys. */
function isFound(
  keys: readonly Expression[],
  nullableKeys: number,
  keyedRows: (domainOf: DomainOf) => [Plan, Expression[]],
): Expression {
  const rows = (domainOf: DomainOf): Plan => {
    const groups = groupedBy(...keyedRows(domainOf), [COUNT_ALL]);
    const hasRows = call(">", [columnAt(keys.length, "int64"), literal(0, "int64")], "bool");
    return projected(groups, unnamed(columnsLike(groups.fields).with(-1, hasRows)));
  };
  return orElse(lookupValue({ nullableKeys, rows }, keys, 0, "bool"), 0);
}
