/** Below this share of full slots, a search seldom leaves its first cache line. */
const MOST_LOAD = 0.75;

/**
 * From the hash of a key to the place in an index's order at which its rows begin. A slot holds that place plus one,
 * and in the bits that are left a *tag* of the hash. Keys are not compared, so now and then another key's place comes
 * too.
 */
export class HashDirectory {
  private readonly slots: Int32Array;
  private readonly placeBits: number;

  constructor(hashes: Int32Array, places: Int32Array) {
    const slots = new Int32Array(Math.ceil(hashes.length / MOST_LOAD) + 1);
    this.slots = slots;
    this.placeBits = 32 - Math.clz32((places.at(-1) ?? 0) + 1);
    for (let key = 0; key < hashes.length; key++) {
      let slot = this.slotOf(hashes[key]);
      while (slots[slot] !== 0) slot = slot + 1 === slots.length ? 0 : slot + 1;
      slots[slot] = (hashes[key] << this.placeBits) | (places[key] + 1);
    }
  }

  get bytes(): number {
    return this.slots.byteLength;
  }

  /** The places at which keys with these hashes may begin, in order. A place may be listed twice. */
  placesOf(hashes: Int32Array): Int32Array {
    const { slots, placeBits } = this;
    // In a loop of their own the loads do not wait for each other.
    const firsts = new Int32Array(hashes.length);
    for (let key = 0; key < hashes.length; key++) firsts[key] = slots[this.slotOf(hashes[key])];
    const places: number[] = [];
    for (let key = 0; key < hashes.length; key++) {
      const tag = hashes[key] << placeBits;
      for (let slot = this.slotOf(hashes[key]), held = firsts[key]; held !== 0; held = slots[slot]) {
        if ((held ^ tag) >>> placeBits === 0) places.push((held ^ tag) - 1);
        slot = slot + 1 === slots.length ? 0 : slot + 1;
      }
    }
    return new Int32Array(places).sort();
  }

  /** From the high bits, as the tag is the low ones. */
  private slotOf(hash: number): number {
    return ((hash >>> 1) * this.slots.length * 2 ** -31) | 0;
  }
}
