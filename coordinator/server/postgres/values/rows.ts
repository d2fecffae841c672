/** The rows of a result, as messages. */
import { NUMBER_BYTES } from "../../../../formats/common/byte-writer.ts";
import { type Column, isNull, valueAt } from "../../../../shared/data/columns/column.ts";
import type { Table } from "../../../../shared/data/columns/table.ts";
import { copyBytes } from "../../../../shared/data/columns/texts.ts";
import { type DataType, type Field, isInteger } from "../../../../shared/data/types.ts";
import { postgresTextOf } from "../../../../shared/data/values/postgres-text.ts";
import { refuse } from "../errors.ts";
import type { Outbox } from "../wire/outbox.ts";
import { writeBinary } from "./binary.ts";
import { typeOf } from "./types.ts";

export type RowWriter = (table: Table, row: number) => void;

/** Which of so many values are binary. A client gives one format for each, one for all, or none for text. */
export function binaryAmong(formats: readonly number[], count: number): boolean[] {
  if (formats.length > 1 && formats.length !== count)
    refuse("protocol", `${formats.length} formats are given for ${count} values`);
  if (formats.some((format) => format > 1)) refuse("protocol", "a format is neither text nor binary");
  return Array.from({ length: count }, (_, i) => (formats[i] ?? formats[0]) === 1);
}

export function describeRows(outbox: Outbox, fields: readonly Field[], formats: readonly number[]): void {
  const areBinary = binaryAmong(formats, fields.length);
  outbox.message("T", () => {
    outbox.int16(fields.length);
    for (const [i, field] of fields.entries()) {
      const { oid, bytes } = typeOf(field);
      // It names no table and no column there, and its type has no modifier.
      outbox.text(field.name).int32(0).int16(0).int32(oid).int16(bytes).int32(-1).int16(Number(areBinary[i]));
    }
  });
}

/** A binary `COPY` has the same rows, and can `send` them in other messages. */
export function rowWriter(
  outbox: Outbox,
  fields: readonly Field[],
  formats: readonly number[],
  send = (write: () => void): void => outbox.message("D", write),
): RowWriter {
  const [areBinary, types] = [binaryAmong(formats, fields.length), fields.map(typeOf)];
  return ({ columns }, row) =>
    send(() => {
      outbox.int16(types.length);
      for (let i = 0; i < types.length; i++) {
        if (areBinary[i] || isNull(columns[i], row)) {
          writeBinary(outbox, valueAt(columns[i], row), types[i]);
          continue;
        }
        const place = outbox.openLength();
        writeText(outbox, columns[i], row, types[i].holds);
        outbox.closeLength(place);
      }
    });
}

/** For a row that is not NULL. Texts and integers go from bytes to bytes. */
export function writeText(outbox: Outbox, column: Column, row: number, type: DataType): void {
  if (column.kind === "string") {
    const { bytes, offsets } = column.texts;
    const start = offsets[column.codes[row]];
    const end = offsets[column.codes[row] + 1];
    outbox.reserve(end - start);
    copyBytes(bytes, start, end, outbox.bytes, outbox.size);
    outbox.size += end - start;
    return;
  }
  outbox.reserve(NUMBER_BYTES);
  if (isInteger(type) && outbox.addInteger(column.values[row], column.low === null ? 0 : column.low[row])) return;
  outbox.add(postgresTextOf(valueAt(column, row) ?? "", type));
}
