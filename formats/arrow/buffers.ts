/** Checks the buffers of an Arrow column, and reads those that are not plain arrays of values. */
import { type Data, DataType, type Int } from "apache-arrow";
import { fail } from "../../shared/base/errors.ts";
import { kernels } from "../../shared/base/kernels.ts";
import { pickRows, rowsWith } from "../../shared/data/columns/rows.ts";
import { allocateText, copyBytes, type Texts } from "../../shared/data/columns/texts.ts";
import { checkMessageBytes } from "./metadata.ts";

const VIEW_BYTES = 16;
const MOST_INLINE_BYTES = 12;

/**
 * Fails unless every row of a column lies within its buffers. Arrow would give other memory, or NULL, for one that does
 * not.
 */
export function checkBuffers(data: Data, name: string): void {
  if (data.length > 0 && !DataType.isNull(data.type) && !isSound(data, name))
    fail("bad_input", `the column ${name} points outside its buffers`);
}

function isSound(data: Data, name: string): boolean {
  const { type, length, values } = data;
  if (data.nullCount > 0 && data.nullBitmap.length * 8 < length) return false;
  if (DataType.isUtf8(type) || DataType.isLargeUtf8(type)) return offsetsRise(data.valueOffsets, length, values.length);
  if (DataType.isUtf8View(type)) return values.length >= length * VIEW_BYTES && viewsFit(data);
  if (values.length < (DataType.isBool(type) ? length / 8 : length * data.stride)) return false;
  return !DataType.isDictionary(type) || keysFit(data, name);
}

/** 1 where the row is NULL. */
export function nullsOf({ nullCount, nullBitmap, length, offset }: Data): Uint8Array | null {
  if (nullCount === 0) return null;
  const nulls = new Uint8Array(length);
  for (let row = 0, at = offset; row < length; row++, at++) nulls[row] = ~(nullBitmap[at >> 3] >> (at & 7)) & 1;
  return nulls;
}

/** The first `count` offsets or keys, of any width. One that 31 bits cannot hold comes out negative. */
export function narrowed(integers: Data<Int>["values"], count: number): Int32Array {
  if (integers instanceof Int32Array) return integers.subarray(0, count);
  if (!(integers instanceof BigInt64Array || integers instanceof BigUint64Array))
    return new Int32Array(integers.subarray(0, count));
  const halves = new Int32Array(integers.buffer, integers.byteOffset, 2 * count);
  const narrow = new Int32Array(count);
  for (let i = 0; i < count; i++) narrow[i] = halves[2 * i + 1] === 0 ? halves[2 * i] : -1;
  return narrow;
}

/** A view is a length, and then either the text itself or the buffer and the place where it is. */
export function textsOfViews({ values, length, variadicBuffers }: Data, nulls: Uint8Array | null): Texts {
  const [inline, ...buffers] = [values, ...variadicBuffers].map(({ buffer, byteOffset, byteLength }) =>
    Buffer.from(buffer, byteOffset, byteLength),
  );
  const views = new DataView(inline.buffer, inline.byteOffset, inline.length);
  const offsets = new Int32Array(length + 1);
  let total = 0;
  for (let row = 0; row < length; row++)
    offsets[row + 1] = total += nulls?.[row] ? 0 : views.getUint32(row * VIEW_BYTES, true);
  const bytes = allocateText(total);
  for (let row = 0, at = 0; row < length; row++, at += VIEW_BYTES) {
    const size = offsets[row + 1] - offsets[row];
    const isInline = size <= MOST_INLINE_BYTES;
    const from = isInline ? at + 4 : views.getUint32(at + 12, true);
    copyBytes(isInline ? inline : buffers[views.getUint32(at + 8, true)], from, from + size, bytes, offsets[row]);
  }
  return { bytes, offsets };
}

function offsetsRise(given: Int32Array | BigInt64Array, rows: number, bytes: number): boolean {
  if (given.length <= rows) return false;
  const offsets = narrowed(given, rows + 1);
  for (let row = 0; row < rows; row++) if (offsets[row] > offsets[row + 1]) return false;
  return offsets[0] >= 0 && offsets[rows] <= bytes;
}

function viewsFit(data: Data): boolean {
  const views = new DataView(data.values.buffer, data.values.byteOffset, data.values.byteLength);
  const nulls = nullsOf(data);
  let total = 0;
  for (let row = 0, at = 0; row < data.length; row++, at += VIEW_BYTES) {
    if (nulls?.[row]) continue;
    const size = views.getUint32(at, true);
    total += size;
    if (size <= MOST_INLINE_BYTES) continue;
    const buffer = data.variadicBuffers.at(views.getUint32(at + 8, true));
    if (!buffer || views.getUint32(at + 12, true) + size > buffer.length) return false;
  }
  // Many rows may point at the same bytes, and each gets its own copy.
  checkMessageBytes(total);
  return true;
}

/** Many record batches share one dictionary. */
const checkedEntries = new WeakSet<Data>();

function keysFit(data: Data, name: string): boolean {
  for (const entries of data.dictionary?.data ?? []) {
    if (!checkedEntries.has(entries)) checkBuffers(entries, name);
    checkedEntries.add(entries);
  }
  const count = data.dictionary?.length ?? 0;
  const [keys, nulls] = [narrowed(data.values, data.length), nullsOf(data)];
  const known = nulls ? pickRows(keys, rowsWith(nulls, 0)) : keys;
  return kernels.areBelow(known, known.length, count) === 1;
}
