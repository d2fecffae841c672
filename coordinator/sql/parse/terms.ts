import { callOf, type Query, type Term } from "../syntax.ts";
import type { Span } from "../text.ts";
import { spells } from "../tokens.ts";
import { parseCall, parseCastOf, type TermParsers } from "./calls.ts";
import type { Parser } from "./parser.ts";
import { acceptCollation, acceptSchemaOfTerm, namedOperator } from "./qualified.ts";

/** Words that must be quoted to be a column's name. */
const RESERVED = new Set("SELECT FROM WHERE AND OR NOT AS ON WHEN THEN ELSE DISTINCT".split(" "));

/** From the loosest to the tightest. */
const OPERATOR_LEVELS = [
  ["||", "&", "|", "<<", ">>", "~", "~*", "!~", "!~*"],
  ["+", "-"],
  ["*", "/", "//", "%"],
  ["^"],
];
/** Each comparison, with the one that holds where it does not. */
const OPPOSITES = new Map(Object.entries({ "=": "<>", "<>": "=", "<=": ">", ">=": "<", "<": ">=", ">": "<=" }));
const COMPARISONS = [...OPPOSITES.keys(), "!="];
const TIME_TYPES = [
  ["TIMESTAMP", "timestamp"],
  ["TIMESTAMPTZ", "timestamp"],
  ["DATE", "date"],
  ["INTERVAL", "interval"],
] as const;

export function parseTerm(tokens: Parser): Term {
  // Long lists are of literals, which need not pass through every level of the grammar.
  const isLiteral = ["number", "string"].includes(tokens.peek().kind);
  if (isLiteral && tokens.peek(1).kind === "symbol" && ",)".includes(tokens.peek(1).text)) return primary(tokens);
  return connected(tokens, "or", () => connected(tokens, "and", () => negation(tokens)));
}

/** The term after these keywords, if they come next. */
export function parseTermAfter(tokens: Parser, ...keywords: string[]): Term | undefined {
  return tokens.accept(...keywords) ? parseTerm(tokens) : undefined;
}

export function termParsers(tokens: Parser): TermParsers {
  return { term: () => parseTerm(tokens), operand: () => operation(tokens, 0) };
}

function connected(tokens: Parser, kind: "and" | "or", operand: () => Term): Term {
  const args = tokens.list(operand, kind.toUpperCase());
  return args.length === 1 ? args[0] : { kind, args, ...tokens.since(args[0]) };
}

function negation(tokens: Parser): Term {
  const first = tokens.peek();
  if (tokens.accept("NOT")) return callOf("NOT", [tokens.nested(() => negation(tokens))], tokens.since(first));
  let term = comparison(tokens);
  for (let tested = test(tokens, term); tested; tested = test(tokens, term)) term = tested;
  return term;
}

/** `IS …`, if it comes next. */
function test(tokens: Parser, operand: Term): Term | undefined {
  const isShort = tokens.seesAny(["ISNULL", "NOTNULL"]);
  if (!isShort && !tokens.accept("IS")) return undefined;
  let isNegated = isShort ? spells(tokens.next(), "NOTNULL") : tokens.accept("NOT");
  let other: Term | undefined;
  if (!isShort && tokens.seesAny(["TRUE", "FALSE"])) {
    other = primary(tokens);
  } else if (!isShort && tokens.accept("DISTINCT", "FROM")) {
    [other, isNegated] = [comparison(tokens), !isNegated];
  } else if (!isShort && !tokens.accept("NULL") && !tokens.accept("UNKNOWN")) {
    tokens.unexpected("NULL, TRUE, FALSE or DISTINCT FROM", ["NULL", "TRUE", "FALSE", "DISTINCT"]);
  }
  const span = tokens.since(operand);
  const holds = other ? callOf("IS NOT DISTINCT FROM", [operand, other], span) : callOf("IS NULL", [operand], span);
  return isNegated ? callOf("NOT", [holds], span) : holds;
}

function comparison(tokens: Parser): Term {
  const left = predicate(tokens);
  const written = COMPARISONS.find((symbol) => tokens.accept(symbol));
  if (!written) return left;
  const operator = written === "!=" ? "<>" : written;
  const word = ["ANY", "SOME", "ALL"].find((each) => tokens.sees(each, "(") && tokens.accept(each));
  if (!word) return callOf(operator, [left, predicate(tokens)], tokens.since(left));
  if (!tokens.seesQuery(1) && !tokens.sees("(", "(")) {
    if (!tokens.sql.isPostgres || operator !== (word === "ALL" ? "<>" : "="))
      tokens.refuse(`${word} takes a subquery; for a list of values, write IN (…)`);
    const isIn = callOf("= ANY", [left, tokens.inParentheses(() => parseTerm(tokens))], tokens.since(left));
    return word === "ALL" ? callOf("NOT", [isIn], isIn) : isIn;
  }
  const query = tokens.inParentheses(() => tokens.query());
  if (word !== "ALL") return anyOf(left, operator, query, tokens.since(left));
  return callOf(
    "NOT",
    [anyOf(left, OPPOSITES.get(operator) ?? operator, query, tokens.since(left))],
    tokens.since(left),
  );
}

function anyOf(left: Term, operator: string, query: Query, span: Span): Term {
  return { kind: "any", args: left.kind === "row" ? left.args : [left], operator, query, ...span };
}

function predicate(tokens: Parser): Term {
  const operand = operation(tokens, 0);
  const isNegated = ["IN", "BETWEEN", "LIKE", "ILIKE"].some((word) => tokens.sees("NOT", word)) && tokens.accept("NOT");
  const holds = plainPredicate(tokens, operand);
  return isNegated ? callOf("NOT", [holds], tokens.since(operand)) : holds;
}

function plainPredicate(tokens: Parser, operand: Term): Term {
  const like = tokens.accept("LIKE") ? "LIKE" : tokens.acceptLeading("ILIKE") && "ILIKE";
  if (like) return callOf(like, [operand, pattern(tokens)], tokens.since(operand));
  if (tokens.accept("IN")) {
    const list = inParentheses(tokens);
    const span = tokens.since(operand);
    const [only] = list;
    return list.length === 1 && only.kind === "value of"
      ? anyOf(operand, "=", only.query, span)
      : { kind: "in", operand, list, ...span };
  }
  if (tokens.sees("BETWEEN", "SYMMETRIC") && !spells(tokens.peek(2), "AND")) tokens.refuseLacking();
  if (!tokens.accept("BETWEEN")) return operand;
  const low = operation(tokens, 0);
  tokens.expect("AND");
  const high = operation(tokens, 0);
  const span = tokens.since(operand);
  return { kind: "and", args: [callOf(">=", [operand, low], span), callOf("<=", [operand, high], span)], ...span };
}

function pattern(tokens: Parser): Term {
  const written = operation(tokens, 0);
  return tokens.acceptLeading("ESCAPE")
    ? callOf("ESCAPE", [written, operation(tokens, 0)], tokens.since(written))
    : written;
}

function operation(tokens: Parser, level: number): Term {
  if (level === OPERATOR_LEVELS.length) return signed(tokens);
  let left = operation(tokens, level + 1);
  for (;;) {
    const operator =
      OPERATOR_LEVELS[level].find((symbol) => tokens.accept(symbol)) ?? (level === 0 && namedOperator(tokens));
    if (!operator) return left;
    left = callOf(operator, [left, operation(tokens, level + 1)], tokens.since(left));
  }
}

function signed(tokens: Parser): Term {
  const first = tokens.peek();
  if (tokens.accept("+") || tokens.accept("-")) {
    const operand = tokens.nested(() => signed(tokens));
    const span = tokens.since(first);
    // A minus is part of the number, or the smallest int64 could not be written.
    if (operand.kind === "number" && first.text === "-" && !operand.text.startsWith("-"))
      return { kind: "number", text: `-${operand.text}`, ...span };
    return callOf(first.text, [{ kind: "number", text: "0", ...span }, operand], span);
  }
  let term = primary(tokens);
  for (;;) {
    if (tokens.accept("::")) term = parseCastOf(tokens, term, first);
    else if (tokens.sql.isPostgres && tokens.seesAny(["[", "."]))
      term = callOf("[]", [term, ...subscript(tokens)], tokens.since(first));
    else if (!acceptCollation(tokens)) return term;
  }
}

/** `[place]`, or a field of the one record that there is, that of `_pg_expandarray`. */
function subscript(tokens: Parser): Term[] {
  if (!tokens.accept(".")) return inBrackets(tokens);
  const place =
    ["X", "N"].findIndex((field) => tokens.accept(field)) + 1 || tokens.refuse("there are no records with fields");
  return [{ ...tokens.last, kind: "number", text: String(place) }];
}

function inBrackets(tokens: Parser): Term[] {
  tokens.expect("[");
  const terms = tokens.sees("]") ? [] : tokens.nested(() => tokens.list(() => parseTerm(tokens)));
  tokens.expect("]");
  return terms;
}

function primary(tokens: Parser): Term {
  const first = tokens.peek();
  const { kind, text } = first;
  if (kind === "number" || kind === "string") return { ...tokens.next(), kind };
  if (kind === "parameter") {
    const number = Number(text.slice(1));
    tokens.sql.parameterCount = Math.max(tokens.sql.parameterCount, number);
    return { kind, number, ...tokens.since(tokens.next()) };
  }
  if (tokens.sees("(")) {
    const args = inParentheses(tokens);
    return args.length === 1 ? { ...args[0], ...tokens.since(first) } : { kind: "row", args, ...tokens.since(first) };
  }
  if (tokens.accept("NULL")) return { kind: "null", ...tokens.since(first) };
  if (tokens.accept("TRUE") || tokens.accept("FALSE"))
    return { kind: "bool", value: text.toUpperCase() === "TRUE", ...tokens.since(first) };
  if (tokens.accept("CASE")) return tokens.nested(() => caseTerm(tokens, first));
  const time = timeLiteral(tokens);
  if (time) return time;
  if (tokens.sees("EXISTS", "(") && tokens.accept("EXISTS"))
    return { kind: "exists", query: tokens.inParentheses(() => tokens.query()), ...tokens.since(first) };
  if (tokens.sql.isPostgres && tokens.sees("ARRAY", "[") && tokens.next())
    return callOf("ARRAY", inBrackets(tokens), tokens.since(first));
  if (tokens.sql.isPostgres && tokens.sees("ARRAY", "(") && tokens.next())
    return callOf("ARRAY OF", inParentheses(tokens), tokens.since(first));
  if (acceptSchemaOfTerm(tokens)) return { ...tokens.nested(() => primary(tokens)), ...tokens.since(first) };
  if (tokens.sees("SELECT")) tokens.refuse("a subquery needs parentheses of its own");
  if (kind === "word" && RESERVED.has(text.toUpperCase())) tokens.unexpected("an expression");
  const name = tokens.name("an expression");
  if (kind === "word" && tokens.sees("(")) return parseCall(tokens, termParsers(tokens), text.toUpperCase(), first);
  if (kind === "word" && tokens.peek().kind === "string")
    tokens.sql.refuse(first, `there is no literal ${text} '…'; write the text alone, or CAST it`);
  if (!tokens.accept(".")) return { kind: "column", name, ...tokens.since(first) };
  return { kind: "column", table: name, name: tokens.name("a column"), ...tokens.since(first) };
}

/** One or more terms, or a subquery, in parentheses. */
function inParentheses(tokens: Parser): Term[] {
  const first = tokens.peek();
  return tokens.inParentheses((): Term[] => {
    if (tokens.seesQuery()) return [{ kind: "value of", query: tokens.query(), ...tokens.since(first) }];
    const terms = tokens.list(() => parseTerm(tokens));
    const [only] = terms;
    return terms.length === 1 && only.kind === "value of"
      ? [{ ...only, query: tokens.restOfQuery(only.query, only) }]
      : terms;
  });
}

/** `TIMESTAMP '…'`, `DATE '…'`, `INTERVAL '7 days'`, `INTERVAL 7 DAY` or `CURRENT_TIMESTAMP`, if one comes next. */
function timeLiteral(tokens: Parser): Term | undefined {
  const first = tokens.peek();
  const { kind, text } = tokens.peek(1);
  if (tokens.accept("CURRENT_TIMESTAMP")) return callOf("NOW", [], tokens.since(first));
  if (["number", "string"].includes(kind) && /^[\d.+-]+$/.test(text) && tokens.accept("INTERVAL")) {
    const written = `${tokens.next().text} ${tokens.name("a unit of time").text}`;
    const span = tokens.since(first);
    return { kind: "cast", operand: { kind: "string", text: written, ...span }, type: "interval", ...span };
  }
  const isSpeltOut = ["WITH", "WITHOUT"].some((word) => tokens.accept("TIMESTAMP", word, "TIME", "ZONE"));
  const isShort = !isSpeltOut && ["string", "parameter"].includes(kind);
  const type = isSpeltOut ? "timestamp" : isShort && TIME_TYPES.find(([word]) => tokens.accept(word))?.[1];
  return type
    ? { kind: "cast", operand: tokens.nested(() => primary(tokens)), type, ...tokens.since(first) }
    : undefined;
}

function caseTerm(tokens: Parser, first: Span): Term {
  const subject = tokens.sees("WHEN") ? undefined : parseTerm(tokens);
  tokens.expect("WHEN");
  const branches = tokens.list((): [Term, Term] => {
    const when = parseTerm(tokens);
    tokens.expect("THEN");
    return [subject ? callOf("=", [subject, when], when) : when, parseTerm(tokens)];
  }, "WHEN");
  const otherwise = parseTermAfter(tokens, "ELSE");
  tokens.expect("END");
  return { kind: "case", branches, otherwise, ...tokens.since(first) };
}
