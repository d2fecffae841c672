/** Lists of texts, as `Texts` has them: text i is the `bytes` from `offsets[i]` up to `offsets[i + 1]`. */
import { addressOf, Bytes, copyShort, Doubles, Ints, Out, Scratch, vectorAt } from "./common";

/** Returns all the lengths' bits together. */
export function lengthsOf(offsets: Ints, count: i32, lengths: Out<Ints>): i32 {
  let bits = 0;
  for (let i = 0; i < count; i++) bits |= lengths[i] = offsets[i + 1] - offsets[i];
  return bits;
}

export function offsetsOf(lengths: Ints, count: i32, offsets: Out<Ints>): void {
  offsets[0] = 0;
  for (let i = 0, end = 0; i < count; i++) offsets[i + 1] = end += lengths[i];
}

/** Whether no text ends before it starts, and each code is that of a text. */
export function areTextsSound(offsets: Ints, count: i32, codes: Ints, rows: i32): bool {
  for (let i = 0; i < count; i++) if (offsets[i + 1] < offsets[i]) return false;
  for (let row = 0; row < rows; row++) if (u32(codes[row]) >= u32(count)) return false;
  return true;
}

export function sizeOfTexts(offsets: Ints, picks: Ints, count: i32): f64 {
  let size: i64 = 0;
  for (let i = 0; i < count; i++) size += offsets[picks[i] + 1] - offsets[picks[i]];
  return f64(size);
}

export function takeTexts(
  bytes: Bytes,
  offsets: Ints,
  picks: Ints,
  count: i32,
  taken: Out<Bytes>,
  ends: Out<Ints>,
): void {
  ends[0] = 0;
  for (let i = 0, end = 0; i < count; i++) {
    const from = offsets[picks[i]];
    const size = offsets[picks[i] + 1] - from;
    copyShort(addressOf(bytes, from), addressOf(taken, end), size);
    ends[i + 1] = end += size;
  }
}

/**
 * Labels equal texts alike, in order of first appearance, and returns the number of labels. `firsts` gets each label's
 * first text. It needs 4 bytes of `hashes` for each text, and 16 of `slots`, with 64 at least.
 */
export function labelTexts(
  bytes: Bytes,
  offsets: Ints,
  count: i32,
  hashes: Scratch<Ints>,
  slots: Scratch<Ints>,
  labels: Out<Ints>,
  firsts: Out<Ints>,
): i32 {
  for (let i = 0; i < count; i++) labels[i] = hashOf(addressOf(bytes, offsets[i]), offsets[i + 1] - offsets[i]);
  let found = 0;
  let mask = 0;
  for (let i = 0; i < count; i++) {
    // The table grows with the labels, so that few of them stay in the processor's cache.
    if (2 * found >= mask) refill(slots, (mask = (2 * mask) | 15), hashes, found);
    const hash = labels[i];
    let slot = hash & mask;
    let label = slots[slot] - 1;
    while (label >= 0 && !(hashes[label] === hash && areEqual(bytes, offsets, firsts[label], i)))
      label = slots[(slot = (slot + 1) & mask)] - 1;
    if (label < 0) {
      label = found++;
      slots[slot] = found;
      hashes[label] = hash;
      firsts[label] = i;
    }
    labels[i] = label;
  }
  return found;
}

/** A slot holds a label plus one, or 0. */
function refill(slots: Ints, mask: i32, hashes: Ints, count: i32): void {
  memory.fill(addressOf(slots, 0), 0, 4 * (mask + 1));
  for (let label = 0; label < count; label++) {
    let slot = hashes[label] & mask;
    while (slots[slot] !== 0) slot = (slot + 1) & mask;
    slots[slot] = label + 1;
  }
}

function hashOf(start: usize, size: i32): i32 {
  let hash = u64(size);
  for (let at = 0; at < size; at += 8) {
    hash = (hash ^ wordAt(start + at, size - at)) * 0x9e3779b97f4a7c15;
    hash ^= hash >>> 32;
  }
  return i32((hash * 0x9e3779b97f4a7c15) >>> 32);
}

function areEqual(bytes: Bytes, offsets: Ints, a: i32, b: i32): bool {
  const size = offsets[a + 1] - offsets[a];
  if (size !== offsets[b + 1] - offsets[b]) return false;
  const first = addressOf(bytes, offsets[a]);
  const second = addressOf(bytes, offsets[b]);
  for (let at = 0; at < size; at += 8)
    if (wordAt(first + at, size - at) !== wordAt(second + at, size - at)) return false;
  return true;
}

/** Eight bytes, or the one or more that are `left`. */
function wordAt(address: usize, left: i32): u64 {
  return load<u64>(address) << (8 * max(0, 8 - left));
}

/** Compares the texts at `codes` with `other`, by their bytes. Each result is the first, second or third of `outcomes`. */
export function compareWithText(
  bytes: Bytes,
  offsets: Ints,
  codes: Ints,
  count: i32,
  other: Bytes,
  otherSize: i32,
  outcomes: Doubles,
  results: Out<Doubles>,
): void {
  for (let row = 0; row < count; row++) {
    const from = offsets[codes[row]];
    const size = offsets[codes[row] + 1] - from;
    const common = min(size, otherSize);
    let at = 0;
    for (let same = 16; same === 16 && at < common; at += same)
      same = ctz(~i8x16.bitmask(i8x16.eq(vectorAt(bytes, from + at), vectorAt(other, at))));
    const order = at < common ? i32(bytes[from + at]) - i32(other[at]) : size - otherSize;
    results[row] = outcomes[1 + i32(order > 0) - i32(order < 0)];
  }
}
