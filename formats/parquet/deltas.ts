/**
 * Parquet's delta encodings. Integers are a first value and then blocks of differences. A block has the least of its
 * differences, and is cut into miniblocks, each of which packs what the differences exceed that by, in bits of its own
 * width. So 7 9 12 14 is the first value 7, the least difference 2, and 0 1 0 at one bit each.
 */
import { allocateText, copyBytes, type Texts } from "../../shared/data/columns/texts.ts";
import { damaged, type PageBytes } from "./page-bytes.ts";
import { unpackBits } from "./runs.ts";

/** Integers of one or two `words` of 32 bits each, the lower first. Sums wrap around, as they do in the writers. */
export function readDeltas(page: PageBytes, count: number, words: 1 | 2): Int32Array {
  const [blockSize, miniblocks, total] = [page.varint(), page.varint(), page.varint()];
  const size = blockSize / miniblocks;
  if (total < count) damaged("a page has fewer values than it says");
  if (!(size > 0 && size % 8 === 0)) damaged("a page has blocks of an impossible size");
  const values = new Int32Array(count * words);
  const [lows, highs] = [new Int32Array(Math.min(size, count)), new Int32Array(Math.min(size, count))];
  let [low, high] = wordsOf(page.zigzag());
  values[0] = low;
  if (words === 2) values[1] = high;
  for (let row = 1; row < count; ) {
    const [leastLow, leastHigh] = wordsOf(page.zigzag());
    const widths = page.skip(miniblocks);
    for (let miniblock = 0; miniblock < miniblocks && row < count; miniblock++) {
      const width = page.bytes[widths + miniblock];
      if (width > 64) damaged("a page has values of more than 64 bits");
      const length = Math.min(size, count - row);
      const start = page.skip(Math.ceil((length * width) / 8));
      // Some writers leave out the padding at the end of a page.
      if (length < size) page.skipAtMost((size * width) / 8 - Math.ceil((length * width) / 8));
      unpackBits(page.bytes, start, 0, width, Math.min(width, 32), lows, 0, length);
      if (width > 32) unpackBits(page.bytes, start, 32, width, width - 32, highs, 0, length);
      for (let i = 0; i < length; i++, row++) {
        const sum = (low >>> 0) + (leastLow >>> 0) + (lows[i] >>> 0);
        values[row * words] = low = sum | 0;
        if (words === 1) continue;
        values[2 * row + 1] = high = (high + leastHigh + (width > 32 ? highs[i] : 0) + Math.floor(sum / 2 ** 32)) | 0;
      }
    }
  }
  return values;
}

function wordsOf(value: bigint): [number, number] {
  return [Number(BigInt.asIntN(32, value)), Number(value >> 32n)];
}

/** All the lengths, and then all the bytes. */
export function readDeltaLengths(page: PageBytes, count: number): Texts {
  const lengths = readDeltas(page, count, 1);
  const offsets = new Int32Array(count + 1);
  let size = 0;
  for (let i = 0; i < count; i++) offsets[i + 1] = size += lengths[i] >>> 0;
  return { bytes: page.take(size), offsets };
}

/** How many bytes each value shares with the one before, and then what follows those. */
export function readDeltaPrefixes(page: PageBytes, count: number): Texts {
  const prefixes = readDeltas(page, count, 1);
  const suffixes = readDeltaLengths(page, count);
  const offsets = new Int32Array(count + 1);
  let size = 0;
  for (let i = 0, length = 0; i < count; i++) {
    if (prefixes[i] >>> 0 > length) damaged("a value shares more bytes than the one before it has");
    length = prefixes[i] + suffixes.offsets[i + 1] - suffixes.offsets[i];
    offsets[i + 1] = size += length;
  }
  const bytes = allocateText(size);
  for (let i = 0; i < count; i++) {
    if (i > 0) copyBytes(bytes, offsets[i - 1], offsets[i - 1] + prefixes[i], bytes, offsets[i]);
    copyBytes(suffixes.bytes, suffixes.offsets[i], suffixes.offsets[i + 1], bytes, offsets[i] + prefixes[i]);
  }
  return { bytes, offsets };
}
