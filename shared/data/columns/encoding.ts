/**
 * Tables in our own messages and files, whose readers know the types. Each column goes as it is held, so that writing
 * is one copy, and reading numbers is none. All is little-endian, and each part is padded to eight bytes:
 *
 *     header    u32 rows, u32 columns, and for each column its u32 flags
 *     numbers   f64 values, and if `WIDE` their f64 low parts
 *     strings   u32 end of each in the text, and the text as UTF-8
 *     NULLs     after either, if `NULLABLE`: a byte for each row
 */
import { sumOf } from "../../base/collections.ts";
import { type Column, numberColumn, stringColumn } from "./column.ts";
import type { Table } from "./table.ts";

export type TableBytes = Uint8Array;

const [STRINGS, WIDE, NULLABLE] = [1, 2, 4];

/** Bytes that lie end to end. A number stands for that many zeros. */
type Part = readonly (ArrayBufferView | number)[];

export function encodeTable(table: Table): TableBytes {
  return encodeTables([table]);
}

/** One or more tables with the same columns as one, after the bytes of `lead`, each of which is padded too. */
export function encodeTables(tables: readonly Table[], lead: readonly ArrayBufferView[] = []): TableBytes {
  const header = new Uint32Array(2 + tables[0].columns.length);
  header.set([sumOf(tables, ({ length }) => length), header.length - 2]);
  const parts: Part[] = [...lead, header].map((bytes) => [bytes]);
  for (let index = 0; index < header[1]; index++) {
    const columns = tables.map((table) => table.columns[index]);
    if (columns[0].kind === "string") {
      header[2 + index] |= STRINGS;
      parts.push(...textParts(columns.flatMap((column) => (column.kind === "string" ? [column.values] : []))));
    } else {
      parts.push(columns.map((column) => (column.kind === "number" ? column.values : 0)));
    }
    if (columns.some(({ low }) => low)) {
      header[2 + index] |= WIDE;
      parts.push(columns.map(({ low, values }) => low ?? 8 * values.length));
    }
    if (columns.some(({ nulls }) => nulls?.includes(1))) {
      header[2 + index] |= NULLABLE;
      parts.push(columns.map(({ nulls, values }) => nulls ?? values.length));
    }
  }
  return laidOut(parts);
}

/** The numbers may share memory with `bytes`. */
export function decodeTable(bytes: TableBytes): Table {
  const { buffer, byteOffset } = viewable(bytes);
  let end = byteOffset;
  const next = (size: number): number => (end += padded(size)) - padded(size);
  const [length, count] = new Uint32Array(buffer, next(8), 2);
  const numbers = (): Float64Array => new Float64Array(buffer, next(8 * length), length);
  const columns = Array.from(new Uint32Array(buffer, next(4 * count), count), (flags): Column => {
    const nulls = (): Uint8Array | null => (flags & NULLABLE ? new Uint8Array(buffer, next(length), length) : null);
    if (!(flags & STRINGS)) {
      const [values, low] = [numbers(), flags & WIDE ? numbers() : null];
      return numberColumn(values, nulls(), low);
    }
    const ends = new Uint32Array(buffer, next(4 * length), length);
    const size = ends.at(-1) ?? 0;
    return stringColumn(stringsIn(Buffer.from(buffer, next(size), size), ends), nulls()?.slice());
  });
  return { columns, length };
}

const FEWEST_SHARED_BYTES = 2 ** 14;

/**
 * `bytes`, or a copy of them, aligned so that numbers can be read in place. Short ones are always copied: otherwise
 * they would keep a whole message in memory whenever they happened to be aligned in it.
 */
export function viewable(bytes: Uint8Array): Uint8Array {
  return bytes.byteOffset % 8 === 0 && bytes.length >= FEWEST_SHARED_BYTES ? bytes : new Uint8Array(bytes);
}

export function padded(bytes: number): number {
  return Math.ceil(bytes / 8) * 8;
}

function laidOut(parts: readonly Part[]): Uint8Array {
  const sizeOf = (piece: Part[number]): number => (typeof piece === "number" ? piece : piece.byteLength);
  const all = Buffer.allocUnsafeSlow(sumOf(parts, (part) => padded(sumOf(part, sizeOf))));
  const bytes = new Uint8Array(all.buffer);
  let at = 0;
  for (const part of parts) {
    for (const piece of part) {
      if (typeof piece === "number") bytes.fill(0, at, at + piece);
      else bytes.set(new Uint8Array(piece.buffer, piece.byteOffset, piece.byteLength), at);
      at += sizeOf(piece);
    }
    while (at % 8 !== 0) bytes[at++] = 0;
  }
  return bytes;
}

function textParts(lists: readonly (readonly string[])[]): Part[] {
  const ends = new Uint32Array(sumOf(lists, ({ length }) => length));
  let [row, end] = [0, 0];
  const texts = lists.map((strings) => {
    const joined = strings.join("");
    const text = Buffer.from(joined);
    const isAscii = text.length === joined.length;
    for (const string of strings) ends[row++] = end += isAscii ? string.length : Buffer.byteLength(string);
    return text;
  });
  return [[ends], texts];
}

function stringsIn(text: Buffer, ends: Uint32Array): string[] {
  const whole = text.toString();
  const isAscii = whole.length === text.length;
  const strings = new Array<string>(ends.length);
  for (let row = 0, start = 0; row < ends.length; start = ends[row++])
    strings[row] = isAscii ? whole.slice(start, ends[row]) : text.toString("utf8", start, ends[row]);
  return strings;
}
