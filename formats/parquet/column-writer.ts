/** One column of one row group as its pages: a dictionary if its values repeat much, and one page of all its rows. */
import { crc32 } from "@node-rs/crc32";
import { ByteWriter } from "hyparquet-writer";
import { writePageHeader } from "hyparquet-writer/src/datapage.js";
import type { writeMetadata } from "hyparquet-writer/src/metadata.js";
import { compressSync } from "snappy";
import { sumOf } from "../../shared/base/collections.ts";
import {
  type Column,
  codedColumn,
  type NumberColumn,
  type StringColumn,
  takeColumn,
} from "../../shared/data/columns/column.ts";
import { concatRows, rowsWith, sharedRows } from "../../shared/data/columns/rows.ts";
import { TextTable } from "../../shared/data/columns/text-table.ts";
import { allocateText, copyBytes, type Texts } from "../../shared/data/columns/texts.ts";
import { bitmapOf, int64Of } from "../arrow/to-arrow.ts";
import { fixedTexts, type Stored } from "./encodings.ts";
import { writeRepeats, writeRun } from "./runs.ts";
import { statisticsOf } from "./statistics.ts";

// hyparquet-writer has its own version of hyparquet, and so of these types.
export type RowGroup = Parameters<typeof writeMetadata>[1]["row_groups"][number];
type ColumnMetaData = NonNullable<RowGroup["columns"][number]["meta_data"]>;
type PageHeader = Parameters<typeof writePageHeader>[1];

export type StoredType = "BOOLEAN" | "INT32" | "INT64" | "FLOAT" | "DOUBLE" | "BYTE_ARRAY";

export interface Chunk {
  readonly bytes: readonly Uint8Array[];
  /** Its `data_page_offset` counts from the chunk's first byte, where any dictionary is. */
  readonly metadata: Omit<ColumnMetaData, "path_in_schema">;
}

interface Page {
  readonly header: Uint8Array;
  readonly packed: Uint8Array;
  readonly plainBytes: number;
}

/** A dictionary is given up if nearly all of the first so many values differ. */
const SAMPLE_ROWS = 2048;
const MOST_ENTRIES = 2 ** 15;

export class ColumnWriter {
  /** Every page is put together here, because V8 collects all its garbage for each 64 MB of new buffers. */
  private plain = Buffer.alloc(0);

  /** Only a column that `hasOrder` gets bounds. */
  chunkOf(column: Column, type: StoredType, hasOrder: boolean): Chunk {
    const { length, nulls } = column;
    const present = nulls?.includes(1) ? takeColumn(column, rowsWith(nulls, 0)) : column;
    const levels = nulls && present.length < length ? levelsOf(nulls) : writeRepeats(1, length);
    const { values, dictionary } = present.kind === "string" ? encodedTexts(present) : encodedNumbers(present, type);
    const encoding = dictionary ? "RLE_DICTIONARY" : "PLAIN";
    const bounds = hasOrder ? statisticsOf(dictionary?.texts ?? present) : {};

    const [entries, data] = [
      dictionary &&
        this.pageOf([dictionary.bytes], {
          type: "DICTIONARY_PAGE",
          dictionary_page_header: { num_values: dictionary.count, encoding: "PLAIN" },
        }),
      this.pageOf([bytesIn(Uint32Array.of(levels.length)), levels, ...values], {
        type: "DATA_PAGE",
        data_page_header: {
          num_values: length,
          encoding,
          definition_level_encoding: "RLE",
          repetition_level_encoding: "RLE",
        },
      }),
    ];
    const pages = entries ? [entries, data] : [data];
    return {
      bytes: pages.flatMap(({ header, packed }) => [header, packed]),
      metadata: {
        type,
        codec: "SNAPPY",
        encodings: entries ? ["PLAIN", "RLE", encoding] : ["PLAIN", "RLE"],
        num_values: BigInt(length),
        total_uncompressed_size: BigInt(sumOf(pages, ({ header, plainBytes }) => header.length + plainBytes)),
        total_compressed_size: BigInt(sumOf(pages, ({ header, packed }) => header.length + packed.length)),
        data_page_offset: BigInt(entries ? entries.header.length + entries.packed.length : 0),
        statistics: { ...bounds, null_count: BigInt(length - present.length) },
      },
    };
  }

  private pageOf(
    parts: readonly Uint8Array[],
    kind: Omit<PageHeader, "uncompressed_page_size" | "compressed_page_size">,
  ): Page {
    const plainBytes = sumOf(parts, ({ length }) => length);
    if (this.plain.length < plainBytes) this.plain = Buffer.allocUnsafeSlow(Math.ceil(1.25 * plainBytes));
    let at = 0;
    for (const part of parts) {
      this.plain.set(part, at);
      at += part.length;
    }
    const packed = compressSync(this.plain.subarray(0, plainBytes));
    const writer = new ByteWriter();
    const sizes = { uncompressed_page_size: plainBytes, compressed_page_size: packed.length };
    writePageHeader(writer, { ...kind, ...sizes, crc: crc32(packed) | 0 });
    return { header: writer.getBytes(), packed, plainBytes };
  }
}

function levelsOf(nulls: Uint8Array): Buffer {
  const levels = new Int32Array(nulls.length);
  for (let row = 0; row < levels.length; row++) levels[row] = 1 - nulls[row];
  return writeRun(levels, 1);
}

interface Encoded {
  readonly values: readonly Uint8Array[];
  /** A dictionary of strings also has its entries as a column. */
  readonly dictionary?: { readonly bytes: Uint8Array; readonly count: number; readonly texts?: Column };
}

function encodedTexts({ texts, codes }: StringColumn): Encoded {
  const repeats = repeatsIn(codes.length, (from, to) => [texts, codes.subarray(from, to)]);
  if (!repeats) return { values: [withLengths(texts, codes)] };
  const { entries, count, values } = repeats;
  const all = sharedRows(count);
  return { values, dictionary: { bytes: withLengths(entries, all), count, texts: codedColumn(entries, all) } };
}

function encodedNumbers(column: NumberColumn, type: StoredType): Encoded {
  if (type === "BOOLEAN") return { values: [bitmapOf(column.values, 1)] };
  const numbers = storedNumbers(column, type);
  // Numbers are compared by their bytes too, which keeps 0 and −0 apart.
  const repeats = repeatsIn(column.length, (from, to) => [
    fixedTexts(bytesIn(numbers.subarray(from, to)), numbers.BYTES_PER_ELEMENT),
    sharedRows(to - from),
  ]);
  if (!repeats) return { values: [bytesIn(numbers)] };
  return { values: repeats.values, dictionary: { bytes: repeats.entries.bytes, count: repeats.count } };
}

function storedNumbers(column: NumberColumn, type: StoredType): Exclude<Stored, Texts> {
  if (type === "INT32") return new Int32Array(column.values);
  if (type === "FLOAT") return new Float32Array(column.values);
  return type === "INT64" ? int64Of(column) : column.values;
}

function bytesIn({ buffer, byteOffset, byteLength }: ArrayBufferView): Buffer {
  return Buffer.from(buffer, byteOffset, byteLength);
}

/**
 * Each distinct value once, and the rows' keys as a page holds them. Undefined if that would not pay. `bytesOf` gives
 * some rows as texts and their places among those.
 */
function repeatsIn(
  rows: number,
  bytesOf: (from: number, to: number) => [Texts, Int32Array],
): { entries: Texts; count: number; values: Uint8Array[] } | undefined {
  const table = new TextTable();
  const keys: Int32Array[] = [];
  for (let from = 0; from < rows; from += SAMPLE_ROWS) {
    keys.push(table.numbersOf(codedColumn(...bytesOf(from, Math.min(rows, from + SAMPLE_ROWS))), true));
    if (table.size > (from === 0 ? 0.9 * SAMPLE_ROWS : MOST_ENTRIES)) return undefined;
  }
  if (2 * table.size >= rows) return undefined;
  const bitWidth = Math.max(1, 32 - Math.clz32(table.size - 1));
  const values = [Uint8Array.of(bitWidth), writeRun(concatRows(keys), bitWidth)];
  return { entries: table.texts, count: table.size, values };
}

/** Each of the `picks` among the texts, after its length. */
function withLengths({ bytes, offsets }: Texts, picks: Int32Array): Buffer {
  let size = 4 * picks.length;
  for (let i = 0; i < picks.length; i++) size += offsets[picks[i] + 1] - offsets[picks[i]];
  const plain = allocateText(size);
  const view = new DataView(plain.buffer, plain.byteOffset, size);
  for (let i = 0, at = 0; i < picks.length; i++) {
    const from = offsets[picks[i]];
    const to = offsets[picks[i] + 1];
    view.setInt32(at, to - from, true);
    copyBytes(bytes, from, to, plain, at + 4);
    at += 4 + to - from;
  }
  return plain;
}
