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
import { bytesIn } from "../../base/bytes.ts";
import { fail } from "../../base/errors.ts";
import { kernels } from "../../base/kernels.ts";
import { blank, inWorkspace } from "../../base/workspace.ts";
import { type Column, codedColumn, numberColumn, type StringColumn, trimmed } from "./column.ts";
import { endsOfIntegers } from "./ends.ts";
import { allRows, isInOrder, sharedRows } from "./rows.ts";
import { countOfTexts } from "./texts.ts";

/** Names this layout in the media types that carry it. It is raised with each change to the layout. */
export const PACKING_VERSION = 1;

const [STRINGS, WIDE, NULLABLE, IN_ORDER] = [1, 2, 4, 8];
const [FLOATS, DOUBLES] = [-4, -8];
const FORMS = [0, 1, 2, 4, FLOATS, DOUBLES];

interface List {
  readonly form: number;
  readonly base: number;
  readonly items: Uint8Array;
}

/** The parts of a packed column. Some share memory with `column`. */
export function packColumn(column: Column): ArrayBufferView[] {
  const nulls = column.nulls?.includes(1) ? [bitsOf(column.nulls)] : [];
  const flags = (column.low ? WIDE : 0) | (nulls.length > 0 ? NULLABLE : 0);
  if (column.kind === "string") return packStrings(trimmed(column), flags | STRINGS, nulls);
  const [values, low] = [inWorkspace(column.values), column.low];
  const integers = asIntegers(values, low);
  const lists = integers
    ? [integers]
    : [asFloating(values), ...(low ? [asIntegers(low, null) ?? asFloating(low)] : [])];
  return [Uint32Array.of(flags, 0), ...nulls, ...lists.flatMap(partsOf)];
}

/** All its `rows`, or some `picks` of them. `bytes` must begin at a multiple of eight. Doubles and texts share its memory. */
export function unpackColumn(bytes: Uint8Array, rows: number, picks?: Int32Array): Column {
  const reader = new PartReader(bytes);
  const length = picks?.length ?? rows;
  const nextList = (): List => (picks ? picked(reader.nextList(rows), picks) : reader.nextList(rows));
  const [flags, count] = reader.next(Uint32Array, 2);
  const nulls =
    flags & NULLABLE ? flagsOf(reader.next(Uint8Array, Math.ceil(rows / 8)), picks ?? sharedRows(rows)) : null;
  if (flags & STRINGS) {
    if (count > rows) fail("corrupt", "a packed column has more texts than rows");
    const codes = flags & IN_ORDER ? (picks ?? allRows(rows)) : codesOf(nextList(), length);
    const lengths = codesOf(reader.nextList(count), count);
    const offsets = blank(Int32Array, count + 1);
    kernels.offsetsOf(lengths, count, offsets);
    const { buffer, byteOffset } = reader.next(Uint8Array, offsets[count]);
    return codedColumn({ bytes: Buffer.from(buffer, byteOffset, offsets[count]), offsets }, codes, nulls);
  }
  const list = nextList();
  if (!(flags & WIDE)) return numberColumn(numbersOf(list, length), nulls);
  if (list.form < 0) return numberColumn(numbersOf(list, length), nulls, numbersOf(nextList(), length));
  const low = blank(Float64Array, length);
  return numberColumn(numbersOf(list, length, low), nulls, low);
}

export function padded(bytes: number): number {
  return Math.ceil(bytes / 8) * 8;
}

function packStrings({ codes, texts }: StringColumn, flags: number, nulls: ArrayBufferView[]): ArrayBufferView[] {
  const { bytes, offsets } = texts;
  const count = countOfTexts(texts);
  const lengths = blank(Int32Array, count);
  const lengthBits = kernels.lengthsOf(offsets, count, lengths);
  const hasCodes = !isInOrder(codes);
  return [
    Uint32Array.of(flags | (hasCodes ? 0 : IN_ORDER), count),
    ...nulls,
    ...(hasCodes ? partsOf(asCounts(codes, count - 1)) : []),
    ...partsOf(asCounts(lengths, lengthBits)),
    bytes.subarray(offsets[0], offsets[count]),
  ];
}

function partsOf({ form, base, items }: List): ArrayBufferView[] {
  return [Float64Array.of(form, base), items];
}

/** Undefined unless all are integers that lie within 2^32 of each other. */
function asIntegers(values: Float64Array, low: Float64Array | null): List | undefined {
  const ends = endsOfIntegers(values);
  if (!ends) return undefined;
  // A low part is at most 512 either way, and 64-bit integers have doubles at least every 1,024.
  const margin = low ? 1024 : 0;
  const base = ends.least - margin;
  const span = ends.most - base + margin;
  if (!(span < 2 ** 32) || ends.least - base !== margin) return undefined;
  const form = formFor(span);
  const items = blank(Uint8Array, form * values.length);
  if (form > 0) kernels.packOffsets(values, low, values.length, base, form, items);
  return { form, base, items };
}

/** None of them has more bits than `most`. */
function asCounts(counts: Int32Array, most: number): List {
  const form = formFor(most);
  const items = blank(Uint8Array, form * counts.length);
  if (form > 0) kernels.packCounts(counts, counts.length, form, items);
  return { form, base: 0, items };
}

function formFor(most: number): number {
  return most === 0 ? 0 : most < 2 ** 8 ? 1 : most < 2 ** 16 ? 2 : 4;
}

function asFloating(values: Float64Array): List {
  const items = blank(Uint8Array, 4 * values.length);
  return kernels.packFloats(values, values.length, items)
    ? { form: FLOATS, base: 0, items }
    : { form: DOUBLES, base: 0, items: bytesIn(values) };
}

/** For a list of integers, it also fills `low`. */
function numbersOf({ form, base, items }: List, length: number, low: Float64Array | null = null): Float64Array {
  if (form === DOUBLES) return new Float64Array(items.buffer, items.byteOffset, length);
  const values = blank(Float64Array, length);
  if (form === FLOATS) kernels.unpackFloats(items, length, values);
  else kernels.unpackOffsets(items, length, base, form, values, low);
  return values;
}

function codesOf({ form, items }: List, length: number): Int32Array {
  if (form < 0) fail("corrupt", "a packed list of counts has fractions");
  const codes = blank(Int32Array, length);
  kernels.unpackCounts(items, length, form, codes);
  return codes;
}

function bitsOf(flags: Uint8Array): Uint8Array {
  const bits = new Uint8Array(Math.ceil(flags.length / 8));
  for (let row = 0; row < flags.length; row++) bits[row >> 3] |= flags[row] << (row & 7);
  return bits;
}

function flagsOf(bits: Uint8Array, rows: Int32Array): Uint8Array {
  const flags = new Uint8Array(rows.length);
  for (let i = 0; i < rows.length; i++) flags[i] = (bits[rows[i] >> 3] >> (rows[i] & 7)) & 1;
  return flags;
}

function picked(list: List, picks: Int32Array): List {
  const size = Math.abs(list.form);
  const items = new Uint8Array(size * picks.length);
  for (let i = 0, at = 0; i < picks.length; i++)
    for (let from = size * picks[i], end = from + size; from < end; from++) items[at++] = list.items[from];
  return { ...list, items };
}

type ItemsType<T> = { new (buffer: ArrayBufferLike, byteOffset: number, length: number): T };

/** Views the padded parts of some bytes, one after another. */
export class PartReader {
  private at = 0;

  constructor(private readonly bytes: Uint8Array) {}

  next<T extends ArrayBufferView>(Type: ItemsType<T>, length: number): T {
    const part = new Type(this.bytes.buffer, this.bytes.byteOffset + this.at, length);
    if (this.at + part.byteLength > this.bytes.length) fail("corrupt", "a packed column is cut short");
    this.at += padded(part.byteLength);
    return part;
  }

  nextList(length: number): List {
    const [form, base] = this.next(Float64Array, 2);
    if (!FORMS.includes(form)) fail("corrupt", `a packed list cannot have the form ${form}`);
    return { form, base, items: this.next(Uint8Array, Math.abs(form) * length) };
  }
}

/** The parts end to end, each padded, in memory of their own. */
export function laidOut(parts: readonly ArrayBufferView[]): Uint8Array {
  const bytes = new Uint8Array(Buffer.allocUnsafeSlow(sizeOfParts(parts)).buffer);
  let at = 0;
  for (const part of parts) {
    bytes.set(bytesIn(part), at);
    for (at += part.byteLength; at % 8 !== 0; ) bytes[at++] = 0;
  }
  return bytes;
}

export function sizeOfParts(parts: readonly ArrayBufferView[]): number {
  return parts.reduce((sum, part) => sum + padded(part.byteLength), 0);
}
