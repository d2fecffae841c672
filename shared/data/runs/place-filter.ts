import { kernels } from "../../base/kernels.ts";
import { blank, briefly } from "../../base/workspace.ts";

const BITS_PER_ROW = 12;

export function hashPlaces(ys: Float64Array, xs: Float64Array): Int32Array {
  const hashes = blank(Int32Array, xs.length);
  kernels.hashPlaces(ys, xs, xs.length, hashes);
  return hashes;
}

/**
 * A Bloom filter of the places of a run's rows, with all of a place's bits in one word. About 1% of other places pass.
 */
export class PlaceFilter {
  private readonly cells: Int32Array;

  constructor(ys: Float64Array, xs: Float64Array) {
    const cells = new Int32Array(2 ** Math.ceil(Math.log2(1 + (xs.length * BITS_PER_ROW) / 32)));
    briefly(() => kernels.setFilterBits(hashPlaces(ys, xs), xs.length, cells.length - 1, cells));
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

/** The bits that `setFilterBits` sets. */
function bitsOf(hash: number): number {
  return (1 << (hash >>> 27)) | (1 << (hash >>> 22)) | (1 << (hash >>> 17));
}
