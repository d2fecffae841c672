import type { Table } from "../../shared/data/columns/table.ts";
import type { Sign } from "../../shared/wire/protocol/messages.ts";
import type { StageOf } from "../dataflow/stages.ts";
import { changeRows } from "../maintenance/change-rows.ts";
import type { Transaction } from "../transaction.ts";
import { chunksOfHistory, readChunks } from "./rows.ts";

/** Makes a query's own copy of an array as it was: today's runs, shared and not copied, under the later batches undone. */
export async function buildPast(
  transaction: Transaction,
  { id, array, version }: Pick<StageOf<"past">, "id" | "array" | "version">,
): Promise<void> {
  const { job, context } = transaction;
  const { schema, chunks, history } = context.catalog.array(array);
  const later = history.filter((batch) => batch.version > version);
  const firstOnEmpty = later.findIndex((batch) => batch.wasEmpty);
  const undone = firstOnEmpty < 0 ? later : later.slice(0, firstOnEmpty);
  // With ids of their own, as a query may join the array of then with the array of now.
  const start = firstOnEmpty < 0 ? [...chunks.values()].map((chunk) => ({ ...chunk, id: job.nextId() })) : [];
  transaction.addArray(id, schema, start);
  transaction.origins.set(id, array);

  const { width } = transaction.chunksOf(id);
  const rowsWith = (sign: Sign): AsyncIterable<Table> => readChunks(job, chunksOfHistory(undone, sign, schema), width);
  // All that was removed comes back first, so that whatever was inserted is there to be taken away.
  await changeRows(transaction, transaction.chunksOf(id), rowsWith(-1), 1);
  await changeRows(transaction, transaction.chunksOf(id), rowsWith(1), -1);
}
