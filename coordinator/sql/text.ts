import { type ErrorCode, fail } from "../../shared/base/errors.ts";

/** Where something stands in a statement's text. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

const CONTEXT_CHARACTERS = 60;

/** The text of some statements, which errors quote. */
export class SqlText {
  /** The ends of the type names `FLOAT` that were read as 64 bits only because the text `isPostgres`. */
  readonly wideFloats = new Set<number>();

  /** The highest n of a `$n` that has been parsed. */
  parameterCount = 0;

  constructor(
    readonly text: string,
    /** Whether it came over PostgreSQL's protocol, where it may have lists and the types of that catalog. */
    readonly isPostgres = false,
  ) {}

  of({ start, end }: Span): string {
    return this.text.slice(start, end);
  }

  /** As `of`, in words that mean the same to whoever reads them later. */
  toStore(span: Span): string {
    return this.of(span).replace(/float/gi, (word, at) =>
      this.wideFloats.has(span.start + at + word.length) ? `${word}8` : word,
    );
  }

  /** Fails with `message`, the line and column of `at`, and that line with a caret under the place. */
  refuse(at: Span, message: string, code: ErrorCode = "bad_sql"): never {
    const lines = this.text.slice(0, at.start).split("\n");
    const before = lines[lines.length - 1];
    const shown = before.slice(-CONTEXT_CHARACTERS).replaceAll("\t", " ");
    const [after] = this.text.slice(at.start, at.start + CONTEXT_CHARACTERS).split(/[\r\n]/);
    return fail(
      code,
      `line ${lines.length}, column ${before.length + 1}: ${message}\n${shown}${after}\n${" ".repeat(shown.length)}^`,
    );
  }
}
