/** Arrow's own reader does not tell a codec how much to expect, so messages are unpacked here, before it sees them. */
import { CompressionType, Message } from "apache-arrow";
import { BufferRegion, DictionaryBatch, RecordBatch } from "apache-arrow/ipc/metadata/message";
import { sumOf } from "../../shared/base/collections.ts";
import { fail } from "../../shared/base/errors.ts";
import { unpackLz4Frame } from "../common/lz4.ts";
import { loadZstd, type Unpack } from "../common/zstd.ts";
import { checkMessageBytes } from "./metadata.ts";

/** A small body must not claim much memory: beyond this size, what it unpacks to is tied to what was sent. */
const FREE_BYTES = 64 * 2 ** 20;
const MOST_EXPANSION = 256;
/** Each buffer begins with its unpacked size, or with this if packing did not pay. */
const STORED = -1;
const SIZE_BYTES = 8;

export type WillUnpack = (bytes: number) => void;

/** The same message without compression. Its metadata must have been admitted. */
export async function unpackMessage(
  metadata: Buffer,
  body: Buffer,
  willUnpack?: WillUnpack,
): Promise<{ metadata: Buffer; body: Buffer }> {
  const message = Message.decode(metadata);
  const header = message.header();
  const batch = header instanceof DictionaryBatch ? header.data : header;
  if (!(batch instanceof RecordBatch) || !batch.compression) return { metadata, body };

  const parts = batch.buffers.map(({ offset, length }) => partOf(body.subarray(offset, offset + length)));
  const total = sumOf(parts, ({ size }) => padded(size));
  checkMessageBytes(total);
  if (total > Math.max(FREE_BYTES, MOST_EXPANSION * body.length))
    fail(
      "limit",
      `an Arrow record batch of over 64 MiB is limited to ${MOST_EXPANSION} times its compressed size; write smaller ones`,
    );

  willUnpack?.(total);
  const unpack = await codecOf(batch.compression.type);
  const unpacked = Buffer.alloc(total);
  let end = 0;
  const regions = parts.map(({ bytes, size, isPacked }) => {
    const offset = end;
    unpacked.set(isPacked ? unpackPart(unpack, bytes, size) : bytes, offset);
    end += padded(size);
    return new BufferRegion(offset, size);
  });
  const plain = new RecordBatch(batch.length, batch.nodes, regions, null, batch.variadicBufferCounts);
  const plainHeader = header instanceof DictionaryBatch ? new DictionaryBatch(plain, header.id, header.isDelta) : plain;
  const encoded = Message.encode(new Message(total, message.version, message.headerType, plainHeader));
  return { metadata: Buffer.from(encoded), body: unpacked };
}

function partOf(buffer: Buffer): { bytes: Buffer; size: number; isPacked: boolean } {
  const size = buffer.length === 0 ? 0 : Number(buffer.readBigInt64LE());
  const bytes = buffer.subarray(SIZE_BYTES);
  if (size === STORED) return { bytes, size: bytes.length, isPacked: false };
  if (size < 0) fail("bad_input", "a compressed buffer has an impossible length");
  return { bytes: size === 0 ? Buffer.alloc(0) : bytes, size, isPacked: size > 0 };
}

function unpackPart(unpack: Unpack, bytes: Buffer, size: number): Uint8Array {
  try {
    return unpack(bytes, size);
  } catch (error) {
    if (size !== bytes.length) throw error;
    return fail(
      "bad_input",
      "its buffers state their compressed sizes, as Arrow's JavaScript writer has them; write it uncompressed",
    );
  }
}

function padded(size: number): number {
  return Math.ceil(size / 8) * 8;
}

async function codecOf(type: CompressionType): Promise<Unpack> {
  if (type === CompressionType.LZ4_FRAME) return unpackLz4Frame;
  return type === CompressionType.ZSTD ? loadZstd() : fail("bad_input", `its compression, ${type}, is unknown`);
}
