/** Calls of functions, with the clauses that aggregates and windows take. Each is given the parser of terms. */
import { callOf, type FrameEdge, type OrderItem, type Term, type WindowTerm } from "../syntax.ts";
import type { Span } from "../text.ts";
import type { Parser } from "./parser.ts";
import { parseScalarType, refuseList } from "./types.ts";

/** `term` parses any term, and `operand` one that has no comparison. */
export interface TermParsers {
  term(): Term;
  operand(): Term;
}

const FRAME_UNITS = ["ROWS", "RANGE", "GROUPS"] as const;
const CATALOG_TYPES = ["REGCLASS", "REGTYPE", "REGNAMESPACE"];
const TRIMS = [
  ["LEADING", "LTRIM"],
  ["TRAILING", "RTRIM"],
  ["BOTH", "TRIM"],
] as const;

/** The functions that have keywords among their arguments. Each parses what is in its parentheses. */
const SPELT_OUT = new Map<string, (tokens: Parser, parse: TermParsers, at: Span) => Term>([
  ["CAST", cast],
  ["TRY_CAST", (tokens, parse, at) => callOf("TRY", [cast(tokens, parse, at)], at)],
  [
    "EXTRACT",
    (tokens, { term }, at) => {
      const field = tokens.next();
      tokens.expect("FROM");
      return callOf("DATE_PART", [{ ...field, kind: "string" }, term()], at);
    },
  ],
  [
    "POSITION",
    (tokens, { term, operand }, at) => {
      const part = operand();
      tokens.expect("IN");
      return callOf("STRPOS", [term(), part], at);
    },
  ],
  [
    "SUBSTRING",
    (tokens, { term }, at) => {
      const args = tokens.list(term);
      if (tokens.sees("FOR")) args.push({ kind: "number", text: "1", ...at });
      for (const word of ["FROM", "FOR"]) if (tokens.accept(word)) args.push(term());
      return callOf("SUBSTRING", args, at);
    },
  ],
  [
    "TRIM",
    (tokens, { term }, at) => {
      const isEnd = (word: string): boolean =>
        tokens.sees(word) && tokens.peek(1).kind !== "symbol" && tokens.accept(word);
      const [, name = "TRIM"] = TRIMS.find(([word]) => isEnd(word)) ?? [];
      const args = tokens.sees("FROM") ? [] : tokens.list(term);
      return callOf(name, tokens.accept("FROM") ? [term(), ...args] : args, at);
    },
  ],
]);

/** What follows a function's name, which stands at `first`. */
export function parseCall(tokens: Parser, parse: TermParsers, name: string, first: Span): Term {
  const own = SPELT_OUT.get(name);
  if (own)
    return {
      ...tokens.inParentheses(() => own(tokens, parse, { start: first.start, end: first.end })),
      ...tokens.since(first),
    };
  if (name === "ARRAY") tokens.sql.refuse(first, "there is no ARRAY(…); join texts with STRING_AGG");
  const inside = tokens.inParentheses(() => {
    const distinct = tokens.accept("DISTINCT");
    if (tokens.sees("ALL") && tokens.seesName(1)) tokens.acceptLeading("ALL");
    const args =
      tokens.sees(")") || (name === "COUNT" && !distinct && tokens.accept("*")) ? [] : tokens.list(parse.term);
    // The unit of a cone's radius.
    if (name === "WITHIN_SPHERE" && tokens.peek().kind === "word")
      args.push({ ...tokens.peek(), kind: "string", text: tokens.next().text.toLowerCase() });
    return { distinct, args, orderBy: parseOrder(tokens, parse.term) };
  });
  const sorted = tokens.accept("WITHIN", "GROUP") && {
    orderBy: tokens.inParentheses(() => parseOrder(tokens, parse.term)),
  };
  const filter = filterClause(tokens, parse);
  if (tokens.sees("IGNORE", "NULLS") || tokens.sees("RESPECT", "NULLS")) tokens.refuseLacking();
  const over = tokens.acceptLeading("OVER") ? parseWindow(tokens, parse) : undefined;
  return { kind: "call", name, ...inside, ...sorted, filter, over, ...tokens.since(first) };
}

/** What follows `::` or the `AS` of a cast. `NUMERIC` is whatever number the operand is, rounded if it has a scale. */
export function parseCastOf(tokens: Parser, operand: Term, first: Span): Term {
  const { sql } = tokens;
  tokens.acceptSchema("pg_catalog");
  if (sql.isPostgres && tokens.seesAny(CATALOG_TYPES))
    return callOf(`::${tokens.next().text.toUpperCase()}`, [operand], tokens.since(first));
  if (!tokens.accept("NUMERIC") && !tokens.accept("DECIMAL")) {
    if (sql.isPostgres && tokens.sees("FLOAT") && !tokens.sees("FLOAT", "(")) sql.wideFloats.add(tokens.peek().end);
    const type = tokens.accept("INTERVAL") ? "interval" : parseScalarType(tokens, sql.isPostgres);
    const cast = { kind: "cast", operand, type, ...tokens.since(first) } as const;
    if (!sql.isPostgres) refuseList(tokens);
    if (!tokens.accept("[", "]")) return cast;
    return callOf("::[]", [operand, { ...cast, operand: { ...cast, kind: "null" } }], tokens.since(first));
  }
  const digits = (): Term =>
    tokens.peek().kind === "number" ? { ...tokens.next(), kind: "number" } : tokens.unexpected("a number of digits");
  const [precision, scale = precision && { ...precision, text: "0" }] = tokens.sees("(") ? tokens.tuple(digits) : [];
  const number = callOf("numeric", [operand], tokens.since(first));
  return scale ? callOf("ROUND", [number, scale], number) : number;
}

/** `ORDER BY …`, if it comes next. */
export function parseOrder(tokens: Parser, parseTerm: () => Term): OrderItem[] | undefined {
  if (!tokens.accept("ORDER")) return undefined;
  tokens.expect("BY");
  return tokens.list(() => {
    const term = parseTerm();
    const descending = !tokens.accept("ASC") && tokens.accept("DESC");
    const nullsFirst = tokens.accept("NULLS", "FIRST") || (!tokens.accept("NULLS", "LAST") && descending);
    return { term, descending, nullsFirst };
  });
}

/** A window's name, or its definition in parentheses. */
export function parseWindow(tokens: Parser, parse: TermParsers): WindowTerm {
  const first = tokens.peek();
  if (!tokens.sees("(")) return { base: tokens.name("a window"), ...tokens.since(first) };
  const inside = tokens.inParentheses(() => {
    const isNamed = tokens.seesName() && !tokens.seesAny(["PARTITION", "ORDER", ...FRAME_UNITS]);
    const base = isNamed ? tokens.name("a window") : undefined;
    const partitionBy = tokens.accept("PARTITION", "BY") ? tokens.list(parse.term) : undefined;
    return { base, partitionBy, orderBy: parseOrder(tokens, parse.term), frame: frameClause(tokens, parse) };
  });
  return { ...inside, ...tokens.since(first) };
}

function frameClause(tokens: Parser, { operand }: TermParsers): WindowTerm["frame"] {
  const unit = FRAME_UNITS.find((word) => tokens.accept(word));
  const edge = (): FrameEdge => {
    const first = tokens.peek();
    if (tokens.accept("CURRENT", "ROW")) return { sign: 0, ...tokens.since(first) };
    const offset = tokens.accept("UNBOUNDED") ? undefined : operand();
    const sign = tokens.accept("PRECEDING")
      ? -1
      : tokens.accept("FOLLOWING")
        ? 1
        : tokens.unexpected("PRECEDING or FOLLOWING", ["PRECEDING", "FOLLOWING"]);
    return { sign, offset, ...tokens.since(first) };
  };
  if (!unit) return undefined;
  const hasEnd = tokens.accept("BETWEEN");
  const start = edge();
  if (hasEnd) tokens.expect("AND");
  return { unit, start, end: hasEnd ? edge() : { ...start, sign: 0, offset: undefined } };
}

function cast(tokens: Parser, { term }: TermParsers, at: Span): Term {
  const operand = term();
  tokens.expect("AS");
  return parseCastOf(tokens, operand, at);
}

function filterClause(tokens: Parser, { term }: TermParsers): Term | undefined {
  if (!tokens.sees("FILTER", "(")) return undefined;
  tokens.next();
  return tokens.inParentheses(() => {
    tokens.expect("WHERE");
    return term();
  });
}
