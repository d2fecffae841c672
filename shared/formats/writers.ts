import { valueAt } from "../columns/column.ts";
import { type Table, tableOfRows } from "../columns/table.ts";
import { ArrowWriter, toRecordBatch } from "../columns/to-arrow.ts";
import { type JsonValue, toJson } from "../values/display.ts";
import type { Field } from "../values/types.ts";
import { ARROW_TYPE } from "./source.ts";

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

async function* writeNdjson(fields: readonly Field[], tables: AsyncIterable<Table>): AsyncGenerator<string> {
  // A parser would keep only one of two values with the same key.
  const taken = new Set<string>();
  const keys = fields.map(({ name }) => {
    let key = name;
    for (let n = 2; taken.has(key) || (key !== name && fields.some((other) => other.name === key)); n++)
      key = `${name}_${n}`;
    taken.add(key);
    return JSON.stringify(key);
  });
  const line = (row: readonly JsonValue[]): string =>
    `{${row.map((value, i) => `${keys[i]}:${JSON.stringify(value)}`).join(",")}}\n`;
  for await (const table of tables) yield jsonRows(fields, table).map(line).join("");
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
  ["application/x-ndjson", writeNdjson],
  [ARROW_TYPE, writeArrowResult],
]);
