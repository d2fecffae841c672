/**
 * A Bloom filter of the keys of a run, by their `hashRows`. All of a key's bits lie in one pair of words, so a test
 * costs one load from memory. About 0.5% of other keys pass.
 */
export type KeyFilter = Int32Array;

const BITS_PER_KEY = 16;

export function keyFilterOf(hashes: Int32Array, distinct: number): KeyFilter {
  const pairs = Math.max(1, Math.ceil((distinct * BITS_PER_KEY) / 64));
  const filter = new Int32Array(2 * pairs);
  for (let i = 0; i < hashes.length; i++) {
    const at = 2 * pairOf(hashes[i], pairs);
    filter[at] |= firstBitsOf(hashes[i]);
    filter[at + 1] |= secondBitsOf(hashes[i]);
  }
  return filter;
}

/** Some keys, made ready to be tested against many filters. */
export class KeyProbes {
  private readonly firstBits: Int32Array;
  private readonly secondBits: Int32Array;

  constructor(private readonly hashes: Int32Array) {
    this.firstBits = hashes.map(firstBitsOf);
    this.secondBits = hashes.map(secondBitsOf);
  }

  /** The numbers of those that may be in the filter. */
  passing(filter: KeyFilter): number[] {
    const { hashes, firstBits, secondBits } = this;
    const pairs = filter.length >> 1;
    const passed: number[] = [];
    for (let i = 0; i < hashes.length; i++) {
      const at = 2 * pairOf(hashes[i], pairs);
      if (((~filter[at] & firstBits[i]) | (~filter[at + 1] & secondBits[i])) === 0) passed.push(i);
    }
    return passed;
  }
}

function pairOf(hash: number, pairs: number): number {
  return ((hash >>> 1) * pairs * 2 ** -31) | 0;
}

function firstBitsOf(hash: number): number {
  return threeBitsOf(Math.imul(hash, 0x85ebca6b));
}

function secondBitsOf(hash: number): number {
  return threeBitsOf(Math.imul(hash ^ (hash >>> 16), 0xc2b2ae35));
}

function threeBitsOf(mixed: number): number {
  return (1 << (mixed >>> 27)) | (1 << (mixed >>> 22)) | (1 << (mixed >>> 17));
}
