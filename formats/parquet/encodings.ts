/** The values of a page, from each of Parquet's encodings straight into a typed array or a list of byte strings. */
import type { Encoding, SchemaElement } from "hyparquet";
import { alpDecode } from "hyparquet/src/alp.js";
import { kernels } from "../../shared/base/kernels.ts";
import { blank } from "../../shared/base/workspace.ts";
import { allocateText, type Texts } from "../../shared/data/columns/texts.ts";
import { readDeltaLengths, readDeltaPrefixes, readDeltas } from "./deltas.ts";
import { damaged, PageBytes } from "./page-bytes.ts";
import { readRuns, unpackBits } from "./runs.ts";

/** Values without NULLs. Booleans are 0 and 1. Values of any other type than these are their bytes, UTF-8 or not. */
export type Stored = Int32Array | Float32Array | Float64Array | BigInt64Array | Texts;

const WIDTHS = new Map<SchemaElement["type"], number>([
  ["INT32", 4],
  ["FLOAT", 4],
  ["INT64", 8],
  ["DOUBLE", 8],
  ["INT96", 12],
]);

export function noValues(element: SchemaElement): Stored {
  return readPlain(new PageBytes(new Uint8Array(0)), 0, element);
}

/** Exactly `count` values, or it fails. They may share the memory of `bytes`. */
export function readValues(bytes: Uint8Array, encoding: Encoding, count: number, element: SchemaElement): Stored {
  const { type } = element;
  const page = new PageBytes(bytes);
  const isBytes = type === "BYTE_ARRAY" || type === "FIXED_LEN_BYTE_ARRAY";
  if (count === 0) return noValues(element);
  if (encoding === "PLAIN") return readPlain(page, count, element);
  if (encoding === "RLE" && type === "BOOLEAN") return readRuns(bytes.subarray(4), 1, count).map(Math.sign);
  if (encoding === "DELTA_BINARY_PACKED" && type === "INT32") return readDeltas(page, count, 1);
  if (encoding === "DELTA_BINARY_PACKED" && type === "INT64")
    return new BigInt64Array(readDeltas(page, count, 2).buffer);
  if (encoding === "DELTA_LENGTH_BYTE_ARRAY" && isBytes) return readDeltaLengths(page, count);
  if (encoding === "DELTA_BYTE_ARRAY" && isBytes) return readDeltaPrefixes(page, count);
  if (encoding === "BYTE_STREAM_SPLIT") return fixedValues(joined(page.take(count * widthOf(element)), count), element);
  if (encoding === "ALP" && type) {
    // hyparquet checks some of its reads against the end of the memory, so the page gets memory of its own.
    const values = alpDecode({ view: new DataView(new Uint8Array(bytes).buffer), offset: 0 }, count, type);
    if ((values instanceof Float32Array || values instanceof Float64Array) && values.length === count) return values;
  }
  return damaged(`its values of the type ${type} cannot be in the encoding ${encoding}`);
}

function readPlain(page: PageBytes, count: number, element: SchemaElement): Stored {
  if (element.type === "BYTE_ARRAY") return readByteArrays(page, count);
  if (element.type !== "BOOLEAN") return fixedValues(page.take(count * widthOf(element)), element);
  const bits = page.take(Math.ceil(count / 8));
  const values = new Int32Array(count);
  unpackBits(bits, 0, 0, 1, 1, values, 0, count);
  return values;
}

function widthOf({ type, type_length: length = 0 }: SchemaElement): number {
  const width = type === "FIXED_LEN_BYTE_ARRAY" ? length : (WIDTHS.get(type) ?? 0);
  return width > 0 ? width : damaged("its values have no fixed length");
}

function fixedValues(bytes: Buffer, element: SchemaElement): Stored {
  const width = widthOf(element);
  const count = bytes.length / width;
  if (element.type === "INT96" || element.type === "FIXED_LEN_BYTE_ARRAY") return fixedTexts(bytes, width);
  const { buffer, byteOffset } = bytes.byteOffset % width === 0 ? bytes : copyOf(bytes);
  if (element.type === "INT32") return new Int32Array(buffer, byteOffset, count);
  if (element.type === "FLOAT") return new Float32Array(buffer, byteOffset, count);
  if (element.type === "DOUBLE") return new Float64Array(buffer, byteOffset, count);
  return new BigInt64Array(buffer, byteOffset, count);
}

function copyOf(bytes: Buffer): Buffer {
  const copy = Buffer.allocUnsafeSlow(bytes.length);
  copy.set(bytes);
  return copy;
}

/** `bytes` cut into pieces of one `width`. */
export function fixedTexts(bytes: Buffer, width: number): Texts {
  const offsets = blank(Int32Array, bytes.length / width + 1);
  kernels.countUp(offsets.length, width, offsets);
  return { bytes, offsets };
}

/** Each value follows its length, of four bytes. */
function readByteArrays(page: PageBytes, count: number): Texts {
  const source = page.rest();
  const room = source.length - 4 * count;
  if (room < 0) damaged("a page has fewer values than it says");
  const bytes = allocateText(room);
  const offsets = blank(Int32Array, count + 1);
  if (!kernels.readByteArrays(source, count, room, bytes, offsets)) damaged("a value is longer than its page");
  return { bytes: bytes.subarray(0, offsets[count]), offsets };
}

/** Undoes a split that stores the first bytes of all `count` values, then their second bytes, and so on. */
function joined(streams: Buffer, count: number): Buffer {
  const width = streams.length / count;
  const bytes = Buffer.allocUnsafeSlow(streams.length);
  for (let byte = 0, at = 0; byte < width; byte++)
    for (let i = 0; i < count; i++) bytes[i * width + byte] = streams[at++];
  return bytes;
}
