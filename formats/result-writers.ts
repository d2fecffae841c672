import type { ArrayViewError } from "../shared/base/errors.ts";
import { briefly } from "../shared/base/workspace.ts";
import { withUniqueNames } from "../shared/data/column-names.ts";
import { valueAt } from "../shared/data/columns/column.ts";
import type { Table } from "../shared/data/columns/table.ts";
import { ARROW_TYPE, NDJSON_TYPE } from "../shared/data/source.ts";
import type { Field } from "../shared/data/types.ts";
import { type JsonValue, toJson } from "../shared/data/values/display.ts";
import { escapeFormula } from "../shared/data/values/formulas.ts";
import { ArrowWriter, arrowSchemaOf, toRecordBatch } from "./arrow/to-arrow.ts";
import { LineWriter } from "./csv/line-writer.ts";
import { PACKED_TYPE, writePackedResult } from "./packed/result.ts";

export interface ResultWriter {
  /** Turns a result into the parts of a response, one for each table, so that it streams. */
  write(fields: readonly Field[], tables: AsyncIterable<Table>): AsyncIterable<string | Uint8Array>;
  /**
   * Follows the last part of a result that has failed. It names the cause, and breaks the format, so that readers fail.
   */
  failure(fields: readonly Field[], error: ArrayViewError): string | Uint8Array;
}

export function jsonRows(fields: readonly Field[], table: Table): JsonValue[][] {
  return Array.from({ length: table.length }, (_, row) =>
    fields.map(({ type }, i) => toJson(valueAt(table.columns[i], row), type)),
  );
}

export function csvLine(values: readonly JsonValue[]): string {
  return `${values.map(csvField).join(",")}\n`;
}

/** NULL is an empty field, and the empty string is `""`. */
function csvField(value: JsonValue): string {
  return typeof value === "string" && /^$|^\s|\s$|[",\r\n]/.test(value)
    ? `"${value.replaceAll('"', '""')}"`
    : String(value ?? "");
}

export async function* writeCsv(
  fields: readonly Field[],
  tables: AsyncIterable<Table>,
  { escapeFormulas = false } = {},
): AsyncGenerator<string> {
  const fieldOf = (value: JsonValue): string => csvField(escapeFormulas ? escapeFormula(value) : value);
  yield `${fields.map(({ name }) => fieldOf(name)).join(",")}\n`;
  const writer = new LineWriter(fields, fieldOf);
  for await (const table of tables) yield writer.linesOf(table);
}

/** Each row as the text of a JSON object. */
export function jsonObjects(fields: readonly Field[], table: Table): string[] {
  const objects = Array<string>(table.length).fill("{");
  for (const [i, { name, type }] of withUniqueNames(fields).entries()) {
    const key = `${i > 0 ? "," : ""}${JSON.stringify(name)}:`;
    for (let row = 0; row < table.length; row++) {
      const value = toJson(valueAt(table.columns[i], row), type);
      objects[row] += key + (typeof value === "number" ? value : JSON.stringify(value));
    }
  }
  return objects.map((object) => `${object}}`);
}

async function* writeNdjson(fields: readonly Field[], tables: AsyncIterable<Table>): AsyncGenerator<string> {
  for await (const table of tables) if (table.length > 0) yield `${jsonObjects(fields, table).join("\n")}\n`;
}

async function* writeArrowResult(named: readonly Field[], tables: AsyncIterable<Table>): AsyncGenerator<Uint8Array> {
  // Of two columns with one name, the Arrow library gives the first the type of the second.
  const fields = withUniqueNames(named);
  const writer = new ArrowWriter(arrowSchemaOf(fields));
  for await (const table of tables) yield briefly(() => writer.write([toRecordBatch(fields, table)]).take());
  yield writer.finish();
}

function cutShort({ code, message }: ArrayViewError): string {
  return `arrayview: this result is cut short by an error (${code}): ${message}\n`;
}

/** A row with too many fields, whose last opens a quote and never closes it. */
function csvFailure(fields: readonly Field[], error: ArrayViewError): string {
  return `error${",".repeat(fields.length)}"${cutShort(error).replaceAll('"', "'")}`;
}

export function errorLine({ code, message }: ArrayViewError): string {
  return `${JSON.stringify({ error: { code, message } })}\n`;
}

/** The error's object alone could pass for a row, so a line follows that is not JSON. */
function ndjsonFailure(_: readonly Field[], error: ArrayViewError): string {
  return errorLine(error) + cutShort(error);
}

/** A message that is shorter than it says. */
function arrowFailure(_: readonly Field[], error: ArrayViewError): Uint8Array {
  const text = Buffer.from(cutShort(error));
  return Buffer.concat([new Uint8Array(Int32Array.of(-1, text.length + 8).buffer), text]);
}

/** Loading the library takes a while, and few ask for it. */
async function* writeParquetResult(fields: readonly Field[], tables: AsyncIterable<Table>): AsyncGenerator<Uint8Array> {
  yield* (await import("./parquet/writer.ts")).writeParquet(fields, tables);
}

/** The streaming forms of a result, by media type. The first that a client accepts is used. */
export const RESULT_WRITERS = new Map<string, ResultWriter>([
  [
    "text/csv;formulas=escaped",
    { write: (fields, tables) => writeCsv(fields, tables, { escapeFormulas: true }), failure: csvFailure },
  ],
  ["text/csv", { write: writeCsv, failure: csvFailure }],
  [NDJSON_TYPE, { write: writeNdjson, failure: ndjsonFailure }],
  [
    PACKED_TYPE,
    { write: (fields, tables) => writePackedResult(withUniqueNames(fields), tables), failure: arrowFailure },
  ],
  // With no footer, no reader takes the file.
  ["application/vnd.apache.parquet", { write: writeParquetResult, failure: (_, error) => cutShort(error) }],
  [ARROW_TYPE, { write: writeArrowResult, failure: arrowFailure }],
]);
