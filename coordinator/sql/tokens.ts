import type { ErrorCode } from "../../shared/base/errors.ts";
import { checkLimit, LIMITS } from "../../shared/base/limits.ts";
import { suggestion } from "../catalog/index.ts";
import { LACKING_SYNTAX } from "./lacking.ts";
import { quotedAt } from "./quotes.ts";
import type { Span, SqlText } from "./text.ts";

export interface Token extends Span {
  readonly kind: "word" | "quoted" | "string" | "number" | "parameter" | "symbol" | "end";
  /** Without quotes. */
  readonly text: string;
}

export interface Name extends Span {
  readonly text: string;
}

const TOKENS_PER_REPORT = 4096;
const BLANK = /\s+|--[^\n]*/y;
const PATTERNS = [
  ["word", /[\p{L}_][\p{L}\p{M}\p{N}_]*/uy],
  ["number", /(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?/iy],
  ["parameter", /\$\d+/y],
  ["symbol", /<>|<=|>=|!=|!?~\*?|::|\|\||\/\/|<<|>>|[-+*/%&|=<>()[\],;:.^]/y],
] as const;

/** The tokens of a text, read as they are needed. Keywords are just words, so few need to be reserved. */
export class Tokens {
  /** The token that was taken last. */
  last: Token;
  /** How many of those that were taken are still held in syntax trees. */
  kept = 0;
  /** Those that have been read and not taken. */
  private readonly ahead: Token[] = [];
  private depth = 0;

  constructor(
    readonly sql: SqlText,
    start = 0,
    /** Hears of `kept` as it grows, and may refuse. */
    private readonly onKept?: (count: number) => void,
  ) {
    this.last = { kind: "symbol", text: "", start, end: start };
  }

  peek(skipped = 0): Token {
    const { ahead } = this;
    while (ahead.length <= skipped) ahead.push(tokenAfter(this.sql, (ahead.at(-1) ?? this.last).end));
    return ahead[skipped];
  }

  next(): Token {
    const token = this.peek();
    if (token.kind === "end") return token;
    this.ahead.shift();
    if (++this.kept % TOKENS_PER_REPORT === 0) this.onKept?.(this.kept);
    return (this.last = token);
  }

  /** From `first` to the last token taken. */
  since(first: Span): Span {
    return { start: first.start, end: this.last.end };
  }

  /** Whether these keywords or symbols come next. */
  sees(...texts: string[]): boolean {
    return texts.every((text, ahead) => spells(this.peek(ahead), text));
  }

  accept(...texts: string[]): boolean {
    const seen = this.sees(...texts);
    if (seen) for (const _ of texts) this.next();
    return seen;
  }

  /** Whether one of these keywords or symbols comes next. */
  seesAny(texts: readonly string[]): boolean {
    return texts.some((text) => this.sees(text));
  }

  /** Whether a name comes next, or after some more tokens. */
  seesName(skipped = 0): boolean {
    return ["word", "quoted"].includes(this.peek(skipped).kind);
  }

  expect(...texts: string[]): void {
    for (const text of texts) if (!this.accept(text)) this.unexpected(text, [text]);
  }

  /** Takes the name of one of these schemas and its point, if they come next. */
  acceptSchema(...schemas: string[]): boolean {
    const isSchema = spells(this.peek(1), ".") && schemas.includes(this.peek().text.toLowerCase());
    return isSchema && this.next() && this.accept(".");
  }

  name(what: string): Name {
    const token = this.peek();
    if (!this.seesName()) this.unexpected(what);
    checkLimit(token.text.length, "nameLength", "the length of a name");
    return this.next();
  }

  list<T>(item: () => T, separator = ","): T[] {
    const items = [item()];
    while (this.accept(separator)) {
      if (items.push(item()) > LIMITS.expressionTerms)
        this.refuse(`a list is limited to ${LIMITS.expressionTerms} terms`, "limit");
    }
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
    this.refuseLacking();
    const token = this.peek();
    const found = token.kind === "end" ? "the statement ends" : `found ${this.sql.of(token).slice(0, 40)}`;
    const isMisplaced = keywords.some((keyword) => spells(token, keyword));
    const hint = isMisplaced
      ? ", which belongs earlier"
      : token.kind === "word"
        ? suggestion(token.text, keywords)
        : "";
    return this.refuse(`expected ${expected}, but ${found}${hint}`);
  }

  /** Fails if SQL that arrayview lacks comes next. Its first word may have been taken already, for a name. */
  refuseLacking(): void {
    for (const [name, advice] of LACKING_SYNTAX) {
      const words = name.split(" ");
      const hasBegun = spells(this.last, words[0]) && this.sees(...words.slice(1));
      if (hasBegun || this.sees(...words))
        this.sql.refuse(hasBegun ? this.last : this.peek(), `there is no ${name.replace("[", "[…]")}; ${advice}`);
    }
  }

  /** Fails with `message`, and points at the next token. */
  refuse(message: string, code?: ErrorCode): never {
    return this.sql.refuse(this.peek(), message, code);
  }
}

/** Whether the token is this keyword or symbol. */
export function spells({ kind, text }: Token, wanted: string): boolean {
  return kind === "symbol" ? text === wanted : kind === "word" && text.toUpperCase() === wanted;
}

function tokenAfter(sql: SqlText, from: number): Token {
  const { text } = sql;
  let start = from;
  while (start < text.length) {
    BLANK.lastIndex = start;
    if (BLANK.test(text)) {
      start = BLANK.lastIndex;
    } else if (text.startsWith("/*", start)) {
      const close = text.indexOf("*/", start + 2);
      start = close < 0 ? sql.refuse({ start, end: start }, "this comment is never closed") : close + 2;
    } else {
      const quoted = quotedAt(sql, start);
      return quoted ? { ...quoted, start } : plainAt(sql, start);
    }
  }
  return { kind: "end", text: "", start, end: start };
}

function plainAt(sql: SqlText, start: number): Token {
  for (const [kind, pattern] of PATTERNS) {
    pattern.lastIndex = start;
    if (pattern.test(sql.text))
      return { kind, text: sql.text.slice(start, pattern.lastIndex), start, end: pattern.lastIndex };
  }
  return sql.refuse({ start, end: start }, `the character ${JSON.stringify(sql.text[start])} has no meaning here`);
}
