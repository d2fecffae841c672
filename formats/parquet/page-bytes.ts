import { fail } from "../../shared/base/errors.ts";

export function damaged(why: string): never {
  return fail("bad_input", why);
}

/** A place in a page, which cannot pass the page's end. */
export class PageBytes {
  private at = 0;

  constructor(readonly bytes: Uint8Array) {}

  /** Moves over `length` bytes, and returns where they begin. */
  skip(length: number): number {
    if (!(length >= 0 && length <= this.bytes.length - this.at)) damaged("a page has fewer values than it says");
    this.at += length;
    return this.at - length;
  }

  skipAtMost(length: number): void {
    this.at = Math.min(this.bytes.length, this.at + length);
  }

  take(length: number): Buffer {
    return Buffer.from(this.bytes.buffer, this.bytes.byteOffset + this.skip(length), length);
  }

  rest(): Buffer {
    return this.take(this.bytes.length - this.at);
  }

  /** A count, in up to five bytes of seven bits. */
  varint(): number {
    for (let value = 0, weight = 1; weight < 2 ** 35; weight *= 128) {
      const byte = this.bytes[this.skip(1)];
      value += (byte & 127) * weight;
      if (byte < 128) return value;
    }
    return damaged("a page has an impossible count");
  }

  /** A signed integer of 64 bits, whose sign is stored in its lowest bit. */
  zigzag(): bigint {
    for (let value = 0n, shift = 0n; shift < 70n; shift += 7n) {
      const byte = this.bytes[this.skip(1)];
      value |= BigInt(byte & 127) << shift;
      if (byte < 128) return BigInt.asIntN(64, (value >> 1n) ^ -(value & 1n));
    }
    return damaged("a page has an impossible number");
  }
}
