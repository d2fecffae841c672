/**
 * JSON parsers round an integer beyond 2^53, and refuse the `NaN` and `Infinity` that Python and DuckDB write.
 * Such numbers are put in quotes before a parser sees them, which is how our own JSON has them. So are those
 * like `1.23457e11`, of which only the text shows that they are no exact integers.
 */
import { hasLostDigits } from "../../shared/data/values/numbers.ts";

/** An escape, a quote or a bare word. None has two ways to match, so a long text is read in one pass. */
const TOKEN = /\\.?|"|[\w.+-]+/gs;
const NUMBER = /^(?:-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|NaN|-?Infinity)$/;
const LONGEST_NUMBER = 1000;

/** Finds every whole text that has such a number, and few others. */
export const ODD_NUMBER = /[:,[]\s*-?(?:\d{16}|NaN|Infinity)|\d[eE]\+?\d{3}|[\d.]{5}[eE]\+?\d\d?\s*[,\]}]/;

/** Takes one JSON text, in parts that may end anywhere. */
export class NumberQuoter {
  private inString = false;
  private held = "";

  /** Unless this part `isLast`, a token that may go on in the next is held back. */
  quote(part: string, isLast: boolean): string {
    const text = this.held + part;
    this.held = "";
    return text.replace(TOKEN, (token, at: number) => {
      if (token === '"') {
        this.inString = !this.inString;
      } else if (!isLast && at + token.length === text.length && token.length < LONGEST_NUMBER) {
        this.held = token;
        return "";
      }
      return !this.inString && needsQuotes(token) ? `"${token}"` : token;
    });
  }
}

function needsQuotes(token: string): boolean {
  const value = Number(token);
  if (Math.abs(value) <= Number.MAX_SAFE_INTEGER) return hasLostDigits(token) && NUMBER.test(token);
  if (!NUMBER.test(token)) return false;
  // One with an exponent was a double to begin with, which matters only if it could pass for an int64.
  return !Number.isFinite(value) || !/e/i.test(token) || (Math.abs(value) <= 2 ** 63 && hasLostDigits(token));
}

/** Begins each record of a GeoJSON text sequence. */
const RECORD_SEPARATOR = "\x1e";

export function parseJsonLine(line: string): unknown {
  const text = line.startsWith(RECORD_SEPARATOR) ? line.slice(1) : line;
  return JSON.parse(ODD_NUMBER.test(text) ? new NumberQuoter().quote(text, true) : text);
}
