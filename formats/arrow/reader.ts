import {
  type Data,
  DataType,
  MessageHeader,
  type RecordBatch,
  RecordBatchReader,
  type RecordBatchStreamReader,
} from "apache-arrow";
import { z } from "zod";
import { ArrayViewError, fail, messageOf } from "../../shared/base/errors.ts";
import { LIMITS } from "../../shared/base/limits.ts";
import type { Column } from "../../shared/data/columns/column.ts";
import { FILE_METADATA, type SourceBlock, SPELLING_METADATA, type Unreadable } from "../../shared/data/source.ts";
import { blockOfColumns, type NamedColumn } from "../common/blocks.ts";
import { fromDecimals, fromPeriods, fromUnsigned, type TypedColumn } from "../common/exact-values.ts";
import type { RandomAccess } from "../common/random-access.ts";
import { checkTextLengths } from "../common/utf8-texts.ts";
import { unitIn, withWriterMetadata } from "../common/writer-metadata.ts";
import { checkBuffers } from "./buffers.ts";
import type { WillUnpack } from "./compression.ts";
import { fromArrowData, typeOfArrow } from "./from-arrow.ts";
import { type CheckedMessage, checkedFileMessages, checkedMessages } from "./messages.ts";
import { toArrowStream } from "./to-arrow.ts";

const SPELLING = z.object({
  decimal: z.enum([".", ","]).optional(),
  dates: z.enum(["day-first", "month-first", "year-first"]).optional(),
  commaColumns: z.array(z.string()).max(LIMITS.sourceColumns).optional(),
  hasTakenPoints: z.boolean().optional(),
});

/** Reads one Arrow IPC stream, several end to end, or a file, which it must hold whole. `willUnpack` may refuse a size. */
export function readArrow(bytes: AsyncIterable<Uint8Array>, willUnpack?: WillUnpack): AsyncGenerator<SourceBlock> {
  return blocksOf(checkedMessages(bytes, willUnpack));
}

/** Reads Arrow's file format, which Feather is, a record batch at a time. */
export function readArrowFile(file: RandomAccess): AsyncGenerator<SourceBlock> {
  return blocksOf(checkedFileMessages(file));
}

/** Arrow's asynchronous reader takes a millisecond to start, so its synchronous one is fed a message at a time. */
async function* blocksOf(messages: AsyncGenerator<CheckedMessage>): AsyncGenerator<SourceBlock> {
  let streams = 0;
  try {
    for await (const first of messages) {
      if (first.kind === MessageHeader.NONE) continue;
      streams++;
      const parts = partsOf(first);
      const reader = RecordBatchReader.from(takenFrom(parts)).open();
      yield* withWriterMetadata(blocksIn(reader, parts, messages), reader.schema.metadata);
    }
  } catch (error) {
    if (error instanceof ArrayViewError && error.code !== "bad_input") throw error;
    fail("bad_input", `the Arrow stream cannot be read: ${messageOf(error)}`);
  }
  if (streams === 0) fail("bad_input", "it holds no Arrow stream");
}

/** The rest of a stream. The reader takes its bytes from `parts`. */
async function* blocksIn(
  reader: RecordBatchStreamReader,
  parts: Uint8Array[],
  messages: AsyncIterator<CheckedMessage>,
): AsyncGenerator<SourceBlock> {
  for (let next = await messages.next(); !next.done && next.value.kind !== MessageHeader.NONE; ) {
    parts.push(...partsOf(next.value));
    if (next.value.kind === MessageHeader.RecordBatch) yield blockOf(reader.next().value);
    next = await messages.next();
  }
  // For a stream that had no record batch, the reader now makes up an empty one.
  for (const batch of reader) yield blockOf(batch);
}

/** The reader asks for one more part than it needs before it hands a message on. */
function partsOf({ metadata, body }: CheckedMessage): Uint8Array[] {
  return [metadata, body, new Uint8Array(0)];
}

function* takenFrom(parts: Uint8Array[]): Generator<Uint8Array> {
  for (let part = parts.shift(); part; part = parts.shift()) yield part;
}

function blockOf({ schema, data, numRows }: RecordBatch): SourceBlock {
  const columns: NamedColumn[] = [];
  const unreadable: Unreadable[] = [];
  // Columns of the type Null take no bytes, however many there are, so they share their memory.
  let nulls: TypedColumn | undefined;
  for (const [i, field] of schema.fields.entries()) {
    // A field need not have a name.
    const name = field.name ?? "";
    const type = typeOfArrow(field.type);
    if (!type) {
      unreadable.push({ name, type: String(field.type) });
      continue;
    }
    const read = (): TypedColumn => settled(field.type, { type, column: columnOf(data.children[i], name) });
    const typed = DataType.isNull(field.type) ? (nulls ??= read()) : read();
    const unit = unitIn(field.metadata);
    columns.push({ name, ...typed, ...(unit && { unit }) });
  }
  const block = { ...blockOfColumns(columns, numRows), file: schema.metadata.get(FILE_METADATA), unreadable };
  const spelling = schema.metadata.get(SPELLING_METADATA);
  return spelling === undefined ? block : { ...block, spelling: SPELLING.parse(JSON.parse(spelling)) };
}

function columnOf(data: Data, name: string): Column {
  checkBuffers(data, name);
  const column = fromArrowData(data);
  if (column.kind === "string") checkTextLengths(column, `column ${name}`);
  return column;
}

/** Which of our types holds a decimal, an interval or an unsigned integer depends on the values. */
function settled(arrowType: DataType, { type, column }: TypedColumn): TypedColumn {
  if (DataType.isDictionary(arrowType)) return settled(arrowType.dictionary, { type, column });
  if (DataType.isDecimal(arrowType) && column.kind === "string") return fromDecimals(column, arrowType.scale);
  if (DataType.isInterval(arrowType) && column.kind === "string") return fromPeriods(column);
  return DataType.isInt(arrowType) && type === "int64" && !arrowType.isSigned ? fromUnsigned(column) : { type, column };
}

/** A whole stream for one block, so that blocks with different columns can follow each other. */
export function writeArrow({ fields, table, file, spelling }: SourceBlock): Uint8Array {
  const metadata = new Map<string, string>();
  if (file !== undefined) metadata.set(FILE_METADATA, file);
  if (spelling) metadata.set(SPELLING_METADATA, JSON.stringify(SPELLING.parse(spelling)));
  return toArrowStream(fields, table, metadata);
}
