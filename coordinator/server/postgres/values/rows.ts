/** The rows of a result, as messages. */
import { upTo } from "../../../../shared/base/collections.ts";
import { type Column, isNull, valueAt } from "../../../../shared/data/columns/column.ts";
import type { Table } from "../../../../shared/data/columns/table.ts";
import type { DataType, Field } from "../../../../shared/data/types.ts";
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
  return upTo(count).map((i) => (formats[i] ?? formats[0]) === 1);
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
        if (isNull(columns[i], row)) {
          outbox.int32(-1);
          continue;
        }
        const place = outbox.openLength();
        if (areBinary[i]) writeBinary(outbox, columns[i], row, types[i]);
        else writeText(outbox, columns[i], row, types[i].holds);
        outbox.closeLength(place);
      }
    });
}

/** For a row that is not NULL. Texts and numbers go from bytes to bytes. */
export function writeText(outbox: Outbox, column: Column, row: number, type: DataType): void {
  if (column.kind === "string") {
    outbox.addText(column, row);
  } else if (!outbox.addNumber(column, row, type)) {
    outbox.add(postgresTextOf(valueAt(column, row) ?? "", type));
  }
}
