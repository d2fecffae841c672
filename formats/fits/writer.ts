/**
 * Writes a FITS file with one binary table.
 *
 * The header comes first, and states the number of rows, the width of each text column, and an integer that stands for
 * NULL. So the rows go to a temporary file while they are surveyed, and are written from there.
 */
import { sumOf } from "../../shared/base/collections.ts";
import { fail } from "../../shared/base/errors.ts";
import { checkLimit } from "../../shared/base/limits.ts";
import { withUniqueNames } from "../../shared/data/column-names.ts";
import { asNumbers, asStrings, type Column, type StringColumn } from "../../shared/data/columns/column.ts";
import { sliceRows, type Table } from "../../shared/data/columns/table.ts";
import { copyBytes } from "../../shared/data/columns/texts.ts";
import type { DataType, Field } from "../../shared/data/types.ts";
import { viewOf } from "../astro/binary-cells.ts";
import { CELL_WRITERS, refuseColumn } from "../astro/cell-writers.ts";
import { quoted } from "../astro/options.ts";
import { describeMasks, MASK_SUFFIX } from "../common/astropy-masks.ts";
import { TableSpool } from "../common/table-spool.ts";
import { card, comments, headerOf, obstacleTo, paddingAfter } from "./cards.ts";
import { MOST_FIELDS, TYPE_KEYWORD } from "./columns.ts";
import { Survey } from "./survey.ts";

const BLOCK_BYTES = 2 ** 20;
const FORMS: Partial<Record<DataType, string>> = {
  bool: "L",
  int32: "J",
  int64: "K",
  float: "E",
  double: "D",
  interval: "D",
};
const MASK_BYTES = Buffer.from("FT");

/** A column of the file. */
interface Written extends Field {
  /** The place in the result of the column that it is made from. */
  readonly source: number;
  readonly width: number;
  readonly sentinel?: bigint;
  /** Set if it holds only whether its source is NULL. */
  readonly isMask?: boolean;
}

export async function* writeFits(
  named: readonly Field[],
  tables: AsyncIterable<Table>,
  onNotice: (notice: string) => void,
): AsyncGenerator<Uint8Array> {
  const fields = withUniqueNames(named);
  checkNames(fields);
  const surveys = fields.map((field) => new Survey(field));
  const spool = await TableSpool.open();
  try {
    let rowCount = 0;
    for await (const table of tables) {
      for (const [i, survey] of surveys.entries()) survey.add(table.columns[i]);
      rowCount += table.length;
      await spool.add(table);
    }
    const columns = columnsOf(surveys);
    const rowBytes = sumOf(columns, ({ width }) => width);
    // No file is written that could not be loaded again.
    checkLimit(rowBytes, "textRowCharacters", "the size in bytes of a FITS table's row");
    for (const survey of surveys) if (survey.nullLike > 0) onNotice(noticeOf(survey, rowCount));

    yield headerOf([card("SIMPLE", true), card("BITPIX", 8), card("NAXIS", 0), card("EXTEND", true)]);
    yield headerOf(cardsOf(columns, rowBytes, rowCount));
    const step = Math.ceil(BLOCK_BYTES / rowBytes);
    for await (const table of spool.tables())
      for (let from = 0; from < table.length; from += step)
        yield encodeRows(columns, rowBytes, sliceRows(table, from, Math.min(table.length, from + step)));
    yield paddingAfter(rowBytes * rowCount, 0);
  } finally {
    await spool.close();
  }
}

function checkNames(fields: readonly Field[]): void {
  if (fields.length > MOST_FIELDS)
    fail("limit", `a FITS table holds ${MOST_FIELDS} columns, and this one needs ${fields.length}`);
  for (const field of fields) {
    const obstacle = obstacleTo(field.name);
    if (obstacle) refuseColumn(field, `a FITS header ${obstacle}; rename it with AS`);
  }
}

function noticeOf({ field: { name, type }, nullLike }: Survey, rowCount: number): string {
  const value = type === "string" ? "the empty string" : "NaN";
  return `${quoted(name)} is ${value} in ${nullLike} of ${rowCount} rows, which FITS does not tell from NULL`;
}

/** astropy reads the standard's NULL of a logical column as false, so such a column also gets a mask of its kind. */
function columnsOf(surveys: readonly Survey[]): Written[] {
  const columns = surveys.map(({ field, longestText, sentinel }, source): Written => {
    const width = field.type === "string" ? Math.max(1, longestText) : CELL_WRITERS[field.type].bytes;
    return { ...field, source, width, sentinel };
  });
  const masks = columns
    .filter(({ type, source }) => type === "bool" && surveys[source].hasNulls)
    .map((column): Written => ({ ...column, name: column.name + MASK_SUFFIX, isMask: true }));
  const lookalike = masks.length > 0 && columns.find(({ name }) => name.endsWith(MASK_SUFFIX));
  if (lookalike) refuseColumn(lookalike, "it would be taken for the NULLs of another column; rename it with AS");
  checkNames([...columns, ...masks]);
  return [...columns, ...masks];
}

function cardsOf(columns: readonly Written[], rowBytes: number, rowCount: number): string[] {
  const shape = { BITPIX: 8, NAXIS: 2, NAXIS1: rowBytes, NAXIS2: rowCount, PCOUNT: 0, GCOUNT: 1 };
  const cards = Object.entries({ XTENSION: "BINTABLE", ...shape, TFIELDS: columns.length }).map(([keyword, value]) =>
    card(keyword, value),
  );
  for (const [i, { name, type, width, sentinel }] of columns.entries()) {
    const n = i + 1;
    cards.push(card(`TTYPE${n}`, name), card(`TFORM${n}`, FORMS[type] ?? `${width}A`));
    if (sentinel !== undefined) cards.push(card(`TNULL${n}`, sentinel));
    if (type === "interval") cards.push(card(`TUNIT${n}`, "s"));
    if (type === "timestamp" || type === "date") cards.push(card(`${TYPE_KEYWORD}${n}`, "timestamp"));
  }
  const masked = columns.flatMap(({ isMask, source }) => (isMask ? columns[source].name : []));
  return masked.length > 0 ? [...cards, ...describeMasks(masked).flatMap(comments)] : cards;
}

function encodeRows(columns: readonly Written[], rowBytes: number, table: Table): Buffer {
  const bytes = Buffer.alloc(table.length * rowBytes);
  const starts = new Int32Array(table.length);
  let offset = 0;
  for (const written of columns) {
    for (let row = 0; row < starts.length; row++) starts[row] = row * rowBytes + offset;
    putCells(written, table.columns[written.source], bytes, starts);
    offset += written.width;
  }
  return bytes;
}

function putCells({ name, type, sentinel, isMask }: Written, column: Column, bytes: Buffer, starts: Int32Array): void {
  const { nulls } = column;
  if (isMask) {
    for (let row = 0; row < starts.length; row++) bytes[starts[row]] = MASK_BYTES[nulls ? nulls[row] : 0];
  } else if (type === "string") {
    putTexts(asStrings(column), bytes, starts);
  } else {
    const view = viewOf(bytes);
    CELL_WRITERS[type].put(asNumbers(column), view, starts, name);
    if (sentinel === undefined || !nulls) return;
    const narrow = Number(sentinel);
    for (let row = 0; row < starts.length; row++) {
      if (!nulls[row]) continue;
      if (type === "int64") view.setBigInt64(starts[row], sentinel);
      else view.setInt32(starts[row], narrow);
    }
  }
}

/** The standard knows only ASCII, but astropy reads UTF-8. */
function putTexts({ codes, texts: { bytes, offsets } }: StringColumn, target: Buffer, starts: Int32Array): void {
  for (let row = 0; row < starts.length; row++)
    copyBytes(bytes, offsets[codes[row]], offsets[codes[row] + 1], target, starts[row]);
}
