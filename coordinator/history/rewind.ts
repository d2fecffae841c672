import { kindOf } from "../../shared/columns/column.ts";
import { decodeTable } from "../../shared/columns/encoding.ts";
import type { Table } from "../../shared/columns/table.ts";
import type { Sign } from "../../shared/protocol/messages.ts";
import { fieldsOf } from "../../shared/schema.ts";
import type { StageOf } from "../dataflow/stages.ts";
import { changeRows } from "../maintenance/change-rows.ts";
import { type Leg, scanLegs } from "../query/scan.ts";
import type { Transaction } from "../transaction.ts";

/** Makes a query's own copy of an array as it was: today's runs, shared and not copied, under the later batches undone. */
export async function buildPast(transaction: Transaction, { id, array, version }: StageOf<"past">): Promise<void> {
  const { job, context } = transaction;
  const { schema, chunks, history } = context.catalog.array(array);
  const later = history.filter((batch) => batch.version > version);
  const firstOnEmpty = later.findIndex((batch) => batch.wasEmpty);
  const undone = firstOnEmpty < 0 ? later : later.slice(0, firstOnEmpty);
  // With ids of their own, as a query may join the array of then with the array of now.
  const start = firstOnEmpty < 0 ? [...chunks.values()].map((chunk) => ({ ...chunk, id: job.nextId() })) : [];
  transaction.addArray(id, schema, start);

  const columns = fieldsOf(schema).map(({ type }) => kindOf(type));
  async function* rowsWith(sign: Sign): AsyncGenerator<Table> {
    const legs = undone
      .flatMap((batch) => batch.runs.filter((each) => each.sign === sign))
      .map(
        ({ run, home, bytes }): Leg =>
          new Map([[home, { kind: "array", chunks: [{ runs: [run], home, columns, bytes }] }]]),
      );
    const end = { kind: "rows", width: columns.length, order: [], limit: Infinity } as const;
    for await (const { rows } of scanLegs(job, legs, [], end)) if (rows) yield decodeTable(rows);
  }
  // All that was removed comes back first, so that whatever was inserted is there to be taken away.
  await changeRows(transaction, transaction.chunksOf(id), rowsWith(-1), 1);
  await changeRows(transaction, transaction.chunksOf(id), rowsWith(1), -1);
}
