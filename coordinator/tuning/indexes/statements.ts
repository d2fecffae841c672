import { cut } from "../../../shared/base/cut.ts";
import { checkLimit, LIMITS } from "../../../shared/base/limits.ts";
import { indexOfName } from "../../../shared/data/schema.ts";
import { headingOf, suggestion } from "../../catalog/index.ts";
import { type Binding, type CreateIndex, type DropIndex, planOf } from "../../sql/index.ts";
import { cancellableWrite, type Database, type OpenRequest, type Outcome } from "../../storage/index.ts";
import { buildAll } from "../catch-up.ts";
import { type Index, type Indexes, MADE_BY_USER } from "./indexes.ts";

/** Builds the index while batches and reads go on, and then commits its definition. */
export async function createIndex(
  statement: CreateIndex,
  { sql, catalog, notices }: Binding,
  indexes: Indexes,
  database: Database,
  request: OpenRequest,
): Promise<Outcome> {
  const relation =
    catalog.find(statement.relation.text) ??
    sql.refuse(statement.relation, catalog.absenceOf(statement.relation.text), "not_found");
  const owner = headingOf(relation);
  const { fields } = planOf(relation, catalog);
  const column = indexOfName(fields, statement.column.text);
  if (column < 0) {
    const names = fields.map(({ name }) => name);
    const { text } = statement.column;
    sql.refuse(statement.column, `${owner.name} has no column ${text}${suggestion(text, names)}`);
  }

  const isAlike = (other: Index): boolean =>
    other.origin === "user" && other.relation.id === owner.id && other.column === fields[column].name;
  const existing = statement.name ? indexes.named(statement.name.text) : indexes.all.find(isAlike);
  if (existing?.origin === "user") {
    const message = `there is already an index ${existing.name} on ${existing.relation.name} (${existing.column})`;
    if (statement.ifNotExists) return { version: catalog.version, message };
    sql.refuse(statement.name ?? statement.column, message, "conflict");
  }
  checkLimit(catalog.indexes.length + 1, "indexes", "the number of indexes");
  if (existing) indexes.remove(existing);

  const name = statement.name?.text ?? indexes.freeName(defaultName(owner.name, fields[column].name, "idx"));
  const index = indexes.add(name, relation, column, "user", MADE_BY_USER);
  const twin = indexes.all.find((other) => other !== index && other.coverage === index.coverage);
  if (twin)
    notices.add(`${name} is the same index as ${twin.name}, which will be named in its place; it takes no more memory`);
  try {
    await database.readAll(({ transaction, catalog }) => {
      const parts = index.coverage.site.partsIn(catalog);
      return buildAll(index.coverage, parts, transaction, request.signal);
    });
    const write = cancellableWrite(database, request);
    return await write(async (transaction) => {
      const definition = { id: transaction.job.nextId(), name, relation: owner.id, column: index.column };
      transaction.writes.record({ kind: "index", index: definition });
      transaction.writes.makeVersion();
      return { version: transaction.writes.version, message: `created the index ${name}` };
    });
  } finally {
    if (index.id === undefined) indexes.remove(index);
  }
}

/** Joins words into a name that stays within the limit on names, even with a number after it. */
export function defaultName(...words: string[]): string {
  return cut(words.join("_"), LIMITS.nameLength - 4);
}

/** Drops an index, and has the tuner `forget` it, which would otherwise build it again at once or after a restart. */
export async function dropIndex(
  { name, ifExists }: DropIndex,
  { sql, catalog }: Binding,
  indexes: Indexes,
  database: Database,
  forget: (index: Index) => Promise<void>,
): Promise<Outcome> {
  const index = indexes.named(name.text);
  if (!index) {
    if (ifExists) return { version: catalog.version, message: `there is no index ${name.text} to drop` };
    const names = indexes.all.map((other) => other.name);
    return sql.refuse(name, `there is no index named ${name.text}${suggestion(name.text, names)}`, "not_found");
  }
  const { id } = index;
  const version =
    id === undefined
      ? catalog.version
      : await database.write(
          async (transaction) => {
            transaction.writes.record({ kind: "drop", id });
            return transaction.writes.makeVersion();
          },
          [index.relation.name],
        );
  indexes.remove(index);
  await forget(index);
  return { version, message: `dropped the index ${index.name}` };
}
