import { upTo } from "../../shared/base/collections.ts";
import { call, columnAt, type Expression, literal } from "../../shared/compute/expressions/expression.ts";
import { mayHoldIn } from "../../shared/compute/expressions/skipping.ts";
import { soughtBy } from "../../shared/compute/indexes/sought.ts";
import { valueAt } from "../../shared/data/columns/column.ts";
import { numbersOf, type Table, tableOfRows } from "../../shared/data/columns/table.ts";
import { arrayProbes, directoryProbes } from "../../shared/data/key-directory.ts";
import { type ArraySchema, fieldsOf, identityColumns } from "../../shared/data/schema.ts";
import type { Value } from "../../shared/data/types.ts";
import { feedWhere, passesOf, readFeed } from "../execution/index.ts";
import { leadingArray } from "../sql/index.ts";
import type { AccessPath, ScanPass, StoredScan, Transaction } from "../storage/index.ts";

/** Each key becomes a condition that is tried on every strip. */
const MOST_KEYS = 64;
/** In rows: a further round trip, and the parts of two strips for each key. */
const TRIP_COST = 8192;
const KEY_COST = 512;

/** A statement that names a few keys finds their positions as an upsert does, in the array's key directory. */
export const KEY_LOOKUP: AccessPath = {
  async offers(transaction, scan) {
    const { isForClient, context } = transaction;
    const { schema, directory } = context.catalog.arrays.get(leadingArray(scan.source) ?? -1) ?? {};
    if (!isForClient || !scan.condition || !schema || directory === undefined) return [];
    const rows = rowsNamedBy(scan.condition, schema);
    if (!rows) return [];

    const passes = async (): Promise<ScanPass[]> =>
      passesOf(transaction.snapshot, narrowed(scan, await positionsOf(transaction, directory, schema, rows)));
    return [{ cost: TRIP_COST + rows.length * KEY_COST, description: "by the key directory", passes }];
  },
};

/** A row for each key that the condition allows, with NULL in its other columns. Undefined if they are many. */
function rowsNamedBy(condition: Expression, schema: ArraySchema): Table | undefined {
  const types = fieldsOf(schema).map(({ type }) => type);
  let rows: Value[][] = [types.map(() => null)];
  for (const column of identityColumns(schema)) {
    const sought = soughtBy(condition, column);
    if (!sought || sought.ranges.length > 0 || rows.length * sought.keys.length > MOST_KEYS) return undefined;
    rows = rows.flatMap((row) => sought.keys.map((key) => row.with(column, key)));
  }
  return tableOfRows(types, rows);
}

/**
 * Looks the keys of `rows` up in the directory, and returns the condition that a row lies at one of their positions.
 */
async function positionsOf(
  transaction: Transaction,
  directory: number,
  schema: ArraySchema,
  rows: Table,
): Promise<Expression> {
  const chunks = transaction.snapshot.chunksOf(directory);
  const values = [...numbersOf(directoryProbes(schema, rows), 0)];
  const condition: Expression = { kind: "in", args: [columnAt(0, "double")], values, type: "bool" };
  const positions: Expression[] = [];
  for await (const entries of readFeed(transaction, feedWhere(chunks, condition), chunks.width)) {
    const { columns } = arrayProbes(schema, entries);
    for (const row of upTo(entries.length)) {
      const args = schema.dimensions.map(({ type }, axis) =>
        call("=", [columnAt(axis, type), literal(valueAt(columns[axis], row), type)], "bool"),
      );
      positions.push({ kind: "and", args, type: "bool" });
    }
  }
  return { kind: "or", args: positions, type: "bool" };
}

function narrowed(scan: StoredScan, condition: Expression): StoredScan {
  const chunks = scan.chunks.filter(({ bounds }) => mayHoldIn(condition, bounds));
  return { ...scan, condition, chunks, parts: chunks.map(({ id }) => id) };
}
