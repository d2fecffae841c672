/**
 * One column of one row group, a page at a time. hyparquet decodes the pages. They are walked here because its own walk
 * holds a whole row group as JavaScript values, verifies no checksum, and gives `undefined` for what is missing.
 */
import { crc32 } from "node:zlib";
import { parquetHeader } from "hyparquet/src/column.js";
import { decompressPage, readDataPage, readDataPageV2 } from "hyparquet/src/datapage.js";
import { readRleBitPackedHybrid } from "hyparquet/src/encoding.js";
import { readPlain } from "hyparquet/src/plain.js";
import { getMaxDefinitionLevel } from "hyparquet/src/schema.js";
import type { ColumnDecoder, DataPage, DecodedArray, PageHeader } from "hyparquet/src/types.js";
import { fail } from "../../shared/base/errors.ts";
import { type Column, concatColumns, constantColumn, takeColumn } from "../../shared/data/columns/column.ts";
import { checkRuns, checkValueRuns } from "./runs.ts";

/** Far beyond what writers put in a page, and within what an array of the decoder's can hold. */
const MOST_PAGE_VALUES = 2 ** 25;

/** Makes the same number of columns from any stored values. A geometry makes several. */
export type Convert = (stored: DecodedArray) => Column[];

/** Gives exactly `rows` rows of a column that is not repeated, or fails. */
export function* pagesOf(chunk: Buffer, rows: number, decoder: ColumnDecoder, convert: Convert): Generator<Column[]> {
  const reader = { view: viewOf(chunk), offset: 0 };
  let dictionary: Column[] | undefined;
  for (let left = rows; left > 0; ) {
    if (reader.offset >= chunk.length) damaged("it has fewer values than its row group has rows");
    const header = parquetHeader(reader);
    const size = header.compressed_page_size;
    const stored = chunk.subarray(reader.offset, (reader.offset += size));
    if (stored.length !== size || !(header.uncompressed_page_size >= 0)) damaged("a page has an impossible length");
    if (header.crc !== undefined && crc32(stored) !== header.crc >>> 0) damaged("a page does not match its checksum");
    if (header.type === "INDEX_PAGE") continue;
    if (header.type === "DICTIONARY_PAGE") {
      dictionary = convert(readDictionary(stored, header, decoder));
      continue;
    }

    const { num_values: count, encoding } =
      (header.type === "DATA_PAGE" ? header.data_page_header : header.data_page_header_v2) ??
      damaged("a page has no header");
    if (!(count >= 0 && count <= left)) damaged("it has more values than its row group has rows");
    if (count > MOST_PAGE_VALUES) fail("limit", "a page is limited to 33,554,432 values");
    if (count === 0) continue;
    const { definitionLevels, dataPage } = readValues(stored, header, decoder);
    const values = encoding.endsWith("_DICTIONARY")
      ? (dictionary ?? damaged("it has no dictionary")).map((entries) => lookUp(entries, dataPage))
      : convert(dataPage);
    const level = getMaxDefinitionLevel(decoder.schemaPath);
    yield values.map((column) => withNulls(column, count, definitionLevels, level));
    left -= count;
  }
}

function readDictionary(stored: Uint8Array, header: PageHeader, decoder: ColumnDecoder): DecodedArray {
  const count = header.dictionary_page_header?.num_values ?? -1;
  const page = unpack(stored, header.uncompressed_page_size, decoder);
  if (!(count >= 0 && count <= 8 * page.length)) damaged("its dictionary has an impossible length");
  return readPlain({ view: viewOf(page), offset: 0 }, decoder.type, count, decoder.element.type_length);
}

function readValues(stored: Uint8Array, header: PageHeader, decoder: ColumnDecoder): DataPage {
  const { data_page_header: v1, data_page_header_v2: v2, uncompressed_page_size: size } = header;
  const level = getMaxDefinitionLevel(decoder.schemaPath);
  if (header.type === "DATA_PAGE" && v1) {
    if (level > 0 && v1.definition_level_encoding !== "RLE") damaged("its NULLs are in an encoding from before 2013");
    const page = unpack(stored, size, decoder);
    const start = level === 0 ? 0 : 4 + viewOf(page).getUint32(0, true);
    checkValueRuns(page.subarray(start), v1.encoding, countValues(page.subarray(4, start), level, v1.num_values));
    return readDataPage(page, v1, decoder);
  }
  if (header.type !== "DATA_PAGE_V2" || !v2) return damaged("a page is of an unknown kind");
  // Here only the values are compressed.
  const start = v2.repetition_levels_byte_length + v2.definition_levels_byte_length;
  const count = countValues(stored.subarray(v2.repetition_levels_byte_length, start), level, v2.num_values);
  const isPacked = v2.is_compressed !== false && size > start;
  const values = isPacked ? unpack(stored.subarray(start), size - start, decoder) : stored.subarray(start);
  checkValueRuns(values, v2.encoding, count);
  const page = new Uint8Array(start + values.length);
  page.set(stored.subarray(0, start));
  page.set(values, start);
  const plain = { ...v2, is_compressed: false, num_nulls: v2.num_values - count };
  return readDataPageV2(page, { ...header, data_page_header_v2: plain }, decoder);
}

/** How many of a page's rows are not NULL: those whose level is the highest. */
function countValues(runs: Uint8Array, highest: number, rows: number): number {
  if (highest === 0) return rows;
  const bitWidth = 32 - Math.clz32(highest);
  checkRuns(runs, bitWidth, rows);
  const levels = new Uint8Array(rows);
  readRleBitPackedHybrid({ view: viewOf(runs), offset: 0 }, bitWidth, levels, runs.length);
  let count = 0;
  for (let row = 0; row < rows; row++) if (levels[row] === highest) count++;
  return count;
}

/**
 * Unpacks a page into memory of its own, as hyparquet checks its reads against the end of the memory, not of the page.
 */
function unpack(stored: Uint8Array, size: number, { codec, compressors }: ColumnDecoder): Uint8Array {
  if (size === 0) return new Uint8Array(0);
  const page = decompressPage(stored, size, codec, compressors);
  return page.length === page.buffer.byteLength ? page : new Uint8Array(page);
}

function lookUp(entries: Column, keys: DecodedArray): Column {
  const rows = new Int32Array(keys.length);
  for (let i = 0; i < rows.length; i++) {
    if (!(keys[i] >= 0 && keys[i] < entries.length)) damaged("a value is not in its dictionary");
    rows[i] = keys[i];
  }
  return takeColumn(entries, rows);
}

/** Spreads the stored values over the rows that have one. */
function withNulls(stored: Column, rows: number, levels: ArrayLike<number>, highest: number): Column {
  if (stored.length === rows) return stored;
  const places = new Int32Array(rows).fill(stored.length);
  let next = 0;
  for (let row = 0; row < rows; row++) if (highest === 0 || levels[row] === highest) places[row] = next++;
  if (next !== stored.length) damaged("a page has not as many values as it says");
  return takeColumn(
    concatColumns([stored, constantColumn(stored.kind === "string" ? "string" : "double", 1, null)]),
    places,
  );
}

function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

function damaged(why: string): never {
  return fail("bad_input", why);
}
