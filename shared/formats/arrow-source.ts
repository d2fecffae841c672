import { RecordBatchReader } from "apache-arrow";
import { fromArrowData, typeOfArrow } from "../columns/from-arrow.ts";
import { type ArrowBytes, toArrowStream } from "../columns/to-arrow.ts";
import { ArrayViewError, fail, messageOf } from "../errors.ts";
import { FILE_METADATA, type SourceBlock } from "./source.ts";

/** Reads one Arrow IPC stream, or several end to end. */
export async function* readArrow(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<SourceBlock> {
  let streams = 0;
  try {
    for await (const reader of RecordBatchReader.readAll(whole(bytes))) {
      streams++;
      for await (const { schema, data, numRows } of reader) {
        const columns = schema.fields.map(({ name, type }, i) => ({
          name,
          arrowType: type,
          type: typeOfArrow(type),
          data: data.children[i],
        }));
        yield {
          fields: columns.flatMap(({ name, type }) => (type ? [{ name, type }] : [])),
          table: {
            columns: columns.flatMap((column) => (column.type ? [fromArrowData(column.data)] : [])),
            length: numRows,
          },
          file: schema.metadata.get(FILE_METADATA),
          unreadable: columns.flatMap(({ name, type, arrowType }) => (type ? [] : [{ name, type: String(arrowType) }])),
        };
      }
    }
  } catch (error) {
    if (error instanceof ArrayViewError) throw error;
    fail("bad_input", `the Arrow stream cannot be read: ${messageOf(error)}`);
  }
  if (streams === 0) fail("bad_input", "the body holds no Arrow stream");
}

/** Arrow's reader takes a stream that ends inside a message's first eight bytes for a complete one. */
async function* whole(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  let length = 0;
  let first: number | undefined;
  for await (const part of bytes) {
    first ??= part.at(0);
    length += part.length;
    yield part;
  }
  // Streams begin with 0xFF, and all their messages are multiples of eight bytes. Files, and the format before 0.15, differ.
  if (first === 0xff && length % 8 !== 0) fail("bad_input", "the Arrow stream is cut short");
}

/** A whole stream for one block, so that blocks with different columns can follow each other. */
export function writeArrow({ fields, table, file }: SourceBlock): ArrowBytes {
  return toArrowStream(fields, table, new Map(file === undefined ? [] : [[FILE_METADATA, file]]));
}
