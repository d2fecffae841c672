/**
 * Writes Parquet. `column-writer.ts` makes the pages from typed arrays, and hyparquet-writer spells the headers and the
 * footer. Its own encoders take a JavaScript value for each row, and are ten times as slow.
 */
import { ByteWriter, type SchemaElement } from "hyparquet-writer";
import { writeMetadata } from "hyparquet-writer/src/metadata.js";
import { sumOf } from "../../shared/base/collections.ts";
import { briefly } from "../../shared/base/workspace.ts";
import { withUniqueNames } from "../../shared/data/column-names.ts";
import { asNumbers, buildColumn, type Column, valueAt } from "../../shared/data/columns/column.ts";
import { bytesOf, concatTables, type Table } from "../../shared/data/columns/table.ts";
import type { DataType, Field } from "../../shared/data/types.ts";
import { daysOf } from "../../shared/data/values/dates.ts";
import { toJson } from "../../shared/data/values/display.ts";
import { type Chunk, chunkOf, type RowGroup, type StoredType } from "./column-writer.ts";

/**
 * A row group is held whole in memory, so it ends at whichever of these limits it reaches first. A large result's
 * tables have so many rows, and need not be copied together.
 */
const GROUP_ROWS = 2 ** 16;
const GROUP_BYTES = 32 * 2 ** 20;

const MAGIC = Buffer.from("PAR1");

const TEXT = { type: "BYTE_ARRAY", converted_type: "UTF8", logical_type: { type: "STRING" } } as const;

const ELEMENTS: Record<DataType, Omit<SchemaElement, "name"> & { type: StoredType }> = {
  bool: { type: "BOOLEAN" },
  int32: { type: "INT32" },
  int64: { type: "INT64" },
  float: { type: "FLOAT" },
  double: { type: "DOUBLE" },
  string: TEXT,
  timestamp: {
    type: "INT64",
    converted_type: "TIMESTAMP_MICROS",
    logical_type: { type: "TIMESTAMP", isAdjustedToUTC: true, unit: "MICROS" },
  },
  date: { type: "INT32", converted_type: "DATE", logical_type: { type: "DATE" } },
  // Parquet's own interval has neither a sign nor microseconds.
  interval: TEXT,
};

export interface ParquetOptions {
  /** The place of a string column whose bytes are not text. */
  readonly binaryColumn?: number;
  /** The footer's keys and values, which are asked for after the last row. */
  readonly metadata?: () => Record<string, string>;
}

/** Gives out a Parquet file a row group at a time. */
export async function* writeParquet(
  named: readonly Field[],
  tables: AsyncIterable<Table>,
  { binaryColumn, metadata }: ParquetOptions = {},
): AsyncGenerator<Uint8Array> {
  const fields = withUniqueNames(named);
  const elements = fields.map(({ type }, i) =>
    i === binaryColumn ? ({ type: "BYTE_ARRAY" } as const) : ELEMENTS[type],
  );
  const groups: RowGroup[] = [];
  let offset = BigInt(MAGIC.length);
  yield MAGIC;
  for await (const { columns, length } of rowGroupsOf(tables)) {
    const chunks = fields.map(({ type }, i) =>
      briefly(() => chunkOf(storable(columns[i], type), elements[i].type, i !== binaryColumn)),
    );
    const group = rowGroupOf(fields, chunks, length, offset);
    groups.push(group);
    offset += group.total_compressed_size ?? 0n;
    for (const { bytes } of chunks) yield* bytes;
  }

  const footer = new ByteWriter();
  writeMetadata(footer, {
    version: 2,
    created_by: "arrayview",
    schema: [
      { name: "schema", num_children: fields.length },
      ...fields.map(({ name }, i): SchemaElement => ({ name, repetition_type: "OPTIONAL", ...elements[i] })),
    ],
    num_rows: BigInt(sumOf(groups, (group) => Number(group.num_rows))),
    row_groups: groups,
    key_value_metadata: metadata && Object.entries(metadata()).map(([key, value]) => ({ key, value })),
    metadata_length: 0,
  });
  yield Buffer.concat([footer.getBytes(), MAGIC]);
}

/** What the footer says of chunks that lie end to end from `start`. */
function rowGroupOf(fields: readonly Field[], chunks: readonly Chunk[], rows: number, start: bigint): RowGroup {
  let [end, plainBytes] = [start, 0n];
  const columns = chunks.map(({ metadata }, i) => {
    const offset = end;
    end += metadata.total_compressed_size;
    plainBytes += metadata.total_uncompressed_size;
    const offsets = {
      dictionary_page_offset: metadata.data_page_offset > 0n ? offset : undefined,
      data_page_offset: offset + metadata.data_page_offset,
    };
    return { file_offset: offset, meta_data: { ...metadata, ...offsets, path_in_schema: [fields[i].name] } };
  });
  return { columns, num_rows: BigInt(rows), total_byte_size: plainBytes, total_compressed_size: end - start };
}

async function* rowGroupsOf(tables: AsyncIterable<Table>): AsyncGenerator<Table> {
  let [parts, rows, bytes]: [Table[], number, number] = [[], 0, 0];
  for await (const table of tables) {
    parts.push(table);
    rows += table.length;
    bytes += bytesOf(table);
    if (rows < GROUP_ROWS && bytes < GROUP_BYTES) continue;
    yield concatTables(parts);
    [parts, rows, bytes] = [[], 0, 0];
  }
  if (rows > 0) yield concatTables(parts);
}

function storable(column: Column, type: DataType): Column {
  if (type === "date") return daysOf(asNumbers(column));
  if (type !== "interval") return column;
  return buildColumn("string", column.length, (row) => toJson(valueAt(column, row), type)?.toString() ?? null);
}
