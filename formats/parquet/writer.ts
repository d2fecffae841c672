import { ByteWriter, type ColumnSource, ParquetWriter, type SchemaElement } from "hyparquet-writer";
import { withUniqueNames } from "../../shared/data/column-names.ts";
import { type Column, valueAt } from "../../shared/data/columns/column.ts";
import { bytesOf, concatTables, type Table } from "../../shared/data/columns/table.ts";
import type { DataType, Field } from "../../shared/data/types.ts";
import { toJson } from "../../shared/data/values/display.ts";

/** A row group is held whole in memory, so it ends at whichever of these limits it reaches first. */
const GROUP_ROWS = 100_000;
const GROUP_BYTES = 32 * 2 ** 20;

const TEXT = { type: "BYTE_ARRAY", converted_type: "UTF8", logical_type: { type: "STRING" } } as const;

const ELEMENTS: Record<DataType, Omit<SchemaElement, "name">> = {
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
  // Parquet's own interval has neither a sign nor microseconds.
  interval: TEXT,
};

/** Gives out a Parquet file a row group at a time. */
export async function* writeParquet(named: readonly Field[], tables: AsyncIterable<Table>): AsyncGenerator<Uint8Array> {
  const fields = withUniqueNames(named);
  const schema: SchemaElement[] = [
    { name: "schema", num_children: fields.length },
    ...fields.map(({ name, type }): SchemaElement => ({ name, repetition_type: "OPTIONAL", ...ELEMENTS[type] })),
  ];
  const bytes = new ByteWriter();
  const take = (): Uint8Array => {
    const part = new Uint8Array(bytes.getBuffer());
    // This empties the buffer. The writer counts its offset in the file separately.
    bytes.index = 0;
    return part;
  };
  const writer = new ParquetWriter({ writer: bytes, schema });
  for await (const { columns, length } of rowGroupsOf(tables)) {
    await writer.write({ columnData: fields.map((field, i) => sourceOf(field, columns[i])), rowGroupSize: length });
    yield take();
  }
  await writer.finish();
  yield take();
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

function sourceOf({ name, type }: Field, column: Column): ColumnSource {
  const data = Array.from({ length: column.length }, (_, row) => {
    const value = valueAt(column, row);
    if (value === null) return null;
    if (type === "int64" || type === "timestamp") return BigInt(value);
    return type === "bool" || type === "interval" ? toJson(value, type) : value;
  });
  // The bounds leave NaN out, so a reader that sorts it above all numbers would skip rows by them.
  return { name, data, statistics: !data.includes(Number.NaN) };
}
