/**
 * Changing an array's columns, by loading its rows into a new array, as a restore does.
 *
 * The new array takes the name, the batch ids, the indexes and the history of the old one. It has an id of its own, so
 * nothing that was learnt of the old values, such as a sample or a layout's copy, is ever applied to the new ones.
 */

import { isBadInput } from "../../../shared/base/errors.ts";
import type { Table } from "../../../shared/data/columns/table.ts";
import { directorySchema } from "../../../shared/data/key-directory.ts";
import { fieldsOf } from "../../../shared/data/schema.ts";
import type { SourceBlock } from "../../../shared/data/source.ts";
import { withSlots } from "../../../shared/data/tables.ts";
import type { Sign } from "../../../shared/wire/protocol/messages.ts";
import type { ArrayEntry, HistoryEntry, IndexDefinition } from "../../catalog/index.ts";
import { Execution } from "../../query/index.ts";
import { arrayPlan } from "../../sql/index.ts";
import { checkCopies, type Reader, seal, type Transaction } from "../../storage/index.ts";
import { changeRows, chunksOfHistory, readChunks } from "../../views/index.ts";
import { loadRows } from "../backup/load-rows.ts";

export interface Rewrite extends Pick<ArrayEntry, "schema" | "layout"> {
  /** The old array. The schema, the layout and the indexes are those of the new one. */
  readonly array: ArrayEntry;
  readonly indexes: readonly IndexDefinition[];
  /** Whether rows may get other positions or keys, which must then be checked. */
  readonly movesRows: boolean;
  /** Fails at a value that would change. */
  convert(rows: Table): Table;
  readonly reader: Reader;
  readonly transaction: Transaction;
  readonly notices: Set<string>;
}

/** Returns the new array, which as yet only the transaction knows. */
export async function loadSuccessor(rewrite: Rewrite): Promise<ArrayEntry> {
  const { array, movesRows, schema, reader, transaction } = rewrite;
  const { nextId } = transaction.job;
  checkCopies(transaction.snapshot);
  const id = nextId();
  transaction.writes.addOwnArray(id, schema, []);
  const fields = fieldsOf(schema);
  const tables = converted(rewrite, new Execution(reader, "never").rows(arrayPlan(array)));
  // Rows that keep their positions and keys need no check, and the key directory still finds them.
  if (!movesRows) {
    await changeRows(transaction, transaction.snapshot.chunksOf(id), tables, 1);
    return { ...array, id, schema };
  }

  const next = { ...array, id, schema, directory: array.directory === undefined ? undefined : nextId() };
  if (next.directory !== undefined) transaction.writes.addOwnArray(next.directory, directorySchema(schema), []);
  async function* blocks(): AsyncGenerator<SourceBlock> {
    for await (const table of tables) yield { fields, table };
  }
  await loadRows(transaction, next, blocks());
  return next;
}

/** Puts the new array in the place of the old one. This seals the transaction. */
export async function replaceArray(rewrite: Rewrite, { id, name, schema, directory }: ArrayEntry): Promise<void> {
  const { array, layout, indexes, transaction } = rewrite;
  const { history, since } = await convertedHistory(rewrite);
  const keepsDirectory = directory === array.directory;
  if (directory !== undefined && !keepsDirectory)
    transaction.writes.record({ kind: "array", array: { id: directory, schema: directorySchema(schema), since } });
  const definition = { id, name, schema, directory, since, layout };
  transaction.writes.record({ kind: "array", array: definition, replaces: array.id });
  transaction.writes.dropArray(keepsDirectory ? { ...array, directory: undefined } : array);
  for (const added of history) transaction.writes.record({ kind: "history", array: id, added, since });
  for (const index of indexes) transaction.writes.record({ kind: "index", index: { ...index, relation: id } });
}

async function* converted({ schema, convert }: Rewrite, tables: AsyncIterable<Table>): AsyncGenerator<Table> {
  for await (const table of tables) yield withSlots(schema, convert(table));
}

/**
 * Converts the batches' rows, newest first. The history begins after the first batch that has a value which would
 * change.
 */
async function convertedHistory(rewrite: Rewrite): Promise<Pick<ArrayEntry, "history" | "since">> {
  const { array, transaction, notices } = rewrite;
  const { historyRuns } = transaction.writes;
  const kept: { entry: HistoryEntry; start: number; end: number }[] = [];
  let { since } = array;
  for (const entry of array.history.toReversed()) {
    const start = historyRuns.length;
    try {
      for (const sign of [-1, 1] as const) await rewriteRuns(rewrite, entry, sign);
      kept.push({ entry, start, end: historyRuns.length });
    } catch (error) {
      if (!isBadInput(error)) throw error;
      for (const { run } of historyRuns.splice(start)) transaction.writes.garbage.runs.push(run);
      since = entry.version;
      notices.add(`the history of ${array.name} now begins at version ${since}: before that, ${error.message}`);
      break;
    }
  }
  // The runs have their mirrors only once the transaction is sealed.
  await seal(transaction);
  const history = kept.toReversed().map(({ entry, start, end }) => ({ ...entry, runs: historyRuns.slice(start, end) }));
  return { history, since };
}

/**
 * Loads the rows that a batch inserted, or removed, into an array that is never recorded, and takes its runs for the
 * history.
 */
async function rewriteRuns(rewrite: Rewrite, entry: HistoryEntry, sign: Sign): Promise<void> {
  const { array, schema, reader, transaction } = rewrite;
  const old = chunksOfHistory([entry], sign, array.schema);
  if (old.length === 0) return;
  const id = transaction.job.nextId();
  // A grid would cut a small batch into as many runs as it has cells.
  const dimensions = schema.dimensions.map((dimension) => ({ ...dimension, chunkLength: null }));
  transaction.writes.addOwnArray(id, { ...schema, dimensions }, []);
  const chunks = transaction.snapshot.chunksOf(id);
  try {
    await changeRows(
      transaction,
      chunks,
      converted(rewrite, readChunks(reader.transaction.job, old, fieldsOf(array.schema).length)),
      1,
    );
  } finally {
    for (const { home, runs } of chunks.all())
      for (const { id: run, bytes } of runs) transaction.writes.historyRuns.push({ run, bytes, home, sign });
    transaction.writes.forgetArray(id);
  }
}
