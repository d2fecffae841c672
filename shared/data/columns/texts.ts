/**
 * A list of texts as UTF-8, end to end. They lie outside V8's heap, and become JavaScript strings only where a value
 * is shown or a rare function needs one. `"g", "", "ré"` is:
 *
 *     bytes     67 72 c3 a9
 *     offsets   0 1 1 4
 */
import { bytesIn } from "../../base/bytes.ts";
import { isWorthKernel, kernels } from "../../base/kernels.ts";
import { checkLimit } from "../../base/limits.ts";
import { blank } from "../../base/workspace.ts";
import type { Labels } from "./labels.ts";
import { shift } from "./rows.ts";

export interface Texts {
  readonly bytes: Buffer;
  /** Text i is the bytes from `offsets[i]` up to `offsets[i + 1]`. */
  readonly offsets: Int32Array;
}

export interface CodedTexts {
  /** Each row's place in `texts`. A row that is NULL has the empty text. */
  readonly codes: Int32Array;
  /** It may have a text twice, and texts that no row has. */
  readonly texts: Texts;
  readonly nulls: Uint8Array | null;
}

/** A loop copies this many bytes sooner than a call into Node.js. */
const SHORT_BYTES = 48;

export function countOfTexts({ offsets }: Texts): number {
  return offsets.length - 1;
}

/** Room for the bytes of some texts, whose offsets must fit 31 bits. */
export function allocateText(bytes: number): Buffer {
  checkLimit(bytes, "columnTextBytes", "the size in bytes of one column's texts in a step of work");
  return bytesIn(blank(Uint8Array, bytes));
}

export function textsOf(strings: readonly string[]): Texts {
  const offsets = new Int32Array(strings.length + 1);
  let characters = 0;
  for (let i = 0; i < strings.length; i++) offsets[i + 1] = characters += strings[i].length;
  // Most texts are short and ASCII. Those are encoded in one call.
  const joined = characters < 2 ** 26 ? strings.join("") : undefined;
  const isAscii = joined !== undefined && Buffer.byteLength(joined) === characters;
  const bytes = allocateText(isAscii ? characters : strings.reduce((sum, text) => sum + Buffer.byteLength(text), 0));
  if (isAscii) bytes.write(joined, "latin1");
  else for (let i = 0; i < strings.length; i++) offsets[i + 1] = offsets[i] + bytes.write(strings[i], offsets[i]);
  return { bytes, offsets };
}

export function textAt({ bytes, offsets }: Texts, index: number): string {
  return bytes.toString("utf8", offsets[index], offsets[index + 1]);
}

/** The bytes of the given texts together. */
export function sizeOfTexts({ offsets }: Texts, picks: Int32Array): number {
  if (isWorthKernel(picks.length, offsets)) return kernels.sizeOfTexts(offsets, picks, picks.length);
  let size = 0;
  for (let i = 0; i < picks.length; i++) size += offsets[picks[i] + 1] - offsets[picks[i]];
  return size;
}

/** A copy of the given texts, in the given order. */
export function takeTexts(texts: Texts, picks: Int32Array): Texts {
  const { bytes, offsets } = texts;
  const taken = allocateText(sizeOfTexts(texts, picks));
  const ends = blank(Int32Array, picks.length + 1);
  const areShort = bytes.length + taken.length <= SHORT_BYTES * (offsets.length + picks.length);
  if (areShort && isWorthKernel(picks.length, offsets)) {
    kernels.takeTexts(bytes, offsets, picks, picks.length, taken, ends);
  } else {
    ends[0] = 0;
    for (let i = 0; i < picks.length; i++) {
      const from = offsets[picks[i]];
      const to = offsets[picks[i] + 1];
      copyBytes(bytes, from, to, taken, ends[i]);
      ends[i + 1] = ends[i] + to - from;
    }
  }
  return { bytes: taken, offsets: ends };
}

/** Equal texts get one label, and no others do. */
export function labelTexts(texts: Texts): Labels {
  const count = countOfTexts(texts);
  const [labels, firsts] = [blank(Int32Array, count), blank(Int32Array, count)];
  const found = kernels.labelTexts(texts.bytes, texts.offsets, count, 4 * count, 16 * count + 64, labels, firsts);
  return { labels, firsts: firsts.subarray(0, found) };
}

export function concatTexts(parts: readonly Texts[]): Texts {
  const ends = blank(
    Int32Array,
    parts.reduce((sum, part) => sum + countOfTexts(part), 1),
  );
  const all = allocateText(parts.reduce((sum, { offsets }) => sum + offsets[offsets.length - 1] - offsets[0], 0));
  let [count, size] = [0, 0];
  for (const { bytes, offsets } of parts) {
    const own = ends.subarray(count, count + offsets.length);
    own.set(offsets);
    shift(own, size - offsets[0]);
    size += bytes.copy(all, size, offsets[0], offsets[offsets.length - 1]);
    count += offsets.length - 1;
  }
  ends[count] = size;
  return { bytes: all, offsets: ends };
}

export function copyBytes(source: Buffer, from: number, to: number, target: Buffer, start: number): void {
  if (to - from > SHORT_BYTES) source.copy(target, start, from, to);
  else for (let at = from, next = start; at < to; at++) target[next++] = source[at];
}

/** By their bytes, which is also the order of their code points. */
export function compareTexts(a: Texts, i: number, b: Texts, j: number): number {
  const aStart = a.offsets[i];
  const bStart = b.offsets[j];
  const aLength = a.offsets[i + 1] - aStart;
  const bLength = b.offsets[j + 1] - bStart;
  const common = Math.min(aLength, bLength);
  for (let at = 0; at < common; at++) {
    if (at === SHORT_BYTES) return a.bytes.compare(b.bytes, bStart, bStart + bLength, aStart, aStart + aLength);
    const order = a.bytes[aStart + at] - b.bytes[bStart + at];
    if (order !== 0) return order;
  }
  return aLength - bLength;
}
