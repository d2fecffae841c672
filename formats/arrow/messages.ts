/**
 * Splits Arrow's IPC bytes into messages, so that each can be checked and unpacked before Arrow's own reader sees it.
 *
 *     message   i32 -1, i32 length of the metadata, the metadata, a body whose length the metadata gives
 *     stream    a schema message, dictionary and record batch messages, and a length of 0
 *     file      "ARROW1", a stream, a footer that lists the messages, i32 length of the footer, "ARROW1"
 */
import { Message, MessageHeader, type Schema } from "apache-arrow";
import { Footer } from "apache-arrow/ipc/metadata/file";
import { fail } from "../../shared/base/errors.ts";
import { checkLimit } from "../../shared/base/limits.ts";
import { ByteReader } from "../common/byte-reader.ts";
import { inMemory, type RandomAccess } from "../common/random-access.ts";
import { unpackMessage, type WillUnpack } from "./compression.ts";
import { type Admitted, ArrowLayout, checkMessageBytes } from "./metadata.ts";

const FILE_MAGIC = Buffer.from("ARROW1");
/** Stands before a message's length, since Arrow 0.15. */
const CONTINUATION = -1;

/** A message without compression. That of the kind `NONE` ends a stream, and another may follow. */
export interface CheckedMessage {
  readonly kind: MessageHeader;
  /** With its length before it. */
  readonly metadata: Uint8Array;
  readonly body: Uint8Array;
}

const NO_BODY = new Uint8Array(0);

/** The messages of Arrow IPC bytes, each only after its metadata has been checked. */
export async function* checkedMessages(
  bytes: AsyncIterable<Uint8Array>,
  willUnpack?: WillUnpack,
): AsyncGenerator<CheckedMessage> {
  const reader = new ByteReader(bytes);
  const layout = new ArrowLayout();
  const take = async (length: number): Promise<Buffer> => (await reader.take(length)) ?? cutShort();
  try {
    for (let word = await reader.takeUpTo(4); word.length > 0; word = await reader.takeUpTo(4)) {
      if (word.length < 4) cutShort();
      if (reader.offset === 4 && word.equals(FILE_MAGIC.subarray(0, 4)))
        return yield* checkedFileMessages(inMemory(await wholeFile(word, reader)), willUnpack);
      const length = (word.readInt32LE() === CONTINUATION ? await take(4) : word).readInt32LE();
      const admitted = length === 0 ? undefined : layout.admit(await take(metadataLength(length)));
      if (admitted) yield await unpacked(admitted, await take(admitted.bodyLength), layout, willUnpack);
      else yield { kind: MessageHeader.NONE, metadata: NO_BODY, body: NO_BODY };
    }
  } finally {
    await reader.close();
  }
}

/** As `checkedMessages`, for Arrow's file format: the messages that its footer lists, dictionaries first. */
export async function* checkedFileMessages(
  file: RandomAccess,
  willUnpack?: WillUnpack,
): AsyncGenerator<CheckedMessage> {
  const footerEnd = file.size - FILE_MAGIC.length - 4;
  const tail = await file.read(footerEnd, FILE_MAGIC.length + 4);
  if (!tail.subarray(4).equals(FILE_MAGIC)) cutShort();
  const footerLength = metadataLength(tail.readInt32LE());
  const footer = Buffer.from(await file.read(footerEnd - footerLength, footerLength));
  const layout = new ArrowLayout();
  const offsets = layout.admitFooter(footer);
  const { schema, version } = Footer.decode(footer);
  const kind = MessageHeader.Schema;
  yield { kind, metadata: framed(Message.encode(new Message(0, version, kind, schema))), body: NO_BODY };

  const starts = offsets.toSorted((a, b) => a - b);
  const limits = new Map(starts.map((start, i) => [start, starts[i + 1] ?? footerEnd - footerLength]));
  for (const offset of offsets) {
    const prefix = await file.read(offset, 8);
    const prefixLength = prefix.readInt32LE() === CONTINUATION ? 8 : 4;
    const given = await file.read(offset + prefixLength, metadataLength(prefix.readInt32LE(prefixLength - 4)));
    const admitted = layout.admit(given);
    const { bodyLength } = admitted;
    const bodyStart = offset + prefixLength + given.length;
    if (limits.size < offsets.length || bodyStart + bodyLength > (limits.get(offset) ?? 0))
      fail("bad_input", "its record batches overlap");
    yield await unpacked(admitted, await file.read(bodyStart, bodyLength), layout, willUnpack);
  }
}

/** The schema in the first message of a stream. */
export function schemaIn(stream: Buffer): Schema {
  const prefixLength = stream.readInt32LE() === CONTINUATION ? 8 : 4;
  const message = Message.decode(new ArrowLayout().admit(stream.subarray(prefixLength)).metadata);
  return message.isSchema() ? message.header() : fail("bad_input", "it does not begin with a schema");
}

async function unpacked(
  { kind, metadata, isCompressed }: Admitted,
  body: Buffer,
  layout: ArrowLayout,
  willUnpack?: WillUnpack,
): Promise<CheckedMessage> {
  if (!isCompressed) return { kind, metadata: framed(metadata), body };
  const plain = await unpackMessage(metadata, body, willUnpack);
  return { kind, metadata: framed(layout.admit(plain.metadata).metadata), body: plain.body };
}

function framed(metadata: Uint8Array): Buffer {
  return Buffer.concat([new Uint8Array(Int32Array.of(CONTINUATION, metadata.length).buffer), metadata]);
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
  return Buffer.concat(parts);
}
