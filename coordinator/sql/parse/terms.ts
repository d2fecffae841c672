import { DATA_TYPES, type DataType } from "../../../shared/data/types.ts";
import type { Term } from "../syntax.ts";
import type { Span } from "../text.ts";
import type { Tokens } from "../tokens.ts";

/** Words that must be quoted to be a column's name. */
const RESERVED = new Set("SELECT FROM WHERE AND OR NOT AS ON WHEN THEN ELSE DISTINCT".split(" "));

/** From the loosest to the tightest. */
const OPERATOR_LEVELS = [
  ["||", "&", "|", "<<", ">>"],
  ["+", "-"],
  ["*", "/", "//", "%"],
];
const COMPARISONS = ["=", "<>", "!=", "<=", ">=", "<", ">"];

const TYPE_NAMES = new Map<string, DataType>([
  ...DATA_TYPES.map((type) => [type, type] as const),
  ["int", "int64"],
  ["integer", "int64"],
  ["bigint", "int64"],
  ["boolean", "bool"],
  ["real", "float"],
  ["float8", "double"],
  ["text", "string"],
  ["varchar", "string"],
]);

export function parseType(tokens: Tokens): DataType {
  const type =
    TYPE_NAMES.get(tokens.peek().text.toLowerCase()) ??
    tokens.unexpected(`a type (${DATA_TYPES.join(", ")})`, DATA_TYPES);
  tokens.next();
  if (type === "double") tokens.accept("PRECISION");
  return type;
}

function castType(tokens: Tokens): DataType {
  return tokens.accept("INTERVAL") ? "interval" : parseType(tokens);
}

export function parseTerm(tokens: Tokens): Term {
  // Long lists are of literals, which need not pass through every level of the grammar.
  const isLiteral = ["number", "string"].includes(tokens.peek().kind);
  if (isLiteral && tokens.peek(1).kind === "symbol" && ",)".includes(tokens.peek(1).text)) return primary(tokens);
  return connected(tokens, "or", () => connected(tokens, "and", () => negation(tokens)));
}

/** The term after these keywords, if they come next. */
export function parseTermAfter(tokens: Tokens, ...keywords: string[]): Term | undefined {
  return tokens.accept(...keywords) ? parseTerm(tokens) : undefined;
}

function connected(tokens: Tokens, kind: "and" | "or", operand: () => Term): Term {
  const args = tokens.list(operand, kind.toUpperCase());
  return args.length === 1 ? args[0] : { kind, args, ...tokens.since(args[0]) };
}

function callOf(name: string, args: readonly Term[], span: Span): Term {
  return { kind: "call", name, args, ...span };
}

function negation(tokens: Tokens): Term {
  const first = tokens.peek();
  return tokens.accept("NOT")
    ? callOf("NOT", [tokens.nested(() => negation(tokens))], tokens.since(first))
    : comparison(tokens);
}

function comparison(tokens: Tokens): Term {
  const left = operation(tokens, 0);
  const operator = COMPARISONS.find((symbol) => tokens.accept(symbol));
  if (operator) return callOf(operator === "!=" ? "<>" : operator, [left, operation(tokens, 0)], tokens.since(left));
  const isTest = tokens.accept("IS");
  const negated =
    (isTest || ["IN", "BETWEEN", "LIKE"].some((word) => tokens.sees("NOT", word))) && tokens.accept("NOT");
  if (isTest) tokens.expect("NULL");
  const test = isTest ? callOf("IS NULL", [left], tokens.since(left)) : predicate(tokens, left);
  return negated ? callOf("NOT", [test], tokens.since(left)) : test;
}

function predicate(tokens: Tokens, operand: Term): Term {
  if (tokens.accept("LIKE")) return callOf("LIKE", [operand, operation(tokens, 0)], tokens.since(operand));
  if (tokens.accept("IN"))
    return { kind: "in", operand, list: tokens.tuple(() => parseTerm(tokens)), ...tokens.since(operand) };
  if (!tokens.accept("BETWEEN")) return operand;
  const low = operation(tokens, 0);
  tokens.expect("AND");
  const high = operation(tokens, 0);
  const span = tokens.since(operand);
  return { kind: "and", args: [callOf(">=", [operand, low], span), callOf("<=", [operand, high], span)], ...span };
}

function operation(tokens: Tokens, level: number): Term {
  if (level === OPERATOR_LEVELS.length) return signed(tokens);
  let left = operation(tokens, level + 1);
  for (;;) {
    const operator = OPERATOR_LEVELS[level].find((symbol) => tokens.accept(symbol));
    if (!operator) return left;
    left = callOf(operator, [left, operation(tokens, level + 1)], tokens.since(left));
  }
}

function signed(tokens: Tokens): Term {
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
  while (tokens.accept("::")) term = { kind: "cast", operand: term, type: castType(tokens), ...tokens.since(first) };
  return term;
}

function primary(tokens: Tokens): Term {
  const first = tokens.peek();
  const { kind, text } = first;
  if (kind === "number" || kind === "string") return { ...tokens.next(), kind };
  if (kind === "parameter") return { kind, number: Number(text.slice(1)), ...tokens.since(tokens.next()) };
  if (tokens.sees("(")) return { ...tokens.inParentheses(() => parseTerm(tokens)), ...tokens.since(first) };
  if (tokens.accept("NULL")) return { kind: "null", ...tokens.since(first) };
  if (tokens.accept("TRUE") || tokens.accept("FALSE"))
    return { kind: "bool", value: text.toUpperCase() === "TRUE", ...tokens.since(first) };
  if (tokens.accept("CASE")) return tokens.nested(() => caseTerm(tokens, first));
  const time = timeLiteral(tokens);
  if (time) return time;
  if (tokens.sees("SELECT") || tokens.sees("EXISTS", "("))
    tokens.refuse("a subquery may stand only in FROM; JOIN it, or for the rows without a match LEFT JOIN it");
  if (kind === "word" && RESERVED.has(text.toUpperCase())) tokens.unexpected("an expression");
  const name = tokens.name("an expression");
  if (kind === "word" && tokens.sees("(")) return functionCall(tokens, text.toUpperCase(), first);
  if (!tokens.accept(".")) return { kind: "column", name, ...tokens.since(first) };
  return { kind: "column", table: name, name: tokens.name("a column"), ...tokens.since(first) };
}

/** `TIMESTAMP '…'`, `DATE '…'`, `INTERVAL '7 days'`, `INTERVAL 7 DAY` or `CURRENT_TIMESTAMP`, if one comes next. */
function timeLiteral(tokens: Tokens): Term | undefined {
  const first = tokens.peek();
  const { kind, text } = tokens.peek(1);
  if (tokens.accept("CURRENT_TIMESTAMP")) return callOf("NOW", [], tokens.since(first));
  if (["number", "string"].includes(kind) && /^[\d.+-]+$/.test(text) && tokens.accept("INTERVAL")) {
    const written = `${tokens.next().text} ${tokens.name("a unit of time").text}`;
    const span = tokens.since(first);
    return { kind: "cast", operand: { kind: "string", text: written, ...span }, type: "interval", ...span };
  }
  const word =
    ["string", "parameter"].includes(kind) && ["TIMESTAMP", "DATE", "INTERVAL"].find((each) => tokens.accept(each));
  if (!word) return undefined;
  const type = word === "INTERVAL" ? "interval" : "timestamp";
  return { kind: "cast", operand: primary(tokens), type, ...tokens.since(first) };
}

function functionCall(tokens: Tokens, name: string, first: Span): Term {
  if (name === "CAST") {
    const cast = tokens.inParentheses(() => {
      const operand = parseTerm(tokens);
      tokens.expect("AS");
      return { operand, type: castType(tokens) };
    });
    return { kind: "cast", ...cast, ...tokens.since(first) };
  }
  if (name === "EXTRACT") {
    const args = tokens.inParentheses((): Term[] => {
      const field = tokens.next();
      tokens.expect("FROM");
      return [{ ...field, kind: "string" }, parseTerm(tokens)];
    });
    return callOf("DATE_PART", args, tokens.since(first));
  }
  const inside = tokens.inParentheses(() => {
    const distinct = tokens.accept("DISTINCT");
    if (name === "COUNT") return { distinct, args: !distinct && tokens.accept("*") ? [] : [parseTerm(tokens)] };
    const args = tokens.sees(")") ? [] : tokens.list(() => parseTerm(tokens));
    // The unit of a cone's radius.
    if (name === "WITHIN_SPHERE" && tokens.peek().kind === "word")
      args.push({ ...tokens.peek(), kind: "string", text: tokens.next().text.toLowerCase() });
    return { distinct, args };
  });
  const filter = filterClause(tokens);
  if (tokens.sees("OVER", "("))
    tokens.refuse("there are no window functions; a SIMILARITY JOIN with a BOX is a moving window");
  return { kind: "call", name, ...inside, filter, ...tokens.since(first) };
}

function filterClause(tokens: Tokens): Term | undefined {
  if (!tokens.sees("FILTER", "(")) return undefined;
  tokens.next();
  return tokens.inParentheses(() => {
    tokens.expect("WHERE");
    return parseTerm(tokens);
  });
}

function caseTerm(tokens: Tokens, first: Span): Term {
  const subject = tokens.sees("WHEN") ? undefined : parseTerm(tokens);
  tokens.expect("WHEN");
  const branches = tokens.list((): [Term, Term] => {
    const when = parseTerm(tokens);
    tokens.expect("THEN");
    const condition = subject ? callOf("=", [subject, when], { start: when.start, end: when.end }) : when;
    return [condition, parseTerm(tokens)];
  }, "WHEN");
  const otherwise = parseTermAfter(tokens, "ELSE");
  tokens.expect("END");
  return { kind: "case", branches, otherwise, ...tokens.since(first) };
}
