import { type ErrorCode, fail } from "../../shared/base/errors.ts";
import { placed } from "../../shared/base/placed.ts";

/** Where something stands in a statement's text. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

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

  /** Fails with `message`, and shows the place. */
  refuse(at: Span, message: string, code: ErrorCode = "bad_sql"): never {
    return fail(code, placed(this.text, at.start, message));
  }
}
