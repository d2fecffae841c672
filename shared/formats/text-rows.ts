import Papa from "papaparse";
import { fail } from "../errors.ts";

/** Stands for any run of spaces. */
export const SPACES = " ";

export interface Dialect {
  readonly delimiter: string;
  readonly newline: "\n" | "\r";
}

export interface TextRows {
  readonly rows: string[][];
  /** The line on which each row starts, and last the line after them all. */
  readonly lines: number[];
  /** How much of the text they took. */
  readonly consumed: number;
  /** The first row whose quotes do not pair up. Nothing from it on can be trusted. */
  readonly badQuotes?: number;
}

/** Splits `text` into rows of fields. Unless it `isLast`, an unfinished last row is left for the next call. */
export function splitRows(text: string, { delimiter, newline }: Dialect, firstLine: number, isLast: boolean): TextRows {
  const whole = isLast && !text.endsWith(newline) ? text + newline : text;
  const parser = new Papa.Parser({ delimiter, newline });
  // The parser reports a quote that never closes only if it is told that the text ends here.
  const result: Papa.ParseResult<string[]> = parser.parse(whole, 0, !isLast);
  const quoted = text.includes('"');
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
  const badQuotes = result.errors.map((error) => error.row ?? 0).find((row) => row < rows.length);
  return { rows, lines, consumed: isLast ? text.length : result.meta.cursor, badQuotes };
}

export async function* decodeText(
  bytes: AsyncIterable<Uint8Array>,
  encoding: string,
  source: string,
): AsyncGenerator<string> {
  const decoder = orRefuse(() => new TextDecoder(encoding, { fatal: true }), `${encoding} is not a known encoding`);
  const notText = `${source} is not ${encoding} text; name its encoding, such as windows-1252 or utf-16le, with --encoding`;
  for await (const part of bytes) yield orRefuse(() => decoder.decode(part, { stream: true }), notText);
  yield orRefuse(() => decoder.decode(), notText);
}

function orRefuse<T>(attempt: () => T, message: string): T {
  try {
    return attempt();
  } catch {
    return fail("bad_input", message);
  }
}
