import { brotliDecompressSync, gunzipSync } from "node:zlib";
import type { CompressionCodec, Compressors } from "hyparquet";
import { unpackHadoopLz4, unpackLz4Block } from "../common/lz4.ts";
import { loadZstd } from "../common/zstd.ts";

/** None gives more bytes than a page says it has. hyparquet has Snappy itself. */
const COMPRESSORS: Compressors = {
  GZIP: (packed, size) => gunzipSync(packed, { maxOutputLength: size }),
  BROTLI: (packed, size) => brotliDecompressSync(packed, { maxOutputLength: size }),
  LZ4: unpackHadoopLz4,
  LZ4_RAW: unpackLz4Block,
};

export async function compressorsFor(codec: CompressionCodec): Promise<Compressors> {
  return codec === "ZSTD" ? { ZSTD: await loadZstd() } : COMPRESSORS;
}
