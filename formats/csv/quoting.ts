/**
 * Tells whether the quotes of tab-separated text are quotes.
 *
 * Spreadsheets and pandas quote fields as CSV does. Databases do not, so in their files `"north bank` is just text,
 * and reading it as a quote would swallow the rows up to the next `12"`. Both readings are the same until a field
 * begins with a quote. From there on, the first rows that only one reading can explain settle it for the file.
 */
import { LIMITS } from "../../shared/base/limits.ts";
import { type Dialect, NO_QUOTE, splitRows, type TextRows } from "./text-rows.ts";

const ADVICE = `give --quote none if quotes are text, or --quote '"' if they enclose fields`;

/** Splits the consecutive parts of one file's text. */
export class RowSplitter {
  /** Whether the quotes of a field have been taken off, in rows that have been handed on. */
  private hasUnquoted = false;

  constructor(
    /** Its quote is settled as the rows show it. */
    public dialect: Dialect,
    /** Whether a row has as many fields as the header. */
    private readonly isFull: (fields: readonly string[]) => boolean,
    private readonly refuse: (line: number, cause: string) => never,
  ) {}

  /** As `splitRows`, but it refuses quotes that cannot be read. */
  split(text: string, line: number, isLast: boolean): TextRows {
    const { delimiter, newline, quote } = this.dialect;
    if (delimiter === "\t" && quote === undefined && /(?:^|[\t\r\n])"/.test(text))
      return this.splitEitherWay(isLast ? text : text.slice(0, text.lastIndexOf(newline) + 1), line, isLast);
    const parsed = splitRows(text, this.dialect, line, isLast);
    if (parsed.badQuotes === undefined || parsed.badQuotes === parsed.rows.length) return parsed;
    return this.refuse(
      parsed.lines[parsed.badQuotes],
      `a field opens a quote and does not close it at its end; write a quote inside a quoted field as ${(quote ?? '"').repeat(2)}, ` +
        "or give --quote none if quotes are text",
    );
  }

  /** `text` ends where a line does, so a quote that is followed by other text is wrong whatever comes next. */
  private splitEitherWay(text: string, line: number, isLast: boolean): TextRows {
    const quoted = splitRows(text, this.dialect, line, isLast);
    const neverCloses = text.length - quoted.consumed > LIMITS.textRowCharacters / 2;
    const broken = quoted.badQuotes ?? (neverCloses ? quoted.rows.length : undefined);
    const { onlyQuoted, onlyBare = broken, both } = broken === undefined ? this.compare(text, quoted) : {};
    if (onlyBare !== undefined && onlyQuoted === undefined) {
      if (this.hasUnquoted)
        this.refuse(quoted.lines[onlyBare], `this quote is text, but earlier ones seemed to enclose fields; ${ADVICE}`);
      this.dialect = { ...this.dialect, quote: NO_QUOTE };
      return splitRows(text, this.dialect, line, isLast);
    }
    if (onlyQuoted !== undefined) {
      this.dialect = { ...this.dialect, quote: '"' };
    } else if (both !== undefined) {
      const count = quoted.lines[both + 1] - quoted.lines[both];
      this.refuse(
        quoted.lines[both],
        `these ${count} lines are either ${count} rows, or one with a quoted field; ${ADVICE}`,
      );
    }
    this.hasUnquoted ||= /(?:^|[\t\r\n])"/.test(text.slice(0, quoted.consumed));
    return quoted;
  }

  /** Among the rows whose quoted fields hold a tab or a line end: the first that is full in one reading, or in both. */
  private compare(text: string, { rows, lines }: TextRows): { onlyQuoted?: number; onlyBare?: number; both?: number } {
    const found: ReturnType<RowSplitter["compare"]> = {};
    let texts: string[] | undefined;
    for (const [row, fields] of rows.entries()) {
      const [first, last] = [lines[row] - lines[0], lines[row + 1] - lines[0] - 1];
      if (first === last && !fields.some((field) => field.includes("\t"))) continue;
      texts ??= text.split(this.dialect.newline);
      // Only the first and last lines are tested, as one short row between them must not hide that the others are rows.
      const isBare = this.isFull(texts[first].split("\t")) && this.isFull(texts[last].split("\t"));
      if (!this.isFull(fields)) {
        if (isBare) found.onlyBare ??= row;
      } else if (!isBare) {
        found.onlyQuoted ??= row;
      } else if (first < last) {
        found.both ??= row;
      }
    }
    return found;
  }
}
