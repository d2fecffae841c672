import { lastingly } from "../../base/workspace.ts";
import { fetchSlots, NOT_FOUND, SLOTS_AT_ONCE, withRoom } from "./slots.ts";
import { allocateText, type CodedTexts, copyBytes, type Texts } from "./texts.ts";

/** Numbers distinct texts 0, 1, 2… in order of first appearance, and keeps one copy of each. */
export class TextTable {
  size = 0;
  /** NULL has a number like any text, once it has come. Its text is empty, and it has no slot. */
  nullNumber = NOT_FOUND;
  private slots: Int32Array = new Int32Array(0);
  private offsets = new Int32Array(1);
  private content: Buffer = Buffer.alloc(0);

  get bytes(): number {
    return this.slots.byteLength + this.offsets.byteLength + this.content.length;
  }

  /** Those so far. They share its memory, and later additions do not change them. */
  get texts(): Texts {
    return {
      bytes: this.content.subarray(0, this.offsets[this.size]),
      offsets: this.offsets.subarray(0, this.size + 1),
    };
  }

  /** The number of each row. One that is new is added if `adds`, and is otherwise `NOT_FOUND`. */
  numbersOf({ texts: { bytes, offsets }, codes, nulls }: CodedTexts, adds: boolean): Int32Array {
    const numbers = new Int32Array(codes.length);
    for (let start = 0; start < codes.length; start += SLOTS_AT_ONCE) {
      const end = Math.min(codes.length, start + SLOTS_AT_ONCE);
      this.makeRoom(adds ? end - start : 0);
      for (let row = start; row < end; row++)
        numbers[row] = hashOf(bytes, offsets[codes[row]], offsets[codes[row] + 1]);
      fetchSlots(this.slots, numbers, start, end);
      for (let row = start; row < end; row++) {
        if (nulls === null || nulls[row] === 0) {
          numbers[row] = this.numberOf(numbers[row], bytes, offsets[codes[row]], offsets[codes[row] + 1], adds);
        } else {
          if (this.nullNumber === NOT_FOUND && adds) this.nullNumber = this.append(bytes, 0, 0);
          numbers[row] = this.nullNumber;
        }
      }
    }
    return numbers;
  }

  private numberOf(hash: number, bytes: Buffer, from: number, to: number, adds: boolean): number {
    const { slots, offsets, content } = this;
    const mask = slots.length - 2;
    let slot = hash & mask;
    for (let next = slots[slot + 1]; next !== 0; slot = (slot + 2) & mask, next = slots[slot + 1]) {
      if (slots[slot] !== hash || offsets[next] - offsets[next - 1] !== to - from) continue;
      let at = from;
      for (let own = offsets[next - 1]; at < to && bytes[at] === content[own]; own++) at++;
      if (at === to) return next - 1;
    }
    if (!adds) return NOT_FOUND;
    slots[slot] = hash;
    slots[slot + 1] = this.size + 1;
    return this.append(bytes, from, to);
  }

  private append(bytes: Buffer, from: number, to: number): number {
    const start = this.offsets[this.size];
    const end = start + to - from;
    if (end > this.content.length) {
      const larger = roomForTexts(end);
      this.content.copy(larger, 0, 0, start);
      this.content = larger;
    }
    copyBytes(bytes, from, to, this.content, start);
    this.offsets[this.size + 1] = end;
    return this.size++;
  }

  private makeRoom(count: number): void {
    const slots = withRoom(this.slots, this.size + count);
    if (slots === this.slots) return;
    const offsets = new Int32Array(slots.length / 4 + 1);
    offsets.set(this.offsets);
    [this.slots, this.offsets] = [slots, offsets];
  }
}

function roomForTexts(least: number): Buffer {
  return lastingly(() => allocateText(Math.max(least, Math.min(2 * least + 64, 2 ** 30))));
}

function hashOf(bytes: Buffer, from: number, to: number): number {
  let hash = to - from;
  let at = from;
  for (; at + 4 <= to; at += 4) {
    hash = Math.imul(
      hash ^ bytes[at] ^ (bytes[at + 1] << 8) ^ (bytes[at + 2] << 16) ^ (bytes[at + 3] << 24),
      0x9e3779b1,
    );
    hash ^= hash >>> 15;
  }
  for (; at < to; at++) hash = Math.imul(hash ^ bytes[at], 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  return hash ^ (hash >>> 13);
}
