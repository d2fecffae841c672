/** One column of one row group as its pages: a dictionary if its values repeat much, and one page of all its rows. */
import { crc32 } from "node:zlib";
import { ByteWriter } from "hyparquet-writer";
import { writePageHeader } from "hyparquet-writer/src/datapage.js";
import type { writeMetadata } from "hyparquet-writer/src/metadata.js";
import { compress } from "snappy";
import { sumOf } from "../../shared/base/collections.ts";
import { type Column, type NumberColumn, takeColumn } from "../../shared/data/columns/column.ts";
import { concatRows, rowsWith, sharedRows } from "../../shared/data/columns/rows.ts";
import { TextTable } from "../../shared/data/columns/text-table.ts";
import { allocateText, copyBytes, countOfTexts, type Texts } from "../../shared/data/columns/texts.ts";
import { bitmapOf, int64Of } from "../arrow/to-arrow.ts";
import { fixedTexts } from "./encodings.ts";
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

/** The pages are compressed on other threads, so the caller can go on to the next column. */
export async function writeChunk(column: Column, type: StoredType, hasOrder: boolean): Promise<Chunk> {
  const { length, nulls } = column;
  const present = nulls?.includes(1) ? takeColumn(column, rowsWith(nulls, 0)) : column;
  const levels = nulls && present.length < length ? levelsOf(nulls) : writeRepeats(1, length);
  const { values, dictionary } = encoded(present, type);
  const encoding = dictionary ? "RLE_DICTIONARY" : "PLAIN";
  const bounds = hasOrder ? statisticsOf(present) : {};

  const [entries, data] = await Promise.all([
    dictionary &&
      pageOf(dictionary.bytes, {
        type: "DICTIONARY_PAGE",
        dictionary_page_header: { num_values: dictionary.count, encoding: "PLAIN" },
      }),
    pageOf(Buffer.concat([bytesIn(Uint32Array.of(levels.length)), levels, ...values]), {
      type: "DATA_PAGE",
      data_page_header: {
        num_values: length,
        encoding,
        definition_level_encoding: "RLE",
        repetition_level_encoding: "RLE",
      },
    }),
  ]);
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

function levelsOf(nulls: Uint8Array): Buffer {
  const levels = new Int32Array(nulls.length);
  for (let row = 0; row < levels.length; row++) levels[row] = 1 - nulls[row];
  return writeRun(levels, 1);
}

async function pageOf(
  plain: Uint8Array,
  kind: Omit<PageHeader, "uncompressed_page_size" | "compressed_page_size">,
): Promise<Page> {
  const packed = await compress(plain);
  const writer = new ByteWriter();
  const sizes = { uncompressed_page_size: plain.length, compressed_page_size: packed.length };
  writePageHeader(writer, { ...kind, ...sizes, crc: crc32(packed) | 0 });
  return { header: writer.getBytes(), packed, plainBytes: plain.length };
}

function encoded(
  column: Column,
  type: StoredType,
): { values: Uint8Array[]; dictionary?: { bytes: Uint8Array; count: number } } {
  if (column.kind === "number" && type === "BOOLEAN") return { values: [bitmapOf(column.values, 1)] };
  // Numbers are compared by their bytes too, which keeps 0 and −0 apart.
  const texts = column.kind === "string" ? column.texts : numberBytes(column, type);
  const codes = column.kind === "string" ? column.codes : sharedRows(column.length);
  const repeats = repeatsIn(texts, codes);
  if (!repeats) return { values: [column.kind === "string" ? withLengths(texts, codes) : texts.bytes] };
  const { entries, keys } = repeats;
  const count = countOfTexts(entries);
  const bitWidth = Math.max(1, 32 - Math.clz32(count - 1));
  return {
    values: [Uint8Array.of(bitWidth), writeRun(keys, bitWidth)],
    dictionary: { bytes: column.kind === "string" ? withLengths(entries, sharedRows(count)) : entries.bytes, count },
  };
}

function numberBytes(column: NumberColumn, type: StoredType): Texts {
  if (type === "INT32") return fixedTexts(bytesIn(new Int32Array(column.values)), 4);
  if (type === "FLOAT") return fixedTexts(bytesIn(new Float32Array(column.values)), 4);
  return fixedTexts(bytesIn(type === "INT64" ? int64Of(column) : column.values), 8);
}

function bytesIn({ buffer, byteOffset, byteLength }: ArrayBufferView): Buffer {
  return Buffer.from(buffer, byteOffset, byteLength);
}

/** Each distinct text once, and each row's place among those. Undefined if that would not pay. */
function repeatsIn(texts: Texts, codes: Int32Array): { entries: Texts; keys: Int32Array } | undefined {
  const table = new TextTable();
  const parts: Int32Array[] = [];
  for (let from = 0; from < codes.length; from += SAMPLE_ROWS) {
    parts.push(table.numbersOf(texts, codes.subarray(from, from + SAMPLE_ROWS), true));
    if (table.size > (from === 0 ? 0.9 * SAMPLE_ROWS : MOST_ENTRIES)) return undefined;
  }
  return 2 * table.size < codes.length ? { entries: table.texts, keys: concatRows(parts) } : undefined;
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
