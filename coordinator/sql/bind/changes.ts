/** The statements that change rows by a query, as plans of the rows to delete and to insert. */
import {
  call,
  conjunctsOf,
  type Expression,
  isNullOf,
  literal,
} from "../../../shared/compute/expressions/expression.ts";
import { fieldsOf, identityColumns, indexOfName } from "../../../shared/data/schema.ts";
import { isFloating, isInteger } from "../../../shared/data/types.ts";
import { canConvert } from "../../../shared/data/values/convert.ts";
import type { BatchMode } from "../../../shared/wire/protocol/api.ts";
import { type ArrayEntry, suggestion } from "../../catalog/index.ts";
import { filtered } from "../filters.ts";
import { plainJoin } from "../joins.ts";
import { arrayPlan, type Output, outputsOf, type Plan, projected, unnamed } from "../plan.ts";
import { columnsLike } from "../stages.ts";
import type { ColumnAssignment, Insert, OnConflict, Query, Revision } from "../syntax.ts";
import { refuseRepeats } from "./array-schema.ts";
import type { Binding } from "./binding.ts";
import { rowsNumbered } from "./clauses.ts";
import { castTo } from "./coerce.ts";
import { hasDeferred } from "./deferred.ts";
import { Extension } from "./extension.ts";
import { bindFrom } from "./from.ts";
import { bindQuery, SUBQUERIES, withTables } from "./query.ts";
import { Scope } from "./scope.ts";
import { TermBinder } from "./terms.ts";
import { rowsMeeting } from "./where.ts";
import { rowNumber } from "./windows.ts";

/** Rows for a batch to apply in one mode. The plan's fields are named after the array's columns. */
export interface RowChange {
  readonly mode: BatchMode;
  readonly plan: Plan;
}

/** What an `INSERT` fills. `expected` begins the message for a row of another width. */
export interface Target {
  readonly mode: BatchMode;
  readonly names: readonly string[];
  readonly expected: string;
}

export function targetOf(
  { array: written, columns, replace, onConflict }: Pick<Insert, "array" | "columns" | "replace" | "onConflict">,
  { sql, catalog }: Binding,
): Target {
  const [scope, array] = [new Scope(sql), catalog.writable(written.text)];
  scope.add(written, arrayPlan(array));
  refuseRepeats(columns ?? [], sql);
  for (const column of columns ?? []) scope.resolve(undefined, column);
  const names = columns?.map(({ text }) => text) ?? scope.columnsOf(undefined).map(({ name }) => name);
  const canConflict = array.schema.identity.kind !== "duplicates";
  if (onConflict && (onConflict.columns || onConflict.assignments)) {
    const identity = canConflict ? identityColumns(array.schema).map((column) => scope.columns[column]) : [];
    const given = onConflict.columns?.map(({ text }) => indexOfName(identity, text)) ?? [...identity.keys()];
    if (!canConflict) sql.refuse(onConflict, `${array.name} has no key, so no row can conflict with another`);
    if (given.includes(-1) || new Set(given).size < identity.length)
      sql.refuse(
        onConflict,
        `the rows of ${array.name} can only conflict ON CONFLICT (${identity.map(({ name }) => name).join(", ")})`,
      );
  }
  const mode = replace ? "upsert" : onConflict && canConflict ? "ignore" : "insert";
  return { mode, names, expected: `expected ${names.length} values (${names.join(", ")})` };
}

/** The rows of an `INSERT … SELECT`. Its select list gains the grouping columns that it lacks only if it is too short without. */
export function bindInsertedRows(statement: Insert, query: Query, given: Binding): Plan {
  const [{ names, expected }, binding] = [targetOf(statement, given), withTables(statement.tables, given)];
  const asWritten = bindQuery(query, binding, "nothing");
  const plan = asWritten.fields.length === names.length ? asWritten : bindQuery(query, binding, "keys");
  if (plan.fields.length !== names.length)
    binding.sql.refuse(query, `${expected}, but this gives ${asWritten.fields.length}`);
  return projected(
    plan,
    columnsLike(plan.fields).map((expression, i) => ({ name: names[i], expression })),
  );
}

/**
 * `ON CONFLICT … DO UPDATE`, for the rows `proposed`. The rows in their way are deleted and inserted again, so a key that is
 * proposed twice is an error, as in PostgreSQL.
 */
export function bindUpsert(
  { array: name, alias, tables }: Insert,
  conflict: OnConflict,
  proposed: Plan,
  array: ArrayEntry,
  given: Binding,
): RowChange[] {
  const binding = withTables(tables, given);
  const raw = outputsOf(proposed);
  const typed = fieldsOf(array.schema).map(({ name: column, type }) => {
    const expression = raw[indexOfName(raw, column)]?.expression ?? literal(null, type);
    if (!canConvert(expression.type, type))
      binding.sql.refuse(name, `the column ${column} is given ${expression.type} values, not ${type}`);
    return { name: column, expression: castTo(expression, type) };
  });
  const scope = new Scope(binding.sql);
  const excluded = scope.add(
    { ...name, text: "excluded" },
    projected(proposed, [...typed, ...unnamed(columnsLike(proposed.fields))]),
  );
  const { plan: target, offset } = scope.add(alias ?? name, arrayPlan(array));
  const stored = scope.columns.slice(offset);
  scope.merge(stored.filter((column) => column.name !== ""));
  const equalities = identityColumns(array.schema).map((column) => {
    const [key, given] = [stored[column].expression, indexOfName(raw, stored[column].name)];
    // A cast would round 1.6 to the key 2, or a time to its date.
    const isFiner =
      key.type === "date"
        ? raw[given]?.expression.type === "timestamp"
        : isInteger(key.type) && isFloating(raw[given]?.expression.type);
    return call("=", [scope.columns[isFiner ? typed.length + given : column].expression, key], "bool");
  });

  const binder = new TermBinder(binding, scope, SUBQUERIES);
  const updated = rowsMeeting(
    [plainJoin(excluded.plan, target, equalities)],
    conjunctsOf(conflict.where && binder.condition(conflict.where)),
  );
  const fresh = filtered(plainJoin(excluded.plan, target, equalities, true), isNullOf(stored[0].expression));
  return [
    rowsToDelete(updated, stored, array),
    { mode: "insert", plan: assigned(updated, stored, conflict.assignments ?? [], binder) },
    {
      mode: "insert",
      plan: projected(
        fresh,
        raw.map((column, i) => ({ ...column, expression: scope.columns[typed.length + i].expression })),
      ),
    },
  ];
}

/** An `UPDATE` or a `DELETE`. If it reads nothing but each row itself, it also returns its conditions on that. */
export function bindRevision(
  statement: Revision,
  array: ArrayEntry,
  given: Binding,
): { changes: RowChange[]; conditions?: Expression[] } {
  const { array: name, alias, from, where, assignments } = statement;
  const binding = withTables(statement.tables, given);
  const own = columnsLike(fieldsOf(array.schema));
  const target = new Extension(arrayPlan(array));
  // A row that meets several others changes once. So equal rows are numbered, to tell them apart.
  const isNumbered = from.length > 0 && array.schema.identity.kind === "duplicates";
  if (isNumbered) target.resolve(rowNumber(own, []));
  const first = { kind: "named", name, alias, start: name.start, end: name.end } as const;
  const {
    inputs,
    scope,
    conditions: early,
  } = bindFrom([{ first, joins: [] }, ...from], binding, SUBQUERIES, target.plan);
  const binder = new TermBinder(binding, scope, SUBQUERIES);
  const conditions = [...early, ...conjunctsOf(where && binder.condition(where))];
  const identity = identityColumns(array.schema);
  const all = rowsMeeting(inputs, conditions);
  const rows = from.length > 0 ? rowsNumbered(all, isNumbered ? [...identity, own.length] : identity, [], 0, 1) : all;

  const stored = scope.columns.slice(0, own.length);
  const deletion = rowsToDelete(rows, stored, array);
  if (statement.kind === "delete")
    return {
      changes: [deletion],
      conditions: from.length > 0 || conditions.some(hasDeferred) ? undefined : conditions,
    };
  const plan = assigned(rows, stored, assignments, binder);
  // Where identities change, all the old rows go before any new one comes, so that `SET i = i + 1` meets no conflict.
  const changesIdentity = assignments.some(({ column }) => identity.includes(indexOfName(stored, column.text)));
  return { changes: changesIdentity ? [deletion, { mode: "insert", plan }] : [{ mode: "upsert", plan }] };
}

/** `stored` are the array's columns among those of `rows`. */
function rowsToDelete(rows: Plan, stored: readonly Output[], { schema }: ArrayEntry): RowChange {
  const identity = identityColumns(schema).map((column) => stored[column]);
  return {
    mode: "delete",
    plan: projected(
      rows,
      identity.filter(({ name }) => name !== ""),
    ),
  };
}

function assigned(
  rows: Plan,
  stored: readonly Output[],
  assignments: readonly ColumnAssignment[],
  binder: TermBinder,
): Plan {
  const { sql } = binder.binding;
  const extension = new Extension(rows);
  const outputs = stored.filter(({ name }) => name !== "");
  refuseRepeats(
    assignments.map(({ column }) => column),
    sql,
  );
  for (const { column, value } of assignments) {
    const index = indexOfName(outputs, column.text);
    if (index < 0)
      sql.refuse(
        column,
        `there is no column ${column.text}${suggestion(
          column.text,
          outputs.map(({ name }) => name),
        )}`,
      );
    outputs[index] = { name: outputs[index].name, expression: extension.resolve(binder.bind(value)) };
  }
  return projected(extension.plan, outputs);
}
