/**
 * Takes a reader's own copies of arrays from one version to another, and with them the stages that the reader
 * maintains.
 *
 * An array's history has the rows that each batch inserted and removed. To go back from version 9 to 7, the rows that
 * batches 8 and 9 inserted go, and those that they removed come back. `AS OF` and watching a view both work this way.
 */

import { groupBy, sumOf } from "../../shared/base/collections.ts";
import type { Step } from "../../shared/compute/plan/steps.ts";
import { kindOf } from "../../shared/data/columns/column.ts";
import { decodeTable } from "../../shared/data/columns/encoding.ts";
import { KeyTable } from "../../shared/data/columns/key-table.ts";
import { RowList } from "../../shared/data/columns/rows.ts";
import { concatTables, type Table, takeRows } from "../../shared/data/columns/table.ts";
import { type ArraySchema, fieldsOf } from "../../shared/data/schema.ts";
import type { Sign, SizedChunk } from "../../shared/wire/protocol/messages.ts";
import type { ArrayEntry, HistoryEntry } from "../catalog/index.ts";
import type { Job } from "../cluster/index.ts";
import { type Delta, isInPartition, scanPasses } from "../execution/index.ts";
import { mergeOwnRuns, type ScanPass, type Snapshot, sizedRefOf, type Transaction } from "../storage/index.ts";
import { changeRows } from "./maintenance/change-rows.ts";
import { deltaOf } from "./maintenance/materialisation-delta.ts";
import { applyDeltas } from "./maintenance/propagate.ts";

/** The coordinator nets about as much at a time as a slice of a batch would have with rows of this size. */
const ROW_BYTES = 128;

/** The rows that are to come into an array, and those that are to go. Some may do both. */
interface Exchange {
  readonly array: number;
  readonly coming: readonly SizedChunk[];
  readonly going: readonly SizedChunk[];
}

/** What one batch did to one array. */
type ArrayBatch = { readonly array: number; readonly entry: HistoryEntry };

/** Takes back all the batches after `version`. The copies must be as the transaction's catalog has them. */
export async function undo(transaction: Transaction, arrays: readonly ArrayEntry[], version: number): Promise<void> {
  const exchanges: Exchange[] = [];
  for (const { id: array, schema, chunks, history } of arrays) {
    const later = history.filter((entry) => entry.version > version);
    exchanges.push(
      later.some(({ wasEmpty }) => wasEmpty)
        ? { array, coming: await chunksAt(transaction, array, version), going: [...chunks.values()].map(sizedRefOf) }
        : undoing(array, later, schema),
    );
  }
  await exchange(transaction, exchanges);
}

/**
 * Applies a batch again. If it found an array empty, the transaction's catalog must list it, as no history has its
 * rows.
 */
export async function redo(transaction: Transaction, entries: readonly ArrayBatch[]): Promise<void> {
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

/**
 * Makes a query's own copy of an array as it was: today's runs, shared and not copied, with the later batches undone.
 */
export async function buildPast(transaction: Transaction, id: number, array: number, version: number): Promise<void> {
  const { job, context, snapshot, writes } = transaction;
  const { schema, chunks, history } = context.catalog.array(array);
  const later = history.filter((batch) => batch.version > version);
  const firstOnEmpty = later.findIndex((batch) => batch.wasEmpty);
  // With ids of their own, as a query may join the array of then with the array of now.
  const start = firstOnEmpty < 0 ? [...chunks.values()].map((chunk) => ({ ...chunk, id: job.nextId() })) : [];
  writes.addArray(id, schema, start);
  snapshot.origins.set(id, array);
  await exchange(transaction, [undoing(id, firstOnEmpty < 0 ? later : later.slice(0, firstOnEmpty), schema)]);
}

function undoing(array: number, entries: readonly HistoryEntry[], schema: ArraySchema): Exchange {
  return { array, coming: chunksOfHistory(entries, -1, schema), going: chunksOfHistory(entries, 1, schema) };
}

async function chunksAt(transaction: Transaction, array: number, version: number): Promise<SizedChunk[]> {
  const id = transaction.job.nextId();
  await buildPast(transaction, id, array, version);
  return [...transaction.snapshot.chunksOf(id).all()].map(sizedRefOf);
}

/**
 * Applies the exchanges. Two rows that were never in the same version must not be joined, so either all the changes go
 * in one propagation, or all removals go before any insertion.
 */
async function exchange(transaction: Transaction, exchanges: readonly Exchange[]): Promise<void> {
  const { snapshot } = transaction;
  if (sumOf(exchanges, bytesIn) > sliceBytesIn(snapshot)) {
    for (const sign of [-1, 1] as const)
      for (const each of exchanges)
        await changeRows(transaction, snapshot.chunksOf(each.array), netRows(transaction, each, sign), sign);
    return;
  }
  const deltas: Delta[] = [];
  for (const each of exchanges) {
    const gained = await whole(netRows(transaction, each, 1));
    const lost = await whole(netRows(transaction, each, -1));
    if (gained || lost) deltas.push(await deltaOf(transaction, snapshot.chunksOf(each.array), gained, lost));
  }
  if (deltas.length > 0) await applyDeltas(transaction, deltas);
  const arrays = exchanges.map(({ array }) => array);
  await mergeOwnRuns(transaction, arrays);
}

function sliceBytesIn({ settings }: Snapshot): number {
  return ROW_BYTES * settings["batch.slice_rows"];
}

function bytesIn({ coming, going }: Exchange): number {
  return sumOf([...coming, ...going], ({ bytes }) => bytes);
}

/** With `sign` 1, the rows that come and do not also go. With −1, the rows that go and do not also come. */
async function* netRows(transaction: Transaction, exchange: Exchange, sign: Sign): AsyncGenerator<Table> {
  const { job } = transaction;
  const { array, coming, going } = exchange;
  const fields = fieldsOf(transaction.snapshot.chunksOf(array).schema);
  const [own, others] = sign === 1 ? [coming, going] : [going, coming];
  if (own.length === 0 || others.length === 0) return yield* readChunks(job, own, fields.length);
  const partitions = Math.max(1, Math.ceil(bytesIn(exchange) / sliceBytesIn(transaction.snapshot)));
  for (let partition = 0; partition < partitions; partition++) {
    const steps = [{ kind: "filter", condition: isInPartition(fields, partition, partitions) } as const];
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

/** All the tables as one. Undefined if they have no rows. */
async function whole(tables: AsyncIterable<Table>): Promise<Table | undefined> {
  const parts: Table[] = [];
  for await (const table of tables) if (table.length > 0) parts.push(table);
  return parts.length > 0 ? concatTables(parts) : undefined;
}

/** The rows that some batches inserted, or those that they removed, as chunks of one run each. */
export function chunksOfHistory(entries: readonly HistoryEntry[], sign: Sign, schema: ArraySchema): SizedChunk[] {
  const columns = fieldsOf(schema).map(({ type }) => kindOf(type));
  return entries
    .flatMap(({ runs }) => runs.filter((each) => each.sign === sign))
    .map(({ run, home, bytes }) => ({ runs: [run], home, columns, bytes }));
}

/** The first `width` columns of the chunks' rows, in any order. */
export async function* readChunks(
  job: Job,
  chunks: readonly SizedChunk[],
  width: number,
  steps: readonly Step[] = [],
): AsyncGenerator<Table> {
  const byHome = [...groupBy(chunks, ({ home }) => home)];
  const pass: ScanPass = new Map(byHome.map(([home, own]) => [home, { kind: "array", chunks: own }]));
  for await (const { rows } of scanPasses(job, [pass], steps, { kind: "rows", width, order: [], limit: Infinity }))
    if (rows) yield decodeTable(rows);
}
