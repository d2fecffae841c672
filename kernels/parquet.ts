/** The values of Parquet's pages. */
import { addressOf, Bytes, copyShort, Ints, Out } from "./common";

/** Each value follows its length, of four bytes. Returns false if they would have more than `room` bytes together. */
export function readByteArrays(page: Bytes, count: i32, room: i32, bytes: Out<Bytes>, offsets: Out<Ints>): bool {
  offsets[0] = 0;
  for (let i = 0, end = 0; i < count; i++) {
    const start = addressOf(page, end + 4 * i);
    const size = load<i32>(start);
    if (size < 0 || size > room - end) return false;
    copyShort(start + 4, addressOf(bytes, end), size);
    offsets[i + 1] = end += size;
  }
  return true;
}

export function writeByteArrays(bytes: Bytes, offsets: Ints, picks: Ints, count: i32, page: Out<Bytes>): void {
  for (let i = 0, at = 0; i < count; i++) {
    const from = offsets[picks[i]];
    const size = offsets[picks[i] + 1] - from;
    store<i32>(addressOf(page, at), size);
    copyShort(addressOf(bytes, from), addressOf(page, at + 4), size);
    at += 4 + size;
  }
}

/** As `readRuns` in `formats/parquet/runs.ts`. Returns 0, or 1 if the bytes run out, or 2 if a run is too long. */
export function readRuns(bytes: Bytes, size: i32, bitWidth: i32, count: i32, mostPadding: i32, values: Out<Ints>): i32 {
  const mask = (u64(1) << bitWidth) - 1;
  for (let at = 0, seen = 0; seen < count; ) {
    let header: u64 = 0;
    for (let shift = 0, byte = 128; byte >= 128; shift += 7) {
      if (at === size) return 1;
      if (shift === 35) return 2;
      byte = bytes[at++];
      header |= u64(byte & 127) << shift;
    }
    const isPacked = (header & 1) === 1;
    const length = isPacked ? 4 * (header - 1) : header / 2;
    if (length > u64(count - seen + mostPadding)) return 2;
    const taken = min(count - seen, i32(length));
    const runBytes = i32(((isPacked ? i64(taken) : 1) * bitWidth + 7) >> 3);
    if (runBytes > size - at) return 1;
    const start = addressOf(bytes, at);
    if (isPacked) {
      for (let i = 0, bit: u64 = 0; i < taken; i++, bit += bitWidth)
        values[seen + i] = i32((load<u64>(start + usize(bit >> 3)) >> (bit & 7)) & mask);
    } else {
      const value = i32(load<u64>(start) & ((u64(1) << (8 * runBytes)) - 1));
      for (let i = 0; i < taken; i++) values[seen + i] = value;
    }
    at += runBytes;
    seen += taken;
  }
  return 0;
}

/** Packs values of at most 24 bits from the lowest bit up, and writes zeros for the rest of a group of eight. */
export function packBits(values: Ints, count: i32, bitWidth: i32, bytes: Out<Bytes>): void {
  let word: u64 = 0;
  for (let i = 0, at = 0, bits = 0; i < ((count + 7) & ~7); i++) {
    word |= u64(i < count ? values[i] : 0) << bits;
    store<u64>(addressOf(bytes, at), word);
    bits += bitWidth;
    at += bits >> 3;
    word >>= bits & ~7;
    bits &= 7;
  }
}
