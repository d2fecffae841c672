import { toArrowStream } from "../../../formats/arrow/to-arrow.ts";
import { belongsToCluster } from "../../../formats/backup/entries.ts";
import { BackupWriter } from "../../../formats/backup/records.ts";
import { asArrayViewError } from "../../../shared/base/errors.ts";
import { bytesOf, sliceRows, type Table } from "../../../shared/data/columns/table.ts";
import type { Place } from "../../../shared/wire/protocol/sources.ts";
import type { ArrayEntry, RememberedBatch } from "../../catalog/index.ts";
import { Execution } from "../../query/index.ts";
import { arrayPlan, namedColumnsOf } from "../../sql/index.ts";
import type { Database, Reader } from "../../storage/index.ts";

const RECORD_BYTES = 4 * 2 ** 20;

/** The bytes of a backup, which are made only as fast as they are read. Its version is kept until `close`. */
export interface Dump {
  readonly bytes: AsyncIterable<Uint8Array>;
  close(): void;
}

interface Saved {
  readonly array: ArrayEntry;
  readonly batches: Iterable<[string, RememberedBatch]>;
  readonly sources: readonly [string, Place][];
}

/** A backup is a reader like any other, so it sees one version and holds up no batch. */
export function dump(database: Database): Promise<Dump> {
  return database.read((reader) => {
    // Even a frozen catalog gains batch ids and places, so they are listed now. An id or place from a later batch would
    // make a restored cluster skip rows that the backup lacks.
    const arrays = [...reader.catalog.arrays.values()].flatMap((array) =>
      array.name === undefined ? [] : [{ array, batches: array.batches.entries(), sources: [...array.sources] }],
    );
    return { bytes: bytesOfBackup(reader, arrays), close: reader.close };
  });
}

async function* bytesOfBackup(reader: Reader, arrays: readonly Saved[]): AsyncGenerator<Uint8Array> {
  const writer = new BackupWriter();
  yield writer.header();
  try {
    yield* records(reader, arrays, writer);
  } catch (error) {
    yield writer.failure(asArrayViewError(error));
    throw error;
  }
}

async function* records(reader: Reader, arrays: readonly Saved[], writer: BackupWriter): AsyncGenerator<Uint8Array> {
  const { catalog, version } = reader;
  for (const [name, value] of catalog.settings)
    if (!belongsToCluster(name)) yield writer.entry({ kind: "setting", name, value });

  const execution = new Execution(reader, "never");
  let rows = 0;
  for (const { array, batches, sources } of arrays) {
    yield writer.entry({ kind: "array", name: array.name, schema: array.schema });
    const plan = namedColumnsOf(arrayPlan(array));
    for await (const table of execution.rows(plan)) {
      rows += table.length;
      for (const part of cut(table)) yield writer.rows(toArrowStream(plan.fields, part));
    }
    if (array.layout?.isPinned) yield writer.entry({ kind: "layout", layout: array.layout.layout });
    for (const [id, { hash, result }] of batches) yield writer.entry({ kind: "batch", id, hash, result });
    for (const [source, place] of sources) yield writer.entry({ kind: "source", source, place });
  }

  for (const view of catalog.plainViews.values()) yield writer.entry({ kind: "plainView", ...view });
  const views = catalog.namedViews;
  const nameOf = (id: number): string | undefined => (catalog.views.get(id) ?? catalog.array(id)).name;
  for (const { id, name, sql, dimensions, reads } of views) {
    const named = reads.map(({ id, attributes }) => ({ name: nameOf(id), attributes }));
    yield writer.entry({ kind: "view", name, sql, dimensions, reads: named, freshnessMs: catalog.freshnessMsOf(id) });
  }
  for (const { name, relation, column } of catalog.indexes)
    yield writer.entry({ kind: "index", name, relation: nameOf(relation), column });
  yield writer.entry({
    kind: "end",
    summary: { version, arrays: arrays.length, views: views.length + catalog.plainViews.size, rows },
  });
}

/** Cuts a table into records of bounded size. It halves, as a few rows may hold most of the bytes. */
function cut(table: Table): Table[] {
  if (table.length <= 1 || bytesOf(table) <= RECORD_BYTES) return [table];
  const half = table.length >> 1;
  return [...cut(sliceRows(table, 0, half)), ...cut(sliceRows(table, half, table.length))];
}
