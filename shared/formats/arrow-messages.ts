import { ByteReader } from "../backup/byte-reader.ts";
import { fail } from "../errors.ts";
import { checkLimit } from "../limits.ts";
import { ArrowLayout, checkMessageBytes } from "./arrow-metadata.ts";

const FILE_MAGIC = Buffer.from("ARROW1");
/** Stands before a message's length, since Arrow 0.15. */
const CONTINUATION = -1;

/** Passes Arrow IPC bytes on, each message only after its metadata has been checked. A body is not held here. */
export async function* checkedMessages(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const reader = new ByteReader(bytes);
  const layout = new ArrowLayout();
  const take = async (length: number): Promise<Buffer> => (await reader.take(length)) ?? cutShort();
  try {
    for (let word = await reader.take(4); word; word = await reader.take(4)) {
      if (reader.offset === 4 && word.equals(FILE_MAGIC.subarray(0, 4))) return yield await wholeFile(word, reader);
      const prefix = word.readInt32LE() === CONTINUATION ? Buffer.concat([word, await take(4)]) : word;
      const metadata = await take(metadataLength(prefix.readInt32LE(prefix.length - 4)));
      // A length of zero ends a stream, and another may follow.
      const end = reader.offset + (metadata.length === 0 ? 0 : layout.admit(metadata));
      yield Buffer.concat([prefix, metadata]);
      while (reader.offset < end) yield (await reader.takeSome(end - reader.offset)) ?? cutShort();
    }
    if (reader.received !== reader.offset) cutShort();
  } finally {
    await reader.close();
  }
}

function cutShort(): never {
  return fail("bad_input", "it is cut short");
}

function metadataLength(length: number): number {
  checkLimit(length, "arrowMetadataBytes", "the size in bytes of an Arrow message's metadata", "; is this Arrow?");
  return length >= 0 ? length : fail("bad_input", "a message has an impossible length");
}

/** A file is read from its footer, so all of it must have come. */
async function wholeFile(first: Uint8Array, reader: ByteReader): Promise<Buffer> {
  const parts = [first];
  for (let part = await reader.takeSome(Infinity); part; part = await reader.takeSome(Infinity)) {
    checkMessageBytes(reader.offset);
    parts.push(part);
  }
  const file = Buffer.concat(parts);
  if (![0, file.length - FILE_MAGIC.length].every((at) => file.subarray(at, at + FILE_MAGIC.length).equals(FILE_MAGIC)))
    cutShort();
  const footerEnd = file.length - FILE_MAGIC.length - 4;
  const footerStart = footerEnd - metadataLength(file.readInt32LE(footerEnd));
  if (footerStart < 0) cutShort();
  const layout = new ArrowLayout();
  let end = 0;
  for (const offset of layout.admitFooter(file.subarray(footerStart, footerEnd)).sort((a, b) => a - b)) {
    if (offset < end) fail("bad_input", "its record batches overlap");
    const start = offset + (file.readInt32LE(offset) === CONTINUATION ? 8 : 4);
    end = start + metadataLength(file.readInt32LE(start - 4));
    end += layout.admit(file.subarray(start, end));
    if (end > footerStart) cutShort();
  }
  return file;
}
