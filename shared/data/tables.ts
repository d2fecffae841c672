/**
 * A *table* is an array whose rows have no position of their own. It has one dimension all the same, the *slot*, which
 * has no name and is computed as rows come in. So it is stored, spread and joined like any other array.
 *
 * The slot follows from the key, or with no key from the columns that the table was made with. One integer is its own
 * slot, so that rising ids all land in the last chunk. Anything else is hashed.
 */
import { asNumbers, type Column, numberColumn } from "./columns/column.ts";
import { hashRows } from "./columns/hash.ts";
import { pickColumns, type Table } from "./columns/table.ts";
import { type ArraySchema, type Attribute, fieldsOf, type Identity } from "./schema.ts";
import { isInteger } from "./types.ts";

/** The identity counts the slot as column 0. */
export function tableSchema(attributes: readonly Attribute[], identity: Identity): ArraySchema {
  const dimensions = [{ name: "", type: "double", low: null, high: null, chunkLength: null }] as const;
  const placedBy = identity.kind === "key" ? identity.columns : attributes.map((_, i) => 1 + i);
  return { dimensions, attributes, identity, placedBy };
}

/** The slot of each row, from some of its columns. Key directories are placed like this too. */
export function slotsOf(schema: ArraySchema, rows: Table, columns: readonly number[]): Column {
  const keys = pickColumns(rows, columns);
  const isOwnSlot =
    schema.identity.kind === "key" && columns.length === 1 && isInteger(fieldsOf(schema)[columns[0]].type);
  return numberColumn(isOwnSlot ? asNumbers(keys.columns[0]).values : new Float64Array(hashRows(keys)));
}

/** An array's rows. If it is a table, their slots are computed anew. */
export function withSlots(schema: ArraySchema, rows: Table): Table {
  return schema.placedBy ? { ...rows, columns: rows.columns.with(0, slotsOf(schema, rows, schema.placedBy)) } : rows;
}
