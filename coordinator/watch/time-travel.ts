/** Moves a reader's own copy of an array from one version to another, and with it the stages that the reader maintains. */
import { sumOf } from "../../shared/collections.ts";
import { KeyTable } from "../../shared/columns/key-table.ts";
import { RowList } from "../../shared/columns/rows.ts";
import { type Table, takeRows } from "../../shared/columns/table.ts";
import type { Sign, SizedChunk } from "../../shared/protocol/messages.ts";
import { fieldsOf } from "../../shared/schema.ts";
import type { HistoryEntry } from "../catalog/model.ts";
import { sizedRefOf } from "../chunks/sizes.ts";
import { buildPast } from "../history/rewind.ts";
import { chunksOfHistory, readChunks } from "../history/rows.ts";
import { changeRows } from "../maintenance/change-rows.ts";
import { isInShare } from "../query/shares.ts";
import type { Transaction } from "../transaction.ts";

/** The coordinator nets about this much at a time. */
const SHARE_BYTES = 32 * 2 ** 20;

/** Takes back all the batches after `version`. The copy must be as the transaction's catalog has it. */
export async function undo(transaction: Transaction, array: number, version: number): Promise<void> {
  const { schema, chunks, history } = transaction.context.catalog.array(array);
  const later = history.filter((entry) => entry.version > version);
  if (later.some(({ wasEmpty }) => wasEmpty))
    return exchange(
      transaction,
      array,
      await chunksAt(transaction, array, version),
      [...chunks.values()].map(sizedRefOf),
    );
  return exchange(transaction, array, chunksOfHistory(later, -1, schema), chunksOfHistory(later, 1, schema));
}

/** Applies a batch again. If it found the array empty, the transaction's catalog must list it, as no history has its rows. */
export async function redo(transaction: Transaction, array: number, entry: HistoryEntry): Promise<void> {
  const { schema } = transaction.context.catalog.array(array);
  if (entry.wasEmpty) return exchange(transaction, array, await chunksAt(transaction, array, entry.version), []);
  return exchange(transaction, array, chunksOfHistory([entry], 1, schema), chunksOfHistory([entry], -1, schema));
}

async function chunksAt(transaction: Transaction, array: number, version: number): Promise<SizedChunk[]> {
  const id = transaction.job.nextId();
  await buildPast(transaction, { id, array, version });
  return [...transaction.chunksOf(id).all()].map(sizedRefOf);
}

/** A row that both comes and goes is left out, and the others go before any comes. So no identity is ever there twice. */
async function exchange(
  transaction: Transaction,
  array: number,
  coming: readonly SizedChunk[],
  going: readonly SizedChunk[],
): Promise<void> {
  const chunks = transaction.chunksOf(array);
  const fields = fieldsOf(chunks.schema);
  const shares = Math.ceil(sumOf([...coming, ...going], ({ bytes }) => bytes) / SHARE_BYTES);
  async function* net(own: readonly SizedChunk[], others: readonly SizedChunk[]): AsyncGenerator<Table> {
    if (own.length === 0 || others.length === 0) return yield* readChunks(transaction.job, own, fields.length);
    for (let share = 0; share < shares; share++) {
      const steps = [{ kind: "filter", condition: isInShare(fields, share, shares) } as const];
      const read = (some: readonly SizedChunk[]) => readChunks(transaction.job, some, fields.length, steps);
      yield* without(read(own), read(others));
    }
  }
  const phases: [Sign, AsyncIterable<Table>][] = [
    [-1, net(going, coming)],
    [1, net(coming, going)],
  ];
  for (const [sign, rows] of phases) await changeRows(transaction, chunks, rows, sign);
}

/** The difference of two bags. */
async function* without(tables: AsyncIterable<Table>, others: AsyncIterable<Table>): AsyncGenerator<Table> {
  const distinct = new KeyTable();
  const counts: number[] = [];
  for await (const table of others)
    for (const number of distinct.intern(table)) counts[number] = (counts[number] ?? 0) + 1;
  for await (const table of tables) {
    const kept = new RowList();
    for (const [row, number] of distinct.intern(table).entries()) {
      if (counts[number] > 0) counts[number]--;
      else kept.push(row);
    }
    yield takeRows(table, kept.rows);
  }
}
