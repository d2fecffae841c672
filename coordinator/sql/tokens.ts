import type { ErrorCode } from "../../shared/base/errors.ts";
import { checkLimit, LIMITS } from "../../shared/base/limits.ts";
import { suggestion } from "../catalog/index.ts";
import type { Span, SqlText } from "./text.ts";

export interface Token extends Span {
  readonly kind: "word" | "quoted" | "string" | "number" | "parameter" | "symbol" | "end";
  /** Without quotes. */
  readonly text: string;
}

export interface Name extends Span {
  readonly text: string;
}

const BLANK = /\s+|--[^\n]*/y;
const PATTERNS = [
  ["word", /[\p{L}_][\p{L}\p{M}\p{N}_]*/uy],
  ["number", /(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?/iy],
  ["parameter", /\$\d+/y],
  ["symbol", /<>|<=|>=|!=|::|\|\||\/\/|<<|>>|[-+*/%&|=<>()[\],;:.]/y],
] as const;

/** The tokens of a text, and a place among them. Keywords are just words, so few need to be reserved. */
export class Tokens {
  private readonly tokens: Token[];
  private at = 0;
  private depth = 0;

  constructor(readonly sql: SqlText) {
    this.tokens = tokenize(sql);
  }

  peek(ahead = 0): Token {
    return this.tokens[Math.min(this.at + ahead, this.tokens.length - 1)];
  }

  next(): Token {
    const token = this.peek();
    if (token.kind !== "end") this.at++;
    return token;
  }

  /** From `first` to the last token taken. */
  since(first: Span): Span {
    return { start: first.start, end: this.tokens[this.at - 1].end };
  }

  /** Whether these keywords or symbols come next. */
  sees(...texts: string[]): boolean {
    return texts.every((text, ahead) => {
      const token = this.peek(ahead);
      return token.kind === "symbol" ? token.text === text : token.kind === "word" && token.text.toUpperCase() === text;
    });
  }

  accept(...texts: string[]): boolean {
    const seen = this.sees(...texts);
    if (seen) this.at += texts.length;
    return seen;
  }

  /** Whether one of these keywords or symbols comes next. */
  seesAny(texts: readonly string[]): boolean {
    return texts.some((text) => this.sees(text));
  }

  expect(...texts: string[]): void {
    for (const text of texts) if (!this.accept(text)) this.unexpected(text, [text]);
  }

  name(what: string): Name {
    const token = this.peek();
    if (token.kind !== "word" && token.kind !== "quoted") this.unexpected(what);
    checkLimit(token.text.length, "nameLength", "the length of a name");
    return this.next();
  }

  list<T>(item: () => T, separator = ","): T[] {
    const items = [item()];
    while (this.accept(separator)) items.push(item());
    return items;
  }

  inParentheses<T>(inside: () => T): T {
    this.expect("(");
    const result = this.nested(inside);
    this.expect(")");
    return result;
  }

  /** `(item, item, …)` */
  tuple<T>(item: () => T): T[] {
    return this.inParentheses(() => this.list(item));
  }

  /** Guards a recursive step of the parser. */
  nested<T>(parse: () => T): T {
    if (++this.depth > LIMITS.expressionDepth)
      this.refuse(`nesting is limited to ${LIMITS.expressionDepth} levels`, "limit");
    const result = parse();
    this.depth--;
    return result;
  }

  unexpected(expected: string, keywords: readonly string[] = []): never {
    const token = this.peek();
    const found = token.kind === "end" ? "the statement ends" : `found ${this.sql.of(token).slice(0, 40)}`;
    const hint = token.kind === "word" ? suggestion(token.text, keywords) : "";
    return this.refuse(`expected ${expected}, but ${found}${hint}`);
  }

  /** Fails with `message`, and points at the next token. */
  refuse(message: string, code?: ErrorCode): never {
    return this.sql.refuse(this.peek(), message, code);
  }
}

function tokenize(sql: SqlText): Token[] {
  const { text } = sql;
  const tokens: Token[] = [];
  let start = 0;
  while (start < text.length) {
    BLANK.lastIndex = start;
    if (BLANK.test(text)) {
      start = BLANK.lastIndex;
    } else if (text.startsWith("/*", start)) {
      const close = text.indexOf("*/", start + 2);
      start = close < 0 ? sql.refuse({ start, end: start }, "this comment is never closed") : close + 2;
    } else {
      const token = text[start] === "'" || text[start] === '"' ? quotedAt(sql, start) : plainAt(sql, start);
      tokens.push(token);
      start = token.end;
    }
  }
  tokens.push({ kind: "end", text: "", start, end: start });
  return tokens;
}

function plainAt(sql: SqlText, start: number): Token {
  for (const [kind, pattern] of PATTERNS) {
    pattern.lastIndex = start;
    if (pattern.test(sql.text))
      return { kind, text: sql.text.slice(start, pattern.lastIndex), start, end: pattern.lastIndex };
  }
  return sql.refuse({ start, end: start }, `the character ${JSON.stringify(sql.text[start])} has no meaning here`);
}

function quotedAt(sql: SqlText, start: number): Token {
  const quote = sql.text[start];
  let close = sql.text.indexOf(quote, start + 1);
  while (close >= 0 && sql.text[close + 1] === quote) close = sql.text.indexOf(quote, close + 2);
  if (close < 0) sql.refuse({ start, end: start }, `this ${quote} is never closed`);
  if (quote === '"' && close === start + 1) sql.refuse({ start, end: start }, "a name cannot be empty");
  const text = sql.text.slice(start + 1, close).replaceAll(quote + quote, quote);
  return { kind: quote === "'" ? "string" : "quoted", text, start, end: close + 1 };
}
