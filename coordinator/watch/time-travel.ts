/** Moves a reader's own copies of some arrays from one version to another, and with them the stages that the reader maintains. */
import { sumOf } from "../../shared/base/collections.ts";
import { KeyTable } from "../../shared/data/columns/key-table.ts";
import { RowList } from "../../shared/data/columns/rows.ts";
import { concatTables, type Table, takeRows } from "../../shared/data/columns/table.ts";
import { fieldsOf } from "../../shared/data/schema.ts";
import type { Sign, SizedChunk } from "../../shared/wire/protocol/messages.ts";
import type { ArrayEntry } from "../catalog/model.ts";
import { sizedRefOf } from "../chunks/sizes.ts";
import { buildPast } from "../history/rewind.ts";
import { chunksOfHistory, readChunks } from "../history/rows.ts";
import { changeRows } from "../maintenance/change-rows.ts";
import type { Delta } from "../maintenance/delta.ts";
import { deltaOf } from "../maintenance/store-delta.ts";
import { applyDeltas, noOutcome } from "../maintenance/wave.ts";
import { isInShare } from "../query/shares.ts";
import type { Transaction } from "../transaction.ts";
import type { PastBatch } from "./sources.ts";

/** The coordinator nets about as much at a time as a slice of a batch would have with rows of this size. */
const ROW_BYTES = 128;

/** The rows that are to come into an array, and those that are to go. Some may do both. */
interface Exchange {
  readonly array: number;
  readonly coming: readonly SizedChunk[];
  readonly going: readonly SizedChunk[];
}

/** Takes back all the batches after `version`. The copies must be as the transaction's catalog has them. */
export async function undo(transaction: Transaction, arrays: readonly ArrayEntry[], version: number): Promise<void> {
  const exchanges: Exchange[] = [];
  for (const { id: array, schema, chunks, history } of arrays) {
    const later = history.filter((entry) => entry.version > version);
    exchanges.push(
      later.some(({ wasEmpty }) => wasEmpty)
        ? { array, coming: await chunksAt(transaction, array, version), going: [...chunks.values()].map(sizedRefOf) }
        : { array, coming: chunksOfHistory(later, -1, schema), going: chunksOfHistory(later, 1, schema) },
    );
  }
  await exchange(transaction, exchanges);
}

/** Applies a batch again. If it found an array empty, the transaction's catalog must list it, as no history has its rows. */
export async function redo(transaction: Transaction, entries: PastBatch["entries"]): Promise<void> {
  const exchanges: Exchange[] = [];
  for (const { array, entry } of entries) {
    const { schema } = transaction.context.catalog.array(array);
    const coming = entry.wasEmpty
      ? await chunksAt(transaction, array, entry.version)
      : chunksOfHistory([entry], 1, schema);
    exchanges.push({ array, coming, going: chunksOfHistory([entry], -1, schema) });
  }
  await exchange(transaction, exchanges);
}

async function chunksAt(transaction: Transaction, array: number, version: number): Promise<SizedChunk[]> {
  const id = transaction.job.nextId();
  await buildPast(transaction, { id, array, version });
  return [...transaction.chunksOf(id).all()].map(sizedRefOf);
}

/** No row may meet one that it never was in a version with. So all goes in one wave, or else all rows go before any comes. */
async function exchange(transaction: Transaction, exchanges: readonly Exchange[]): Promise<void> {
  if (sumOf(exchanges, bytesIn) > shareBytesIn(transaction)) {
    for (const sign of [-1, 1] as const)
      for (const each of exchanges)
        await changeRows(transaction, transaction.chunksOf(each.array), netRows(transaction, each, sign), sign);
    return;
  }
  const deltas: Delta[] = [];
  for (const each of exchanges) {
    const gained = await whole(netRows(transaction, each, 1));
    const lost = await whole(netRows(transaction, each, -1));
    if (gained || lost) deltas.push(await deltaOf(transaction, transaction.chunksOf(each.array), gained, lost));
  }
  if (deltas.length > 0) await applyDeltas(transaction, deltas, noOutcome());
  await transaction.mergeOwnRuns(exchanges.map(({ array }) => array));
}

function shareBytesIn({ settings }: Transaction): number {
  return ROW_BYTES * settings["batch.slice_rows"];
}

function bytesIn({ coming, going }: Exchange): number {
  return sumOf([...coming, ...going], ({ bytes }) => bytes);
}

/** Those that only come, or those that only go. */
async function* netRows(transaction: Transaction, exchange: Exchange, sign: Sign): AsyncGenerator<Table> {
  const { job } = transaction;
  const { array, coming, going } = exchange;
  const fields = fieldsOf(transaction.chunksOf(array).schema);
  const [own, others] = sign === 1 ? [coming, going] : [going, coming];
  if (own.length === 0 || others.length === 0) return yield* readChunks(job, own, fields.length);
  const shares = Math.max(1, Math.ceil(bytesIn(exchange) / shareBytesIn(transaction)));
  for (let share = 0; share < shares; share++) {
    const steps = [{ kind: "filter", condition: isInShare(fields, share, shares) } as const];
    yield* without(readChunks(job, own, fields.length, steps), readChunks(job, others, fields.length, steps));
  }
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

/** Undefined if they have no rows. */
async function whole(tables: AsyncIterable<Table>): Promise<Table | undefined> {
  const parts: Table[] = [];
  for await (const table of tables) if (table.length > 0) parts.push(table);
  return parts.length > 0 ? concatTables(parts) : undefined;
}
