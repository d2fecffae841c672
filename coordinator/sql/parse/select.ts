import type { Join, OrderItem, Select, SelectItem, Source, Term } from "../syntax.ts";
import type { Name, Tokens } from "../tokens.ts";
import { parseShapes } from "./shapes.ts";
import { parseTerm } from "./terms.ts";

const OTHER_JOINS = ["JOIN", "LEFT", "RIGHT", "FULL", "CROSS"];

/** Words that end a select item or a source, and so are an alias only after AS. */
const CLAUSE_WORDS = [
  ..."FROM WHERE GROUP HAVING ORDER LIMIT OFFSET ON WITH SIMILARITY INNER UNION SELECT".split(" "),
  ...OTHER_JOINS,
];

export function parseSelect(tokens: Tokens): Select {
  const first = tokens.peek();
  const clause = (...words: string[]): Term | undefined => (tokens.accept(...words) ? parseTerm(tokens) : undefined);
  const listAfter = <T>(word: string, item: () => T): T[] | undefined => {
    if (!tokens.accept(word)) return undefined;
    tokens.expect("BY");
    return tokens.list(item);
  };
  tokens.expect("SELECT");
  const distinct = tokens.accept("DISTINCT");
  const items = tokens.list(() => selectItem(tokens));
  const from = tokens.accept("FROM") ? source(tokens) : undefined;
  const joins = from ? joinsAfter(tokens) : [];
  const where = clause("WHERE");
  const groupBy = listAfter("GROUP", () => parseTerm(tokens));
  const having = clause("HAVING");
  const orderBy = listAfter("ORDER", () => orderItem(tokens));
  const [earlyOffset, limit, offset] = [clause("OFFSET"), clause("LIMIT"), clause("OFFSET")];
  return {
    distinct,
    items,
    from,
    joins,
    where,
    groupBy,
    having,
    orderBy,
    limit,
    offset: offset ?? earlyOffset,
    ...tokens.since(first),
  };
}

function selectItem(tokens: Tokens): SelectItem {
  const first = tokens.peek();
  const table = tokens.peek(1).text === "." && tokens.peek(2).kind === "symbol" ? tokens.name("an array") : undefined;
  if (table) tokens.expect(".", "*");
  if (table || tokens.accept("*")) return { kind: "star", table, ...tokens.since(first) };
  return { kind: "term", term: parseTerm(tokens), alias: alias(tokens) };
}

function alias(tokens: Tokens): Name | undefined {
  const { kind } = tokens.peek();
  const isBare = kind === "quoted" || (kind === "word" && !CLAUSE_WORDS.some((word) => tokens.sees(word)));
  return tokens.accept("AS") || isBare ? tokens.name("a name") : undefined;
}

function source(tokens: Tokens): Source {
  if (tokens.sees("("))
    return { kind: "subquery", select: tokens.inParentheses(() => parseSelect(tokens)), alias: alias(tokens) };
  const first = tokens.name("an array or a view");
  const names = tokens.accept(".") ? { schema: first, name: tokens.name("a table") } : { name: first };
  return { kind: "named", ...names, alias: alias(tokens) };
}

function joinsAfter(tokens: Tokens): Join[] {
  const joins: Join[] = [];
  for (;;) {
    const first = tokens.peek();
    tokens.accept("INNER");
    if ([...OTHER_JOINS, ","].some((word) => tokens.sees(word))) {
      tokens.sql.refuse(first, "the only join that is supported is SIMILARITY JOIN … ON … WITH SHAPE …");
    }
    if (!tokens.accept("SIMILARITY")) return joins;
    tokens.expect("JOIN");
    const joined = source(tokens);
    tokens.expect("ON");
    const on = parseTerm(tokens);
    if (!tokens.accept("WITH", "SHAPE")) tokens.unexpected("WITH SHAPE");
    joins.push({ source: joined, on, shapes: parseShapes(tokens), ...tokens.since(first) });
  }
}

function orderItem(tokens: Tokens): OrderItem {
  const term = parseTerm(tokens);
  const descending = !tokens.accept("ASC") && tokens.accept("DESC");
  const nullsFirst = tokens.accept("NULLS", "FIRST") || (!tokens.accept("NULLS", "LAST") && descending);
  return { term, descending, nullsFirst };
}
