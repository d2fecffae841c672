import { fail } from "../../shared/base/errors.ts";
import { foldName } from "../../shared/data/schema.ts";
import { type ReadOptions, sourceOf } from "../common/format.ts";
import { guessHeader, layoutsOf } from "./header-guess.ts";
import { type Dialect, NO_QUOTE, SPACES, splitHead, splitRows } from "./text-rows.ts";

const DELIMITERS = [",", "\t", ";", "|", SPACES];

/** How many lines of titles and comments may stand above the header. */
export const HEAD_LINES = 200;

export interface Header {
  readonly dialect: Dialect;
  /** Empty for a column to skip. */
  readonly names: readonly string[];
  /** Whether the header has spaces around its names. If so, those around the values are padding too. */
  readonly padded: boolean;
  /** Whether the writer quotes every text, and spells NULL as `""`. */
  readonly isQuotedEmptyNull: boolean;
  /** Where the rows begin, and on which line. */
  readonly offset: number;
  readonly line: number;
}

/** The first lines of a file. */
interface Head {
  readonly lines: readonly string[];
  readonly newline: Dialect["newline"];
  readonly quote?: string;
}

/** What R writes without quotes: numbers, dates, and a few words. */
const BARE_VALUE = /^(|NA|NaN|-?Inf|TRUE|FALSE|[-+.,\d][-+.,:/ \deE]*)$/;

/** Finds the delimiter and the header in the first lines of a file, which may be all of it, and how it spells NULL. */
export function findHeader(text: string, options: ReadOptions, isWhole = false): Header {
  const header = headerIn(text, options);
  if (!header.isQuotedEmptyNull) return header;
  const { dialect, offset } = header;
  // Of a live source only the first row is sure to have come, and the outcome must not depend on a pause.
  const rows = options.eager ? text.slice(offset).split(dialect.newline, 1)[0] : text.slice(offset);
  let [hasQuotedText, hasBareText, isFromR] = [false, false, false];
  // R numbers the rows in a column with no name, and quotes those numbers but no others.
  const hasRowNames = header.names[0] === "" && rows.startsWith('"1"');
  splitRows(rows, dialect, 0, isWhole || options.eager === true, (field, isQuoted) => {
    hasQuotedText ||= isQuoted && /^\S+$/.test(field) && !field.includes(dialect.delimiter) && !field.includes('"');
    hasBareText ||= !isQuoted && !BARE_VALUE.test(field);
    isFromR ||= !isQuoted && (field === "NA" || (hasRowNames && field !== ""));
  });
  // Where every text has quotes, an NA without them is no text. R means the empty string by "".
  if (!hasQuotedText || hasBareText) return header;
  return { ...header, dialect: { ...dialect, isBareNaNull: true }, isQuotedEmptyNull: !isFromR };
}

function headerIn(text: string, options: ReadOptions): Header {
  const newline = text.includes("\r") && !text.includes("\n") ? "\r" : "\n";
  // The lines after the longest preamble show what the rows are like.
  const head = { lines: text.split(newline, 2 * HEAD_LINES), newline, quote: options.quote } as const;
  const { columns, expected, delimiter, quote = NO_QUOTE } = options;
  if (quote !== NO_QUOTE && (quote.length !== 1 || /[\s\w,;]/.test(quote) || quote === delimiter))
    fail("bad_input", `--quote must be none, or one character that is no separator, letter or digit`);
  const first = (head.lines.find((line) => line.trim() !== "" && !line.startsWith("#")) ?? "").trim().slice(0, 100);
  const refuse = (why: string, advice = ""): never =>
    fail("bad_input", `${sourceOf(options)} ${why}; it begins "${first}"${advice}`);
  const advice = ". If it has none, name its columns with --columns";
  if (columns)
    return firstRow(head, columns, delimiter) ?? refuse(`does not have the ${columns.length} columns that were named`);
  if (expected.length > 0)
    return (
      namingMost(head, expected, delimiter) ?? refuse(`has no header that names any of ${expected.join(", ")}`, advice)
    );
  const { dialect, line } =
    guessHeader(layoutsOf(head.lines, head, delimiter)) ?? refuse("seems to have no header", advice);
  return headerAt(head, line.index, dialect, line.cells, line.isComment);
}

/** Finds the line and the delimiter that name the most of the array's columns. */
function namingMost(head: Head, names: readonly string[], given?: string): Header | undefined {
  const expected = new Set(names.map(foldName));
  let best: { header: Header; score: number } | undefined;
  for (const [index, line] of head.lines.slice(0, HEAD_LINES).entries()) {
    const isComment = line.startsWith("#");
    for (const delimiter of given === undefined ? DELIMITERS : [given]) {
      const dialect = { delimiter, newline: head.newline, quote: head.quote };
      const cells = cellsOf(isComment ? line.slice(1) : line, dialect);
      // Prose may mention the columns too, so a comment or a line split at spaces loses a tie.
      const matches = new Set(cells.map((cell) => foldName(nameIn(cell))).filter((name) => expected.has(name))).size;
      const score = matches - (isComment ? 0.2 : 0) - (delimiter === SPACES ? 0.4 : 0);
      if (matches > 0 && score > (best?.score ?? 0))
        best = { header: headerAt(head, index, dialect, cells, isComment), score };
      if (best?.score === expected.size) return best.header;
    }
  }
  return best?.header;
}

/** For a file with no header: the first line that has a field for each of `columns`. */
function firstRow(head: Head, columns: readonly string[], given?: string): Header | undefined {
  // One line may have the right number of commas by chance, so what splits all the rows goes first.
  const even = layoutsOf(head.lines, head, given).find(({ width }) => width === columns.length && width > 1);
  const only = given ?? even?.dialect.delimiter;
  const names = columns.map((name) => (name === "_" ? "" : name));
  for (const [index, line] of head.lines.slice(0, HEAD_LINES).entries()) {
    // A first row may begin with #N/A.
    if (line.trim() === "" || /^#(?!N\/A\b)/i.test(line)) continue;
    for (const delimiter of only === undefined ? DELIMITERS : [only]) {
      const dialect = { delimiter, newline: head.newline, quote: head.quote };
      const readings = delimiter === "\t" ? [dialect, { ...dialect, quote: head.quote ?? NO_QUOTE }] : [dialect];
      if (readings.some((reading) => cellsOf(line, reading).length === columns.length))
        return {
          dialect,
          names,
          padded: false,
          isQuotedEmptyNull: needlesslyQuoted(line, dialect).some((cell) => /^-?[\d.]+$/.test(cell)),
          offset: offsetOf(head, index),
          line: index + 1,
        };
    }
    // A line of numbers is no title, and must not be passed over.
    if (/\d/.test(line) && !/[a-z]/i.test(line)) break;
  }
  return undefined;
}

function headerAt(head: Head, index: number, dialect: Dialect, cells: readonly string[], isComment: boolean): Header {
  // A quoted name may hold line ends.
  const next = index + cells.join().trimEnd().split(head.newline).length;
  const padded = !isComment && cells.some((cell) => cell !== cell.trim());
  return {
    dialect,
    names: cells.map(nameIn),
    padded,
    isQuotedEmptyNull: quotesEveryName(head.lines[index], dialect),
    offset: offsetOf(head, next),
    line: next + 1,
  };
}

function quotesEveryName(line: string, dialect: Dialect): boolean {
  const { quote = '"' } = dialect;
  const isQuoted = (cell: string): boolean =>
    cell === "" || line.includes(quote + cell.replaceAll(quote, quote + quote) + quote);
  return needlesslyQuoted(line, dialect).length > 0 && cellsOf(line, dialect).every(isQuoted);
}

/** A field needs quotes if it is empty, has spaces around it, or holds the delimiter or a quote. */
function needlesslyQuoted(line: string, dialect: Dialect): string[] {
  const { delimiter, quote = '"' } = dialect;
  const written = new Set(line.trimEnd().split(delimiter));
  return cellsOf(line, dialect).filter(
    (cell) => cell !== "" && cell === cell.trim() && !cell.includes(quote) && written.has(quote + cell + quote),
  );
}

function cellsOf(line: string, dialect: Dialect): string[] {
  return splitHead(line, dialect).rows[0] ?? [];
}

function nameIn(cell: string): string {
  return cell.trim().replace(/^"(.*)"$/, "$1");
}

function offsetOf({ lines }: Head, index: number): number {
  return lines.slice(0, index).reduce((offset, line) => offset + line.length + 1, 0);
}
