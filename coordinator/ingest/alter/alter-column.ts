import { blaming, fail, must } from "../../../shared/base/errors.ts";
import { columnsOfLayout } from "../../../shared/compute/layouts/layout.ts";
import { nameOfRow } from "../../../shared/compute/plan/naming.ts";
import { valueAt } from "../../../shared/data/columns/column.ts";
import { frameOf } from "../../../shared/data/columns/frame.ts";
import type { Table } from "../../../shared/data/columns/table.ts";
import { type ArraySchema, fieldsOf, isDimensionType, isGuessed, isKeyColumn } from "../../../shared/data/schema.ts";
import type { DataType } from "../../../shared/data/types.ts";
import { canConvert } from "../../../shared/data/values/convert.ts";
import { showValue } from "../../../shared/data/values/display.ts";
import { convertUnchanged } from "../../../shared/data/values/unchanged.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import {
  type AlterColumn,
  alteredArray,
  alteredColumn,
  type Binding,
  checkPlainViews,
  namingOfArray,
  withSchema,
} from "../../sql/index.ts";
import type { Reader, Transaction } from "../../storage/index.ts";
import { followersOf } from "../types/retyping.ts";
import { retyped } from "../types/schemas.ts";
import { indexesOf, reshape } from "./reshape.ts";

/**
 * Gives a column another type in one transaction. `reader` sees the version before it. Returns what it did, in words.
 */
export async function alterColumn(
  statement: AlterColumn,
  binding: Binding,
  transaction: Transaction,
  reader: Reader,
): Promise<string> {
  const { type } = statement;
  const array = alteredArray(statement.name, binding, "cast its column with CREATE OR REPLACE ARRAY VIEW");
  const column = bindColumn(statement, array, binding);
  const { name, type: from } = fieldsOf(array.schema)[column];
  if (from === type && !isGuessed(array.schema, column)) return `${name} is of type ${type} already`;

  const { job, writes } = transaction;
  const schemaFrom = (version: number): ArraySchema =>
    retyped(array.schema, { column, type, isGuessed: false }, version);
  // Asking for the version now would hold up all other commits, so it is put right at the end.
  const schema = schemaFrom(binding.catalog.version + 1);
  const followers = followersOf(array, schema, binding.catalog, job.nextId);
  checkPlainViews(
    statement.name.text,
    withSchema(
      binding,
      array,
      schema,
      followers.map(({ next }) => next.definition),
    ),
  );
  const rewrites = !isHeldAlike(from, type);
  const { notices } = binding;
  const change = {
    ...{ array, schema, reader, transaction, notices },
    layout: rewrites ? layoutAfter(array, column, notices) : array.layout,
    indexes: indexesOf(array, reader.catalog),
    movesRows: column < schema.dimensions.length || isKeyColumn(schema, column),
    convert: (rows: Table) => converted(array.schema, rows, column, type),
  };
  const { next, retyping } = await reshape(change, rewrites, followers, {
    onBadRow: blaming(`${name} cannot become ${type}`),
  });

  const version = writes.makeVersion();
  writes.record({ kind: "schema", array: next.id, schema: schemaFrom(version) });
  // An affected view may have other rows than before, so its watchers must start again.
  for (const { view } of followers.filter(({ isAffected }) => isAffected))
    retyping.keep({ ...must(retyping.draft.views.get(view.id), "a view that was built again"), since: version });
  return `${name} of ${array.name} is now of type ${type}`;
}

/** Whether every value of the one type is held in just the same way by the other, so that no row need be rewritten. */
function isHeldAlike(from: DataType, to: DataType): boolean {
  return (
    from === to ||
    (from === "int32" && to === "int64") ||
    (from === "float" && to === "double") ||
    (from === "date" && to === "timestamp")
  );
}

/** Fails at the first value that would change. */
function converted(schema: ArraySchema, rows: Table, column: number, to: DataType): Table {
  const [given, { type: from }] = [rows.columns[column], fieldsOf(schema)[column]];
  const values = convertUnchanged(given, from, to, (row, reason) => {
    const place = nameOfRow(namingOfArray(schema), frameOf(rows), row);
    fail("bad_input", `in ${place}, ${showValue(valueAt(given, row), from)} ${reason}`);
  });
  return { ...rows, columns: rows.columns.with(column, values) };
}

/** A Qd-tree holds values of its columns, which the other layouts do not. */
function layoutAfter({ layout, name }: ArrayEntry, column: number, notices: Set<string>): ArrayEntry["layout"] {
  if (layout?.layout.kind !== "qdtree" || !columnsOfLayout(layout.layout).includes(column)) return layout;
  if (layout.isPinned) notices.add(`the Qd-tree of ${name} was dropped, as it was built from the old values`);
  return undefined;
}

function bindColumn({ column: written, type }: AlterColumn, array: ArrayEntry, { sql }: Binding): number {
  const refuse = (why: string): never => sql.refuse(written, why);
  const { schema } = array;
  const [fields, column] = [fieldsOf(schema), alteredColumn(array, written, sql)];
  const { name, type: from } = fields[column];
  if (!canConvert(from, type)) refuse(`${name} holds ${from} values, which cannot become ${type}`);
  const dimension = schema.dimensions.at(column);
  if (!dimension) return column;
  if (!isDimensionType(type)) refuse(`a dimension is int64, double or timestamp, not ${type}`);
  const isWhole = (number: number | null): boolean => number === null || Number.isInteger(number);
  if (type === "int64" && !isWhole(dimension.chunkLength))
    refuse(`the chunk length of ${name}, ${dimension.chunkLength}, is not a whole number; RECHUNK the array first`);
  for (const bound of type === "int64" ? [dimension.low, dimension.high] : [])
    if (!isWhole(bound) || Math.abs(bound ?? 0) > 2 ** 53)
      refuse(`${name} has the bound ${bound}, which is not a whole number within ±2^53`);
  return column;
}
