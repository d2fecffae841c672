import * as arrow from "apache-arrow";
import { kernels } from "../../shared/base/kernels.ts";
import { blank, briefly } from "../../shared/base/workspace.ts";
import { asNumbers, type Column, type NumberColumn, type StringColumn } from "../../shared/data/columns/column.ts";
import { isInOrder } from "../../shared/data/columns/rows.ts";
import { type Table, tableOfRows } from "../../shared/data/columns/table.ts";
import { type Texts, takeTexts } from "../../shared/data/columns/texts.ts";
import type { SourceField } from "../../shared/data/source.ts";
import type { DataType, Field } from "../../shared/data/types.ts";
import { daysOf } from "../../shared/data/values/dates.ts";

/** A table as an Arrow IPC stream. */
export function toArrowStream(fields: readonly Field[], table: Table, metadata?: Map<string, string>): Uint8Array {
  return briefly(() => {
    const batch = toRecordBatch(fields, table, metadata);
    return new ArrowWriter(batch.schema).write([batch]).finish();
  });
}

/**
 * Writes an IPC stream, and gives it out in parts. It gathers the bytes itself, because Arrow's own sink takes
 * two columns that share memory for one, and so writes a stream that is silently wrong.
 */
export class ArrowWriter {
  private readonly parts: Uint8Array[] = [];
  private readonly writer = new arrow.RecordBatchStreamWriter();

  constructor(schema: arrow.Schema) {
    const write = (part: Uint8Array): unknown => this.parts.push(part);
    this.writer.reset(Object.assign(new arrow.AsyncByteQueue(), { write }), schema);
  }

  write(batches: readonly arrow.RecordBatch[]): this {
    for (const batch of batches) this.writer.write(batch);
    return this;
  }

  /** What has been written since the last call. */
  take(): Uint8Array {
    return Buffer.concat(this.parts.splice(0));
  }

  finish(): Uint8Array {
    this.writer.finish();
    return this.take();
  }
}

export function arrowSchemaOf(fields: readonly Field[], metadata?: Map<string, string>): arrow.Schema {
  const types = fields.map(({ type }) => type);
  return toRecordBatch(fields, tableOfRows(types, []), metadata).schema;
}

export function toRecordBatch(
  fields: readonly SourceField[],
  table: Table,
  metadata?: Map<string, string>,
): arrow.RecordBatch {
  const children = fields.map((field, index) => toData(table.columns[index], field.type, table.length));
  const arrowFields = fields.map(
    ({ name, unit }, index) =>
      new arrow.Field(name, children[index].type, true, unit ? new Map([["unit", unit]]) : null),
  );
  const struct = arrow.makeData({ type: new arrow.Struct(arrowFields), length: table.length, nullCount: 0, children });
  return new arrow.RecordBatch(new arrow.Schema(arrowFields, metadata), struct);
}

function toData(column: Column, type: DataType, length: number): arrow.Data {
  const nullCount = column.nulls ? countOnes(column.nulls) : 0;
  const nullBitmap = column.nulls && nullCount > 0 ? bitmapOf(column.nulls, 0) : undefined;
  const common = { length, nullCount, nullBitmap };
  if (column.kind === "string")
    return arrow.makeData({ ...common, type: new arrow.Utf8(), ...utf8Of(textsByRow(column)) });
  switch (type) {
    case "bool":
      return arrow.makeData({ ...common, type: new arrow.Bool(), data: bitmapOf(column.values, 1) });
    case "int32":
      return arrow.makeData({ ...common, type: new arrow.Int32(), data: int32Of(column) });
    case "float":
      return arrow.makeData({ ...common, type: new arrow.Float32(), data: float32Of(column) });
    case "int64":
      return arrow.makeData({ ...common, type: new arrow.Int64(), data: int64Of(column) });
    case "timestamp":
      return arrow.makeData({ ...common, type: new arrow.TimestampMicrosecond("UTC"), data: int64Of(column) });
    case "date":
      return arrow.makeData({ ...common, type: new arrow.DateDay(), data: int32Of(daysOf(column)) });
    case "interval":
      return arrow.makeData({ ...common, type: new arrow.DurationMicrosecond(), data: int64Of(column) });
    default:
      return arrow.makeData({ ...common, type: new arrow.Float64(), data: asNumbers(column).values });
  }
}

function countOnes(flags: Uint8Array): number {
  let count = 0;
  for (let row = 0; row < flags.length; row++) count += flags[row];
  return count;
}

export function bitmapOf(flags: Uint8Array | Float64Array, set: number): Uint8Array {
  const bitmap = new Uint8Array((flags.length + 7) >> 3);
  for (let row = 0; row < flags.length; row++) if (flags[row] === set) bitmap[row >> 3] |= 1 << (row & 7);
  return bitmap;
}

export function int32Of({ values }: NumberColumn): Int32Array {
  const integers = blank(Int32Array, values.length);
  kernels.toInts(values, values.length, integers);
  return integers;
}

export function float32Of({ values }: NumberColumn): Float32Array {
  const floats = blank(Float32Array, values.length);
  floats.set(values);
  return floats;
}

export function int64Of({ values, low }: NumberColumn): BigInt64Array {
  const integers = blank(BigInt64Array, values.length);
  kernels.toLongs(values, low, values.length, integers);
  return integers;
}

/** Rows whose texts already lie end to end, as a reader leaves them, need no copy. */
function textsByRow({ texts, codes }: StringColumn): Texts {
  return isInOrder(codes)
    ? { ...texts, offsets: texts.offsets.subarray(0, codes.length + 1) }
    : takeTexts(texts, codes);
}

function utf8Of({ bytes, offsets }: Texts): { valueOffsets: Int32Array; data: Uint8Array } {
  const [start] = offsets;
  const valueOffsets = start === 0 ? offsets : offsets.map((offset) => offset - start);
  return { valueOffsets, data: bytes.subarray(start, offsets[offsets.length - 1]) };
}
