/**
 * Reads delimited text. It gathers the first megabyte, finds the header and the delimiter there (`header.ts`), and from
 * then on splits the text into rows as it comes (`quoting.ts`). Values stay text: the coordinator converts them.
 * Later pieces that have only plain rows take a shorter way, as bytes (`pieces.ts`).
 *
 * A row with the wrong number of fields is kept, with its problem in a column of its own:
 *
 *     x,s             x     s      arrayview:line   arrayview:problem
 *     1,a      ──▶    "1"   "a"    2                NULL
 *     2               "2"   NULL   3                "has 1 field, not 2"
 */
import { fail } from "../../shared/base/errors.ts";
import { checkLimit, LIMITS } from "../../shared/base/limits.ts";
import { type Column, stringColumn } from "../../shared/data/columns/column.ts";
import { allRows } from "../../shared/data/columns/rows.ts";
import type { SourceBlock } from "../../shared/data/source.ts";
import { KNOWN_NUMBERS } from "../../shared/data/values/plain-numbers.ts";
import { checkedText } from "../../shared/data/values/text-size.ts";
import { blockOfColumns, lineColumn, type NamedColumn, problemColumns } from "../common/blocks.ts";
import { checkRowLength, type ReadOptions, sourceOf } from "../common/format.ts";
import { isInUtf8, partDecoder } from "../common/text-decoding.ts";
import { findHeader, HEAD_LINES, type Header } from "./header.ts";
import { layoutsOf } from "./header-guess.ts";
import { piecesOf } from "./pieces.ts";
import { columnOfPlain, LINE_FEED, NO_BYTE, type PlainDialect, type PlainRows } from "./plain-rows.ts";
import { RowSplitter } from "./quoting.ts";
import { type Dialect, NO_QUOTE, SPACES, splitRows, type TextRows } from "./text-rows.ts";
import { totalsRowIn } from "./totals-row.ts";
import { UnitsRow } from "./units-row.ts";

/** Text is parsed once this much of it has come. The first block shows how the file is written, so it is large. */
const FIRST_BLOCK_CHARACTERS = 2 ** 20;
/** The fields of a small block are garbage before the collector has to move them. */
const BLOCK_CHARACTERS = 2 ** 16;
/** A row that is too short still has a value in every column, so a little text can make very many. */
const BLOCK_VALUES = 2 ** 22;
const TOTALS = "the last row looks like a row of totals; remove it or, if it is data, move it up";

/**
 * Reads CSV and its relatives as blocks of string columns, and gives at least one. An empty field is NULL, and `""` is
 * the empty string unless the file's writer spells NULL that way.
 */
export async function* readDelimited(
  bytes: AsyncIterable<Uint8Array>,
  options: ReadOptions,
): AsyncGenerator<SourceBlock> {
  const source = sourceOf(options);
  let header: Header | undefined;
  let splitter: RowSplitter | undefined;
  let unitsRow: UnitsRow | undefined;
  let padded: boolean | undefined;
  let text = "";
  let line = 1;
  let unparsed = 0;
  let isAtLineStart = false;
  let ending: TextRows | undefined;

  function refuse(at: number, cause: string): never {
    return fail("bad_input", `${options.file ? `${options.file}, ` : ""}line ${at}: ${cause}`);
  }

  function* nextBlocks(isLast: boolean, found?: Header): Generator<SourceBlock> {
    if (!header) {
      if (text.trim() === "" && !options.columns) fail("bad_input", `${source} is empty; it needs at least a header`);
      header = found ?? findHeader(text.trim() === "" ? (options.columns?.join() ?? "") : text, options, isLast);
      checkLimit(header.names.length, "sourceColumns", `${source}: the number of columns`);
      text = text.slice(header.offset);
      line = header.line;
    }
    splitter ??= new RowSplitter(header.dialect, fullRowTest(header.names), refuse);
    const split = splitter.split(text, line, isLast);
    const parsed = header.isQuotedEmptyNull ? { ...split, quotedPlaces: new Map() } : split;
    if (!options.columns) unitsRow ??= new UnitsRow(header, refuse);
    unitsRow?.takeFrom(parsed);
    if (parsed.rows.some((row) => !row.every(isBlank))) ending = parsed;
    const totals = isLast && ending ? totalsRowIn(ending.rows) : undefined;
    if (ending && totals !== undefined) refuse(ending.lines[totals], TOTALS);
    if (parsed.consumed > LIMITS.valueCharacters) checkValues(parsed, source);
    text = text.slice(parsed.consumed);
    unparsed = text.length;
    line = parsed.lines[parsed.rows.length];
    checkRowLength(text.length, line, options, "; is a quote left open?");
    // Spaces around a name or a number are padding, and then so are those around the file's strings.
    padded ??= header.padded || hasPaddedNumber(parsed);
    const step = Math.ceil(BLOCK_VALUES / header.names.length);
    for (let from = 0; from === 0 || from < parsed.rows.length; from += step) {
      const [rows, lines] = [parsed.rows.slice(from, from + step), parsed.lines.slice(from, from + step)];
      const block = blockOf({ ...parsed, rows, lines }, header.names, padded, unitsRow?.units);
      yield { ...block, file: options.file };
    }
  }

  function* blocksAfter(part: string): Generator<SourceBlock> {
    text += part;
    const isEager = options.eager && (header !== undefined || text.split("\n", HEAD_LINES + 1).length > HEAD_LINES);
    // A long row is parsed again from its start, so the wait grows with it.
    const wanted = header ? Math.max(BLOCK_CHARACTERS, unparsed) : FIRST_BLOCK_CHARACTERS;
    const found = options.eager && !header && part === "" ? headerBeforePause(text, options) : undefined;
    if (isEager || found || text.length - unparsed >= wanted) yield* nextBlocks(false, found);
  }

  const decode = partDecoder(options);
  const dialectNow = (): PlainDialect | undefined =>
    header && splitter && padded === false && unitsRow?.hasRows !== false && !options.eager && isInUtf8(options)
      ? plainDialectOf(splitter.dialect, header)
      : undefined;
  for await (const { bytes: piece, isCut, rows } of piecesOf(bytes, dialectNow, options.mayUseThreads)) {
    if (header && rows && text === "" && isAtLineStart) {
      yield { ...blockOfPlain(rows, line, header.names, unitsRow?.units), file: options.file };
      line += rows.lineCount;
      ending = undefined;
      continue;
    }
    const step = dialectNow() ? BLOCK_CHARACTERS : Infinity;
    for (let at = 0; at === 0 || at < piece.length; at += step)
      yield* blocksAfter(decode(piece.subarray(at, at + step)));
    if (isCut && text.length > unparsed) yield* nextBlocks(false);
    if (piece.length > 0) isAtLineStart = piece.at(-1) === LINE_FEED;
  }
  yield* blocksAfter(decode());
  yield* nextBlocks(true);
}

/** Looks at the first row, and gives undefined if there is none yet. */
function hasPaddedNumber({ rows, quotedPlaces }: TextRows): boolean | undefined {
  const first = rows.find((row) => !row.every(isBlank));
  return first?.some(
    (field, i) => /^(\s+-?[\d.]+\s*|-?[\d.]+\s+)$/.test(field) && !quotedPlaces.get(first)?.includes(i),
  );
}

/** Undefined unless single bytes end the lines, part the fields and enclose them. */
function plainDialectOf(
  { delimiter, newline, quote, isBareNaNull = false }: Dialect,
  { names, isQuotedEmptyNull }: Header,
): PlainDialect | undefined {
  const isByte = (text: string): boolean => /^[\t!-~]$/.test(text);
  const mark = quote ?? '"';
  if (newline !== "\n" || !isByte(delimiter) || delimiter === '"' || !(mark === NO_QUOTE || isByte(mark)))
    return undefined;
  return {
    width: names.length,
    isQuotedEmptyNull,
    isBareNaNull,
    delimiter: delimiter.charCodeAt(0),
    quote: mark === NO_QUOTE ? NO_BYTE : mark.charCodeAt(0),
    isQuoteInDoubt: delimiter === "\t" && quote === undefined,
  };
}

function blockOfPlain(
  rows: PlainRows,
  firstLine: number,
  names: readonly string[],
  units: readonly string[] = [],
): SourceBlock {
  const { lines } = rows;
  const codes = allRows(lines.length);
  const columns = names.flatMap((name, i): NamedColumn[] => {
    if (name === "") return [];
    const column = columnOfPlain(rows.columns[i], codes);
    const { numbers } = rows.columns[i];
    if (numbers) KNOWN_NUMBERS.set(column, numbers);
    return [{ name, type: "string", ...(units[i] && { unit: units[i] }), column }];
  });
  for (let row = 0; row < lines.length; row++) lines[row] += firstLine;
  return blockOfColumns([...columns, lineColumn(lines)], lines.length);
}

/**
 * The header among the few lines that a live source has sent, if a row follows it. Until then they may all be titles.
 */
function headerBeforePause(text: string, options: ReadOptions): Header | undefined {
  // A last \r may be the first half of a line end.
  const end = text.includes("\n") ? text.lastIndexOf("\n") : text.lastIndexOf("\r", text.length - 2);
  const whole = text.slice(0, end + 1);
  try {
    const header = findHeader(whole, options);
    const { rows } = splitRows(whole.slice(header.offset), header.dialect, 0, false);
    return rows.filter(fullRowTest(header.names)).some((row) => /\d/.test(row.join())) ? header : undefined;
  } catch (error) {
    // Once rows are coming, no header will.
    const layouts = layoutsOf(whole.split("\n"), { newline: "\n" });
    if (layouts.some(({ dialect, width, sample }) => dialect.delimiter !== SPACES && width > 1 && sample.length > 1))
      throw error;
    return undefined;
  }
}

function checkValues({ rows, lines }: TextRows, source: string): void {
  for (const [row, fields] of rows.entries())
    for (const field of fields) checkedText(field, `${source}, line ${lines[row]}`);
}

/** Columns without a name at the end may be left out, and empty fields may follow. */
function fullRowTest(names: readonly string[]): (fields: readonly string[]) => boolean {
  const width = names.findLastIndex((name) => name !== "") + 1;
  return (fields) =>
    fields.length >= width && (fields.length <= names.length || fields.slice(names.length).every(isBlank));
}

function blockOf(
  parsed: TextRows,
  names: readonly string[],
  padded = false,
  units: readonly string[] = [],
): SourceBlock {
  const isFull = fullRowTest(names);
  const rows: string[][] = [];
  const lines: number[] = [];
  const problems: string[] = [];
  for (let i = 0; i < parsed.rows.length; i++) {
    const fields = parsed.rows[i];
    if (fields.every(isBlank)) continue;
    if (!isFull(fields)) {
      if (fields[0].startsWith("#")) continue;
      problems[rows.length] = `has ${fields.length} ${fields.length === 1 ? "field" : "fields"}, not ${names.length}`;
    }
    rows.push(fields);
    lines.push(parsed.lines[i]);
  }

  const columns = names.flatMap((name, i): NamedColumn[] => {
    if (name === "") return [];
    const valueIn = (row: string[]): string | null => {
      if (parsed.nullPlaces.get(row)?.includes(i)) return null;
      return parsed.quotedPlaces.get(row)?.includes(i) ? row[i] : (padded ? row[i]?.trim() : row[i]) || null;
    };
    const column = textColumn(rows.map(valueIn));
    return [{ name, type: "string", ...(units[i] && { unit: units[i] }), column }];
  });
  return blockOfColumns([...columns, lineColumn(lines), ...problemColumns(problems, rows.length)], rows.length);
}

function isBlank(field: string): boolean {
  return field.trim() === "";
}

function textColumn(values: (string | null)[]): Column {
  const nulls = values.includes(null) ? Uint8Array.from(values, (value) => Number(value === null)) : null;
  return stringColumn(
    values.map((value) => value ?? ""),
    nulls,
  );
}
