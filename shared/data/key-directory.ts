/**
 * A key says nothing of where its row lies, so a keyed array has a directory: a hidden array with a row
 * (slot, key…, position…) for each of its rows. Being an array, it is spread, stored and versioned like any other.
 *
 * The slot is its one dimension, as in a table (`tables.ts`). So rising ids need no lookup at all.
 */
import { pickColumns, type Table } from "./columns/table.ts";
import { type ArraySchema, fieldsOf, identityColumns } from "./schema.ts";
import { slotsOf } from "./tables.ts";

export function directorySchema(schema: ArraySchema): ArraySchema {
  const fields = fieldsOf(schema);
  const keys = identityColumns(schema).map((column) => fields[column]);
  return {
    dimensions: [{ name: "slot", type: "double", low: null, high: null, chunkLength: null }],
    attributes: [...keys, ...schema.dimensions].map(({ name, type }) => ({ name, type, nullable: false })),
    identity: { kind: "duplicates" },
  };
}

/** (slot, key…) for each of an array's rows. */
export function directoryProbes(schema: ArraySchema, rows: Table): Table {
  const keyColumns = identityColumns(schema);
  return {
    columns: [slotsOf(schema, rows, keyColumns), ...pickColumns(rows, keyColumns).columns],
    length: rows.length,
  };
}

/** The directory's row for each of an array's rows. */
export function directoryRows(schema: ArraySchema, rows: Table): Table {
  return {
    columns: [...directoryProbes(schema, rows).columns, ...rows.columns.slice(0, schema.dimensions.length)],
    length: rows.length,
  };
}

/** (position…, key…) for each of a directory's rows: what finds its row in the array. */
export function arrayProbes(schema: ArraySchema, entries: Table): Table {
  const positionStart = 1 + identityColumns(schema).length;
  return {
    columns: [...entries.columns.slice(positionStart), ...entries.columns.slice(1, positionStart)],
    length: entries.length,
  };
}
