/**
 * Zeroed arrays for short use. Making a buffer costs as much as filling a few thousand numbers, so small arrays are cut
 * from a shared slab. One that lived long would keep all its slab alive, and `buffer` is not the array's alone.
 */
const SLAB_BYTES = 2 ** 16;
const MOST_CUT_BYTES = SLAB_BYTES / 4;

let slab = new ArrayBuffer(0);
let usedBytes = 0;

export function slabDoubles(length: number): Float64Array {
  if (8 * length > MOST_CUT_BYTES) return new Float64Array(length);
  const start = cut(8 * length);
  return new Float64Array(slab, start, length);
}

export function slabInts(length: number): Int32Array {
  if (4 * length > MOST_CUT_BYTES) return new Int32Array(length);
  const start = cut(4 * (length + (length & 1)));
  return new Int32Array(slab, start, length);
}

function cut(bytes: number): number {
  if (usedBytes + bytes > slab.byteLength) {
    slab = new ArrayBuffer(SLAB_BYTES);
    usedBytes = 0;
  }
  return (usedBytes += bytes) - bytes;
}
