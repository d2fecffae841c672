/** One column of one row group as its pages: a dictionary if its values repeat much, and one page of all its rows. */
import { crc32 } from "@node-rs/crc32";
import { ByteWriter } from "hyparquet-writer";
import { writePageHeader } from "hyparquet-writer/src/datapage.js";
import type { writeMetadata } from "hyparquet-writer/src/metadata.js";
import { compressSync } from "snappy";
import { bytesIn } from "../../shared/base/bytes.ts";
import { sumOf } from "../../shared/base/collections.ts";
import { kernels } from "../../shared/base/kernels.ts";
import { blank } from "../../shared/base/workspace.ts";
import {
  asNumbers,
  type Column,
  codedColumn,
  type NumberColumn,
  type StringColumn,
  sliceColumn,
  takeColumn,
  withDictionary,
} from "../../shared/data/columns/column.ts";
import { labelRows } from "../../shared/data/columns/label-rows.ts";
import type { Labels } from "../../shared/data/columns/labels.ts";
import { rowsWith, sharedRows } from "../../shared/data/columns/rows.ts";
import { allocateText, countOfTexts, labelTexts, sizeOfTexts, type Texts } from "../../shared/data/columns/texts.ts";
import { bitmapOf, float32Of, int32Of, int64Of } from "../arrow/to-arrow.ts";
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

const SAMPLE_ROWS = 2048;
const MOST_ENTRIES = 2 ** 15;

/** Only a column that `hasOrder` gets bounds. The chunk shares no memory with the column. */
export function chunkOf(column: Column, type: StoredType, hasOrder: boolean): Chunk {
  const { length, nulls } = column;
  const present = nulls?.includes(1) ? takeColumn(column, rowsWith(nulls, 0)) : column;
  const levels = nulls && present.length < length ? levelsOf(nulls) : writeRepeats(1, length);
  const { values, dictionary } = present.kind === "string" ? encodedTexts(present) : encodedNumbers(present, type);
  const encoding = dictionary ? "RLE_DICTIONARY" : "PLAIN";
  const bounds = hasOrder ? statisticsOf(dictionary?.texts ?? present) : {};

  const [entries, data] = [
    dictionary &&
      pageOf([dictionary.bytes], {
        type: "DICTIONARY_PAGE",
        dictionary_page_header: { num_values: dictionary.count, encoding: "PLAIN" },
      }),
    pageOf([bytesIn(Uint32Array.of(levels.length)), levels, ...values], {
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

function pageOf(
  parts: readonly Uint8Array[],
  kind: Omit<PageHeader, "uncompressed_page_size" | "compressed_page_size">,
): Page {
  const plainBytes = sumOf(parts, ({ length }) => length);
  const plain = blank(Uint8Array, plainBytes);
  let at = 0;
  for (const part of parts) {
    plain.set(part, at);
    at += part.length;
  }
  const packed = compressSync(plain);
  const writer = new ByteWriter();
  const sizes = { uncompressed_page_size: plainBytes, compressed_page_size: packed.length };
  writePageHeader(writer, { ...kind, ...sizes, crc: crc32(packed) | 0 });
  return { header: writer.getBytes(), packed, plainBytes };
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

function encodedTexts(column: StringColumn): Encoded {
  const { texts, codes } = withDictionary(column);
  const count = countOfTexts(texts);
  if (!isWorthDictionary(count, column.length)) return { values: [withLengths(column.texts, column.codes)] };
  const all = sharedRows(count);
  const dictionary = { bytes: withLengths(texts, all), count, texts: codedColumn(texts, all) };
  return { values: keysOf(codes, count), dictionary };
}

function encodedNumbers(column: NumberColumn, type: StoredType): Encoded {
  if (type === "BOOLEAN") return { values: [bitmapOf(column.values, 1)] };
  const found = labelRows([column]) ?? labelByBytes(column, type);
  const count = found?.firsts.length ?? Infinity;
  if (!found || !isWorthDictionary(count, column.length)) return { values: [bytesIn(storedNumbers(column, type))] };
  const entries = storedNumbers(asNumbers(takeColumn(column, found.firsts)), type);
  return { values: keysOf(found.labels, count), dictionary: { bytes: bytesIn(entries), count } };
}

/** Labels numbers by their bytes, so 0 and −0 stay apart. Undefined if nearly all of the first rows differ. */
function labelByBytes(column: NumberColumn, type: StoredType): Labels | undefined {
  const labelFirst = (rows: number): Labels => {
    const numbers = storedNumbers(asNumbers(sliceColumn(column, 0, rows)), type);
    return labelTexts(fixedTexts(bytesIn(numbers), numbers.BYTES_PER_ELEMENT));
  };
  return labelFirst(SAMPLE_ROWS).firsts.length > 0.9 * SAMPLE_ROWS ? undefined : labelFirst(column.length);
}

function isWorthDictionary(entries: number, rows: number): boolean {
  return entries <= MOST_ENTRIES && 2 * entries < rows;
}

/** The rows' places among `count` entries, as a page holds them. */
function keysOf(places: Int32Array, count: number): Uint8Array[] {
  const bitWidth = Math.max(1, 32 - Math.clz32(count - 1));
  return [Uint8Array.of(bitWidth), writeRun(places, bitWidth)];
}

function storedNumbers(column: NumberColumn, type: StoredType): Exclude<Stored, Texts> {
  if (type === "INT32") return int32Of(column);
  if (type === "FLOAT") return float32Of(column);
  return type === "INT64" ? int64Of(column) : column.values;
}

/** Each of the `picks` among the texts, after its length. */
function withLengths(texts: Texts, picks: Int32Array): Buffer {
  const plain = allocateText(4 * picks.length + sizeOfTexts(texts, picks));
  kernels.writeByteArrays(texts.bytes, texts.offsets, picks, picks.length, plain);
  return plain;
}
