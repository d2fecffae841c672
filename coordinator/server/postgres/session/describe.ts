/**
 * What a prepared statement takes and gives, before it has values. It is bound with a placeholder for each parameter,
 * and each learns its type when the binder casts it, as that would a quoted text.
 */
import { type Expression, literal } from "../../../../shared/compute/expressions/expression.ts";
import { fieldsOf, indexOfName } from "../../../../shared/data/schema.ts";
import type { DataType } from "../../../../shared/data/types.ts";
import {
  arrayPlan,
  type Binding,
  bindConstant,
  bindInsertedRows,
  bindRevision,
  bindUpsert,
  castTo,
  type Insert,
  isPlaceholder,
  namedColumnsOf,
  type Placeholder,
  parserOf,
  type Revision,
  type Term,
  targetOf,
  valueRows,
} from "../../../sql/index.ts";
import { listTypeOf, type PostgresType, typeOf } from "../values/types.ts";

/** `wanted` gains the type of each placeholder as that is learnt. */
export function placeholdersFor(
  named: readonly (PostgresType | undefined)[],
  wanted: (PostgresType | undefined)[],
): Expression[] {
  return named.map((own, i): Expression | Placeholder => {
    if (own && own.holds !== "string") return standInFor(own.holds);
    const standIn = (type: DataType, isList?: boolean): Expression => {
      wanted[i] ??= isList ? listTypeOf(type) : typeOf({ type });
      return standInFor(isList ? "string" : type);
    };
    return { ...literal(null, "string"), ...(own?.item && { postgresType: listTypeOf(own.item.holds).name }), standIn };
  });
}

/** A value that any place takes, be it a limit or a radius. */
function standInFor(type: DataType): Expression {
  return literal(type === "string" ? null : type === "date" ? 0 : 1, type);
}

/** Binds a change for the sake of its placeholders. One that is stored as it is has its column's type. */
export function bindChange(statement: Insert | Revision, binding: Binding): void {
  const array = binding.catalog.writable(statement.array.text);
  const fields = fieldsOf(array.schema);
  const store = (term: Term, column = ""): void => {
    const [value, field] = [bindConstant(term, binding), fields[indexOfName(fields, column)]];
    if (field && isPlaceholder(value)) castTo(value, field.type);
  };
  const assignments = statement.kind === "insert" ? statement.onConflict?.assignments : statement.assignments;
  for (const { column, value } of assignments ?? []) if (value.kind === "parameter") store(value, column.text);
  if (statement.kind !== "insert") return void bindRevision(statement, array, binding);

  const [{ rows, onConflict }, { names }] = [statement, targetOf(statement, binding)];
  if ("query" in rows) bindInsertedRows(statement, rows.query, binding);
  else
    for (const terms of valueRows(parserOf(binding.sql, rows.valuesAt)))
      terms.forEach((term, i) => void store(term, names[i]));
  if (onConflict?.assignments) bindUpsert(statement, onConflict, namedColumnsOf(arrayPlan(array)), array, binding);
}
