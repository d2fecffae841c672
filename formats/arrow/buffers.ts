import { type Data, DataType } from "apache-arrow";
import { fail } from "../../shared/base/errors.ts";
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

function offsetsRise(offsets: Int32Array | BigInt64Array, rows: number, bytes: number): boolean {
  if (offsets.length <= rows || offsets[0] < 0 || offsets[rows] > bytes) return false;
  for (let row = 0; row < rows; row++) if (offsets[row] > offsets[row + 1]) return false;
  return true;
}

function viewsFit(data: Data): boolean {
  const views = new DataView(data.values.buffer, data.values.byteOffset, data.values.byteLength);
  let total = 0;
  for (let row = 0, at = 0; row < data.length; row++, at += VIEW_BYTES) {
    if (!data.getValid(row)) continue;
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
  for (let row = 0; row < data.length; row++)
    if ((data.values[row] < 0 || data.values[row] >= count) && data.getValid(row)) return false;
  return true;
}
