import { lackingSource } from "../lacking.ts";
import type { Chain, Join, Source, Term } from "../syntax.ts";
import type { Span } from "../text.ts";
import { type Name, spells } from "../tokens.ts";
import type { Parser } from "./parser.ts";
import { acceptSchemaOfTerm } from "./qualified.ts";
import { parseShapes } from "./shapes.ts";
import { parseTerm, parseTermAfter } from "./terms.ts";

/** The joins that arrayview lacks, by their first word, and what to write instead. */
const OTHER_JOINS = new Map([
  ["OUTER", "say which side an outer join keeps: LEFT, RIGHT or FULL"],
  ["ANTI", "there is no ANTI JOIN; write WHERE NOT EXISTS (…)"],
  ["SEMI", "there is no SEMI JOIN; write WHERE EXISTS (…)"],
  ["ASOF", "write an as-of join as SIMILARITY JOIN … AND b.t <= a.t WITH SHAPE L1(…) NEAREST 1"],
  ["POSITIONAL", "there is no POSITIONAL JOIN; join on ROW_NUMBER() OVER (ORDER BY …)"],
]);
const JOIN_WORDS = ["JOIN", "SIMILARITY", "INNER", "LEFT"];
/** These can be names too, and begin a join only before one of `JOIN_WORDS`, or before each other. */
const WORDS_BEFORE_JOIN = ["RIGHT", "FULL", "CROSS", "NATURAL", ...OTHER_JOINS.keys()];
const TYPES = ["INNER", "LEFT", "RIGHT", "FULL"] as const;

/** What follows `FROM`. */
export function parseFrom(tokens: Parser): Chain[] {
  return tokens.list(() => chain(tokens));
}

/** The name after a select item or a source, if it has one. */
export function parseAlias(tokens: Parser): Name | undefined {
  const { kind, start } = tokens.peek();
  const isBare =
    kind === "quoted" || (kind === "word" && !tokens.seesEnd() && !seesJoin(tokens) && !seesLateClause(tokens));
  const { last } = tokens;
  if (isBare && last.kind === "number" && last.end === start)
    tokens.sql.refuse(last, "a number is digits, with perhaps a point and an exponent; letters cannot follow it");
  return tokens.accept("AS") || isBare ? tokens.name("a name") : undefined;
}

/** `(name, …)`, if it comes next. */
export function parseColumnNames(tokens: Parser): Name[] | undefined {
  return tokens.sees("(") ? tokens.tuple(() => tokens.name("a column")) : undefined;
}

/** The name of an array or a view. All are in one schema, which PostgreSQL calls `public` and DuckDB `main`. */
export function parseRelationName(tokens: Parser, what: string): Name {
  tokens.acceptSchema("public", "main");
  return tokens.name(what);
}

/** Whether a clause comes next whose first word could be an alias too. */
function seesLateClause(tokens: Parser): boolean {
  const isWindow = tokens.sees("WINDOW") && spells(tokens.peek(2), "AS");
  const isQualify = tokens.sees("QUALIFY") && !tokens.seesEnd(1);
  return isWindow || isQualify || tokens.sees("FETCH", "FIRST") || tokens.sees("FETCH", "NEXT");
}

function seesJoin(tokens: Parser): boolean {
  const isJoinAt = (skipped: number): boolean =>
    [...JOIN_WORDS, ...WORDS_BEFORE_JOIN].some((word) => spells(tokens.peek(skipped), word));
  return tokens.seesAny(JOIN_WORDS) || (tokens.seesAny(WORDS_BEFORE_JOIN) && isJoinAt(1));
}

function chain(tokens: Parser): Chain {
  const first = source(tokens);
  const joins: Join[] = [];
  while (seesJoin(tokens)) {
    const start = tokens.peek();
    joins.push({ ...join(tokens), ...tokens.since(start) });
  }
  return { first, joins };
}

function source(tokens: Parser): Source {
  const first = tokens.peek();
  const naming = (): Pick<Source, "alias" | "columns" | keyof Span> => {
    const alias = parseAlias(tokens);
    return { alias, columns: alias && parseColumnNames(tokens), ...tokens.since(first) };
  };
  if (tokens.sees("(")) return { ...tokens.inParentheses(() => inParentheses(tokens)), ...naming() };
  if (tokens.sees("LATERAL", "(") || (tokens.sees("LATERAL") && spells(tokens.peek(2), "("))) tokens.refuseLacking();
  acceptSchemaOfTerm(tokens);
  if (tokens.sees("GENERATE_SERIES", "(") && tokens.next())
    return { kind: "series", args: tokens.tuple(() => parseTerm(tokens)), ...naming() };
  if (tokens.peek().kind === "string") tokens.refuse("a query reads no files; first use arrayview load --create");
  const name = parseRelationName(tokens, "an array or a view");
  if (tokens.sees("(")) {
    if (!tokens.sql.isPostgres) tokens.sql.refuse(name, lackingSource(name));
    return { kind: "function", name, args: tokens.tuple(() => parseTerm(tokens)), ...naming() };
  }
  const names = tokens.accept(".") ? { schema: name, name: tokens.name("a table") } : { name };
  // The version may stand before the alias or after it.
  const [version, given] = [asOf(tokens), naming()];
  const named = { kind: "named", ...names, ...given, version: version ?? asOf(tokens) } as const;
  tokens.sources.push(named);
  return named;
}

function inParentheses(tokens: Parser): Source {
  const start = tokens.peek();
  if (tokens.seesQuery()) return { kind: "subquery", query: tokens.query(), ...tokens.since(start) };
  const inner = chain(tokens);
  const { first, joins } = inner;
  if (joins.length > 0 || first.kind !== "subquery" || first.alias)
    return { kind: "chain", chain: inner, ...tokens.since(start) };
  return { ...first, query: tokens.restOfQuery(first.query, start) };
}

function asOf(tokens: Parser): Term | undefined {
  const isLiteral = ["number", "string"].includes(tokens.peek(2).kind);
  if (isLiteral && tokens.accept("AS", "OF")) tokens.unexpected("VERSION and a version's number");
  return parseTermAfter(tokens, "AS", "OF", "VERSION");
}

function join(tokens: Parser): Omit<Join, keyof Span> {
  const first = tokens.peek();
  const [isNatural, isCross] = [tokens.accept("NATURAL"), tokens.accept("CROSS")];
  const type = (!isCross && TYPES.find((word) => tokens.accept(word))) || "INNER";
  if (type !== "INNER") tokens.accept("OUTER");
  const advice = OTHER_JOINS.get(tokens.peek().text.toUpperCase());
  if (advice) tokens.refuse(advice);
  const isSimilarity = !isNatural && !isCross && tokens.accept("SIMILARITY");
  if (isSimilarity && (type === "RIGHT" || type === "FULL"))
    tokens.sql.refuse(
      first,
      `there is no ${type} SIMILARITY JOIN; write LEFT, ${type === "FULL" ? "once each way, with UNION ALL" : "with the two sides swapped"}`,
    );
  if (!tokens.accept("JOIN")) tokens.unexpected("JOIN", ["JOIN", "SIMILARITY"]);
  const plain = { type, source: source(tokens), on: { kind: "bool", value: true, ...tokens.since(first) } } as const;
  if (isNatural) return { ...plain, using: "natural" };
  if (isCross) return plain;
  if (!isSimilarity && tokens.accept("USING")) return { ...plain, using: tokens.tuple(() => tokens.name("a column")) };
  if (!tokens.accept("ON")) tokens.unexpected(isSimilarity ? "ON, as in ON a.x = b.x" : "ON or USING", ["ON", "USING"]);
  const on = parseTerm(tokens);
  if (!isSimilarity) {
    if (tokens.sees("WITH", "SHAPE")) tokens.refuse("only a SIMILARITY JOIN has a shape");
    return { ...plain, on };
  }
  if (!tokens.accept("WITH", "SHAPE")) tokens.unexpected("WITH SHAPE");
  return { ...plain, on, shapes: parseShapes(tokens), nearest: nearest(tokens) };
}

function nearest(tokens: Parser): Join["nearest"] {
  if (!tokens.accept("NEAREST")) return undefined;
  if (tokens.sees("BY")) tokens.refuse("say how many to keep, as in NEAREST 1 BY …");
  const [count, by] = [parseTerm(tokens), parseTermAfter(tokens, "BY")];
  if (by && tokens.seesAny(["ASC", "DESC"])) tokens.refuse("BY keeps the least; for the greatest, write BY -x");
  if (by && tokens.sees(",")) tokens.refuse("BY takes one expression, and ties go to the smaller identity");
  return { count, by };
}
