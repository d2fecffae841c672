/**
 * LZ4 in the three wrappings of Arrow and Parquet. Each function gives exactly `size` bytes, or fails. It is ours
 * because the packages that read it cannot be told how much output to allow, pad damaged data with zeros, or keep state
 * from one damaged input to the next.
 */
import { fail } from "../../shared/base/errors.ts";

const MAGIC = 0x184d2204;
const VERSION_1 = 0x40;
const Flag = { DICTIONARY: 0x01, CONTENT_CHECKSUM: 0x04, CONTENT_SIZE: 0x08, BLOCK_CHECKSUM: 0x10 };
const STORED = 2 ** 31;
const SHORTEST_MATCH = 4;
/** Below this a loop is faster than a call. */
const LONG_COPY = 64;

/** Checksums, which Arrow's writers leave out, are passed over. */
export function unpackLz4Frame(frame: Uint8Array, size: number): Uint8Array {
  const view = new DataView(frame.buffer, frame.byteOffset, frame.length);
  const word = (at: number): number => (at + 4 <= frame.length ? view.getUint32(at, true) : damaged());
  const flags = frame[4];
  if (word(0) !== MAGIC || (flags & 0xc0) !== VERSION_1 || flags & Flag.DICTIONARY) damaged();
  const output = new Uint8Array(size);
  let written = 0;
  let at = flags & Flag.CONTENT_SIZE ? 15 : 7;
  for (let header = word(at); header !== 0; header = word(at)) {
    const end = at + 4 + (header % STORED);
    const block = frame.subarray(at + 4, end);
    if (header < STORED) written = unpackBlock(block, output, written);
    else if (written + block.length > size) damaged();
    else output.set(block, (written += block.length) - block.length);
    at = end + (flags & Flag.BLOCK_CHECKSUM ? 4 : 0);
  }
  const end = at + (flags & Flag.CONTENT_CHECKSUM ? 8 : 4);
  return written === size && end <= frame.length ? output : damaged();
}

export function unpackLz4Block(block: Uint8Array, size: number): Uint8Array {
  const output = new Uint8Array(size);
  return unpackBlock(block, output, 0) === size ? output : damaged();
}

/** Hadoop puts two sizes before each block. Other writers once gave a bare block the same name. */
export function unpackHadoopLz4(packed: Uint8Array, size: number): Uint8Array {
  const view = new DataView(packed.buffer, packed.byteOffset, packed.length);
  const blocks: Uint8Array[] = [];
  let [at, total] = [0, 0];
  while (at + 8 <= packed.length) {
    total += view.getUint32(at);
    blocks.push(packed.subarray(at + 8, (at += 8 + view.getUint32(at + 4))));
  }
  if (at !== packed.length || total !== size) return unpackLz4Block(packed, size);
  const output = new Uint8Array(size);
  return blocks.reduce((written, block) => unpackBlock(block, output, written), 0) === size ? output : damaged();
}

/**
 * A block is runs of literal bytes, each but the last followed by a copy of earlier output. So the literals `ab`, and
 * then a copy of 4 bytes from a distance of 2, give `ababab`. Returns where the output ends.
 */
function unpackBlock(block: Uint8Array, output: Uint8Array, start: number): number {
  let at = 0;
  let to = start;
  const lengthFrom = (nibble: number): number => {
    let length = nibble;
    for (let more = nibble === 15; more; more = block[at++] === 255) length += block[at] ?? damaged();
    return length;
  };
  while (at < block.length) {
    const token = block[at++];
    const literals = lengthFrom(token >> 4);
    if (at + literals > block.length || to + literals > output.length) damaged();
    if (literals >= LONG_COPY) output.set(block.subarray(at, at + literals), to);
    else for (let i = 0; i < literals; i++) output[to + i] = block[at + i];
    at += literals;
    to += literals;
    if (at === block.length) break;

    const distance = block[at++] | (block[at++] << 8);
    const end = to + SHORTEST_MATCH + lengthFrom(token & 15);
    if (at > block.length || distance === 0 || distance > to || end > output.length) damaged();
    // A match may overlap its own output, which repeats a pattern.
    for (; to < end; to++) output[to] = output[to - distance];
  }
  return to;
}

function damaged(): never {
  return fail("bad_input", "its LZ4 data is damaged");
}
