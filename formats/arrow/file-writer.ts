import { MetadataVersion } from "apache-arrow";
import { FileBlock, Footer } from "apache-arrow/ipc/metadata/file";
import { withUniqueNames } from "../../shared/data/column-names.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import type { Field } from "../../shared/data/types.ts";
import { ArrowWriter, arrowSchemaOf, toRecordBatch } from "./to-arrow.ts";

const MAGIC = Buffer.from("ARROW1");
/** A message begins with a marker and the length of its metadata. */
const PREFIX_BYTES = 8;

/**
 * Gives out Arrow's file format, which Feather is: a stream, and a footer that says where its record batches are.
 * The library's own file writer leaves the schema out of the stream, where some readers look for it.
 */
export async function* writeArrowFile(
  named: readonly Field[],
  tables: AsyncIterable<Table>,
): AsyncGenerator<Uint8Array> {
  const fields = withUniqueNames(named);
  const schema = arrowSchemaOf(fields);
  const writer = new ArrowWriter(schema);
  const head = Buffer.concat([MAGIC, Buffer.alloc(2), writer.take()]);
  yield head;
  const blocks: FileBlock[] = [];
  let offset = head.length;
  for await (const table of tables) {
    const message = writer.write([toRecordBatch(fields, table)]).take();
    const metadataBytes = PREFIX_BYTES + new DataView(message.buffer, message.byteOffset).getInt32(4, true);
    blocks.push(new FileBlock(metadataBytes, message.length - metadataBytes, offset));
    offset += message.length;
    yield message;
  }
  const footer = Footer.encode(new Footer(schema, MetadataVersion.V5, blocks, []));
  yield Buffer.concat([writer.finish(), footer, new Uint8Array(Int32Array.of(footer.length).buffer), MAGIC]);
}
