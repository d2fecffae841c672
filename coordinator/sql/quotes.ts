/** The tokens in quotes: `"a name"`, `'a text'`, `E'a text\n'` and `$tag$a text$tag$`. */
import { isUtf8 } from "node:buffer";
import { withoutBackslashes } from "../../shared/data/values/backslashes.ts";
import type { SqlText } from "./text.ts";

interface Quoted {
  readonly kind: "quoted" | "string";
  readonly text: string;
  readonly end: number;
}

const OPENING = /["']|[eE]'|\$(?:[a-zA-Z_]\w{0,127})?\$/y;
const CODE_POINTS = /\\\\|(?:\\u[\da-fA-F]{4})+|\\U[\da-fA-F]{8}/g;

/** Undefined if none begins at `start`. */
export function quotedAt(sql: SqlText, start: number): Quoted | undefined {
  OPENING.lastIndex = start;
  const [opening] = OPENING.exec(sql.text) ?? [];
  if (!opening) return undefined;
  const refuse = (why: string): never => sql.refuse({ start, end: start }, why);
  const hasEscapes = opening.length === 2 && opening !== "$$";
  const [quote, from] = [hasEscapes ? "'" : opening, start + opening.length];
  const close = quote.length > 1 ? sql.text.indexOf(quote, from) : closingAfter(sql.text, from, quote, hasEscapes);
  if (close < 0) refuse(`this ${quote} is never closed`);
  if (quote === '"' && close === from) refuse("a name cannot be empty");
  const inside = sql.text.slice(from, close);
  const text = hasEscapes ? unescaped(inside, refuse) : inside.replaceAll(quote + quote, quote);
  return { kind: quote === '"' ? "quoted" : "string", text, end: close + quote.length };
}

/** A quote that is written twice, or after a backslash that escapes, closes nothing. */
function closingAfter(text: string, from: number, quote: string, hasEscapes: boolean): number {
  for (let at = from; at < text.length; at++) {
    if (text[at] === quote && text[at + 1] !== quote) return at;
    if (text[at] === quote || (hasEscapes && text[at] === "\\")) at++;
  }
  return -1;
}

function unescaped(inside: string, refuse: (why: string) => never): string {
  const withCharacters = inside
    .replace(/\\[\s\S]|''/g, (pair) => (pair === "''" ? "'" : pair))
    .replace(CODE_POINTS, (escapes) => {
      if (escapes === "\\\\") return escapes;
      const codes = escapes
        .split(/\\u/i)
        .slice(1)
        .map((digits) => Number.parseInt(digits, 16));
      const characters = codes.map((code) => String.fromCodePoint(code > 0x10ffff ? 0xd800 : code)).join("");
      return /\p{Surrogate}/u.test(characters)
        ? refuse(`${escapes.slice(0, 40)} is no character`)
        : characters.replaceAll("\\", "\\\\");
    });
  const bytes = withoutBackslashes(Buffer.from(withCharacters));
  return isUtf8(bytes) ? bytes.toString() : refuse("the bytes that this text spells are not UTF-8");
}
