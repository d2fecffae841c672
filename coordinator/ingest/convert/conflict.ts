import { valueAt } from "../../../shared/data/columns/column.ts";
import type { Table } from "../../../shared/data/columns/table.ts";
import { fieldsOf, identityColumns } from "../../../shared/data/schema.ts";
import { showValue } from "../../../shared/data/values/display.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import type { Fault } from "./rejects.ts";
import type { Origin } from "./slice.ts";

/**
 * The fault of a row whose identity is taken: by the row at `first`, or else by a stored one. `identities` has just the
 * identity's columns. With `mayBeOwn`, the stored rows include earlier ones of the same batch.
 */
export function conflictOf(
  { schema, name }: ArrayEntry,
  identities: Table,
  row: number,
  first: Origin | undefined,
  mayBeOwn = false,
): Fault {
  const fields = identityColumns(schema).map((column) => fieldsOf(schema)[column]);
  const values = fields.map(({ type }, i) => showValue(valueAt(identities.columns[i], row), type));
  return {
    code: "conflict",
    column: fields.map((field) => field.name).join(", "),
    value: values.length === 1 ? values[0] : `(${values.join(", ")})`,
    reason: first
      ? `comes twice, first in ${first.unit} ${first.number}`
      : `is already in ${name}${mayBeOwn ? ", or earlier in this batch" : ""}`,
  };
}

/** How the message of such a fault ends, whatever the key is. */
export const KEY_IS_TAKEN = / (is already in .+|comes twice, first in \w+ \d+)$/;
