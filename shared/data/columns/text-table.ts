import { allocateText, copyBytes, type Texts } from "./texts.ts";

export const NOT_FOUND = -1;

/** Numbers distinct texts 0, 1, 2… in order of first appearance, and keeps one copy of each. */
export class TextTable {
  size = 0;
  /** Open addressing. A slot is a hash, and then a text's number plus one, or 0 where it is free. */
  private slots = new Int32Array(32);
  private offsets = new Int32Array(9);
  private content = allocateText(64);

  get bytes(): number {
    return this.slots.byteLength + this.offsets.byteLength + this.content.length;
  }

  /** Those so far. They share its memory, and later additions do not change them. */
  get texts(): Texts {
    return { bytes: this.content.subarray(0, this.offsets[this.size]), offsets: this.offsets.subarray(0, this.size + 1) };
  }

  /** The number of each of the `picks` among `texts`. One that is new is added if `adds`, and is otherwise `NOT_FOUND`. */
  numbersOf({ bytes, offsets }: Texts, picks: Int32Array, adds: boolean): Int32Array {
    // Hashing comes first, so that the processor can wait for many slots at once.
    const numbers = new Int32Array(picks.length);
    for (let i = 0; i < picks.length; i++) numbers[i] = hashOf(bytes, offsets[picks[i]], offsets[picks[i] + 1]);
    for (let i = 0; i < picks.length; i++) {
      const from = offsets[picks[i]];
      const to = offsets[picks[i] + 1];
      const slot = this.slotOf(numbers[i], bytes, from, to);
      const known = this.slots[slot + 1] - 1;
      numbers[i] = known === NOT_FOUND && adds ? this.add(slot, numbers[i], bytes, from, to) : known;
    }
    return numbers;
  }

  private slotOf(hash: number, bytes: Buffer, from: number, to: number): number {
    const { slots, offsets, content } = this;
    const mask = slots.length - 2;
    for (let slot = hash & mask; ; slot = (slot + 2) & mask) {
      const next = slots[slot + 1];
      if (next === 0) return slot;
      if (slots[slot] !== hash || offsets[next] - offsets[next - 1] !== to - from) continue;
      let at = from;
      for (let own = offsets[next - 1]; at < to && bytes[at] === content[own]; own++) at++;
      if (at === to) return slot;
    }
  }

  private add(slot: number, hash: number, bytes: Buffer, from: number, to: number): number {
    const start = this.offsets[this.size];
    const end = start + to - from;
    if (end > this.content.length) {
      const larger = allocateText(Math.max(end, Math.min(2 * end, 2 ** 30)));
      this.content.copy(larger, 0, 0, start);
      this.content = larger;
    }
    copyBytes(bytes, from, to, this.content, start);
    this.offsets[++this.size] = end;
    this.slots[slot] = hash;
    this.slots[slot + 1] = this.size;
    if (this.size === this.offsets.length - 1) {
      const offsets = new Int32Array(2 * this.size + 1);
      offsets.set(this.offsets);
      this.offsets = offsets;
      this.slots = respread(this.slots, 2 * this.slots.length);
    }
    return this.size - 1;
  }
}

/** The slots of a hash table, each a hash and a number that is not 0, in a longer table. */
export function respread(old: Int32Array, length: number): Int32Array<ArrayBuffer> {
  const slots = new Int32Array(length);
  const mask = length - 2;
  for (let from = 0; from < old.length; from += 2) {
    if (old[from + 1] === 0) continue;
    let slot = old[from] & mask;
    while (slots[slot + 1] !== 0) slot = (slot + 2) & mask;
    slots[slot] = old[from];
    slots[slot + 1] = old[from + 1];
  }
  return slots;
}

function hashOf(bytes: Buffer, from: number, to: number): number {
  let hash = to - from;
  let at = from;
  for (; at + 4 <= to; at += 4) {
    hash = Math.imul(hash ^ bytes[at] ^ (bytes[at + 1] << 8) ^ (bytes[at + 2] << 16) ^ (bytes[at + 3] << 24), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  for (; at < to; at++) hash = Math.imul(hash ^ bytes[at], 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  return hash ^ (hash >>> 13);
}
