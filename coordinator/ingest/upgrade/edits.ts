import { parserOf, type Query, type Select, type Span, SqlText } from "../../sql/index.ts";

/** New text for a span of a view's SQL. */
export interface Edit extends Span {
  readonly text: string;
}

export function insertion(at: number, text: string): Edit {
  return { start: at, end: at, text };
}

/** No two of `edits` may overlap. Insertions at one place keep their order. */
export function edited(sql: string, edits: readonly Edit[]): string {
  const lastFirst = edits.toSorted((a, b) => a.start - b.start).reverse();
  return lastFirst.reduce((all, { start, end, text }) => all.slice(0, start) + text + all.slice(end), sql);
}

/** The `SELECT` of a view of format 4, and those of all its subqueries. */
export function selectsIn(sql: string): Select[] {
  const within = (query: Query): Select[] => {
    if (query.kind !== "select") return [];
    const sources = query.from.flatMap(({ first, joins }) => [first, ...joins.map(({ source }) => source)]);
    return [query, ...sources.flatMap((source) => (source.kind === "subquery" ? within(source.query) : []))];
  };
  return within(parserOf(new SqlText(sql)).query());
}
