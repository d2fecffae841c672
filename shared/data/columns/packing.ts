/**
 * A column as it is stored and sent: each number in the fewest whole bytes that hold all the column's values. That
 * follows from the values and not from the declared type, so a type can widen without a column being rewritten.
 * The ids 1237645879551066262, …269 and …276 take three bytes beside their base.
 *
 * All is little-endian, and each part is padded to eight bytes.
 *
 *     column    u32 flags, u32 count of texts; a bit for each row if `NULLABLE`; then
 *       numbers   its values as a list; if `WIDE` and that list is not of integers, a second list of the low parts
 *       strings   a list of codes unless they are `IN_ORDER`, a list of the texts' lengths, and the texts
 *     list      f64 form, f64 base, and the items
 *
 * A form of 0, 1, 2 or 4 is the size of an item: an unsigned integer, which is added to the base. The other forms are
 * `FLOATS` and `DOUBLES`.
 */
import { type Column, codedColumn, numberColumn, type StringColumn, trimmed } from "./column.ts";
import { allRows, isInOrder } from "./rows.ts";
import { countOfTexts } from "./texts.ts";

const [STRINGS, WIDE, NULLABLE, IN_ORDER] = [1, 2, 4, 8];
const [FLOATS, DOUBLES] = [-4, -8];
const NO_ITEMS = new Uint8Array(0);

type Items = Uint8Array | Uint16Array | Uint32Array | Float32Array | Float64Array;

interface List {
  readonly form: number;
  readonly base: number;
  readonly items: Items;
}

/** The parts of a packed column. Some share memory with `column`. */
export function packColumn(column: Column): ArrayBufferView[] {
  const nulls = column.nulls?.includes(1) ? [bitsOf(column.nulls)] : [];
  const flags = (column.low ? WIDE : 0) | (nulls.length > 0 ? NULLABLE : 0);
  if (column.kind === "string") return packStrings(trimmed(column), flags | STRINGS, nulls);
  const { values, low } = column;
  const integers = asIntegers(values, low);
  const lists = integers
    ? [integers]
    : [asFloating(values), ...(low ? [asIntegers(low, null) ?? asFloating(low)] : [])];
  return [Uint32Array.of(flags, 0), ...nulls, ...lists.flatMap(partsOf)];
}

/** `bytes` must begin at a multiple of eight. Doubles and texts share its memory. */
export function unpackColumn(bytes: Uint8Array, length: number): Column {
  const reader = new PartReader(bytes);
  const [flags, count] = reader.next(Uint32Array, 2);
  const nulls = flags & NULLABLE ? flagsOf(reader.next(Uint8Array, Math.ceil(length / 8)), length) : null;
  if (flags & STRINGS) {
    const codes = flags & IN_ORDER ? allRows(length) : codesOf(reader.nextList(length), length);
    const lengths = codesOf(reader.nextList(count), count);
    const offsets = new Int32Array(count + 1);
    for (let i = 0; i < count; i++) offsets[i + 1] = offsets[i] + lengths[i];
    const { buffer, byteOffset } = reader.next(Uint8Array, offsets[count]);
    return codedColumn({ bytes: Buffer.from(buffer, byteOffset, offsets[count]), offsets }, codes, nulls);
  }
  const list = reader.nextList(length);
  const values = numbersOf(list, length);
  if (!(flags & WIDE)) return numberColumn(values, nulls);
  if (list.form < 0) return numberColumn(values, nulls, numbersOf(reader.nextList(length), length));
  const low = numbersOf({ ...list, base: 0 }, length);
  for (let row = 0; row < length; row++) low[row] += list.base - values[row];
  return numberColumn(values, nulls, low);
}

export function padded(bytes: number): number {
  return Math.ceil(bytes / 8) * 8;
}

function packStrings({ codes, texts }: StringColumn, flags: number, nulls: ArrayBufferView[]): ArrayBufferView[] {
  const { bytes, offsets } = texts;
  const count = countOfTexts(texts);
  const lengths = new Int32Array(count);
  for (let i = 0; i < count; i++) lengths[i] = offsets[i + 1] - offsets[i];
  const hasCodes = !isInOrder(codes);
  return [
    Uint32Array.of(flags | (hasCodes ? 0 : IN_ORDER), count),
    ...nulls,
    ...(hasCodes ? [codes, lengths] : [lengths]).map(asCounts).flatMap(partsOf),
    bytes.subarray(offsets[0], offsets[count]),
  ];
}

function partsOf({ form, base, items }: List): ArrayBufferView[] {
  return [Float64Array.of(form, base), items];
}

/** Undefined unless all are integers that lie within 2^32 of each other. */
function asIntegers(values: Float64Array, low: Float64Array | null): List | undefined {
  let least = values[0] ?? 0;
  let most = least;
  for (let row = 0; row < values.length; row++) {
    const value = values[row];
    if (Math.floor(value) !== value || (value === 0 && 1 / value < 0)) return undefined;
    if (value < least) least = value;
    if (value > most) most = value;
  }
  // A low part is at most 512 either way, and 64-bit integers have doubles at least every 1,024.
  const margin = low ? 1024 : 0;
  const base = least - margin;
  const span = most - base + margin;
  if (!(span < 2 ** 32) || least - base !== margin) return undefined;
  const offsets = new Int32Array(span === 0 ? 0 : values.length);
  for (let row = 0; row < offsets.length; row++) offsets[row] = values[row] - base + (low === null ? 0 : low[row]);
  return narrowed(offsets, base, span);
}

function asCounts(counts: Int32Array): List {
  let bits = 0;
  for (let i = 0; i < counts.length; i++) bits |= counts[i];
  return narrowed(counts, 0, bits);
}

function narrowed(offsets: Int32Array, base: number, most: number): List {
  if (most === 0) return { form: 0, base, items: NO_ITEMS };
  if (most < 2 ** 8) return { form: 1, base, items: new Uint8Array(offsets) };
  if (most < 2 ** 16) return { form: 2, base, items: new Uint16Array(offsets) };
  return { form: 4, base, items: new Uint32Array(offsets.buffer, offsets.byteOffset, offsets.length) };
}

function asFloating(values: Float64Array): List {
  for (let row = 0; row < values.length; row++)
    if (Math.fround(values[row]) !== values[row] && !Number.isNaN(values[row]))
      return { form: DOUBLES, base: 0, items: values };
  return { form: FLOATS, base: 0, items: new Float32Array(values) };
}

function numbersOf({ form, base, items }: List, length: number): Float64Array {
  if (items instanceof Float64Array) return items;
  if (form === 0) return new Float64Array(length).fill(base);
  const values = new Float64Array(items);
  if (base !== 0) for (let row = 0; row < length; row++) values[row] += base;
  return values;
}

function codesOf({ form, items }: List, length: number): Int32Array {
  return form === 0 ? new Int32Array(length) : new Int32Array(items);
}

function bitsOf(flags: Uint8Array): Uint8Array {
  const bits = new Uint8Array(Math.ceil(flags.length / 8));
  for (let row = 0; row < flags.length; row++) bits[row >> 3] |= flags[row] << (row & 7);
  return bits;
}

function flagsOf(bits: Uint8Array, length: number): Uint8Array {
  const flags = new Uint8Array(length);
  for (let row = 0; row < length; row++) flags[row] = (bits[row >> 3] >> (row & 7)) & 1;
  return flags;
}

type ItemsType<T> = { new (buffer: ArrayBufferLike, byteOffset: number, length: number): T };
const ITEMS_OF_FORM: Record<number, ItemsType<Items>> = {
  0: Uint8Array,
  1: Uint8Array,
  2: Uint16Array,
  4: Uint32Array,
  [FLOATS]: Float32Array,
  [DOUBLES]: Float64Array,
};

/** Views the padded parts of some bytes, one after another. */
export class PartReader {
  private at = 0;

  constructor(private readonly bytes: Uint8Array) {}

  next<T extends ArrayBufferView>(Type: ItemsType<T>, length: number): T {
    const part = new Type(this.bytes.buffer, this.bytes.byteOffset + this.at, length);
    this.at += padded(part.byteLength);
    return part;
  }

  nextList(length: number): List {
    const [form, base] = this.next(Float64Array, 2);
    return { form, base, items: this.next(ITEMS_OF_FORM[form], form === 0 ? 0 : length) };
  }
}

/** The parts end to end, each padded. */
export function laidOut(parts: readonly ArrayBufferView[]): Uint8Array {
  const bytes = new Uint8Array(Buffer.allocUnsafeSlow(sizeOfParts(parts)).buffer);
  let at = 0;
  for (const part of parts) {
    bytes.set(new Uint8Array(part.buffer, part.byteOffset, part.byteLength), at);
    for (at += part.byteLength; at % 8 !== 0; ) bytes[at++] = 0;
  }
  return bytes;
}

export function sizeOfParts(parts: readonly ArrayBufferView[]): number {
  return parts.reduce((sum, part) => sum + padded(part.byteLength), 0);
}
