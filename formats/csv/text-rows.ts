import Papa from "papaparse";

/** Stands for any run of spaces. */
export const SPACES = " ";

/** As a quote character, it says that fields are not quoted. */
export const NO_QUOTE = "none";

export interface Dialect {
  readonly delimiter: string;
  /** A character, or `NO_QUOTE`. It is `"` unless given, but between tabs the rows have to show that. */
  readonly quote?: string;
  readonly newline: "\n" | "\r";
}

export interface TextRows {
  readonly rows: string[][];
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
export function splitRows(text: string, dialect: Dialect, firstLine: number, isLast: boolean): TextRows {
  const { delimiter, newline, quote = '"' } = dialect;
  const whole = isLast && !text.endsWith(newline) ? text + newline : text;
  const quoted = quote !== NO_QUOTE && text.includes(quote);
  const parser = new Papa.Parser(
    quoted ? { delimiter, newline, quoteChar: quote } : { delimiter, newline, fastMode: true },
  );
  // The parser reports a quote that never closes only if it is told that the text ends here.
  const result: Papa.ParseResult<string[]> = parser.parse(whole, 0, !isLast);
  const lines = [firstLine];
  const rows = result.data.map((fields, row) => {
    const breaks = quoted
      ? fields.reduce((count, field) => count + (field.includes(newline) ? field.split(newline).length - 1 : 0), 0)
      : 0;
    lines.push(lines[row] + 1 + breaks);
    const last = fields.length - 1;
    if (fields[last].endsWith("\r")) fields[last] = fields[last].slice(0, -1);
    return delimiter === SPACES ? fields.filter((field) => field !== "") : fields;
  });
  const badQuotes = result.errors.length > 0 ? (result.errors[0].row ?? 0) : undefined;
  return { rows, lines, consumed: isLast ? text.length : result.meta.cursor, badQuotes };
}

/**
 * The rows of a file's first lines, from which its header is found. Between tabs, quotes that do not pair up are text.
 */
export function splitHead(text: string, dialect: Dialect): TextRows {
  const parsed = splitRows(text, dialect, 0, true);
  const isBare = parsed.badQuotes !== undefined && dialect.delimiter === "\t" && dialect.quote === undefined;
  return isBare ? splitRows(text, { ...dialect, quote: NO_QUOTE }, 0, true) : parsed;
}
