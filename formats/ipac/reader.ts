/**
 * IPAC tables: keywords, up to four header lines (names, types, units, nulls), and rows that lie between their bars.
 *
 *     \RowsRetrieved = 1
 *     |     ra |   n | name |
 *     | double | int | char |
 *       10.684    12   M 31
 */

import { fail } from "../../shared/base/errors.ts";
import type { SourceBlock } from "../../shared/data/source.ts";
import { Layout } from "../astro/layout.ts";
import { linesOf } from "../astro/lines.ts";
import { notify, quoted, refuse } from "../astro/options.ts";
import { type TextType, textDecoder } from "../astro/text-cells.ts";
import { TextTable } from "../astro/text-table.ts";
import { type ReadOptions, sourceOf } from "../common/format.ts";

/** Any beginning of a word will do, and the first that fits counts: `d` is a double and `da` a date. */
const TYPES: readonly (readonly [string, TextType])[] = [
  ["integer", "int64"],
  ["long", "int64"],
  ["double", "double"],
  ["float", "double"],
  ["real", "double"],
  ["character", "string"],
  ["date", "string"],
];
const HEADER_LINES = 4;

interface HeaderLine {
  readonly text: string;
  readonly line: number;
}

interface Body {
  readonly table: TextTable;
  /** Where the header's bars stand. */
  readonly bars: readonly number[];
}

export function looksLikeIpac(head: Buffer): boolean {
  const lines = new TextDecoder()
    .decode(head)
    .split(/[\r\n]+/)
    .filter((line) => line.trim() !== "");
  const start = lines.findIndex((line) => !line.startsWith("\\"));
  // Keywords may fill all of the head.
  if (start < 0) return lines.some((line) => /^\\\w+ *=/.test(line));
  if (!lines[start].startsWith("|")) return false;
  const types = lines[start + 1]?.startsWith("|") ? wordsOf(lines[start + 1]) : [];
  return start > 0 || (types.length > 0 && types.every((word) => typeOf(word) !== undefined));
}

export async function* readIpac(bytes: AsyncIterable<Uint8Array>, options: ReadOptions): AsyncGenerator<SourceBlock> {
  const header: HeaderLine[] = [];
  let body: Body | undefined;
  let promised: number | undefined;
  // The line of types is optional, and without it the columns are strings only for want of better.
  function* take(table: TextTable, isWhole: boolean): Generator<SourceBlock> {
    for (const block of table.take(isWhole)) yield header.length > 1 ? block : { ...block, typing: "none" };
  }
  for await (const { texts, first, isLast } of linesOf(bytes, options)) {
    for (const [index, text] of texts.entries()) {
      const line = first + index;
      if (text.trim() === "") continue;
      if (text.startsWith("\\")) {
        const count = /^\\RowsRetrieved *= *(\d+) *$/i.exec(text);
        if (count) promised = Number(count[1]);
      } else if (!body && text.trimStart().startsWith("|")) {
        if (header.push({ text: text.trimEnd(), line }) > HEADER_LINES)
          refuse(options, `line ${line}`, "a header has at most four lines: names, types, units and nulls");
      } else if (header.length > 0) {
        body ??= bodyOf(header, options);
        if (isLast && text.length < body.bars[body.bars.length - 1])
          refuse(options, `line ${line}`, "the file ends within a row; if it is not cut short, add a line end");
        const cells = cellsOf(text, body.bars);
        if (typeof cells === "string") body.table.addBad(line, cells);
        else body.table.add(line, cells);
      } else if (!text.startsWith("#")) {
        refuse(options, `line ${line}`, "an IPAC table begins with \\keywords or a header such as | ra | dec |");
      }
    }
    if (body) yield* take(body.table, false);
  }
  if (header.length === 0) fail("bad_input", `${sourceOf(options)} has no IPAC header, such as | ra | dec |`);
  const { table } = body ?? bodyOf(header, options);
  // People filter these files with grep and leave the keyword, so this is no error.
  if (promised !== undefined && promised !== table.rowCount)
    notify(options, `RowsRetrieved is ${promised}, but the number of rows is ${table.rowCount}; is it cut short?`);
  yield* take(table, true);
}

function bodyOf(header: readonly HeaderLine[], options: ReadOptions): Body {
  const bars = [...header[0].text].flatMap((character, at) => (character === "|" ? [at] : []));
  for (const { text, line } of header) {
    if (text.includes("\t"))
      refuse(options, `line ${line}`, "the header has a tab, so its columns have no fixed place");
    if (!text.endsWith("|")) refuse(options, `line ${line}`, "a line of the header must end with |");
    const count = text.split("|").length - 2;
    if (count !== bars.length - 1)
      refuse(options, `line ${line}`, `the header has ${count} fields here, and ${bars.length - 1} names`);
  }
  const [names, types, units, nulls] = header.map(({ text }) => wordsOf(text));
  const columns = names.map((padded, i) => {
    const name = withoutDashes(padded) || `col${i + 1}`;
    const type = types ? typeOf(types[i]) : "string";
    if (type) return { name, unit: units?.[i], ...textDecoder(type, nulls?.[i]) };
    const why = `the type ${quoted(types[i])} of the column ${name} is not int, long, double, float, real, char or date`;
    return refuse(options, `line ${header[1].line}`, why);
  });
  return { table: new TextTable(new Layout(columns, options)), bars };
}

function wordsOf(text: string): string[] {
  return text
    .split("|")
    .slice(1, -1)
    .map((word) => word.trim());
}

/** Old tables pad their names and types with dashes. */
function withoutDashes(word: string): string {
  return /[^ -](?:.*[^ -])?/.exec(word)?.[0] ?? "";
}

function typeOf(word: string): TextType | undefined {
  const start = withoutDashes(word).toLowerCase();
  return start === "" ? undefined : TYPES.find(([name]) => name.startsWith(start))?.[1];
}

/**
 * A row's cells, or why it has none. Nothing should stand under a bar. What does is kept if it touches just one value,
 * as it may be a sign or a digit.
 */
function cellsOf(text: string, bars: readonly number[]): string[] | string {
  if (text.trimEnd().includes("\t")) return "has a tab, so its values have no fixed place";
  // Writers count characters, of which some take two places in a string.
  const row = /[\ud800-\udbff]/.test(text) ? [...text] : text;
  const part = (from: number, to?: number): string =>
    (typeof row === "string" ? row.slice(from, to) : row.slice(from, to).join("")).trim();
  const isFilled = (at: number): boolean => at >= 0 && at < row.length && row[at] > " ";
  const cuts: number[] = [];
  for (const bar of bars) {
    const isLeft = isFilled(bar) && isFilled(bar - 1);
    if (isFilled(bar) && isLeft === isFilled(bar + 1))
      return `has text under the header's | at character ${bar + 1}, so it is unclear where a value ends`;
    cuts.push(isLeft ? bar + 1 : bar);
  }
  if (part(0, cuts[0]) !== "" || part(cuts[cuts.length - 1]) !== "") return "has text outside the header's columns";
  return cuts.slice(1).map((end, i) => part(cuts[i], end));
}
