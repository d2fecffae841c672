import { allOf } from "../../../shared/compute/expressions/expression.ts";
import type { SourceBlock } from "../../../shared/data/source.ts";
import { SQL_SPELLING } from "../../../shared/data/values/spelling.ts";
import type { BatchResult } from "../../../shared/wire/protocol/api.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import { placedRowsWhere } from "../../execution/index.ts";
import { Attempt, deletionOf, Ingest, type Slice } from "../../ingest/index.ts";
import type { Execution } from "../../query/index.ts";
import {
  type Binding,
  bindInsertedRows,
  bindRevision,
  bindUpsert,
  type Insert,
  type Plan,
  type Revision,
  type RowChange,
  targetOf,
} from "../../sql/index.ts";
import type { Reader, Transaction } from "../../storage/index.ts";
import { tableOfValues } from "./insert-values.ts";

/** Runs a statement that must read to change rows, as one batch. `execution` reads the version before it. */
export async function change(
  statement: Insert | Revision,
  binding: Binding,
  transaction: Transaction,
  execution: Execution,
  openReader: () => Reader,
): Promise<BatchResult> {
  const arrivalMs = transaction.context.clock.now();
  const array = binding.catalog.writable(statement.array.text);
  const { changes, conditions } =
    statement.kind === "insert"
      ? { changes: await insertion(statement, array, binding, transaction), conditions: undefined }
      : bindRevision(statement, array, binding);

  const ingest = new Ingest(array, { spelling: SQL_SPELLING });
  let deletedToReplace = 0;
  async function* blocksOf({ plan, mode }: RowChange): AsyncGenerator<SourceBlock> {
    for await (const table of execution.rows(plan, changes.length > 1)) {
      if (mode === "delete" && changes.length > 1) deletedToReplace += table.length;
      yield { fields: plan.fields, table };
    }
  }
  async function* slices(): AsyncGenerator<Slice> {
    // The scan of a delete finds the very rows that go, which spares looking them up again.
    const found = conditions && (await placedRowsWhere(execution.transaction, array.id, allOf(conditions)));
    if (found === "none") return;
    if (typeof found === "object") return yield deletionOf(found.table, found.places);
    for (const own of changes)
      yield* ingest.slices(blocksOf(own), own.mode, transaction.snapshot.settings["batch.slice_rows"]);
  }
  for (const notice of binding.notices) ingest.notices.add(notice);
  const mode = changes.length === 1 ? changes[0].mode : undefined;
  const batch = { array, mode, arrivalMs, slices: slices(), ingest, openReader };
  const result = await new Attempt(batch).apply(transaction);
  return { ...result, rows: result.rows - deletedToReplace };
}

async function insertion(
  statement: Insert,
  array: ArrayEntry,
  binding: Binding,
  { context }: Transaction,
): Promise<RowChange[]> {
  const { rows, onConflict } = statement;
  const plan: Plan =
    "query" in rows
      ? bindInsertedRows(statement, rows.query, binding)
      : await tableOfValues({ ...statement, rows }, array, binding, context.rota);
  return onConflict?.assignments
    ? bindUpsert(statement, onConflict, plan, array, binding)
    : [{ mode: targetOf(statement, binding).mode, plan }];
}
