/** `RENAME COLUMN` and `DROP COLUMN`. A view is stored as its SQL, so both are refused for a column that one reads. */
import { isDeepStrictEqual } from "node:util";
import { fail } from "../../../shared/base/errors.ts";
import { columnsOfLayout, type Layout } from "../../../shared/compute/layouts/layout.ts";
import type { Table } from "../../../shared/data/columns/table.ts";
import {
  type ArraySchema,
  fieldsOf,
  foldName,
  indexOfName,
  isKeyColumn,
  runOrderOf,
} from "../../../shared/data/schema.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import {
  alteredArray,
  alteredColumn,
  type Binding,
  refuseReserved,
  type StatementOf,
  viewThatDiffers,
  withSchema,
} from "../../sql/index.ts";
import type { Reader, Transaction } from "../../storage/index.ts";
import { indexesOf, reshape } from "./reshape.ts";

const NO_VIEW = "change its columns with CREATE OR REPLACE";

/** `reader` sees the version before it. Returns what it did, in words. */
export async function renameColumn(
  statement: StatementOf<"renameColumn">,
  binding: Binding,
  transaction: Transaction,
  reader: Reader,
): Promise<string> {
  const { sql, catalog, notices } = binding;
  const array = alteredArray(statement.name, binding, NO_VIEW);
  const column = alteredColumn(array, statement.column, sql);
  const [from, to] = [fieldsOf(array.schema)[column].name, statement.to.text];
  refuseReserved(statement.to, sql);
  if (![-1, column].includes(indexOfName(fieldsOf(array.schema), to)))
    sql.refuse(statement.to, `${array.name} has a column ${to} already`, "conflict");
  const schema = withName(array.schema, column, to);
  checkUnread(array, schema, from, binding);

  const old = indexesOf(array, catalog);
  const indexes = old.map((index) => (foldName(index.column) === foldName(from) ? { ...index, column: to } : index));
  // The name of a latitude decides the order of the runs.
  const rewrites = !isDeepStrictEqual(runOrderOf(schema), runOrderOf(array.schema));
  const change = {
    array,
    schema,
    layout: array.layout,
    indexes,
    movesRows: false,
    convert: (rows: Table) => rows,
    reader,
    transaction,
    notices,
  };
  await reshape(
    change,
    rewrites,
    catalog.viewsOn(array.id).map((view) => ({ view, isAffected: false })),
  );
  for (const index of rewrites ? [] : indexes.filter((each) => !old.includes(each))) {
    transaction.writes.record({ kind: "drop", id: index.id });
    transaction.writes.record({ kind: "index", index: { ...index, id: transaction.job.nextId() } });
  }
  transaction.writes.makeVersion();
  return `renamed the column ${from} of ${array.name} to ${to}`;
}

/** It rewrites the array. */
export async function dropColumn(
  statement: StatementOf<"dropColumn">,
  binding: Binding,
  transaction: Transaction,
  reader: Reader,
): Promise<string> {
  const { sql, catalog, notices } = binding;
  const array = alteredArray(statement.name, binding, NO_VIEW);
  const fields = fieldsOf(array.schema);
  if (statement.ifExists && indexOfName(fields, statement.column.text) < 0)
    return `${array.name} has no column ${statement.column.text} to drop`;
  const column = alteredColumn(array, statement.column, sql);
  const [{ name }, attribute] = [fields[column], column - array.schema.dimensions.length];
  if (attribute < 0 || isKeyColumn(array.schema, column))
    sql.refuse(
      statement.column,
      `${name} is ${attribute < 0 ? "a dimension" : "in the key"}; copy the other columns to a new array instead`,
    );
  if (array.schema.placedBy && fields.length === 2)
    sql.refuse(statement.column, `${name} is the only column; DROP TABLE instead`);
  // A column with no name is as good as gone, but leaves the others in their places.
  checkUnread(array, withName(array.schema, column, ""), name, binding);

  const left = <Read extends { readonly attributes?: number }>(read: Read): Read =>
    read.attributes !== undefined && read.attributes > attribute ? { ...read, attributes: read.attributes - 1 } : read;
  const followers = catalog.viewsOn(array.id).map((view) => {
    const reads = view.reads.map((read) => (read.id === array.id ? left(read) : read));
    return { view: { ...view, reads }, isAffected: false };
  });
  const plainViews = [...catalog.plainViews.values()].flatMap((view) => {
    const reads = view.reads.map((read) => (foldName(read.name) === foldName(statement.name.text) ? left(read) : read));
    return isDeepStrictEqual(reads, view.reads) ? [] : { ...view, reads };
  });
  const change = {
    array,
    reader,
    transaction,
    notices,
    movesRows: false,
    schema: withoutColumn(array.schema, column),
    layout: layoutWithout(array, column, notices),
    indexes: indexesOf(array, catalog).filter((index) => foldName(index.column) !== foldName(name)),
    convert: (rows: Table) => ({ ...rows, columns: rows.columns.toSpliced(column, 1) }),
  };
  await reshape(change, true, followers, { plainViews });
  transaction.writes.makeVersion();
  return `dropped the column ${name} of ${array.name}`;
}

/** A view reads the column if it would be another view under `renamed`, in which the column has another name. */
function checkUnread(array: ArrayEntry, renamed: ArraySchema, column: string, binding: Binding): void {
  const view = viewThatDiffers(array.name ?? "", binding, withSchema(binding, array, renamed));
  if (view)
    fail(
      "conflict",
      `the view ${view} depends on the column ${column} of ${array.name}; replace or drop that view first`,
    );
}

function withName(schema: ArraySchema, column: number, name: string): ArraySchema {
  const rank = schema.dimensions.length;
  const dimensions = schema.dimensions.map((each, i) => (i === column ? { ...each, name } : each));
  return {
    ...schema,
    dimensions,
    attributes: schema.attributes.map((each, i) => (rank + i === column ? { ...each, name } : each)),
  };
}

/** Where the other columns of a list lie once `dropped` has gone. */
function closedUp(columns: readonly number[], dropped: number): number[] {
  return columns.flatMap((column) => (column === dropped ? [] : column - Number(column > dropped)));
}

function withoutColumn(
  { dimensions, attributes, identity, placedBy, guessed, typeChanges }: ArraySchema,
  dropped: number,
): ArraySchema {
  const kept = attributes.toSpliced(dropped - dimensions.length, 1);
  const placing = placedBy && closedUp(placedBy, dropped);
  return {
    dimensions,
    attributes: kept,
    identity: identity.kind === "key" ? { ...identity, columns: closedUp(identity.columns, dropped) } : identity,
    placedBy: placing?.length === 0 ? kept.map((_, i) => 1 + i) : placing,
    guessed: guessed && closedUp(guessed, dropped),
    typeChanges: typeChanges?.flatMap((change) =>
      closedUp([change.column], dropped).map((column) => ({ ...change, column })),
    ),
  };
}

function layoutWithout(
  { name, layout: named }: ArrayEntry,
  dropped: number,
  notices: Set<string>,
): ArrayEntry["layout"] {
  const [layout, columns] = [named?.layout, named ? columnsOfLayout(named.layout) : []];
  if (!named || columns.every((column) => column < dropped)) return named;
  const moved = closedUp(columns, dropped);
  const next: Layout | undefined =
    layout?.kind === "sorted"
      ? { ...layout, column: moved[0] }
      : layout?.kind === "zorder"
        ? { ...layout, columns: moved }
        : undefined;
  if (next && moved.length === columns.length) return { ...named, layout: next };
  if (named.isPinned) notices.add(`the layout of ${name} was dropped, as it was made for the old columns`);
  return undefined;
}
