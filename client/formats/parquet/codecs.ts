import { brotliDecompressSync, gunzipSync } from "node:zlib";
import type { CompressionCodec, Compressors } from "hyparquet";
import { loadZstd } from "../../../shared/formats/zstd.ts";

/** What hyparquet needs beside its own Snappy to read this codec. None gives more bytes than a page says it has. */
export async function compressorsFor(codec: CompressionCodec): Promise<Compressors> {
  const compressors: Compressors = {
    GZIP: (packed, size) => gunzipSync(packed, { maxOutputLength: size || 1 }),
    BROTLI: (packed, size) => brotliDecompressSync(packed, { maxOutputLength: size || 1 }),
  };
  if (codec === "ZSTD") compressors.ZSTD = await loadZstd();
  if (codec === "LZ4" || codec === "LZ4_RAW") {
    const { decompressLz4, decompressLz4Raw } = await import("hyparquet-compressors");
    compressors.LZ4 = decompressLz4;
    compressors.LZ4_RAW = decompressLz4Raw;
  }
  return compressors;
}
