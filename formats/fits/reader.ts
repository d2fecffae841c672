/** FITS: a primary header and then extensions, each a header and its data. One of the table extensions is read. */

import { sumOf } from "../../shared/base/collections.ts";
import { fail } from "../../shared/base/errors.ts";
import { checkLimit } from "../../shared/base/limits.ts";
import type { SourceBlock } from "../../shared/data/source.ts";
import { Layout } from "../astro/layout.ts";
import { notify } from "../astro/options.ts";
import { TableChoice } from "../astro/table-choice.ts";
import { withMasksApplied } from "../common/astropy-masks.ts";
import { ByteReader } from "../common/byte-reader.ts";
import { type ReadOptions, sourceOf } from "../common/format.ts";
import { asciiColumns, binaryColumns } from "./columns.ts";
import { FitsHeader, RECORD_BYTES } from "./header.ts";

const BLOCK_BYTES = 2 ** 20;
const EXTENSION = "XTENSION";
const TABLE_KINDS = new Map([
  ["BINTABLE", binaryColumns],
  ["A3DTABLE", binaryColumns],
  ["TABLE", asciiColumns],
]);

export function looksLikeFits(head: Buffer): boolean {
  return /^SIMPLE {2}= +[TF]/.test(head.toString("latin1", 0, 80));
}

export async function* readFits(bytes: AsyncIterable<Uint8Array>, options: ReadOptions): AsyncGenerator<SourceBlock> {
  const reader = new ByteReader(bytes);
  try {
    yield* readExtensions(reader, options);
  } finally {
    await reader.close();
  }
}

/** Goes on to the file's end, to name the other tables and to see that none of it is missing. */
async function* readExtensions(reader: ByteReader, options: ReadOptions): AsyncGenerator<SourceBlock> {
  const source = sourceOf(options);
  const choice = new TableChoice(options);
  let record = await reader.takeUpTo(RECORD_BYTES);
  if (!looksLikeFits(record)) fail("bad_input", `${source} is not a FITS file: it does not begin with SIMPLE = T`);
  let hasImage = false;
  for (let extension = 0; ; extension++) {
    const header = await FitsHeader.read(record, reader, extension, options);
    const size = header.dataBytes;
    const end = reader.offset + size;
    // A tile-compressed image is stored as a binary table.
    const columnsOf = header.isSet("ZIMAGE") ? undefined : TABLE_KINDS.get(header.text(EXTENSION) ?? "");
    hasImage ||= !columnsOf && size > 0;
    const isRead = columnsOf !== undefined && choice.takes(extension, header.text("EXTNAME"));
    if (isRead) yield* readRows(reader, header, columnsOf, options);
    if (!(await reader.skipTo(end)))
      header.refuse(`the file is cut short at byte ${reader.offset}; the data should go on to byte ${end}`);
    // Some writers leave out the last padding.
    const padding = await reader.takeUpTo((RECORD_BYTES - (size % RECORD_BYTES)) % RECORD_BYTES);
    if (isRead && !isBlank(padding))
      notify(options, `extension ${extension} has data after the rows that NAXIS2 counts, which was not read`);
    record = await reader.takeUpTo(RECORD_BYTES);
    if (isBlank(record)) break;
    if (!EXTENSION.startsWith(record.toString("latin1", 0, EXTENSION.length)))
      header.refuse(`what follows, at byte ${reader.offset - record.length}, is no extension; the file is damaged`);
  }
  if (choice.isEmpty)
    fail("bad_input", `${source} has no table${hasImage ? ", only images, which cannot be loaded" : " extension"}`);
  choice.finish();
}

function isBlank(bytes: Buffer): boolean {
  return /^[\0\s]*$/.test(bytes.toString("latin1"));
}

async function* readRows(
  reader: ByteReader,
  header: FitsHeader,
  columnsOf: typeof binaryColumns,
  options: ReadOptions,
): AsyncGenerator<SourceBlock> {
  if (header.isSet("ZTABLE")) header.refuse("the table is tile-compressed; unpack the file with funpack first");
  if (header.real("BITPIX") !== 8 || header.count("NAXIS") !== 2 || header.count("GCOUNT", 1) !== 1)
    header.refuse("a table must have BITPIX = 8, NAXIS = 2 and GCOUNT = 1");
  const [rowBytes, rowCount] = [header.count("NAXIS1"), header.count("NAXIS2")];
  const columns = columnsOf(header, options.encoding);
  const layout = new Layout(columns, options);
  // The columns of an ASCII table may overlap.
  const columnBytes = sumOf(columns, ({ width }) => width);
  const cost = Math.max(rowBytes, columnBytes);
  checkLimit(cost, "textRowCharacters", `${sourceOf(options)}, extension ${header.extension}: the length of a row`);
  const step = Math.ceil(BLOCK_BYTES / cost);
  for (let from = 0; from === 0 || from < rowCount; from += step) {
    const length = Math.min(step, rowCount - from);
    const bytes = await reader.takeUpTo(length * rowBytes);
    if (bytes.length < length * rowBytes)
      header.refuse(`the file is cut short in row ${from + Math.floor(bytes.length / rowBytes) + 1} of ${rowCount}`);
    const cells = { bytes, starts: new Int32Array(length), ends: new Int32Array(length) };
    const block = layout.block(length, (column) => {
      const { offset, width } = columns[column];
      for (let row = 0; row < length; row++) cells.ends[row] = (cells.starts[row] = row * rowBytes + offset) + width;
      return cells;
    });
    yield header.mayHaveMasks ? withMasksApplied(block) : block;
  }
}
