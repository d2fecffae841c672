/**
 * Converting a column's values, by loading the array's rows into a new array, as a restore does.
 *
 * The new array takes the name, the batch ids, the indexes and the history of the old one. It has an id of its own, so
 * nothing that was learnt of the old values, such as a sample or a layout's copy, is ever applied to the new ones.
 */

import { blaming, fail, isBadInput } from "../../../shared/base/errors.ts";
import { columnsOfLayout } from "../../../shared/compute/layouts/layout.ts";
import { nameOfRow } from "../../../shared/compute/plan/naming.ts";
import { valueAt } from "../../../shared/data/columns/column.ts";
import { frameOf } from "../../../shared/data/columns/frame.ts";
import type { Table } from "../../../shared/data/columns/table.ts";
import { directorySchema } from "../../../shared/data/key-directory.ts";
import { type ArraySchema, fieldsOf, isKeyColumn } from "../../../shared/data/schema.ts";
import type { SourceBlock } from "../../../shared/data/source.ts";
import { showValue } from "../../../shared/data/values/display.ts";
import { convertUnchanged } from "../../../shared/data/values/unchanged.ts";
import type { Sign } from "../../../shared/wire/protocol/messages.ts";
import type { ArrayEntry, HistoryEntry } from "../../catalog/index.ts";
import { Execution } from "../../query/index.ts";
import { arrayPlan, namingOfArray } from "../../sql/index.ts";
import { checkCopies, type Reader, seal, type Transaction } from "../../storage/index.ts";
import { changeRows, chunksOfHistory, readChunks } from "../../views/index.ts";
import { loadRows } from "../backup/load-rows.ts";

interface Rewrite {
  readonly array: ArrayEntry;
  readonly column: number;
  /** The array's new schema. */
  readonly schema: ArraySchema;
  readonly reader: Reader;
  readonly transaction: Transaction;
  readonly notices: Set<string>;
}

/** Returns the new array, which as yet only the transaction knows. */
export async function loadSuccessor(rewrite: Rewrite): Promise<ArrayEntry> {
  const { array, column, schema, reader, transaction } = rewrite;
  const { nextId } = transaction.job;
  checkCopies(transaction.snapshot);
  const id = nextId();
  transaction.writes.addOwnArray(id, schema, []);
  const fields = fieldsOf(schema);
  const blame = blaming(`${fields[column].name} cannot become ${fields[column].type}`);
  const tables = converted(rewrite, new Execution(reader, "never").rows(arrayPlan(array)));
  // Rows that keep their positions and keys need no check, and the key directory still finds them.
  if (column >= schema.dimensions.length && !isKeyColumn(schema, column)) {
    await changeRows(transaction, transaction.snapshot.chunksOf(id), tables, 1).catch(blame);
    return { ...array, id, schema };
  }

  const next = { ...array, id, schema, directory: array.directory === undefined ? undefined : nextId() };
  if (next.directory !== undefined) transaction.writes.addOwnArray(next.directory, directorySchema(schema), []);
  async function* blocks(): AsyncGenerator<SourceBlock> {
    for await (const table of tables) yield { fields, table };
  }
  await loadRows(transaction, next, blocks()).catch(blame);
  return next;
}

/** Puts the new array in the place of the old one. This seals the transaction. */
export async function replaceArray(rewrite: Rewrite, { id, name, schema, directory }: ArrayEntry): Promise<void> {
  const { array, reader, transaction } = rewrite;
  const { history, since } = await convertedHistory(rewrite);
  const keepsDirectory = directory === array.directory;
  if (directory !== undefined && !keepsDirectory)
    transaction.writes.record({ kind: "array", array: { id: directory, schema: directorySchema(schema), since } });
  const definition = { id, name, schema, directory, since, layout: layoutAfter(rewrite) };
  transaction.writes.record({ kind: "array", array: definition, replaces: array.id });
  transaction.writes.dropArray(keepsDirectory ? { ...array, directory: undefined } : array);
  for (const added of history) transaction.writes.record({ kind: "history", array: id, added, since });
  for (const index of reader.catalog.indexes)
    if (index.relation === array.id) transaction.writes.record({ kind: "index", index: { ...index, relation: id } });
}

/** Fails at the first value that would change. */
async function* converted({ array, column, schema }: Rewrite, tables: AsyncIterable<Table>): AsyncGenerator<Table> {
  const [from, to] = [array.schema, schema].map((each) => fieldsOf(each)[column].type);
  for await (const table of tables) {
    const given = table.columns[column];
    const values = convertUnchanged(given, from, to, (row, reason) => {
      const place = nameOfRow(namingOfArray(array.schema), frameOf(table), row);
      fail("bad_input", `in ${place}, ${showValue(valueAt(given, row), from)} ${reason}`);
    });
    yield { ...table, columns: table.columns.with(column, values) };
  }
}

/** A Qd-tree holds values of its columns, which the other layouts do not. */
function layoutAfter({ array: { layout, name }, column, notices }: Rewrite): ArrayEntry["layout"] {
  if (layout?.layout.kind !== "qdtree" || !columnsOfLayout(layout.layout).includes(column)) return layout;
  if (layout.isPinned) notices.add(`the Qd-tree of ${name} was dropped, as it was built from the old values`);
  return undefined;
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
    await changeRows(transaction, chunks, converted(rewrite, readChunks(reader.transaction.job, old, chunks.width)), 1);
  } finally {
    for (const { home, runs } of chunks.all())
      for (const { id: run, bytes } of runs) transaction.writes.historyRuns.push({ run, bytes, home, sign });
    transaction.writes.forgetArray(id);
  }
}
