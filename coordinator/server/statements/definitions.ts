import { fail } from "../../../shared/base/errors.ts";
import { checkLimit } from "../../../shared/base/limits.ts";
import { directorySchema } from "../../../shared/data/key-directory.ts";
import { fieldsOf, foldName, indexOfName } from "../../../shared/data/schema.ts";
import { noSuch, SETTINGS } from "../../catalog/index.ts";
import {
  alteredArray,
  type Binding,
  bindArraySchema,
  bindConstant,
  type CreateArray,
  refuseReserved,
  type StatementOf,
} from "../../sql/index.ts";
import type { Transaction, WriteSet } from "../../storage/index.ts";

const NOUNS = { array: "an array", view: "a view", plain: "a plain view" };

// The functions that run a statement return what they did, in words for the user.

export function createArray(statement: CreateArray, { sql, catalog }: Binding, transaction: Transaction): string {
  const name = statement.name.text;
  const schema = bindArraySchema(statement, sql);
  if (isTaken(statement, catalog)) return `${name} exists already`;
  const since = transaction.writes.makeVersion();
  const { nextId } = transaction.job;
  const directory = schema.identity.kind === "key" ? nextId() : undefined;
  if (directory !== undefined)
    transaction.writes.record({ kind: "array", array: { id: directory, schema: directorySchema(schema), since } });
  transaction.writes.record({ kind: "array", array: { id: nextId(), name, schema, directory, since } });
  return `created the ${schema.placedBy ? "table" : "array"} ${name}`;
}

export function addColumn(
  { name, attribute, ifNotExists }: StatementOf<"addColumn">,
  binding: Binding,
  transaction: Transaction,
): string {
  const { sql } = binding;
  const { id, schema } = alteredArray(name, binding, "give it a column with CREATE OR REPLACE ARRAY VIEW");
  const column = attribute.name.text;
  const fields = fieldsOf(schema);
  if (indexOfName(fields, column) >= 0) {
    const message = `${name.text} has a column ${column} already`;
    return ifNotExists ? message : sql.refuse(attribute.name, message, "conflict");
  }
  refuseReserved(attribute.name, sql);
  checkLimit(fields.length + 1, "columns", "the number of columns");
  if (!attribute.nullable)
    sql.refuse(attribute.name, "the rows that are there hold NULL in a new column, so it cannot be NOT NULL");
  transaction.writes.record({ kind: "column", array: id, attribute: { ...attribute, name: column } });
  transaction.context.workspaces.delete(id);
  transaction.writes.makeVersion();
  return `added the column ${column} to ${name.text}`;
}

/** Whether the name is in use. That is an error, unless the statement says `IF NOT EXISTS`. */
export function isTaken(
  { name, ifNotExists }: Pick<CreateArray, "name" | "ifNotExists">,
  catalog: Binding["catalog"],
): boolean {
  const kind = catalog.plainViews.has(foldName(name.text)) ? "plain" : catalog.find(name.text)?.kind;
  if (kind && !ifNotExists) fail("conflict", `there is already ${NOUNS[kind]} named ${name.text}`);
  return kind !== undefined;
}

export function set({ name, value: term }: StatementOf<"set">, binding: Binding, writes: WriteSet): string {
  const { sql } = binding;
  const [, allowed] =
    Object.entries(SETTINGS.shape).find(([known]) => known === name.text) ??
    sql.refuse(name, noSuch("setting", name.text, Object.keys(SETTINGS.shape)));
  const given = term.kind === "column" ? term.name.text : bindConstant(term, binding);
  const value = typeof given === "string" ? given : given.kind === "literal" ? given.value : undefined;
  const written = typeof given !== "string" && given.type === "bool" && value !== null ? value === 1 : value;
  const checked = allowed.safeParse(typeof written === "string" ? written.toLowerCase() : written);
  const why = checked.error?.issues[0].message ?? "it is no constant";
  if (!checked.success || value === undefined)
    return sql.refuse(term, `${name.text} cannot be ${sql.of(term)}: ${why}`);
  const { length: nodes } = binding.catalog.nodes;
  if (name.text === "cluster.replicas" && Number(checked.data) > nodes)
    sql.refuse(term, `${name.text} cannot be ${checked.data}: the cluster has only ${nodes} nodes up`, "conflict");
  writes.record({ kind: "setting", name: name.text, value: checked.data });
  return `${name.text} is now ${checked.data}`;
}
