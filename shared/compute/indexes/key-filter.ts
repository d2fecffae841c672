import { NO_ROWS, pickRows } from "../../data/columns/rows.ts";

/**
 * A Bloom filter of the keys of a run, by their `hashRows`. All of a key's bits lie in one pair of words, so a test
 * costs one load from memory. About one in 500 other keys passes.
 */
export type KeyFilter = Int32Array;

const BITS_PER_KEY = 20;

export function keyFilterOf(hashes: Int32Array): KeyFilter {
  const pairs = Math.max(1, Math.ceil((hashes.length * BITS_PER_KEY) / 64));
  const filter = new Int32Array(2 * pairs);
  for (let i = 0; i < hashes.length; i++) {
    const at = (placeOf(hashes[i]) * pairs) << 1;
    filter[at] |= firstBitsOf(hashes[i]);
    filter[at + 1] |= secondBitsOf(hashes[i]);
  }
  return filter;
}

/**
 * The hashes of some keys, made ready to be tested against many filters. They are in the filters' order, so each is
 * read front to back.
 */
export class KeyProbes {
  readonly hashes: Int32Array;
  private readonly places: Float64Array;
  private readonly firstBits: Int32Array;
  private readonly secondBits: Int32Array;
  private readonly passed: Int32Array;

  constructor(hashes: Int32Array) {
    this.hashes = hashes.toSorted().filter((hash, i, all) => hash !== all[i - 1]);
    this.places = new Float64Array(this.hashes).map(placeOf);
    this.firstBits = this.hashes.map(firstBitsOf);
    this.secondBits = this.hashes.map(secondBitsOf);
    this.passed = new Int32Array(hashes.length);
  }

  /** The hashes that may be in the filter. */
  passing(filter: KeyFilter): Int32Array {
    const count = sift(filter, this.places, this.firstBits, this.secondBits, this.passed);
    return count === 0 ? NO_ROWS : pickRows(this.hashes, this.passed.subarray(0, count));
  }
}

function sift(
  filter: KeyFilter,
  places: Float64Array,
  firsts: Int32Array,
  seconds: Int32Array,
  passed: Int32Array,
): number {
  const pairs = filter.length >> 1;
  let count = 0;
  for (let i = 0; i < places.length; i++) {
    const at = (places[i] * pairs) << 1;
    if (((~filter[at] & firsts[i]) | (~filter[at + 1] & seconds[i])) === 0) passed[count++] = i;
  }
  return count;
}

/** Where a hash falls in a filter, as a fraction from 0 up to 1. */
function placeOf(hash: number): number {
  return (hash >>> 0) * 2 ** -32;
}

function firstBitsOf(hash: number): number {
  return fourBitsOf(Math.imul(hash, 0x85ebca6b));
}

function secondBitsOf(hash: number): number {
  return fourBitsOf(Math.imul(hash ^ (hash >>> 16), 0xc2b2ae35));
}

function fourBitsOf(mixed: number): number {
  return (1 << (mixed >>> 27)) | (1 << (mixed >>> 22)) | (1 << (mixed >>> 17)) | (1 << (mixed >>> 12));
}
