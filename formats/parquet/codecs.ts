import { brotliDecompressSync, gunzipSync } from "node:zlib";
import type { CompressionCodec } from "hyparquet";
import { uncompressSync } from "snappy";
import { unpackHadoopLz4, unpackLz4Block } from "../common/lz4.ts";
import { loadZstd, type Unpack } from "../common/zstd.ts";
import { damaged, PageBytes } from "./page-bytes.ts";

/** Snappy's best is 64 bytes from 3. */
const MOST_SNAPPY_RATIO = 22;

/** None gives more bytes than a page says it has. */
const CODECS = new Map<CompressionCodec, Unpack>([
  ["UNCOMPRESSED", (packed) => packed],
  ["SNAPPY", unpackSnappy],
  ["GZIP", (packed, size) => gunzipSync(packed, { maxOutputLength: size })],
  ["BROTLI", (packed, size) => brotliDecompressSync(packed, { maxOutputLength: size })],
  ["LZ4", unpackHadoopLz4],
  ["LZ4_RAW", unpackLz4Block],
]);

export async function unpackerOf(codec: CompressionCodec): Promise<Unpack> {
  const unpack = codec === "ZSTD" ? await loadZstd() : CODECS.get(codec);
  if (!unpack) return damaged(`it is compressed with ${codec ?? "an unknown codec"}`);
  return (packed, size) => {
    // A page without values may have no bytes at all, which no codec would write.
    const page = size === 0 ? new Uint8Array(0) : unpack(packed, size);
    return page.length === size ? page : wrongLength();
  };
}

/** The library allocates whatever length the data begins with. */
function unpackSnappy(packed: Uint8Array, size: number): Uint8Array {
  if (new PageBytes(packed).varint() !== size || size > MOST_SNAPPY_RATIO * packed.length) wrongLength();
  const page = uncompressSync(packed, { asBuffer: true });
  return typeof page === "string" ? wrongLength() : page;
}

function wrongLength(): never {
  return damaged("a page does not unpack to the length that it says");
}
