import { LIMITS } from "../../../shared/base/limits.ts";
import {
  type Ordering,
  type Query,
  type Select,
  type SelectItem,
  type SetOperation,
  selectAllFrom,
  type Term,
  type With,
} from "../syntax.ts";
import type { Span, SqlText } from "../text.ts";
import { spells } from "../tokens.ts";
import { parseOrder, parseWindow } from "./calls.ts";
import { parseAlias, parseColumnNames, parseFrom } from "./from.ts";
import { Parser, type QueryParser } from "./parser.ts";
import { parseTerm, parseTermAfter, termParsers } from "./terms.ts";

/** From the loosest to the tightest. */
const SET_LEVELS: readonly (readonly SetOperation["kind"][])[] = [["UNION", "EXCEPT"], ["INTERSECT"]];

export function parserOf(sql: SqlText, start?: number, onKept?: (count: number) => void): Parser {
  return new Parser(parseQuery, sql, start, onKept);
}

/** `(term, …), (term, …), …` */
export function* valueRows(tokens: Parser): Generator<Term[]> {
  const value = (): Term =>
    tokens.sees("DEFAULT", ",") || tokens.sees("DEFAULT", ")") ? { ...tokens.next(), kind: "null" } : parseTerm(tokens);
  do yield tokens.tuple(value);
  while (tokens.accept(","));
}

/** What follows `WITH`. */
export function parseTables(tokens: Parser): With["tables"] {
  if (tokens.sees("RECURSIVE") && !spells(tokens.peek(1), "AS")) tokens.refuseLacking();
  return tokens.list(() => {
    const [name, columns] = [tokens.name("a name"), parseColumnNames(tokens)];
    tokens.expect("AS");
    if (!tokens.accept("NOT", "MATERIALIZED")) tokens.accept("MATERIALIZED");
    if (["INSERT", "UPDATE", "DELETE"].some((word) => tokens.sees("(", word)))
      tokens.refuse("a WITH holds only queries; make the change a statement of its own");
    return { name, columns, query: tokens.inParentheses(() => tokens.query()) };
  });
}

const parseQuery: QueryParser = (tokens, begun) => {
  const first = begun?.start ?? tokens.peek();
  if (!begun && tokens.accept("WITH"))
    return {
      kind: "with",
      tables: parseTables(tokens),
      body: tokens.nested(() => tokens.query()),
      ...tokens.since(first),
    };
  const body = setOperations(tokens, 0, first, begun?.first);
  const ordering = parseOrdering(tokens);
  if (!isOrdered(ordering)) return body;
  const { start, end } = body;
  const select =
    body.kind === "select" && !isOrdered(body)
      ? body
      : selectAllFrom({ kind: "subquery", query: body, isImplied: true, start, end });
  return { ...select, ...ordering, ...tokens.since(first) };
};

function isOrdered({ orderBy, limit, offset }: Ordering): boolean {
  return (orderBy ?? limit ?? offset) !== undefined;
}

function setOperations(tokens: Parser, level: number, first: Span, begun?: Query): Query {
  if (level === SET_LEVELS.length) return begun ?? operand(tokens);
  let left = setOperations(tokens, level + 1, first, begun);
  let operands: Query[] = [];
  for (let depth = 0; ; ) {
    const kind = SET_LEVELS[level].find((word) => tokens.accept(word));
    if (!kind) return left;
    const all = !tokens.accept("DISTINCT") && tokens.accept("ALL");
    if (depth === 0 || kind !== "UNION" || left.kind !== kind || left.all !== all)
      [operands, depth] = [[left], depth + 1];
    if (depth > LIMITS.joins) tokens.refuse(`a chain is limited to ${LIMITS.joins} different set operations`, "limit");
    operands.push(setOperations(tokens, level + 1, tokens.peek()));
    left = { kind, all, operands, ...tokens.since(first) };
  }
}

function operand(tokens: Parser): Query {
  const first = tokens.peek();
  if (tokens.sees("(")) return tokens.inParentheses(() => tokens.query());
  if (tokens.accept("VALUES")) return { kind: "values", rows: [...valueRows(tokens)], ...tokens.since(first) };
  if (!tokens.accept("TABLE")) return select(tokens);
  const named = { kind: "named", name: tokens.name("a table"), ...tokens.since(first) } as const;
  tokens.sources.push(named);
  return selectAllFrom(named);
}

function select(tokens: Parser): Select {
  const first = tokens.peek();
  const terms = (): Term[] => tokens.list(() => parseTerm(tokens));
  tokens.expect("SELECT");
  const distinctOn = tokens.accept("DISTINCT", "ON") ? tokens.inParentheses(terms) : undefined;
  const distinct = !distinctOn && tokens.accept("DISTINCT");
  if ((tokens.seesName(1) && !spells(tokens.peek(1), "AS")) || tokens.sees("ALL", "*", "FROM"))
    tokens.acceptLeading("ALL");
  const items = tokens.list(() => selectItem(tokens));
  if (tokens.sees("INTO") || (spells(tokens.last, "INTO") && tokens.seesName() && !tokens.seesEnd()))
    tokens.refuse("there is no SELECT … INTO; write CREATE TABLE … AS SELECT …");
  const from = tokens.accept("FROM") ? parseFrom(tokens) : [];
  const where = parseTermAfter(tokens, "WHERE");
  const isGrouped = tokens.accept("GROUP");
  if (isGrouped) tokens.expect("BY");
  const groupBy = isGrouped ? (tokens.accept("(", ")") ? [] : terms()) : undefined;
  const having = parseTermAfter(tokens, "HAVING");
  const early = parseTermAfter(tokens, "QUALIFY");
  const windows = tokens.accept("WINDOW") ? tokens.list(() => namedWindow(tokens)) : undefined;
  const qualify = early ?? parseTermAfter(tokens, "QUALIFY");
  return {
    kind: "select",
    distinct,
    distinctOn,
    items,
    from,
    where,
    groupBy,
    having,
    windows,
    qualify,
    ...tokens.since(first),
  };
}

function namedWindow(tokens: Parser): NonNullable<Select["windows"]>[number] {
  const name = tokens.name("a name");
  tokens.expect("AS");
  return { name, window: parseWindow(tokens, termParsers(tokens)) };
}

function selectItem(tokens: Parser): SelectItem {
  const first = tokens.peek();
  const table = tokens.peek(1).text === "." && tokens.peek(2).kind === "symbol" ? tokens.name("an array") : undefined;
  if (table) tokens.expect(".", "*");
  if (table || tokens.accept("*")) return { kind: "star", table, ...tokens.since(first) };
  return { kind: "term", term: parseTerm(tokens), alias: parseAlias(tokens) };
}

function parseOrdering(tokens: Parser): Ordering {
  const orderBy = parseOrder(tokens, () => parseTerm(tokens));
  const parseOffset = (): Term | undefined => {
    const offset = parseTermAfter(tokens, "OFFSET");
    if (offset && !tokens.accept("ROWS")) tokens.accept("ROW");
    return offset;
  };
  const [early, limit] = [parseOffset(), parseLimit(tokens)];
  return { orderBy, limit, offset: early ?? parseOffset() };
}

/** `LIMIT n`, or `FETCH FIRST n ROWS ONLY`. */
function parseLimit(tokens: Parser): Term | undefined {
  const first = tokens.peek();
  if (tokens.accept("LIMIT", "ALL")) return undefined;
  if (!tokens.accept("FETCH", "FIRST") && !tokens.accept("FETCH", "NEXT")) return parseTermAfter(tokens, "LIMIT");
  const limit: Term = tokens.seesAny(["ROW", "ROWS"])
    ? { kind: "number", text: "1", ...tokens.since(first) }
    : parseTerm(tokens);
  if (!tokens.accept("ROW")) tokens.expect("ROWS");
  tokens.expect("ONLY");
  return limit;
}
