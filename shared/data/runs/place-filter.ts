const pair = new Float64Array(2);
const words = new Int32Array(pair.buffer);

const BITS_PER_ROW = 12;
const ROWS_AT_ONCE = 1024;
const scratch = new Int32Array(ROWS_AT_ONCE);

/** Equal places hash alike, with 0 equal to −0. */
export function hashOfPlace(y: number, x: number): number {
  pair[0] = y + 0;
  pair[1] = x + 0;
  const first = Math.imul(words[0] ^ Math.imul(words[1] ^ (words[1] >>> 15), 0x2c1b3c6d), 0x297a2d39);
  const both = Math.imul(first ^ (first >>> 15) ^ words[3] ^ Math.imul(words[2], 0x9e3779b1), 0x85ebca6b);
  const mixed = Math.imul(both ^ (both >>> 16), 0xc2b2ae35);
  return mixed ^ (mixed >>> 15);
}

/**
 * A Bloom filter of the places of a run's rows, with all of a place's bits in one word. About 1% of other places pass.
 */
export class PlaceFilter {
  private readonly cells: Int32Array;

  constructor(ys: Float64Array, xs: Float64Array) {
    const cells = new Int32Array(2 ** Math.ceil(Math.log2(1 + (xs.length * BITS_PER_ROW) / 32)));
    const mask = cells.length - 1;
    for (let from = 0; from < xs.length; from += ROWS_AT_ONCE) {
      const count = Math.min(ROWS_AT_ONCE, xs.length - from);
      for (let i = 0; i < count; i++) scratch[i] = hashOfPlace(ys[from + i], xs[from + i]);
      for (let i = 0; i < count; i++) cells[scratch[i] & mask] |= bitsOf(scratch[i]);
    }
    this.cells = cells;
  }

  get bytes(): number {
    return 200 + this.cells.byteLength;
  }

  /**
   * Writes to `passed` the numbers of the hashes from `from` to `to` whose places may be in the run. Returns how many.
   */
  sift(hashes: Int32Array, from: number, to: number, passed: Int32Array): number {
    const { cells } = this;
    const mask = cells.length - 1;
    for (let i = from; i < to; i++) passed[i - from] = cells[hashes[i] & mask];
    let count = 0;
    for (let i = from; i < to; i++) {
      const bits = bitsOf(hashes[i]);
      if ((passed[i - from] & bits) === bits) passed[count++] = i;
    }
    return count;
  }
}

function bitsOf(hash: number): number {
  return (1 << (hash >>> 27)) | (1 << (hash >>> 22)) | (1 << (hash >>> 17));
}
