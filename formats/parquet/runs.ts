/**
 * Parquet packs levels and dictionary keys as runs. hyparquet writes out a run however long it says it is, so one
 * damaged byte could take all memory, which no `catch` survives. The runs are counted here before it sees them.
 */
import type { Encoding } from "hyparquet";
import { readVarInt } from "hyparquet/src/thrift.js";
import { fail } from "../../shared/base/errors.ts";

/** Writers pad their last run, DuckDB to a multiple of 256 values. */
const MOST_PADDING = 1024;

/** Fails unless `bytes` begins with runs of `count` values, and no more than padding. */
export function checkRuns(bytes: Uint8Array, bitWidth: number, count: number): void {
  const reader = { view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length), offset: 0 };
  for (let seen = 0; seen < count; ) {
    if (reader.offset >= bytes.length) fail("bad_input", "a page has fewer values than it says");
    const header = readVarInt(reader) >>> 0;
    const [length, isPacked] = [header >>> 1, (header & 1) === 1];
    seen += isPacked ? 8 * length : length;
    reader.offset += isPacked ? length * bitWidth : Math.ceil(bitWidth / 8);
    if (seen > count + MOST_PADDING || bitWidth > 32) fail("bad_input", "a page has more values than it says");
  }
}

/** Checks the values of a page, in those encodings that have runs. */
export function checkValueRuns(values: Uint8Array, encoding: Encoding, count: number): void {
  if (encoding === "RLE") checkRuns(values.subarray(4), 1, count);
  else if (encoding.endsWith("_DICTIONARY")) checkRuns(values.subarray(1), values[0], count);
}
