/**
 * One column of one row group, a page at a time. A data page has a level for each row, which tells whether it is NULL,
 * and then the values of the other rows, or their keys in the dictionary page that came first:
 *
 *     dictionary  g r        levels  1 0 1 1        keys  1 0 1        rows  r NULL g r
 *
 * The pages are walked here because hyparquet's walk makes JavaScript values of a whole row group, and because neither
 * it nor parquet-wasm verifies a checksum.
 */
import { crc32 } from "@node-rs/crc32";
import { parquetHeader } from "hyparquet/src/column.js";
import type { PageHeader } from "hyparquet/src/types.js";
import { fail } from "../../shared/base/errors.ts";
import { kernels } from "../../shared/base/kernels.ts";
import { type Column, concatColumns, constantColumn, takeColumn } from "../../shared/data/columns/column.ts";
import type { Unpack } from "../common/zstd.ts";
import type { Leaf } from "./column-plan.ts";
import { readValues } from "./encodings.ts";
import { damaged, PageBytes } from "./page-bytes.ts";
import { readRuns } from "./runs.ts";

/** Far beyond what writers put in a page. A few bytes can stand for so many values. */
const MOST_PAGE_VALUES = 2 ** 25;

/** Gives exactly `rows` rows of a column that is not repeated, or fails. */
export function* pagesOf(chunk: Buffer, rows: number, { path, convert }: Leaf, unpack: Unpack): Generator<Column[]> {
  const { element } = path[path.length - 1];
  const highest = path.slice(1).filter((node) => node.element.repetition_type !== "REQUIRED").length;
  const reader = { view: new DataView(chunk.buffer, chunk.byteOffset, chunk.length), offset: 0 };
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
      const count = header.dictionary_page_header?.num_values ?? -1;
      const page = unpack(stored, header.uncompressed_page_size);
      if (!(Number.isInteger(count) && count >= 0 && count <= 8 * page.length))
        damaged("its dictionary has an impossible length");
      dictionary = convert(readValues(page, "PLAIN", count, element));
      continue;
    }

    const { num_values: length, encoding } =
      (header.type === "DATA_PAGE" ? header.data_page_header : header.data_page_header_v2) ??
      damaged("a page has no header");
    if (!(Number.isInteger(length) && length >= 0 && length <= left))
      damaged("it has more values than its row group has rows");
    if (length > MOST_PAGE_VALUES) fail("limit", "a page is limited to 33,554,432 values");
    if (length === 0) continue;
    const { levels, values } = partsOf(stored, header, highest, unpack);
    const { count, places } = placesOf(levels, highest, length);
    const keys = encoding.endsWith("_DICTIONARY") ? readRuns(values.subarray(1), values[0], count) : undefined;
    const columns = keys
      ? (dictionary ?? damaged("it has no dictionary")).map((entries) => lookUp(entries, keys))
      : convert(readValues(values, encoding, count, element));
    yield places ? columns.map((column) => withNulls(column, places)) : columns;
    left -= length;
  }
}

function partsOf(
  stored: Uint8Array,
  header: PageHeader,
  highest: number,
  unpack: Unpack,
): { levels: Uint8Array; values: Uint8Array } {
  const { data_page_header: v1, data_page_header_v2: v2, uncompressed_page_size: size } = header;
  if (header.type === "DATA_PAGE" && v1) {
    if (highest > 0 && v1.definition_level_encoding !== "RLE") damaged("its NULLs are in an encoding from before 2013");
    const page = new PageBytes(unpack(stored, size));
    return { levels: page.take(highest === 0 ? 0 : page.take(4).readUInt32LE()), values: page.rest() };
  }
  if (header.type !== "DATA_PAGE_V2" || !v2) return damaged("a page is of an unknown kind");
  const page = new PageBytes(stored);
  page.skip(v2.repetition_levels_byte_length);
  const [levels, rest] = [page.take(v2.definition_levels_byte_length), page.rest()];
  // Here only the values are compressed.
  const valueBytes = size - (stored.length - rest.length);
  return { levels, values: v2.is_compressed !== false && valueBytes > 0 ? unpack(rest, valueBytes) : rest };
}

/**
 * How many of a page's rows have a value: those whose level is the highest. If some do not, also each row's place among
 * the values, which is just past the last for a NULL.
 */
function placesOf(runs: Uint8Array, highest: number, rows: number): { count: number; places?: Int32Array } {
  if (highest === 0) return { count: rows };
  // Most pages have no NULL, and say so in one run.
  const first = new PageBytes(runs);
  if (first.varint() === 2 * rows && runs[first.skip(1)] === highest) return { count: rows };
  const places = readRuns(runs, 32 - Math.clz32(highest), rows);
  let count = 0;
  for (let row = 0; row < rows; row++) if (places[row] === highest) count++;
  if (count === rows) return { count };
  for (let row = 0, next = 0; row < rows; row++) places[row] = places[row] === highest ? next++ : count;
  return { count, places };
}

function lookUp(entries: Column, keys: Int32Array): Column {
  if (!kernels.areBelow(keys, keys.length, entries.length)) damaged("a value is not in its dictionary");
  return takeColumn(entries, keys);
}

function withNulls(values: Column, places: Int32Array): Column {
  const nothing = constantColumn(values.kind === "string" ? "string" : "double", 1, null);
  return takeColumn(concatColumns([values, nothing]), places);
}
