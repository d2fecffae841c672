import { valueAt } from "../columns/column.ts";
import { type Table, tableOfRows } from "../columns/table.ts";
import { ArrowWriter, toRecordBatch } from "../columns/to-arrow.ts";
import { type JsonValue, toJson } from "../values/display.ts";
import type { Field } from "../values/types.ts";
import { ARROW_TYPE, NDJSON_TYPE } from "./source.ts";

/** Turns a result into the parts of a response, one for each table, so that it streams. */
export type ResultWriter = (
  fields: readonly Field[],
  tables: AsyncIterable<Table>,
) => AsyncIterable<string | Uint8Array>;

export function jsonRows(fields: readonly Field[], table: Table): JsonValue[][] {
  return Array.from({ length: table.length }, (_, row) =>
    fields.map(({ type }, i) => toJson(valueAt(table.columns[i], row), type)),
  );
}

/** NULL is an empty field, and the empty string is `""`. */
export function csvLine(values: readonly JsonValue[]): string {
  const cell = (value: JsonValue): string =>
    typeof value === "string" && /^$|^\s|\s$|[",\r\n]/.test(value)
      ? `"${value.replaceAll('"', '""')}"`
      : String(value ?? "");
  return `${values.map(cell).join(",")}\n`;
}

export async function* writeCsv(fields: readonly Field[], tables: AsyncIterable<Table>): AsyncGenerator<string> {
  yield csvLine(fields.map((field) => field.name));
  for await (const table of tables) yield jsonRows(fields, table).map(csvLine).join("");
}

/** Each row as the text of a JSON object. */
export function jsonObjects(fields: readonly Field[], table: Table): string[] {
  // A parser would keep only one of two values with the same key.
  const taken = new Set<string>();
  const keys = fields.map(({ name }) => {
    let key = name;
    for (let n = 2; taken.has(key) || (key !== name && fields.some((other) => other.name === key)); n++)
      key = `${name}_${n}`;
    taken.add(key);
    return JSON.stringify(key);
  });
  return jsonRows(fields, table).map(
    (row) => `{${row.map((value, i) => `${keys[i]}:${JSON.stringify(value)}`).join(",")}}`,
  );
}

async function* writeNdjson(fields: readonly Field[], tables: AsyncIterable<Table>): AsyncGenerator<string> {
  for await (const table of tables) if (table.length > 0) yield `${jsonObjects(fields, table).join("\n")}\n`;
}

async function* writeArrowResult(fields: readonly Field[], tables: AsyncIterable<Table>): AsyncGenerator<Uint8Array> {
  const types = fields.map((field) => field.type);
  const writer = new ArrowWriter(toRecordBatch(fields, tableOfRows(types, [])).schema);
  for await (const table of tables) yield writer.write([toRecordBatch(fields, table)]).take();
  yield writer.finish();
}

/** The streaming forms of a result, by media type. */
export const RESULT_WRITERS = new Map<string, ResultWriter>([
  ["text/csv", writeCsv],
  [NDJSON_TYPE, writeNdjson],
  [ARROW_TYPE, writeArrowResult],
]);
