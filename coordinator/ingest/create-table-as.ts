import { fail } from "../../shared/base/errors.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import type { SourceBlock } from "../../shared/data/source.ts";
import { tableSchema } from "../../shared/data/tables.ts";
import type { Field } from "../../shared/data/types.ts";
import { Catalog } from "../catalog/index.ts";
import { checkCopies, seal, type Transaction } from "../storage/index.ts";
import { loadRows } from "./backup/load-rows.ts";

/** Makes a table with its rows in one commit, so nobody sees it empty. Returns how many rows it has. */
export async function createFilledTable(
  transaction: Transaction,
  name: string,
  fields: readonly Field[],
  tables: AsyncIterable<Table>,
): Promise<number> {
  const { job, writes, snapshot } = transaction;
  const interval = fields.find(({ type }) => type === "interval");
  if (interval)
    fail("bad_sql", `the column ${interval.name} is an interval, which no table can hold; EPOCH(…) gives its seconds`);
  checkCopies(snapshot);
  const schema = tableSchema(
    fields.map((field) => ({ ...field, nullable: true })),
    { kind: "duplicates" },
  );
  const array = { id: job.nextId(), name, schema, since: 0 };
  const draft = new Catalog();
  draft.apply({ version: 0, idFloor: 0, changes: [{ kind: "array", array }] });
  writes.addOwnArray(array.id, schema, []);
  async function* blocks(): AsyncGenerator<SourceBlock> {
    for await (const table of tables) yield { fields, table };
  }
  const rows = await loadRows(transaction, draft.array(array.id), blocks());
  await seal(transaction);
  writes.record({ kind: "array", array: { ...array, since: writes.makeVersion() } });
  return rows;
}
