import { type Data, DataType, RecordBatchReader } from "apache-arrow";
import type { Column } from "../columns/column.ts";
import { fromArrowData, typeOfArrow } from "../columns/from-arrow.ts";
import { type ArrowBytes, toArrowStream } from "../columns/to-arrow.ts";
import { ArrayViewError, fail, messageOf } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { checkedText } from "../values/text-size.ts";
import { checkBuffers } from "./arrow-buffers.ts";
import { checkedMessages } from "./arrow-messages.ts";
import { FILE_METADATA, type SourceBlock } from "./source.ts";

/** Reads one Arrow IPC stream, or several end to end. */
export async function* readArrow(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<SourceBlock> {
  let streams = 0;
  try {
    for await (const reader of RecordBatchReader.readAll(checkedMessages(bytes))) {
      streams++;
      for await (const { schema, data, numRows } of reader) {
        const columns = schema.fields.map(({ name, type }, i) => ({
          // A field need not have a name.
          name: name ?? "",
          arrowType: type,
          type: typeOfArrow(type),
          data: data.children[i],
        }));
        // Columns of the type Null take no bytes, however many there are, so they share their memory.
        let nulls: Column | undefined;
        const read = (data: Data, name: string): Column =>
          DataType.isNull(data.type) ? (nulls ??= fromArrowData(data)) : columnOf(data, name);
        yield {
          fields: columns.flatMap(({ name, type }) => (type ? [{ name, type }] : [])),
          table: {
            columns: columns.flatMap((column) => (column.type ? [read(column.data, column.name)] : [])),
            length: numRows,
          },
          file: schema.metadata.get(FILE_METADATA),
          unreadable: columns.flatMap(({ name, type, arrowType }) => (type ? [] : [{ name, type: String(arrowType) }])),
        };
      }
    }
  } catch (error) {
    if (error instanceof ArrayViewError && error.code !== "bad_input") throw error;
    fail("bad_input", `the Arrow stream cannot be read: ${messageOf(error)}`);
  }
  if (streams === 0) fail("bad_input", "the body holds no Arrow stream");
}

function columnOf(data: Data, name: string): Column {
  checkBuffers(data, name);
  const column = fromArrowData(data);
  const mayBeLong = DataType.isDictionary(data.type) || data.byteLength > LIMITS.valueCharacters;
  const place = `column ${name}`;
  if (column.kind === "string" && mayBeLong) for (const text of column.values) checkedText(text, place);
  return column;
}

/** A whole stream for one block, so that blocks with different columns can follow each other. */
export function writeArrow({ fields, table, file }: SourceBlock): ArrowBytes {
  return toArrowStream(fields, table, new Map(file === undefined ? [] : [[FILE_METADATA, file]]));
}
