import Papa from "papaparse";
import { entryOf } from "../../shared/base/collections.ts";

/** Stands for any run of spaces. */
export const SPACES = " ";

/** As a quote character, it says that fields are not quoted. */
export const NO_QUOTE = "none";

export interface Dialect {
  readonly delimiter: string;
  /** A character, or `NO_QUOTE`. It is `"` unless given, but between tabs the rows have to show that. */
  readonly quote?: string;
  readonly newline: "\n" | "\r";
  /** Whether `NA` without quotes is NULL, as R writes it. */
  readonly isBareNaNull?: boolean;
}

export interface TextRows {
  readonly rows: string[][];
  /** By row, the places of the quoted fields that would pass for NULL or for padded without their quotes. */
  readonly quotedPlaces: ReadonlyMap<readonly string[], readonly number[]>;
  /** By row, the places of the fields that spell NULL as `NA`. */
  readonly nullPlaces: ReadonlyMap<readonly string[], readonly number[]>;
  /** The line on which each row starts, and last the line after them all. */
  readonly lines: number[];
  /** How much of the text they took. */
  readonly consumed: number;
  /**
   * The first row whose quotes do not pair up. Nothing from it on can be trusted. It may be the unfinished row after
   * `rows`.
   */
  readonly badQuotes?: number;
}

/** Splits `text` into rows of fields. Unless it `isLast`, an unfinished last row is left for the next call. */
export function splitRows(
  text: string,
  dialect: Dialect,
  firstLine: number,
  isLast: boolean,
  onField?: (field: string, isQuoted: boolean) => void,
): TextRows {
  const { delimiter, newline, isBareNaNull, quote = '"' } = dialect;
  const whole = isLast && !text.endsWith(newline) ? text + newline : text;
  const quoted = quote !== NO_QUOTE && text.includes(quote);
  const parser = new Papa.Parser(
    quoted ? { delimiter, newline, quoteChar: quote } : { delimiter, newline, fastMode: true },
  );
  // The parser reports a quote that never closes only if it is told that the text ends here.
  const result: Papa.ParseResult<string[]> = parser.parse(whole, 0, !isLast);
  const lines = [firstLine];
  const quotedPlaces = new Map<string[], number[]>();
  const nullPlaces = new Map<string[], number[]>();
  let at = 0;
  const rows = result.data.map((fields, row) => {
    const last = fields.length - 1;
    const kept: string[] = [];
    let breaks = 0;
    for (const [i, field] of fields.entries()) {
      // The parser does not say which fields it took out of quotes, so their places in the text are followed.
      const isQuoted = quoted && whole[at] === quote;
      const separator = i === last ? newline : delimiter;
      at += field.length;
      if (isQuoted) {
        at = whole.indexOf(separator, at + 2 + countIn(field, quote));
        breaks += countIn(field, newline);
        if (field === "" || field !== field.trim()) entryOf(quotedPlaces, kept, () => []).push(kept.length);
      }
      at += separator.length;
      const value = i === last && !isQuoted && field.endsWith("\r") ? field.slice(0, -1) : field;
      onField?.(value, isQuoted);
      if (value === "NA" && isBareNaNull && !isQuoted) entryOf(nullPlaces, kept, () => []).push(kept.length);
      if (value !== "" || isQuoted || delimiter !== SPACES) kept.push(value);
    }
    lines.push(lines[row] + 1 + breaks);
    return kept;
  });
  const badQuotes = result.errors.length > 0 ? (result.errors[0].row ?? 0) : undefined;
  return { rows, quotedPlaces, nullPlaces, lines, consumed: isLast ? text.length : result.meta.cursor, badQuotes };
}

function countIn(field: string, character: string): number {
  return field.includes(character) ? field.split(character).length - 1 : 0;
}

/**
 * The rows of a file's first lines, from which its header is found. Between tabs, quotes that do not pair up are text.
 */
export function splitHead(text: string, dialect: Dialect): TextRows {
  const parsed = splitRows(text, dialect, 0, true);
  const isBare = parsed.badQuotes !== undefined && dialect.delimiter === "\t" && dialect.quote === undefined;
  return isBare ? splitRows(text, { ...dialect, quote: NO_QUOTE }, 0, true) : parsed;
}
