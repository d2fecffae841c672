import type { ParsedStatement, Query } from "../syntax.ts";
import type { Span, SqlText } from "../text.ts";
import { spells, Tokens } from "../tokens.ts";

/** Words that end a select item or a source, and so are an alias only after AS. */
const CLAUSE_WORDS = [
  ..."FROM WHERE GROUP HAVING ORDER LIMIT OFFSET ON WITH SIMILARITY INNER JOIN LEFT USING".split(" "),
  ..."UNION INTERSECT EXCEPT SELECT ISNULL NOTNULL".split(" "),
];

/** A query, or the rest of one whose `first` operand has been read, from the parenthesis at `start`. */
export type QueryParser = (tokens: Parser, begun?: { readonly first: Query; readonly start: Span }) => Query;

/** Tokens that may hold queries. Terms and sources reach the parser of queries through this, as that reaches them. */
export class Parser extends Tokens {
  /** The sources that have been named so far. */
  readonly sources: ParsedStatement["sources"][number][] = [];

  constructor(
    private readonly parseQuery: QueryParser,
    sql: SqlText,
    start?: number,
    onKept?: (count: number) => void,
  ) {
    super(sql, start, onKept);
  }

  query(): Query {
    return this.parseQuery(this);
  }

  /** Whether a query begins here, or after some more tokens. */
  seesQuery(skipped = 0): boolean {
    const is = (ahead: number, text: string): boolean => spells(this.peek(skipped + ahead), text);
    const isWith = is(0, "WITH") && this.seesName(skipped + 1) && (is(1, "RECURSIVE") || is(2, "AS") || is(2, "("));
    return is(0, "SELECT") || isWith || (is(0, "VALUES") && is(1, "("));
  }

  /** `((SELECT 1) + 2)` and `((SELECT 1) UNION …)` begin alike. This reads on if it proves to be a query that goes on. */
  restOfQuery(first: Query, start: Span): Query {
    return this.seesAny(["UNION", "INTERSECT", "EXCEPT", "ORDER", "LIMIT", "OFFSET"])
      ? this.parseQuery(this, { first, start })
      : first;
  }

  /** Whether a select item or a source ends here, or after some more tokens. */
  seesEnd(skipped = 0): boolean {
    const token = this.peek(skipped);
    // LEFT is also a function.
    if (spells(token, "LEFT") && spells(this.peek(skipped + 1), "(")) return false;
    return token.kind === "end" || [",", ")", ";", ...CLAUSE_WORDS].some((text) => spells(token, text));
  }

  /** Takes a keyword that could also be a name, if what follows shows that it is none. */
  acceptLeading(word: string): boolean {
    return this.sees(word) && !this.seesEnd(1) && this.accept(word);
  }
}
