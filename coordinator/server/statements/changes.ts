import { allOf } from "../../../shared/compute/expressions/expression.ts";
import type { SourceBlock } from "../../../shared/data/source.ts";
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
  type Pass,
  type Plan,
  type Revision,
  targetOf,
} from "../../sql/index.ts";
import type { Reader, Transaction } from "../../storage/index.ts";
import { SPELLING, tableOfValues } from "./insert-values.ts";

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
  const { passes, conditions } =
    statement.kind === "insert"
      ? { passes: await insertion(statement, array, binding, transaction), conditions: undefined }
      : bindRevision(statement, array, binding);

  const ingest = new Ingest(array, { spelling: SPELLING });
  let deletedToReplace = 0;
  async function* blocksOf({ plan, mode }: Pass): AsyncGenerator<SourceBlock> {
    for await (const table of execution.rows(plan)) {
      if (mode === "delete" && passes.length > 1) deletedToReplace += table.length;
      yield { fields: plan.fields, table };
    }
  }
  async function* slices(): AsyncGenerator<Slice> {
    // The scan of a delete finds the very rows that go, which spares looking them up again.
    const found = conditions && (await placedRowsWhere(execution.transaction, array.id, allOf(conditions)));
    if (found === "none") return;
    if (typeof found === "object") return yield deletionOf(found.table, found.places);
    for (const pass of passes)
      yield* ingest.slices(blocksOf(pass), pass.mode, transaction.snapshot.settings["batch.slice_rows"]);
  }
  for (const notice of binding.notices) ingest.notices.add(notice);
  const mode = passes.length === 1 ? passes[0].mode : undefined;
  const batch = { array, mode, arrivalMs, slices: slices(), ingest, openReader };
  const result = await new Attempt(batch).apply(transaction);
  return { ...result, rows: result.rows - deletedToReplace };
}

async function insertion(
  statement: Insert,
  array: ArrayEntry,
  binding: Binding,
  { context }: Transaction,
): Promise<Pass[]> {
  const { rows, onConflict } = statement;
  const plan: Plan =
    "query" in rows
      ? bindInsertedRows(statement, rows.query, binding)
      : await tableOfValues({ ...statement, rows }, array, binding, context.rota);
  return onConflict?.assignments
    ? bindUpsert(statement, onConflict, plan, array, binding)
    : [{ mode: targetOf(statement, binding).mode, plan }];
}
