import type { Join, OrderItem, Select, SelectItem, Source, Term } from "../syntax.ts";
import type { Span } from "../text.ts";
import type { Name, Tokens } from "../tokens.ts";
import { parseShapes } from "./shapes.ts";
import { parseTerm, parseTermAfter } from "./terms.ts";

const NEEDS_ON = "every join needs a condition: write JOIN … ON …, or SIMILARITY JOIN … ON … WITH SHAPE …";

/** The joins that arrayview lacks, by their first word, and what to write instead. */
const OTHER_JOINS = new Map([
  ["RIGHT", "there is no RIGHT JOIN; swap the two sides and write LEFT"],
  ["FULL", "there is no FULL JOIN; make two views, with a LEFT join each way"],
  ["OUTER", "the only outer join is LEFT JOIN"],
  ["ANTI", "write an anti-join as LEFT JOIN … WHERE b.id IS NULL"],
  ["SEMI", "write a semi-join as a JOIN with GROUP BY or DISTINCT"],
  ["ASOF", "write an as-of join as SIMILARITY JOIN … AND b.t <= a.t WITH SHAPE L1(…) NEAREST 1"],
  ["NATURAL", NEEDS_ON],
  ["POSITIONAL", NEEDS_ON],
  ["CROSS", NEEDS_ON],
]);

/** Words that end a select item or a source, and so are an alias only after AS. */
const CLAUSE_WORDS = [
  ..."FROM WHERE GROUP HAVING ORDER LIMIT OFFSET ON WITH SIMILARITY INNER JOIN LEFT USING".split(" "),
  ..."UNION INTERSECT EXCEPT SELECT ISNULL NOTNULL".split(" "),
];

export function parseSelect(tokens: Tokens): Select {
  const first = tokens.peek();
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
  const where = parseTermAfter(tokens, "WHERE");
  const groupBy = listAfter("GROUP", () => parseTerm(tokens));
  const having = parseTermAfter(tokens, "HAVING");
  const orderBy = listAfter("ORDER", () => orderItem(tokens));
  const earlyOffset = parseTermAfter(tokens, "OFFSET");
  const limit = parseTermAfter(tokens, "LIMIT");
  const offset = parseTermAfter(tokens, "OFFSET") ?? earlyOffset;
  if (tokens.seesAny(["UNION", "INTERSECT", "EXCEPT"]))
    tokens.refuse(`there is no ${tokens.peek().text.toUpperCase()}`);
  return { distinct, items, from, joins, where, groupBy, having, orderBy, limit, offset, ...tokens.since(first) };
}

function selectItem(tokens: Tokens): SelectItem {
  const first = tokens.peek();
  const table = tokens.peek(1).text === "." && tokens.peek(2).kind === "symbol" ? tokens.name("an array") : undefined;
  if (table) tokens.expect(".", "*");
  if (table || tokens.accept("*")) return { kind: "star", table, ...tokens.since(first) };
  return { kind: "term", term: parseTerm(tokens), alias: alias(tokens) };
}

function alias(tokens: Tokens): Name | undefined {
  const { kind, start } = tokens.peek();
  const isKeyword = tokens.seesAny(CLAUSE_WORDS) || otherJoin(tokens) !== undefined;
  const isBare = kind === "quoted" || (kind === "word" && !isKeyword);
  const { last } = tokens;
  if (isBare && last.kind === "number" && last.end === start)
    tokens.sql.refuse(last, "a number is digits, with perhaps a point and an exponent; letters cannot follow it");
  return tokens.accept("AS") || isBare ? tokens.name("a name") : undefined;
}

function source(tokens: Tokens): Source {
  if (tokens.sees("("))
    return { kind: "subquery", select: tokens.inParentheses(() => parseSelect(tokens)), alias: alias(tokens) };
  const first = tokens.name("an array or a view");
  const names = tokens.accept(".") ? { schema: first, name: tokens.name("a table") } : { name: first };
  // The version may stand before the alias or after it.
  const [version, given] = [asOf(tokens), alias(tokens)];
  return { kind: "named", ...names, alias: given, version: version ?? asOf(tokens) };
}

function asOf(tokens: Tokens): Term | undefined {
  const isLiteral = ["number", "string"].includes(tokens.peek(2).kind);
  if (isLiteral && tokens.accept("AS", "OF")) tokens.unexpected("VERSION and a version's number");
  return parseTermAfter(tokens, "AS", "OF", "VERSION");
}

function joinsAfter(tokens: Tokens): Join[] {
  const joins: Join[] = [];
  for (;;) {
    const first = tokens.peek();
    const advice = tokens.sees(",") ? NEEDS_ON : otherJoin(tokens);
    if (advice) tokens.refuse(advice);
    if (!tokens.seesAny(["INNER", "LEFT", "SIMILARITY", "JOIN"])) return joins;
    joins.push({ ...join(tokens), ...tokens.since(first) });
  }
}

/** What to write instead, if one of `OTHER_JOINS` comes next. */
function otherJoin(tokens: Tokens): string | undefined {
  const word = tokens.peek().text.toUpperCase();
  const isJoin = ["JOIN", "SIMILARITY", "LEFT", "OUTER", "INNER"].some((next) => tokens.sees(word, next));
  return isJoin ? OTHER_JOINS.get(word) : undefined;
}

function join(tokens: Tokens): Omit<Join, keyof Span> {
  const outer = !tokens.accept("INNER") && tokens.accept("LEFT");
  if (outer) tokens.accept("OUTER");
  const advice = otherJoin(tokens);
  if (advice) tokens.refuse(advice);
  const isSimilarity = tokens.accept("SIMILARITY");
  if (!tokens.accept("JOIN")) tokens.unexpected("JOIN", ["JOIN", "SIMILARITY"]);
  const joined = source(tokens);
  if (tokens.sees("USING")) tokens.refuse("there is no USING; write ON a.x = b.x");
  tokens.expect("ON");
  const on = parseTerm(tokens);
  if (!isSimilarity) {
    if (tokens.sees("WITH", "SHAPE")) tokens.refuse("only a SIMILARITY JOIN has a shape");
    return { source: joined, on, outer };
  }
  if (!tokens.accept("WITH", "SHAPE")) tokens.unexpected("WITH SHAPE");
  const shapes = parseShapes(tokens);
  const count = parseTermAfter(tokens, "NEAREST");
  const nearest = count && { count, by: parseTermAfter(tokens, "BY") };
  if (nearest?.by && tokens.seesAny(["ASC", "DESC"]))
    tokens.refuse("BY keeps the least; for the greatest, write BY -x");
  return { source: joined, on, outer, shapes, nearest };
}

function orderItem(tokens: Tokens): OrderItem {
  const term = parseTerm(tokens);
  const descending = !tokens.accept("ASC") && tokens.accept("DESC");
  const nullsFirst = tokens.accept("NULLS", "FIRST") || (!tokens.accept("NULLS", "LAST") && descending);
  return { term, descending, nullsFirst };
}
